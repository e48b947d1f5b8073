"""Multipliers by the method of moments (van de Wiel et al. 2016, GRridge).

The squared ridge coefficients of a group, less their sampling variance, are linear in the prior
variances of all groups: A τ = b. Symbols are those of docs/methods/codata.md.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from kmerit._bits import Floats
from kmerit.codata._newton import DenseBasis, Operator, conjugate_gradients
from kmerit.codata._partitions import monotone, per_feature, shares, totals
from kmerit.codata._sources import Groups
from kmerit.codata._spaces import Fit, Ridge
from kmerit.codata._study import Folds

_MIN_GAIN = 0.01
_CHANCE_GAIN = 0.5
"""What fitting one useless parameter adds to a log-likelihood, on average."""
_CHANCE_CONTRAST = 0.01
_MAX_NOISE = 0.1
_MAX_EXACT_WORK = 2e10
_MAX_EXACT_VALUES = 1 << 24
_PROBES = 64
_MAX_PROBE_VALUES = 1 << 23
_MAX_TEST_VALUES = 1 << 18


@dataclass(frozen=True)
class Equations:
    """Each feature's sampling variance v, and the matrix A."""

    variances: Floats
    matrix: Floats


@dataclass(frozen=True)
class Step:
    """The groups' relative prior variances, with mean 1 over features, and each feature's v."""

    variances: Floats
    sampling: Floats


def estimate(
    ridge: Ridge, penalty: float, folds: Folds | None, c: float, rounds: int, seed: int
) -> tuple[Ridge, list[Floats]]:
    """Step through the partitions for as long as that raises the cross-validated likelihood.

    A rise that is tiny in itself can be 1% of a likelihood that is nearly perfect, and a chance
    difference between groups is then multiplied in, round after round. So in the end a partition
    stays only if one of its steps gained more than chance would, or its groups differ beyond it.

    Returns the ridge problem with the final multipliers, and the multipliers of each partition.
    """
    partitions = ridge.study.partitions
    products = [np.ones(len(groups.labels)) for groups in partitions]
    active = [index for index, groups in enumerate(partitions) if len(groups.labels) > 1]
    if not active:
        return ridge, products
    proven, applied = [False] * len(partitions), np.ones((len(partitions), len(ridge.multipliers)))
    rng = np.random.default_rng(seed)
    cvl, fit = ridge.cvl(penalty, folds), ridge.fit(penalty)
    for turn in range(rounds):
        for index in list(active):
            groups = partitions[index]
            if proposed := step(ridge, fit, penalty, c, groups, rng):
                factors = per_feature(groups, proposed.variances)
                trial = Ridge(ridge.space, ridge.multipliers / factors)
                trial_cvl = trial.cvl(penalty, folds)
                if trial_cvl - cvl >= (_MIN_GAIN * abs(cvl) if turn else 0):
                    proven[index] |= _gain(ridge, folds, cvl, trial_cvl) >= _CHANCE_GAIN or (
                        not turn
                        and groups_differ(ridge, fit, c * penalty, groups, proposed.sampling, seed)
                    )
                    applied[index] *= factors
                    ridge, cvl, fit = trial, trial_cvl, trial.fit(penalty)
                    products[index] /= proposed.variances
                    continue
            active.remove(index)
    if doubtful := [i for i, own in enumerate(products) if not proven[i] and np.ptp(own)]:
        ridge = Ridge(ridge.space, ridge.multipliers * applied[doubtful].prod(axis=0))
        for index in doubtful:
            products[index][:] = 1
    return ridge, products


def _gain(ridge: Ridge, folds: Folds | None, before: float, after: float) -> float:
    """The rise in log-likelihood. A linear model's CVL is minus its squared error."""
    if ridge.study.logistic:
        return after - before
    held_out = len(ridge.study.y) if folds is None else folds.test.sum()
    return float(held_out / 2 * np.log(max(-before, 1e-300) / max(-after, 1e-300)))


def groups_differ(
    ridge: Ridge, fit: Fit, penalty: float, groups: Groups, sampling: Floats, seed: int
) -> bool:
    """Whether some group's squared coefficients stand out from the rest by more than chance.

    Fits to random signs show how far a group strays by chance. Features that are alike, as those
    of one gene are, stray together, which the group's size alone would not reveal.
    """
    (n, p), rng = ridge.study.design.shape, np.random.default_rng(seed)
    squared_products = _smoother(ridge, ridge.study.slopes(fit.eta[:, None])[1], penalty)

    def contrasts(squares: Floats) -> Floats:
        ratios = squares / sampling[:, None]
        means = totals(groups, ratios) / groups.sizes[:, None]
        return np.asarray(means / np.maximum(ratios.mean(axis=0), 1e-300) - 1)

    signs, ends = _signs(rng, n, _PROBES), np.cumsum([0, *_batches(n, p, _MAX_TEST_VALUES)])
    null = [contrasts(squared_products(signs[:, start:end])) for start, end in pairwise(ends)]
    spread = np.sqrt(np.mean(np.hstack(null) ** 2, axis=1))
    observed = contrasts((fit.beta**2 * ridge.multipliers)[:, None])[:, 0]
    return bool(np.any(np.abs(observed) > -ndtri(_CHANCE_CONTRAST / 2 / len(spread)) * spread))


def step(
    ridge: Ridge, fit: Fit, penalty: float, c: float, groups: Groups, rng: np.random.Generator
) -> Step | None:
    """Solve the moment equations once. None if signal is scarce."""
    study, sizes = ridge.study, groups.sizes
    n, p = study.design.shape
    _, weights = study.slopes(fit.eta[:, None])
    side = min(n, ridge.basis.width)
    affordable = n * side * p <= _MAX_EXACT_WORK and len(sizes) * side**2 <= _MAX_EXACT_VALUES
    if isinstance(ridge.basis, DenseBasis) and affordable:
        equations = exact_equations(ridge, weights, c * penalty, groups)
    else:
        equations = sketched_equations(ridge, weights, c * penalty, groups, rng)
    excess = excess_signal(ridge, fit, equations.variances)
    b = totals(groups, excess) / sizes
    if 2 * np.count_nonzero(b) <= len(b):
        return None
    level = np.mean(np.sqrt(2 / np.pi * (1 / sizes - 1 / p))) * excess.std(ddof=1) / excess.mean()
    matrix = stabilise(equations.matrix, level)
    common = b.sum() / matrix.sum()
    variances = np.clip(np.linalg.lstsq(matrix, b)[0], common / 1000, common * 1000)
    variances = 1 / monotone(groups, 1 / variances)
    return Step(variances / per_feature(groups, variances).mean(), equations.variances)


def excess_signal(ridge: Ridge, fit: Fit, variances: Floats) -> Floats:
    """By how many sampling variances each squared coefficient exceeds one, or else 0."""
    study, noise = ridge.study, 1.0
    if not study.logistic:
        freedom = len(study.y) - study.unpenalised.shape[1]
        noise = max(float(study.y @ (study.y - fit.eta)) / freedom, 1e-200)
    excess = np.maximum(fit.beta**2 * ridge.multipliers / (noise * variances) - 1, 0)
    # For a feature that the unpenalised columns explain, the ratio is one of rounding errors.
    unexplained = variances * ridge.multipliers / study.design.squares
    return np.where(unexplained < 1e-12 * unexplained.mean(), 0, excess)


def stabilise(matrix: Floats, level: float) -> Floats:
    """Blend A with a multiple of the identity until noise `level` × condition number is small."""
    top = matrix.diagonal().max()
    blends = np.linspace(0, 1, 201)[:, None]
    spectra = (1 - blends) * np.linalg.eigvals(matrix) + blends * top
    spectra = np.take_along_axis(spectra, np.abs(spectra).argsort(axis=1), axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        condition = (spectra[:, -1] / spectra[:, 0]).real
        # A negative ratio comes from an eigenvalue on the wrong side of zero, which is not stable.
        stable = (condition > 0) & (level * condition <= _MAX_NOISE)
    blend = blends[stable.argmax(), 0] if level <= _MAX_NOISE and stable.any() else 1.0
    return np.asarray((1 - blend) * matrix + blend * top * np.eye(len(matrix)))


def exact_equations(ridge: Ridge, weights: Floats, penalty: float, groups: Groups) -> Equations:
    """v and A in one pass over the features.

    Every z_j lies in the span of the weighted basis, so the pass runs in orthonormal coordinates
    of that span, which has no more dimensions than the smaller side of X.
    """
    assert isinstance(ridge.basis, DenseBasis)
    design, roots = ridge.study.design, np.sqrt(weights)
    span, basis = np.linalg.qr(roots * ridge.basis.matrix)
    solve = ridge.basis.preconditioner(weights[:, 0], ridge.penalties(penalty))
    smoother = (np.eye(len(basis)) - basis @ solve(basis.T)) / penalty
    to_span, share = (roots * span).T, shares(groups)
    variances = np.empty(design.shape[1])
    left, right = np.zeros((2, len(groups.labels), len(basis), len(basis)))
    for g in range(len(groups.labels)):
        members = groups.features(g)
        for part in design.blocks(len(members)):
            features = members[part]
            z = to_span @ design.columns(features)
            z /= np.sqrt(ridge.multipliers[features])
            smoothed = smoother @ z
            variances[features] = np.maximum(np.einsum("ij,ij->j", smoothed, smoothed), 1e-30)
            smoothed /= np.sqrt(variances[features])
            z *= np.sqrt(share[features])
            left[g] += smoothed @ smoothed.T
            right[g] += z @ z.T
    return Equations(variances, np.tensordot(left, right, ([1, 2], [1, 2])) / groups.sizes[:, None])


def sketched_equations(
    ridge: Ridge, weights: Floats, penalty: float, groups: Groups, rng: np.random.Generator
) -> Equations:
    """v and A from random probes, for problems too large for the exact pass.

    For random signs ξ, the mean of (l_jᵀξ)² is v_j, and that of (l_jᵀ Σ_k ξ_k z_k)² is
    Σ_k (l_jᵀz_k)². Each probe costs one ridge solve and one product with Xᵀ.
    """
    design, squared_products = ridge.study.design, _smoother(ridge, weights, penalty)
    (n, p), count = design.shape, len(groups.labels)
    roots, scales = np.sqrt(weights), 1 / np.sqrt(ridge.multipliers)[:, None]
    variances, batches = np.full(p, 1e-30), _batches(n, p, _MAX_PROBE_VALUES)
    for size in batches:
        # Dividing by two fewer than the probes makes 1/v, which is what gets used, unbiased.
        variances += squared_products(_signs(rng, n, size)).sum(axis=1) / (_PROBES - 2)
    repeats = max(2, _PROBES // (2 * count))
    owners = np.repeat(np.arange(count), repeats)
    spread = np.sqrt(shares(groups))[:, None] * scales
    matrix = np.zeros((count, count))
    for start in range(0, len(owners), batches[0]):
        batch = owners[start : start + batches[0]]
        mixtures = groups.members[:, batch].toarray() * _signs(rng, p, len(batch)) * spread
        products = squared_products(roots * design.matmul(mixtures)) / variances[:, None]
        np.add.at(matrix.T, batch, (groups.members.T @ products).T)
    return Equations(variances, matrix / repeats / groups.sizes[:, None])


def _smoother(ridge: Ridge, weights: Floats, penalty: float) -> Operator:
    """The function from columns ξ to (l_jᵀξ)², for every feature j."""
    design, basis = ridge.study.design, ridge.basis
    roots, scales = np.sqrt(weights), 1 / np.sqrt(ridge.multipliers)[:, None]
    penalties = ridge.penalties(penalty)
    precondition = basis.preconditioner(weights[:, 0], penalties)

    def squared_products(probes: Floats) -> Floats:
        right = basis.backward(roots * probes)
        theta, _ = conjugate_gradients(basis, weights, penalties, right, precondition, 1e-3)
        if isinstance(basis, DenseBasis):
            smoothed = (probes - roots * basis.forward(theta)) / penalty
            return (design.rmatmul(roots * smoothed) * scales) ** 2
        # ZᵀMξ is the ridge coefficient of ξ, which is far less sensitive to an inexact solve.
        return theta[-design.shape[1] :] ** 2

    return squared_products


def _batches(n: int, p: int, most_values: int) -> list[int]:
    """How many probes to solve for at a time."""
    at_once = max(4, most_values // max(n, p))
    return [min(at_once, _PROBES - start) for start in range(0, _PROBES, at_once)]


def _signs(rng: np.random.Generator, *shape: int) -> Floats:
    return rng.choice([-1.0, 1.0], shape)

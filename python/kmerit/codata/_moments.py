"""Multipliers by the method of moments (van de Wiel et al. 2016, GRridge).

The squared ridge coefficients of a group, less their sampling variance, are linear in the prior
variances of all groups: A τ = b. Symbols are those of docs/methods/codata.md.
"""

from dataclasses import dataclass

import numpy as np

from kmerit._bits import Floats
from kmerit.codata._newton import DenseBasis, conjugate_gradients
from kmerit.codata._partitions import monotone, per_feature, shares, totals
from kmerit.codata._sources import Groups
from kmerit.codata._spaces import Fit, Ridge
from kmerit.codata._study import Folds

_MIN_GAIN = 0.01
_MAX_NOISE = 0.1
_MAX_EXACT_WORK = 2e10
_MAX_EXACT_VALUES = 1 << 24
_PROBES = 64
_MAX_PROBE_VALUES = 1 << 23


@dataclass(frozen=True)
class Equations:
    """Each feature's sampling variance v, and the matrix A."""

    variances: Floats
    matrix: Floats


def estimate(
    ridge: Ridge, penalty: float, folds: Folds | None, c: float, rounds: int, seed: int
) -> tuple[Ridge, list[Floats]]:
    """Step through the partitions for as long as that raises the cross-validated likelihood.

    Returns the ridge problem with the final multipliers, and the multipliers of each partition.
    """
    partitions = ridge.study.partitions
    products = [np.ones(len(groups.labels)) for groups in partitions]
    active = [index for index, groups in enumerate(partitions) if len(groups.labels) > 1]
    if not active:
        return ridge, products
    rng = np.random.default_rng(seed)
    cvl, fit = ridge.cvl(penalty, folds), ridge.fit(penalty)
    for turn in range(rounds):
        for index in list(active):
            groups = partitions[index]
            variances = step(ridge, fit, penalty, c, groups, rng)
            if variances is not None:
                trial = Ridge(ridge.space, ridge.multipliers / per_feature(groups, variances))
                trial_cvl = trial.cvl(penalty, folds)
                if trial_cvl - cvl >= (_MIN_GAIN * abs(cvl) if turn else 0):
                    ridge, cvl, fit = trial, trial_cvl, trial.fit(penalty)
                    products[index] /= variances
                    continue
            active.remove(index)
    return ridge, products


def step(
    ridge: Ridge, fit: Fit, penalty: float, c: float, groups: Groups, rng: np.random.Generator
) -> Floats | None:
    """The groups' relative prior variances, with mean 1 over features. None if signal is scarce."""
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
    return np.asarray(variances / per_feature(groups, variances).mean())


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
    design, basis = ridge.study.design, ridge.basis
    (n, p), count = design.shape, len(groups.labels)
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
        return theta[-p:] ** 2

    def signs(*shape: int) -> Floats:
        return rng.choice([-1.0, 1.0], shape)

    variances = np.full(p, 1e-30)
    at_once = max(4, _MAX_PROBE_VALUES // max(n, p))
    for start in range(0, _PROBES, at_once):
        probes = signs(n, min(at_once, _PROBES - start))
        # Dividing by two fewer than the probes makes 1/v, which is what gets used, unbiased.
        variances += squared_products(probes).sum(axis=1) / (_PROBES - 2)
    repeats = max(2, _PROBES // (2 * count))
    owners = np.repeat(np.arange(count), repeats)
    spread = np.sqrt(shares(groups))[:, None] * scales
    matrix = np.zeros((count, count))
    for start in range(0, len(owners), at_once):
        batch = owners[start : start + at_once]
        mixtures = groups.members[:, batch].toarray() * signs(p, len(batch)) * spread
        products = squared_products(roots * design.matmul(mixtures)) / variances[:, None]
        np.add.at(matrix.T, batch, (groups.members.T @ products).T)
    return Equations(variances, matrix / repeats / groups.sizes[:, None])

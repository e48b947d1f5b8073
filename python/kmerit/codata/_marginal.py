"""Group variances by maximum marginal likelihood, in sample space.

The linear model has a closed form. The logistic one is approximated in three ways: by Laplace's
method, by EM on Gibbs samples, and by variational EM. Each takes the groups' Gram matrices, a
starting τ and its bounds, and returns τ. Symbols are those of docs/methods/codata.md.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit.codata._latent import FREE_VARIANCE, draw_weights, inverse, mean_weights
from kmerit.codata._newton import FREE_PENALTY, DenseBasis, minimise
from kmerit.codata._partitions import monotone, per_feature, shares
from kmerit.codata._sources import Groups, groups_from_codes
from kmerit.codata._spaces import Space, square_root
from kmerit.codata._study import Study

_LOWEST, _HIGHEST = 1e-4, 1e3
_MAX_GRAM_VALUES = 1 << 28
_GIBBS_UPDATES, _GIBBS_SWEEPS = 100, 200
_MAX_VARIATIONAL_STEPS = 20_000


@dataclass(frozen=True)
class Problem:
    """One partition's Gram matrices (groups × samples × samples), and the bounds on τ."""

    study: Study
    grams: Floats
    bounds: tuple[float, float]

    def kernel(self, tau: Floats) -> Floats:
        """K; for a logistic model K⁺, which includes the prior of the unpenalised columns."""
        kernel, free = np.tensordot(tau, self.grams, 1), self.study.unpenalised
        return kernel + FREE_VARIANCE * free @ free.T if self.study.logistic else kernel

    def traces(self, matrix: Floats) -> Floats:
        """tr(`matrix` G_g) for each group."""
        return np.tensordot(self.grams, matrix, 2)

    def update(self, tau: Floats, outer: Floats, precision: Floats) -> Floats:
        """τ S/D, from the means of a aᵀ and C⁻¹. It has EM's fixed points and gets there sooner."""
        return np.clip(tau * self.traces(outer) / self.traces(precision), *self.bounds)


def estimate(
    space: Space, penalty: float, method: str, rounds: int, seed: int
) -> tuple[float, Floats, list[Floats]]:
    """The master penalty, each feature's multiplier, and each partition's multipliers.

    The variances of several partitions multiply, and are fitted in turn.
    """
    study, rng = space.study, np.random.default_rng(seed)
    p = study.design.shape[1]
    partitions = study.partitions or (groups_from_codes("", ["all"], np.zeros(p, dtype=np.intp)),)
    bounds = _LOWEST / study.design.total_variance, _HIGHEST / study.design.total_variance
    scale = 1 / penalty
    relative = [np.ones(len(groups.labels)) for groups in partitions]
    variances, stuck = np.ones(p), {}
    for _ in range(1 if len(partitions) == 1 else min(rounds, 2) if method == "gibbs" else rounds):
        before = scale * variances
        for index, groups in enumerate(partitions):
            others = variances / per_feature(groups, relative[index])
            problem = Problem(study, _grams(space, groups, others / others.mean()), bounds)
            start = np.clip(scale * others.mean() * relative[index], *bounds)
            if method == "gibbs":
                tau = gibbs(problem, start, rng)
            elif method == "variational":
                tau = variational(problem, start)
            else:
                tau = maximise(laplace if study.logistic else linear, problem, start)
            at_bound = (tau < 1.01 * bounds[0]) | (tau > 0.99 * bounds[1])
            stuck[groups.name] = [groups.labels[g] for g in np.flatnonzero(at_bound)]
            # Pooling variances, not their inverses, keeps a group at the lower bound from
            # silencing its neighbours.
            tau = -monotone(groups, -tau)
            relative[index] = tau / per_feature(groups, tau).mean()
            variances = others / others.mean() * per_feature(groups, tau)
            scale, variances = variances.mean(), variances / variances.mean()
        if np.abs(scale * variances - before).sum() < 0.01 * before.sum():
            break
    if names := [f"{source} {label}".strip() for source in stuck for label in stuck[source]]:
        warnings.warn(
            f"The prior variance of {len(names)} group(s) reached a bound: {', '.join(names[:5])}. "
            "Read their multipliers as very large or very small, not as estimates.",
            stacklevel=2,
        )
    return 1 / scale, 1 / variances, [1 / each for each in relative[: len(study.partitions)]]


def _grams(space: Space, groups: Groups, variances: Floats) -> Floats:
    n, count = len(space.study.y), len(groups.labels)
    if count * n * n > _MAX_GRAM_VALUES:
        raise InputError(
            f"With {n} samples, this eb_method takes at most {_MAX_GRAM_VALUES // n**2} groups, "
            f"and {groups.name!r} has {count}. Merge groups, or use 'moments'."
        )
    weights, grams = variances * shares(groups), np.empty((count, n, n))
    for g in range(count):
        grams[g] = space.kernel(weights * groups.members[:, [g]].toarray()[:, 0])
    return grams


def maximise(
    evidence: Callable[[Problem, Floats], tuple[float, Floats]], problem: Problem, start: Floats
) -> Floats:
    """The τ that maximises `evidence`, by bounded quasi-Newton steps in log τ."""

    def loss(log_tau: Floats) -> tuple[float, Floats]:
        tau = np.exp(log_tau)
        value, gradient = evidence(problem, tau)
        return -value, -gradient * tau

    bounds = optimize.Bounds(*np.log(problem.bounds))
    result = optimize.minimize(loss, np.log(start), method="L-BFGS-B", jac=True, bounds=bounds)
    free = np.clip(result.x - result.jac, bounds.lb, bounds.ub) - result.x
    if not result.success and np.abs(free).max() > 1e-2:
        _warn_unconverged("The marginal likelihood's maximisation")
    return np.exp(result.x)


def linear(problem: Problem, tau: Floats) -> tuple[float, Floats]:
    """The linear model's log marginal likelihood, up to a constant, and its gradient."""
    y, free = problem.study.y, problem.study.unpenalised
    precision, log_det = inverse(problem.kernel(tau) + np.eye(len(y)))
    weighted = precision @ free
    covariance, free_log_det = inverse(free.T @ weighted + FREE_PENALTY * np.eye(free.shape[1]))
    precision -= weighted @ covariance @ weighted.T
    a, freedom = precision @ y, len(y) - free.shape[1]
    residual = max(float(y @ a), 1e-300)
    gradient = problem.traces(freedom * np.outer(a, a) / residual - precision) / 2
    return -(freedom * np.log(residual) + log_det + free_log_det) / 2, gradient


def laplace(problem: Problem, tau: Floats) -> tuple[float, Floats]:
    """Laplace's approximation to the log marginal likelihood, and its gradient."""
    study, kernel = problem.study, problem.kernel(tau)
    n = len(kernel)
    basis = DenseBasis(np.empty((n, 0)), square_root(kernel)[0])
    start = np.zeros((basis.width, 1))
    theta, eta = minimise(study, basis, np.ones(basis.width), np.ones((n, 1)), start, 1e-16)
    a, weights = (column[:, 0] for column in study.slopes(eta))
    precision, log_det = inverse(kernel + np.diag(1 / weights))
    value = -study.loss(eta).sum() - (np.sum(theta**2) + np.log(weights).sum() + log_det) / 2
    # The mode moves with τ, which changes the weights and so the determinant.
    smoother = precision @ kernel
    posterior = smoother.diagonal() / weights
    pull = -posterior * weights * (1 - 2 * (study.y - a)) / 2
    return value, problem.traces(np.outer(a, a / 2 + pull - smoother @ pull) - precision / 2)


def gibbs(problem: Problem, tau: Floats, rng: np.random.Generator) -> Floats:
    """EM in which each expectation is a mean over Pólya-Gamma Gibbs sweeps."""
    kappa = problem.study.y - 0.5
    n = len(kappa)
    eta, history = np.zeros(n), []
    for _ in range(_GIBBS_UPDATES):
        kernel = problem.kernel(tau)
        root = square_root(kernel)[0]
        outer, mean_precision = np.zeros((2, n, n))
        for prior in rng.standard_normal((_GIBBS_SWEEPS, root.shape[1])) @ root.T:
            omega = draw_weights(eta, rng)
            precision, _ = inverse(kernel + np.diag(1 / omega))
            a = precision @ (kappa / omega)
            noise = rng.standard_normal(n) / np.sqrt(omega)
            eta = prior + kernel @ (a - precision @ (prior + noise))
            outer += np.outer(a, a)
            mean_precision += precision
        tau = problem.update(tau, outer, mean_precision)
        history.append(np.log(tau))
    return np.asarray(np.exp(np.mean(history[-(_GIBBS_UPDATES // 4) :], axis=0)))


def variational(problem: Problem, tau: Floats) -> Floats:
    """EM in which the Pólya-Gamma weights are replaced by their variational means."""
    xi = np.ones(len(problem.study.y))
    for _ in range(_MAX_VARIATIONAL_STEPS):
        _, a, precision, next_xi = variational_step(problem, tau, xi)
        next_tau = problem.update(tau, np.outer(a, a), precision)
        settled = np.allclose(next_tau, tau, 1e-6, 0) and np.allclose(next_xi, xi, 1e-4, 0)
        tau, xi = next_tau, next_xi
        if settled:
            return tau
    _warn_unconverged("Variational EM")
    return tau


def variational_step(
    problem: Problem, tau: Floats, xi: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """The lower bound at (τ, ξ), a, C⁻¹, and the ξ that improves the bound."""
    kappa, omega = problem.study.y - 0.5, mean_weights(xi)
    z = kappa / omega
    precision, log_det = inverse(problem.kernel(tau) + np.diag(1 / omega))
    a = precision @ z
    tangents = kappa * z / 2 + omega * xi**2 / 2 - np.logaddexp(xi / 2, -xi / 2)
    bound = tangents.sum() - (log_det + z @ a + np.log(omega).sum()) / 2
    second_moments = (z - a / omega) ** 2 + 1 / omega - precision.diagonal() / omega**2
    return bound, a, precision, np.sqrt(second_moments)


def _warn_unconverged(what: str) -> None:
    message = f"{what} did not converge, so the multipliers are rough. Try eb_method='moments'."
    warnings.warn(message, ConvergenceWarning, stacklevel=3)

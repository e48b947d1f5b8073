"""Interval regression: a normal linear model for values that are known only to lie in a range.

In θ = β / σ and h = 1 / σ the log likelihood is concave (Olsen 1978), so Newton's method finds its
peak. Samples that are alike in everything are pooled, which also makes their order immaterial.
"""

from typing import NamedTuple

import numpy as np

from kmerit import _core
from kmerit._bits import Floats, Mask, blocks

# On θ, for values of unit spread. It keeps a fit finite when a group is censored throughout.
_PRECISION = 1e-4
_MAX_STEPS = 200
_LOG_ROOT_TAU = 0.5 * np.log(2 * np.pi)


class Fit(NamedTuple):
    """A row per fit."""

    coefficients: Floats
    """The intercept, each covariate's, and last the feature's if there is one."""
    sigma: Floats


def fit(
    lower: Floats, upper: Floats, covariates: Floats | None = None, features: Mask | None = None
) -> Fit:
    """Fit the samples once, or once with each row of `features` as a last covariate.

    `lower` equals `upper` for an exact value, and is infinite at an open end. `covariates` has a
    row per sample and no constant column.
    """
    given = np.column_stack([lower, upper, *([] if covariates is None else covariates.T)])
    kinds, kind, sizes = np.unique(given, axis=0, return_inverse=True, return_counts=True)
    ends = kinds[:, :2][np.isfinite(kinds[:, :2])]
    centre = np.append([ends.mean()] * 2, kinds[:, 2:].mean(axis=0))
    spread = np.append([ends.std()] * 2, kinds[:, 2:].std(axis=0))
    spread[spread == 0] = 1
    table = (kinds - centre) / spread
    if features is None:
        theta = _Likelihood(table).peak(sizes[np.newaxis].astype(np.float64))
    else:
        sides = np.repeat([0.0, 1.0], len(table))[:, np.newaxis]
        likelihood = _Likelihood(np.hstack([np.vstack([table, table]), sides]))
        order, starts = np.argsort(kind.ravel()), np.cumsum(sizes) - sizes
        counts = np.add.reduceat(features[:, order], starts, axis=1, dtype=np.uint32)
        # Sorted, because BLAS rounds a row by its place.
        distinct, which = np.unique(counts, axis=0, return_inverse=True)
        having = (distinct[block] * 1.0 for block in blocks(len(distinct), 16 * len(table)))
        fits = [likelihood.peak(np.hstack([sizes - own, own])) for own in having]
        theta = np.vstack([np.empty((0, table.shape[1] + 1)), *fits])[which.ravel()]
    sigma = spread[0] / theta[:, -1]
    beta, own = theta[:, :-1] * sigma[:, np.newaxis], slice(1, table.shape[1] - 1)
    beta[:, own] /= spread[2:]
    beta[:, 0] += centre[0] - (beta[:, own] * centre[2:]).sum(axis=1)
    return Fit(beta, sigma)


def expected(lower: Floats, upper: Floats, covariates: Floats | None = None) -> Floats:
    """The values, with each censored one replaced by its mean under the fit, given its interval.

    A feature's sum of these is the score of the interval regression for that feature.
    """
    if np.array_equal(lower, upper):
        return lower
    [beta], [sigma] = fit(lower, upper, covariates)
    mean = beta[0] + (0 if covariates is None else (covariates * beta[1:]).sum(axis=1))
    return within(lower, upper, np.broadcast_to(mean, lower.shape), sigma)


def within(lower: Floats, upper: Floats, mean: Floats, sigma: float) -> Floats:
    """The mean of a normal variable, given that it lies from `lower` to `upper`."""
    values, wide = lower.copy(), lower < upper
    _, below, above = _interval(*((end[wide] - mean[wide]) / sigma for end in (lower, upper)))
    values[wide] = mean[wide] + sigma * (below - above)
    return values


def _interval(a: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """ln P for P = Φ(b) − Φ(a), then φ(a) / P and φ(b) / P."""
    # Mirrored where need be, so that the two terms are not both near 1.
    ends = np.where(b < -a, [a, b], [-b, -a])
    low, high = _core.log_normal_cdf(ends.ravel()).reshape(ends.shape)
    log_p = high + np.log1p(-np.exp(low - high))
    below, above = (np.exp(-np.square(z) / 2 - _LOG_ROOT_TAU - log_p) for z in (a, b))
    return log_p, below, above


class _Likelihood:
    """Of kinds of sample. Each row of `table` is a lower end, an upper end and the covariates."""

    def __init__(self, table: Floats) -> None:
        self._exact, self._ends = table[:, 0] == table[:, 1], table[:, :2].T
        design = -np.column_stack([np.ones(len(table)), table[:, 2:]])
        # An end, in standard deviations from the mean, is one of these rows times (θ, h).
        a, b = (np.column_stack([design, np.nan_to_num(x, posinf=0, neginf=0)]) for x in self._ends)
        self._point, self._a, self._b = a[self._exact], a[~self._exact], b[~self._exact]

    def peak(self, weights: Floats) -> Floats:
        """(θ, h) for each row of `weights`, which counts the samples of each kind."""
        width = self._a.shape[1]
        exact, wide = weights[:, self._exact], weights[:, ~self._exact]
        gram = _summed(exact, self._point, self._point) + _PRECISION * np.eye(width)
        counts = exact.sum(axis=1) + _PRECISION
        theta = np.tile(np.eye(width)[-1], (len(weights), 1))
        rows, steps = np.arange(len(weights)), np.zeros_like(theta)
        best = np.full(len(weights), -np.inf)
        for _ in range(_MAX_STEPS):
            trial = theta[rows] + steps[rows]
            value, gradient, curvature = self._terms(trial, gram[rows], counts[rows], wide[rows])
            better = value >= best[rows]
            moved = rows[better]
            theta[moved], best[moved] = trial[better], value[better]
            steps[rows] /= 2
            steps[moved] = np.linalg.solve(curvature[better], gradient[better, :, None])[..., 0]
            # h stays positive.
            steps[moved] /= np.maximum(1, -2 * steps[moved, -1:] / theta[moved, -1:])
            if not len(rows := rows[np.abs(steps[rows]).max(axis=1) > 1e-8]):
                break
        return theta

    def _terms(
        self, theta: Floats, gram: Floats, counts: Floats, wide: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The log likelihood, its gradient, and minus its Hessian."""
        h, (lower, upper) = theta[:, -1], self._ends[:, ~self._exact]
        a, b = theta @ self._a.T, theta @ self._b.T
        log_p, at_a, at_b = _interval(
            np.where(np.isfinite(lower), a, lower), np.where(np.isfinite(upper), b, upper)
        )
        pull = np.einsum("rij,rj->ri", gram, theta)
        value = counts * np.log(h) - (pull * theta).sum(axis=1) / 2 + (wide * log_p).sum(axis=1)
        gradient = (wide * at_b) @ self._b - (wide * at_a) @ self._a - pull
        gradient[:, -1] += counts / h
        cross = _summed(wide * at_a * at_b, self._a, self._b)
        curvature = gram - cross - cross.transpose(0, 2, 1)
        curvature += _summed(wide * at_a * (at_a - a), self._a, self._a)
        curvature += _summed(wide * at_b * (at_b + b), self._b, self._b)
        curvature[:, -1, -1] += counts / h**2
        return value, gradient, curvature


def _summed(weights: Floats, left: Floats, right: Floats) -> Floats:
    """For each row of `weights`, the weighted sum of the outer products of the rows."""
    return np.stack([weights @ (column[:, np.newaxis] * right) for column in left.T], axis=1)

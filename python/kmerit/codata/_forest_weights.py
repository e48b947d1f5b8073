"""Regresses a forest's split counts on co-data.

Feature j has the share y_j of all V splits, and the model is logit E[y_j] = c_jᵀθ, quasi-binomial
with prior weights V. The deviance is divided by V throughout, so the constants here suit any V.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from scipy import linalg, sparse
from scipy.optimize import lsq_linear
from scipy.special import expit

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit.codata._forest_terms import Term
from kmerit.resources.blas import one_thread

MAX_COEFFICIENTS = 1000
CURVE_SCHEMA = pl.Schema(
    {
        "source": pl.String,
        "group": pl.String,
        "value": pl.Float64,
        "size": pl.Int64,
        "observed": pl.Float64,
        "effect": pl.Float64,
    }
)

_SMOOTHINGS = 10.0 ** np.arange(1, -6, -1)
"""From a straight line to a nearly free curve."""
_RIDGE = 1e-8
"""Keeps θ finite and unique when columns are collinear or a group has no splits."""
_MAX_DENSE = 64
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class SplitRates:
    """The fitted regression."""

    shares: Floats
    """Each feature's expected share of the splits. They sum to 1."""
    dispersion: float
    curves: pl.DataFrame


def check_size(terms: Sequence[Term]) -> None:
    """Refuse a regression that is too wide to solve quickly."""
    if (width := sum(term.columns.shape[1] for term in terms)) > MAX_COEFFICIENTS:
        widest = max(terms, key=lambda term: term.columns.shape[1])
        raise InputError(
            f"The co-data needs {width} coefficients, {widest.columns.shape[1]} of them for "
            f"{widest.name!r}, and the forest fits at most {MAX_COEFFICIENTS}. Merge some groups."
        )


def fit_split_rates(counts: Floats, terms: Sequence[Term], seed: int) -> SplitRates:
    """Fit the model. At least one count is positive."""
    model = _Regression(terms, counts / counts.sum())
    # The last bits of θ decide which features are drawn, so BLAS must not vary them.
    with one_thread():
        smoothing = model.choose_smoothing(seed) if model.roughness.any() else 0.0
        theta = model.fit(smoothing, np.ones(len(counts)), model.null, tolerance=1e-13)
        eta = model.design @ theta
        fitted = expit(eta)
        curves = [
            _curve(term, term.columns @ theta[span], eta.mean(), counts)
            for term, span in zip(terms, model.spans, strict=True)
        ]
    pearson = counts.sum() * np.sum((model.y - fitted) ** 2 / _variance(fitted))
    spare = len(counts) - np.linalg.matrix_rank(model.gram(np.ones(len(counts))), hermitian=True)
    dispersion = float(pearson / spare) if spare > 0 else np.nan
    return SplitRates(fitted / fitted.sum(), dispersion, pl.concat(curves))


def _dense(matrix: Any) -> Floats:
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


def _variance(mean: Floats) -> Floats:
    return np.maximum(mean * (1 - mean), 1e-300)


def _curve(term: Term, part: Floats, mean_logit: float, counts: Floats) -> pl.DataFrame:
    """The fitted shares with the term's `part` of the logit, and the others' at their means."""
    effect = expit(part - part.mean() + mean_logit)
    sizes = term.bins.sum(axis=0)
    points = term.points.with_columns(
        source=pl.lit(term.name),
        size=sizes.astype(np.int64),
        observed=term.bins.T @ counts / sizes / counts.mean(),
        effect=term.bins.T @ effect / sizes / effect.mean(),
    )
    return pl.concat([pl.DataFrame(schema=CURVE_SCHEMA), points], how="diagonal")


class _Regression:
    """Penalised IRLS. Coefficient 0 is the intercept, and `spans` places each term's."""

    def __init__(self, terms: Sequence[Term], y: Floats) -> None:
        self.y = y
        blocks = [np.ones((len(y), 1)), *(term.columns for term in terms)]
        ends = np.cumsum([block.shape[1] for block in blocks])
        self.spans = [slice(*pair) for pair in pairwise(ends)]
        width = ends[-1]
        self.design: Any
        if width <= _MAX_DENSE:
            self.design = np.asfortranarray(np.hstack([_dense(block) for block in blocks]))
        else:
            self.design = sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")

        self.lower = np.full(width, -np.inf)
        self.roughness = np.zeros((width, width))
        for term, span in zip(terms, self.spans, strict=True):
            self.lower[span][: term.n_bounded] = 0
            steps = np.diff(np.eye(term.n_smoothed), axis=0)
            self.roughness[span, span][: term.n_smoothed, : term.n_smoothed] = steps.T @ steps
        self.null = np.zeros(width)
        self.null[0] = -np.log(max(len(y) - 1, 1))

    def choose_smoothing(self, seed: int) -> float:
        """The smoothing with the least deviance on held-out features."""
        fold = np.random.default_rng(seed).permutation(len(self.y)) % _FOLDS
        held_out = np.zeros(len(_SMOOTHINGS))
        for k in range(_FOLDS):
            theta, included = self.null, (fold != k).astype(np.float64)
            for i, smoothing in enumerate(_SMOOTHINGS):
                theta = self.fit(smoothing, included, theta, tolerance=1e-6)
                held_out[i] += self._deviance(self.design @ theta, 1 - included)
        return float(_SMOOTHINGS[held_out.argmin()])

    def fit(self, smoothing: float, included: Floats, theta: Floats, tolerance: float) -> Floats:
        """Minimise the penalised deviance of the `included` features, starting from `theta`."""
        penalty = smoothing * self.roughness + _RIDGE * np.eye(len(theta))

        def evaluate(theta: Floats) -> tuple[Floats, float]:
            eta, shift = self.design @ theta, theta - self.null
            return eta, self._deviance(eta, included) + float(shift @ penalty @ shift)

        eta, loss = evaluate(theta)
        for _ in range(100):
            mean = expit(eta)
            slope = self.design.T @ (included * (self.y - mean)) - penalty @ (theta - self.null)
            step = self._step(self.gram(included * _variance(mean)) + penalty, slope, theta)
            if slope @ step < tolerance:
                return np.maximum(theta + step, self.lower)
            # A small group with most of the splits makes the first step overshoot by far.
            step *= min(1, 4 / np.abs(self.design @ step).max())
            while (trial := evaluate(theta + step))[1] > loss + tolerance:
                step /= 2
            theta, (eta, loss) = theta + step, trial
        return theta

    def gram(self, weights: Floats) -> Floats:
        return _dense(self.design.T @ (self.design * weights[:, None]))

    def _step(self, curvature: Floats, slope: Floats, theta: Floats) -> Floats:
        """The Newton step that keeps θ within its bounds, by bounded least squares."""
        root = linalg.cholesky(curvature)
        target = linalg.solve_triangular(root, slope, trans="T")
        step = linalg.solve_triangular(root, target)
        if (theta + step < self.lower).any():
            step = lsq_linear(root, target, (self.lower - theta, np.inf), "bvls", tol=1e-14).x
        return np.asarray(step, dtype=np.float64)

    def _deviance(self, eta: Floats, included: Floats) -> float:
        """Up to a constant."""
        softplus = np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))
        return 2 * float(included @ (softplus - self.y * eta))

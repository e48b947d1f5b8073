"""What the forests share: from the ordinary forest, by its splits, to the weighted one."""

import math
from collections.abc import Iterator
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit._options.index import MAX_THREADS
from kmerit.codata._estimator import CoDataEstimator, is_count
from kmerit.codata._forest_terms import as_term
from kmerit.codata._forest_trees import Forest, ForestMatrix, Trees, grow
from kmerit.codata._forest_weights import CURVE_SCHEMA, check_size, fit_split_rates
from kmerit.codata._validation import check_features, column_names
from kmerit.resources.running import thread_count

_GAMMAS = (1 / 3, 2 / 3, 0.9, 1.0, 1.1, 1.2, 1.3)
_MAX_TREES = 1_000_000
_NEGLIGIBLE = 1e-12


class ForestModel(CoDataEstimator):
    """The steps that the classifier and the regressor share."""

    n_estimators: int
    max_features: str | int
    node_size: int
    gamma: Any
    fallback: bool
    continuous: str
    cap_counts: bool
    n_jobs: int | None
    trees_: Trees

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the ordinary forest, learn the weights from it, and grow the weighted forest."""
        self._forget()
        self._check_parameters()
        gammas = _as_gammas(self.gamma)
        matrix = self._matrix(X, reset=True)
        labels, p = self._labels(y, len(matrix.samples)), matrix.n_features
        sources = self._sources(matrix.names, np.arange(p))
        terms = [as_term(source, self.continuous == "linear") for source in sources]
        check_size(terms)

        # All forests share their bootstrap samples, which makes their scores easier to compare.
        seed = self._seed()
        best = self._grow(matrix, labels, np.full(p, 1 / p), seed)
        scores = [self._score(best, labels, None)]
        best_score = scores[0]
        self.split_counts_ = best.trees.split_counts(p)
        self.codata_curves_, self.dispersion_ = pl.DataFrame(schema=CURVE_SCHEMA), math.nan
        if terms and self.split_counts_.any():
            rates = fit_split_rates(self._counts(), terms, seed)
            self.codata_curves_, self.dispersion_ = rates.curves, rates.dispersion
            for gamma, weights in _truncations(rates.shares, gammas):
                forest = self._grow(matrix, labels, weights, seed)
                scores.append(self._score(forest, labels, gamma))
                unopposed = best_score["gamma"] is None and not self.fallback
                if unopposed or self._beats(scores[-1], best_score):
                    best, best_score = forest, scores[-1]

        self.gamma_ = best_score["gamma"]
        self.oob_scores_ = pl.DataFrame(scores, schema_overrides={"gamma": pl.Float64})
        self.trees_, self.feature_weights_ = best.trees, best.weights
        self.feature_importances_ = best.gains / (best.gains.sum() or 1)
        self._keep_out_of_bag(labels, best.out_of_bag)
        return self

    def _labels(self, y: Any, n_samples: int) -> Floats:
        """y as numbers from 0 to 1. The way back is recorded."""
        raise NotImplementedError

    def _measure(self, labels: Floats, predicted: Floats) -> dict[str, float]:
        """The columns of `oob_scores_` that judge these predictions."""
        raise NotImplementedError

    def _beats(self, score: dict[str, Any], other: dict[str, Any]) -> bool:
        raise NotImplementedError

    def _keep_out_of_bag(self, labels: Floats, predicted: Floats) -> None:
        raise NotImplementedError

    def _score(self, forest: Forest, labels: Floats, gamma: float | None) -> dict[str, Any]:
        """A row of `oob_scores_`."""
        known = ~np.isnan(forest.out_of_bag)
        measures = self._measure(labels[known], forest.out_of_bag[known])
        return {"gamma": gamma, "n_features": np.count_nonzero(forest.weights), **measures}

    def _mean_leaf(self, X: Any) -> Floats:
        check_is_fitted(self, "trees_")
        return self.trees_.predict(self._matrix(X, reset=False), self._threads())

    def _matrix(self, X: Any, *, reset: bool) -> ForestMatrix:
        if isinstance(X, ForestMatrix):
            if reset:
                self.n_features_in_ = X.n_features
            elif X.n_features != self.n_features_in_:
                raise InputError(
                    f"X has {X.n_features} features, but the forest has {self.n_features_in_}."
                )
            return X
        if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biu":
            # Whole numbers are finite, and a float64 copy of presence data would be huge.
            check_features(self, X[:2], reset=reset)
            return ForestMatrix.from_array(X)
        return ForestMatrix.from_array(check_features(self, X, reset=reset), column_names(X))

    def _grow(self, matrix: ForestMatrix, labels: Floats, weights: Floats, seed: int) -> Forest:
        usable = int(np.count_nonzero(weights))
        rules = {"sqrt": math.sqrt(usable), "third": usable / 3}
        wanted = (
            rules[self.max_features] if isinstance(self.max_features, str) else self.max_features
        )
        return grow(
            matrix,
            labels,
            weights,
            n_trees=self.n_estimators,
            candidates=min(math.ceil(wanted), usable),
            node_size=min(self.node_size, len(labels)),
            seed=seed,
            threads=self._threads(),
        )

    def _counts(self) -> Floats:
        counts = self.split_counts_.astype(np.float64)
        if self.cap_counts:
            counts = np.minimum(counts, np.percentile(counts[counts > 0], 99))
        return counts

    def _threads(self) -> int:
        if self.n_jobs is None:
            return thread_count(None)
        if not is_count(self.n_jobs, -MAX_THREADS) or self.n_jobs == 0:
            raise InputError(
                f"n_jobs must be None, -1 or from 1 to {MAX_THREADS}, got {self.n_jobs!r}."
            )
        return self.n_jobs if self.n_jobs > 0 else max(1, thread_count(None) + 1 + self.n_jobs)

    def _check_parameters(self) -> None:
        self._require_count("n_estimators", 1, _MAX_TREES)
        self._require_count("node_size", 1)
        self._require_choice("continuous", "spline", "linear")
        if not is_count(self.max_features, 1):
            self._require_choice("max_features", "sqrt", "third", number="a positive whole number")
        for name in ("fallback", "cap_counts"):
            if not isinstance(flag := getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False, got {flag!r}.")


def _as_gammas(gamma: Any) -> list[float]:
    if isinstance(gamma, str) and gamma == "oob":
        return list(_GAMMAS)
    gammas = list(gamma) if np.iterable(gamma) else [gamma]
    if not gammas or not all(isinstance(g, Real) and 0 <= float(g) < math.inf for g in gammas):
        raise InputError(
            f"gamma must be 'oob', a number of at least 0 or a list of those, got {gamma!r}."
        )
    return [float(g) for g in gammas]


def _truncations(shares: Floats, gammas: list[float]) -> Iterator[tuple[float, Floats]]:
    """Each γ that leaves a feature, with its weights max(share − γ/p, 0), scaled to sum to 1."""
    for gamma in gammas:
        weights = shares - gamma / len(shares)
        weights[weights <= _NEGLIGIBLE] = 0
        if weights.any():
            yield gamma, weights / weights.sum()

"""The co-data random forest."""

import math
from collections.abc import Callable, Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit._options.index import MAX_THREADS
from kmerit.codata._forest_terms import as_term
from kmerit.codata._forest_trees import Forest, ForestMatrix, Trees, grow
from kmerit.codata._forest_weights import CURVE_SCHEMA, check_size, fit_split_rates
from kmerit.codata._sources import read_sources
from kmerit.codata._validation import check_classes, check_features, column_names
from kmerit.resources.running import thread_count

_GAMMAS = (1 / 3, 2 / 3, 0.9, 1.0, 1.1, 1.2, 1.3)
_MAX_TREES = 1_000_000
_NEGLIGIBLE = 1e-12
_SCORE_SCHEMA = pl.Schema(
    {"gamma": pl.Float64, "n_features": pl.Int64, "brier": pl.Float64, "auroc": pl.Float64}
)


class CoDataForestClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A two-class random forest that learns from co-data which features to try.

    It grows an ordinary forest, regresses each feature's share of the splits on the co-data, and
    grows a second forest that draws its candidate features by those fitted shares at every node.
    Without co-data it is the ordinary forest. X may be dense, sparse or a DataFrame; if it holds
    only zeros and ones, it is packed into bits.

    Parameters
    ----------
    codata : DataFrame or dict of columns, optional
        One row per feature. Rows are matched by the column ``feature`` if X has column names,
        and otherwise by position.
    codata_columns : list of str, optional
        The columns to use, by default all. Each is ``NAME``, ``NAME:groups``, ``NAME:increasing``
        (larger values are more promising) or ``NAME:decreasing``.
    n_estimators : int, default=2000
        Trees in each forest.
    max_features : "sqrt" or int, default="sqrt"
        Candidates at each node. "sqrt" is the root of the number of features that can be drawn,
        rounded up.
    node_size : int, default=2
        A node with this many bootstrap draws or fewer is not split.
    gamma : float, list of float or "oob", default=1.0
        The fitted shares are lowered by `gamma` times the average share, and features left with
        none are dropped. Of a list, the value with the best out-of-bag score is used. "oob" tries
        1/3, 2/3, 0.9, 1, 1.1, 1.2 and 1.3.
    gamma_score : {"brier", "auroc"}, default="brier"
        The out-of-bag score that compares forests.
    fallback : bool, default=True
        Keep the ordinary forest unless a weighted one has a better out-of-bag score. Useless
        co-data can otherwise drop the features that matter.
    continuous : {"spline", "linear"}, default="spline"
        How numeric co-data enters the regression: as a curve over its ranks, or as it is.
    cap_counts : bool, default=False
        Cap the split counts at the 99th percentile of those above zero, so that a few strong
        features cannot decide the regression.
    random_state : int, RandomState or None, default=0
        Seeds the forests.
    n_jobs : int, optional
        Threads. None and −1 are all the CPUs allotted. Results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    gamma_ : float or None
        The value used, or None if the ordinary forest was kept.
    feature_weights_ : ndarray of shape (n_features,)
        The weights by which the final forest drew its candidates. They sum to 1.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the final forest's fall in Gini impurity.
    split_counts_ : ndarray of shape (n_features,)
        The ordinary forest's splits on each feature.
    codata_curves_ : polars.DataFrame
        Points of each source's fitted curve: `source`, `group` or `value`, `size` (features),
        `observed` (their splits, relative to the average feature) and `effect` (the factor that
        this source gives their fitted share, 1 on average).
    dispersion_ : float
        The regression's Pearson dispersion. NaN without co-data.
    oob_scores_ : polars.DataFrame
        `gamma`, `n_features`, `brier` and `auroc` of each forest grown, the ordinary one first.
        The others' scores are optimistic, because their weights saw every label.
    oob_decision_function_ : ndarray of shape (n_samples, 2)
        The final forest's out-of-bag probabilities. NaN for a sample that every tree drew.
    oob_score_ : float
        Their accuracy.
    trees_ : tuple of ndarray
        The final forest's nodes: `starts`, `feature`, `value` and `left`.
    """

    trees_: Trees

    def __init__(
        self,
        codata: Any = None,
        *,
        codata_columns: Any = None,
        n_estimators: int = 2000,
        max_features: str | int = "sqrt",
        node_size: int = 2,
        gamma: Any = 1.0,
        gamma_score: str = "brier",
        fallback: bool = True,
        continuous: str = "spline",
        cap_counts: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.codata = codata
        self.codata_columns = codata_columns
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.node_size = node_size
        self.gamma = gamma
        self.gamma_score = gamma_score
        self.fallback = fallback
        self.continuous = continuous
        self.cap_counts = cap_counts
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the ordinary forest, learn the weights from it, and grow the weighted forest."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self._check_parameters()
        gammas = _as_gammas(self.gamma)
        matrix = self._matrix(X, reset=True)
        self.classes_, codes = check_classes(y, len(matrix.samples))
        labels, p = codes > 0, matrix.n_features
        sources = read_sources(self.codata, self.codata_columns, matrix.names, p)
        terms = [as_term(source, self.continuous == "linear") for source in sources]
        check_size(terms)

        # All forests share their bootstrap samples, which makes their scores easier to compare.
        seed = int(check_random_state(self.random_state).randint(2**31))
        best = self._grow(matrix, labels, np.full(p, 1 / p), seed)
        scores = [_score(best, labels, None)]
        best_score = scores[0]
        self.split_counts_ = best.trees.split_counts(p)
        self.codata_curves_, self.dispersion_ = pl.DataFrame(schema=CURVE_SCHEMA), math.nan
        if terms and self.split_counts_.any():
            rates = fit_split_rates(self._counts(), terms, seed)
            self.codata_curves_, self.dispersion_ = rates.curves, rates.dispersion
            for gamma, weights in _truncations(rates.shares, gammas):
                forest = self._grow(matrix, labels, weights, seed)
                scores.append(_score(forest, labels, gamma))
                unopposed = best_score["gamma"] is None and not self.fallback
                if unopposed or self._beats(scores[-1], best_score):
                    best, best_score = forest, scores[-1]

        self.gamma_ = best_score["gamma"]
        self.oob_scores_ = pl.DataFrame(scores, schema=_SCORE_SCHEMA)
        self._adopt(best, labels)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``, with shape (n_samples, 2)."""
        check_is_fitted(self, "trees_")
        second = self.trees_.predict(self._matrix(X, reset=False), self._threads())
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> NDArray[Any]:
        """The more probable class of each row of X."""
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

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

    def _grow(
        self, matrix: ForestMatrix, labels: NDArray[np.bool_], weights: Floats, seed: int
    ) -> Forest:
        usable = int(np.count_nonzero(weights))
        wanted = math.ceil(math.sqrt(usable)) if self.max_features == "sqrt" else self.max_features
        return grow(
            matrix,
            labels,
            weights,
            n_trees=self.n_estimators,
            candidates=min(int(wanted), usable),
            node_size=min(self.node_size, len(labels)),
            seed=seed,
            threads=self._threads(),
        )

    def _counts(self) -> Floats:
        counts = self.split_counts_.astype(np.float64)
        if self.cap_counts:
            counts = np.minimum(counts, np.percentile(counts[counts > 0], 99))
        return counts

    def _beats(self, score: dict[str, Any], other: dict[str, Any]) -> bool:
        if self.gamma_score == "auroc" and score["auroc"] != other["auroc"]:
            return bool(score["auroc"] > other["auroc"])
        return bool(score["brier"] < other["brier"])

    def _adopt(self, forest: Forest, labels: NDArray[np.bool_]) -> None:
        self.feature_weights_ = forest.weights
        self.feature_importances_ = forest.gains / (forest.gains.sum() or 1)
        self.oob_decision_function_ = np.column_stack([1 - forest.out_of_bag, forest.out_of_bag])
        right = ((forest.out_of_bag > 0.5) == labels)[~np.isnan(forest.out_of_bag)]
        self.oob_score_ = float(right.mean()) if len(right) else math.nan
        self.trees_ = forest.trees

    def _threads(self) -> int:
        if self.n_jobs is None:
            return thread_count(None)
        if not _is_count(self.n_jobs, -MAX_THREADS) or self.n_jobs == 0:
            raise InputError(
                f"n_jobs must be None, -1 or from 1 to {MAX_THREADS}, got {self.n_jobs!r}."
            )
        return self.n_jobs if self.n_jobs > 0 else max(1, thread_count(None) + 1 + self.n_jobs)

    def _check_parameters(self) -> None:
        def require(name: str, allowed: str, test: Callable[[Any], bool]) -> None:
            if not test(value := getattr(self, name)):
                raise InputError(f"{name} must be {allowed}, got {value!r}.")

        count = "a whole number of at least 1"
        require("n_estimators", f"from 1 to {_MAX_TREES}", lambda n: _is_count(n, 1, _MAX_TREES))
        require("max_features", f"'sqrt' or {count}", lambda n: n == "sqrt" or _is_count(n, 1))
        require("node_size", count, lambda n: _is_count(n, 1))
        require("gamma_score", "'brier' or 'auroc'", lambda word: word in ("brier", "auroc"))
        require("continuous", "'spline' or 'linear'", lambda word: word in ("spline", "linear"))
        for name in ("fallback", "cap_counts"):
            require(name, "True or False", lambda flag: isinstance(flag, bool | np.bool_))


def _is_count(value: Any, low: int, high: float = math.inf) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high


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


def _score(forest: Forest, labels: NDArray[np.bool_], gamma: float | None) -> dict[str, Any]:
    """A row of `oob_scores_`."""
    known = ~np.isnan(forest.out_of_bag)
    truth, predicted = labels[known], forest.out_of_bag[known]
    return {
        "gamma": gamma,
        "n_features": np.count_nonzero(forest.weights),
        "brier": np.mean((predicted - truth) ** 2) if len(truth) else math.nan,
        "auroc": roc_auc_score(truth, predicted) if 0 < truth.sum() < len(truth) else math.nan,
    }

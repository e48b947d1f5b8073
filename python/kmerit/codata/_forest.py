"""The co-data random forests."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score, roc_auc_score

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit.codata._forest_model import ForestModel
from kmerit.codata._validation import check_classes, check_response


class CoDataForestClassifier(ClassifierMixin, ForestModel):  # type: ignore[misc]
    """A two-class random forest that learns from co-data which features to try.

    It grows an ordinary forest, regresses each feature's share of the splits on the co-data, and
    grows a second forest that draws its candidate features by those fitted shares at every node.
    Without co-data it is the ordinary forest. X may be dense, sparse or a DataFrame; if it holds
    only zeros and ones, it is packed into bits.

    Parameters
    ----------
    codata : DataFrame or dict of columns, optional
        One row per feature. Rows are matched to a DataFrame's columns by the column ``feature``.
        If either side has no names, they are matched by position.
    codata_columns : list of str, optional
        The columns to use, by default all. Each is ``NAME``, ``NAME:groups``, ``NAME:increasing``
        (larger values are more promising) or ``NAME:decreasing``.
    n_estimators : int, default=2000
        Trees in each forest.
    max_features : "sqrt", "third" or int, default="sqrt"
        Candidates at each node. "sqrt" is the root of the number of features that can be drawn,
        and "third" a third of them. Both are rounded up.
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
        tags.classifier_tags.multi_class = False
        return tags

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``, with shape (n_samples, 2)."""
        second = self._mean_leaf(X)
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> NDArray[Any]:
        """The more probable class of each row of X."""
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require_choice("gamma_score", "brier", "auroc")

    def _labels(self, y: Any, n_samples: int) -> Floats:
        self.classes_, codes = check_classes(y, n_samples)
        return codes

    def _measure(self, labels: Floats, predicted: Floats) -> dict[str, float]:
        both = 0 < labels.sum() < len(labels)
        return {
            "brier": float(np.mean((predicted - labels) ** 2)) if len(labels) else math.nan,
            "auroc": roc_auc_score(labels, predicted) if both else math.nan,
        }

    def _beats(self, score: dict[str, Any], other: dict[str, Any]) -> bool:
        if self.gamma_score == "auroc" and score["auroc"] != other["auroc"]:
            return bool(score["auroc"] > other["auroc"])
        return bool(score["brier"] < other["brier"])

    def _keep_out_of_bag(self, labels: Floats, predicted: Floats) -> None:
        self.oob_decision_function_ = np.column_stack([1 - predicted, predicted])
        right = ((predicted > 0.5) == labels)[~np.isnan(predicted)]
        self.oob_score_ = float(right.mean()) if len(right) else math.nan


class CoDataForestRegressor(RegressorMixin, ForestModel):  # type: ignore[misc]
    """A random forest for a quantity, that learns from co-data which features to try.

    It is `CoDataForestClassifier` with splits that lower the squared error, and with Breiman's
    defaults for regression. Forests are compared by their out-of-bag squared error.

    Parameters
    ----------
    n_estimators : int, default=500
    max_features : "sqrt", "third" or int, default="third"
    node_size : int, default=5
    codata, codata_columns, gamma, fallback, continuous, cap_counts, random_state, n_jobs
        As in `CoDataForestClassifier`.

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (n_samples,)
        Each sample's prediction by the trees that did not draw it, or NaN if all did. Quantiles
        of ``y - oob_prediction_`` give prediction intervals.
    oob_score_ : float
        The R² of those predictions.
    oob_scores_ : polars.DataFrame
        `gamma`, `n_features` and `rmse` of each forest grown, the ordinary one first.
    range_ : tuple of float
        The least and the greatest y. The leaves of `trees_` run from 0 to 1 between them.
    gamma_, feature_weights_, feature_importances_, split_counts_, codata_curves_, dispersion_, \
trees_
        As in `CoDataForestClassifier`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((200, 30)) < 0.5
    >>> y = 4 * X[:, 5] + rng.normal(size=200)
    >>> int(CoDataForestRegressor().fit(X, y).feature_importances_.argmax())
    5
    """

    def __init__(
        self,
        codata: Any = None,
        *,
        codata_columns: Any = None,
        n_estimators: int = 500,
        max_features: str | int = "third",
        node_size: int = 5,
        gamma: Any = 1.0,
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
        self.fallback = fallback
        self.continuous = continuous
        self.cap_counts = cap_counts
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Floats:
        """The expected response for each row of X."""
        return self._in_units(self._mean_leaf(X))

    def _in_units(self, labels: Floats) -> Floats:
        low, high = self.range_
        return low + (high - low) * labels

    def _labels(self, y: Any, n_samples: int) -> Floats:
        values = check_response(y, n_samples)
        low, high = self.range_ = float(values.min()), float(values.max())
        if high - low == math.inf:
            raise InputError(f"y runs from {low:.3g} to {high:.3g}, which is too wide. Rescale it.")
        return (values - low) / (high - low or 1)

    def _measure(self, labels: Floats, predicted: Floats) -> dict[str, float]:
        error = float(np.mean((predicted - labels) ** 2)) if len(labels) else math.nan
        return {"rmse": math.sqrt(error) * (self.range_[1] - self.range_[0])}

    def _beats(self, score: dict[str, Any], other: dict[str, Any]) -> bool:
        return bool(score["rmse"] < other["rmse"])

    def _keep_out_of_bag(self, labels: Floats, predicted: Floats) -> None:
        known = ~np.isnan(predicted)
        self.oob_prediction_ = self._in_units(predicted)
        self.oob_score_ = r2_score(labels[known], predicted[known]) if known.sum() > 1 else math.nan

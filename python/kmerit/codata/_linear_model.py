"""What the linear estimators share: from user input to a `Study`, and from a `Fit` back."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_is_fitted

from kmerit._bits import Floats, Indices
from kmerit._errors import InputError
from kmerit.codata._design import Design, View, as_design, multiply
from kmerit.codata._estimator import CoDataEstimator
from kmerit.codata._layout import Layout
from kmerit.codata._partitions import MAX_GROUPS, partition
from kmerit.codata._spaces import Fit
from kmerit.codata._sparsity import MAX_SUPPORT
from kmerit.codata._study import Folds, Study
from kmerit.codata._validation import check_classes, check_features, check_response, column_names
from kmerit.resources.blas import one_thread


class LinearModel(CoDataEstimator):
    """The parameters and steps common to group ridge and the group elastic net."""

    _logistic: ClassVar[bool]
    penalty: str | float
    covariates: Any
    standardize: bool
    n_groups: int
    group_sizes: str
    select: int | None
    max_rounds: int
    cv: Any
    coef_: Floats
    intercept_: Any

    def fit(self, X: Any, y: Any) -> Self:
        """Tune the penalty, learn the multipliers and fit the coefficients.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
            Two classes for a classifier, and numbers for a regressor.
        """
        self._forget()
        with one_thread():
            study, layout = self._study(X, y)
            self._check(study)
            seed, order = self._seed(), study.order()
            folds = None if self.cv is None else self._folds(study.y, order, seed)
            study = study.rows(order)
            if self._logistic:
                self._fit(study, layout, folds, seed)
                return self
            # The solvers' tolerances, and the L1 penalty, suit a standardised y.
            centre, scale = study.y.mean(), study.y.std() or 1.0
            self._fit(replace(study, y=(study.y - centre) / scale), layout, folds, seed)
        self.coef_, self.intercept_ = self.coef_ * scale, float(self.intercept_ * scale + centre)
        return self

    def _check(self, study: Study) -> None:
        """Refuse settings that are wrong, or too slow for this study."""
        raise NotImplementedError

    def _fit(self, study: Study, layout: Layout, folds: Folds | None, seed: int) -> None:
        """Set the fitted attributes. `folds` are those that `cv` asks for, if any."""
        raise NotImplementedError

    def _study(self, X: Any, y: Any) -> tuple[Study, Layout]:
        """Check the input, and drop the constant columns."""
        self._require_choice("group_sizes", "equal", "geometric")
        self._require_count("n_groups", 2, MAX_GROUPS)
        self._require_count("max_rounds", 1)
        if isinstance(X, Design):
            whole, names = X, X.names
            covariates = np.empty((X.shape[0], 0)) if X.covariates is None else X.covariates
            self.n_features_in_ = X.shape[1] + covariates.shape[1]
            places = np.arange(X.shape[1], self.n_features_in_)
        else:
            names = column_names(X)
            X = check_features(self, X, reset=True)
            whole, places = as_design(X, self.standardize), self._covariate_places(names)
            taken = X[:, places]
            covariates = taken.toarray() if hasattr(taken, "toarray") else taken
        n = whole.shape[0]
        if self._logistic:
            self.classes_, y = check_classes(y, n)
        else:
            y = check_response(y, n)

        penalised = np.delete(np.arange(self.n_features_in_), places)
        varying = np.flatnonzero(whole.factor[penalised])
        if not len(varying):
            raise InputError("No penalised feature varies between the samples: nothing to fit.")
        if self.select is not None:
            self._require_count("select", 1, len(varying), ", the number of features that vary")
            self._require_count("select", 1, MAX_SUPPORT)
        sources = self._sources(names, penalised)
        geometric = self.group_sizes == "geometric"
        partitions = tuple(partition(each, varying, self.n_groups, geometric) for each in sources)

        features = penalised[varying]
        design = whole if len(features) == whole.shape[1] else View(whole, features=features)
        layout = Layout(design, features, covariates, places)
        if layout.unpenalised.shape[1] >= n:
            raise InputError(f"{len(places)} covariates fit {n} samples exactly. Use fewer.")
        return Study(design, layout.unpenalised, y, self._logistic, partitions), layout

    def _covariate_places(self, names: list[str] | None) -> Indices:
        wanted = [] if self.covariates is None else self.covariates
        places = []
        for column in [wanted] if isinstance(wanted, str | Integral) else wanted:
            is_index = isinstance(column, Integral) and not isinstance(column, bool)
            if is_index and -self.n_features_in_ <= column < self.n_features_in_:
                places.append(int(column) % self.n_features_in_)
            elif isinstance(column, str) and names and column in names:
                places.append(names.index(column))
            else:
                raise InputError(
                    f"Covariate {column!r} is not a column of X. Put the covariates in X, and "
                    f"list their names, or their indices from 0 to {self.n_features_in_ - 1}."
                )
        return np.unique(np.array(places, dtype=np.intp))

    def _folds(self, y: Floats, order: Indices, seed: int) -> Folds:
        """The folds that a `cv` other than None asks for, with the samples put in `order`."""
        if isinstance(self.cv, Integral):
            self._require_count("cv", 2)
            return Folds.stratified(y[order], int(self.cv), seed)
        splits = list(check_cv(self.cv).split(np.zeros((len(y), 1)), y))
        if not splits:
            raise InputError("cv yields no folds. Pass a list of splits, which can be read twice.")
        train, test = np.zeros((2, len(y), len(splits)))
        for fold, (inside, outside) in enumerate(splits):
            train[inside, fold], test[outside, fold] = 1, 1
        return Folds(train[order], test[order])

    def _store(self, layout: Layout, fit: Fit, multipliers: Floats, kept: Indices) -> None:
        coef, intercept = layout.restore(fit.alpha, fit.beta, self.n_features_in_)
        if self._logistic:
            self.coef_, self.intercept_ = coef[None], np.array([intercept])
        else:
            self.coef_, self.intercept_ = coef, float(intercept)
        self.feature_multipliers_ = np.full(self.n_features_in_, np.nan)
        self.feature_multipliers_[layout.features] = multipliers
        self.selected_ = layout.features[kept]

    def _linear_predictor(self, X: Any) -> Floats:
        check_is_fitted(self, "coef_")
        X = check_features(self, X, reset=False)
        return np.asarray(multiply(X, self.coef_.ravel()) + self.intercept_)

    def _require_penalty(self, *choices: str) -> None:
        if not (isinstance(self.penalty, Real) and 0 < self.penalty < np.inf):
            self._require_choice("penalty", *choices, number="a positive number")


class LinearRegressor(RegressorMixin, LinearModel):  # type: ignore[misc]
    """Predictions of a linear model."""

    _logistic = False

    def predict(self, X: Any) -> Floats:
        """The expected response for each row of X."""
        return self._linear_predictor(X)


class LinearClassifier(ClassifierMixin, LinearModel):  # type: ignore[misc]
    """Predictions of a two-class logistic model."""

    _logistic = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def decision_function(self, X: Any) -> Floats:
        """The log odds of ``classes_[1]`` for each row of X."""
        return self._linear_predictor(X)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``, with shape (n_samples, 2)."""
        log_odds = self.decision_function(X)
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def predict(self, X: Any) -> NDArray[Any]:
        """The more probable class of each row of X."""
        positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[positive.astype(np.intp)])

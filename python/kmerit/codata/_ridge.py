"""The group ridge estimators."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from kmerit.codata import _moments
from kmerit.codata._design import Floats
from kmerit.codata._linear_model import LinearClassifier, LinearModel
from kmerit.codata._partitions import multiplier_table
from kmerit.codata._spaces import Ridge, Space
from kmerit.codata._tuning import default_folds, tune_penalty


class _GroupRidge(LinearModel):
    def __init__(
        self,
        codata: Any = None,
        *,
        codata_columns: Any = None,
        eb_method: str = "moments",
        penalty: str | float = "cv",
        covariates: Any = None,
        select: int | None = None,
        standardize: bool = True,
        n_groups: int = 10,
        group_sizes: str = "equal",
        moment_factor: float = 2,
        max_rounds: int = 10,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.codata = codata
        self.codata_columns = codata_columns
        self.eb_method = eb_method
        self.penalty = penalty
        self.covariates = covariates
        self.select = select
        self.standardize = standardize
        self.n_groups = n_groups
        self.group_sizes = group_sizes
        self.moment_factor = moment_factor
        self.max_rounds = max_rounds
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Tune the penalty, learn the multipliers and fit the coefficients."""
        self._require_choice("eb_method", "moments")
        study, layout = self._study(X, y)
        offset = 0.0 if study.logistic else study.y.mean()
        space, seed = Space(replace(study, y=study.y - offset)), self._seed()
        folds = default_folds(space, seed) if self.cv is None else self._chosen_folds(study.y, seed)
        ridge = Ridge(space, np.ones(study.design.shape[1]))
        penalty = tune_penalty(ridge, folds) if self.penalty == "cv" else float(self.penalty)
        c = self.moment_factor if study.logistic else 1
        ridge, groups = _moments.estimate(ridge, penalty, folds, c, self.max_rounds, seed)
        fit = ridge.fit(penalty)
        fit.alpha[0] += offset
        self.penalty_, self.multipliers_ = penalty, multiplier_table(study.partitions, groups)
        self._store(layout, fit.alpha, fit.beta, ridge.multipliers)
        return self


class GroupRidgeClassifier(LinearClassifier, _GroupRidge):
    """Logistic ridge regression that learns a penalty multiplier for each co-data group."""


class GroupRidgeRegressor(RegressorMixin, _GroupRidge):  # type: ignore[misc]
    """Linear ridge regression that learns a penalty multiplier for each co-data group."""

    _logistic = False

    def predict(self, X: Any) -> Floats:
        """The expected response for each row of X."""
        return self._linear_predictor(X)

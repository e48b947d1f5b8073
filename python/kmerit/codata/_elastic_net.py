"""The group elastic net estimators."""

from numbers import Real
from typing import Any

import numpy as np

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit.codata import _gren
from kmerit.codata._layout import Layout
from kmerit.codata._linear_model import LinearClassifier, LinearModel, LinearRegressor
from kmerit.codata._partitions import multiplier_table
from kmerit.codata._sparsity import MAX_SUPPORT, elastic_net, null_fit, of_size
from kmerit.codata._study import Folds, Study
from kmerit.codata._tuning import warn_at_end

_MAX_WORK = 1e10
_PATH_LENGTH, _PATH_STEP = 42, 0.8


class _GroupElasticNet(LinearModel):
    """The parameters and steps that the classifier and the regressor share."""

    def __init__(
        self,
        codata: Any = None,
        *,
        codata_columns: Any = None,
        penalty: str | float = "cv",
        l1_ratio: float = 0.5,
        covariates: Any = None,
        select: int | None = None,
        standardize: bool = True,
        n_groups: int = 10,
        group_sizes: str = "equal",
        max_rounds: int = 200,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.codata = codata
        self.codata_columns = codata_columns
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.covariates = covariates
        self.select = select
        self.standardize = standardize
        self.n_groups = n_groups
        self.group_sizes = group_sizes
        self.max_rounds = max_rounds
        self.cv = cv
        self.random_state = random_state

    def _check(self, study: Study) -> None:
        self._require_penalty("cv")
        if not (isinstance(self.l1_ratio, Real) and 0 < self.l1_ratio <= 1):
            raise InputError(f"l1_ratio must be above 0 and at most 1, got {self.l1_ratio!r}.")
        n, p = study.design.shape
        if study.partitions and n * p * min(n, p) > _MAX_WORK:
            limit = int(max(_MAX_WORK / n**2, min(n, np.sqrt(_MAX_WORK / n))))
            raise InputError(
                f"With co-data and {n} samples, the elastic net takes at most {limit} features, "
                f"and there are {p}. Screen them first, or use group ridge with select."
            )
        if self.l1_ratio == 1 and self.select is not None:
            most = n - study.unpenalised.shape[1]
            self._require_count("select", 1, most, f", the most a lasso keeps with {n} samples")

    def _fit(self, study: Study, layout: Layout, folds: Folds | None, seed: int) -> None:
        n, p = study.design.shape
        l1, l2 = n * self.l1_ratio, n * (1 - self.l1_ratio)
        multipliers, groups = np.ones(p), list[Floats]()
        if not isinstance(self.penalty, str):
            penalty = float(self.penalty)
        elif study.partitions or self.select is None:
            # Otherwise the wanted size leaves the penalty nothing to decide.
            penalty = self._tune(study, folds or Folds.stratified(study.y, 10, seed))
        if study.partitions:
            multipliers, groups = _gren.estimate(study, penalty * l1, penalty * l2, self.max_rounds)
        weights = multipliers / multipliers.mean()
        if self.select is None:
            fit = elastic_net(study, penalty * l1 * weights, penalty * l2 * weights)
            kept = np.flatnonzero(fit.beta)
        else:
            penalty, fit, kept = of_size(study, self.select, l1 * weights, l2 * weights)
        self.penalty_, self.multipliers_ = penalty, multiplier_table(study.partitions, groups)
        self._store(layout, fit, multipliers, kept)

    def _tune(self, study: Study, folds: Folds) -> float:
        """Walk down from the penalty that keeps nothing, while the held-out loss may yet fall."""
        n, p = study.design.shape
        parts = [study.rows(np.flatnonzero(train)) for train in folds.train.T]
        fits = [null_fit(part)[0] for part in parts]
        top = max(null_fit(study)[1].max(), 1e-100) / (n * self.l1_ratio)
        path, losses = top * _PATH_STEP ** np.arange(_PATH_LENGTH), []
        for penalty in path:
            for fold, part in enumerate(parts):
                total = np.full(p, len(part.y) * penalty)
                l1, l2 = self.l1_ratio * total, (1 - self.l1_ratio) * total
                fits[fold] = elastic_net(part, l1, l2, fits[fold], 1e-2)
            alpha = np.column_stack([fit.alpha for fit in fits])
            beta = np.column_stack([fit.beta for fit in fits])
            eta = study.unpenalised @ alpha + study.design.matmul(beta)
            losses.append(np.sum(folds.test * study.loss(eta)))
            past_best = len(losses) - np.argmin(losses) > 6 and losses[-1] > 1.05 * min(losses)
            level = len(losses) > 12 and np.ptp(losses[-4:]) < 1e-3 * losses[0]
            if past_best or level or np.count_nonzero(beta, axis=0).max() > MAX_SUPPORT:
                break
        best = int(np.argmin(losses))
        if best == 0:
            warn_at_end(path[best], largest=True)
        return float(path[best])


class GroupElasticNetClassifier(LinearClassifier, _GroupElasticNet):
    """A sparse logistic model that learns a penalty multiplier for each co-data group.

    The multipliers m come from variational EM. The coefficients then minimise the mean log loss
    plus ``penalty * sum(m * (l1_ratio * |b| + (1 - l1_ratio) * b**2 / 2))``, as in glmnet.

    Parameters
    ----------
    codata, codata_columns, covariates, standardize, n_groups, group_sizes, random_state
        As in `GroupRidgeClassifier`.
    penalty : "cv" or float, default="cv"
        "cv" takes the value that suits the elastic net without co-data best.
    l1_ratio : float, default=0.5
        The share of the L1 term, above 0 and at most 1, which is the lasso.
    select : int, optional
        Vary the penalty of the final fit until exactly this many features remain.
    max_rounds : int, default=200
        The most updates of the multipliers.
    cv : int, splitter or list of splits, optional
        The folds that tune the penalty. The default is 10 stratified folds.

    Attributes
    ----------
    coef_, intercept_, classes_, multipliers_, feature_multipliers_, selected_
        As in `GroupRidgeClassifier`, but the multipliers have a geometric mean of 1.
    penalty_ : float
        The penalty of the final fit, which rescales the multipliers to an arithmetic mean of 1.
    """


class GroupElasticNetRegressor(LinearRegressor, _GroupElasticNet):
    """A sparse linear model that learns a penalty multiplier for each co-data group.

    It is `GroupElasticNetClassifier` with half the mean squared error in place of the log loss,
    and has the same parameters. y is scaled to unit variance for the fit, so a `penalty` means
    the same in any units.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    multipliers_, feature_multipliers_, selected_, penalty_
        As in `GroupElasticNetClassifier`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(80, 100))
    >>> y = 2 * X[:, 3] - X[:, 7] + rng.normal(size=80) / 2
    >>> GroupElasticNetRegressor(select=2).fit(X, y).selected_.tolist()
    [3, 7]
    """

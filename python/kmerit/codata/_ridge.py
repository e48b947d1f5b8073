"""The group ridge estimators."""

from numbers import Real
from typing import Any, ClassVar, Final

import numpy as np
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit.codata._bayes import Posterior
from kmerit.codata._design import multiply
from kmerit.codata._hybrid import Learned, Learner
from kmerit.codata._layout import Layout
from kmerit.codata._linear_model import LinearClassifier, LinearModel, LinearRegressor
from kmerit.codata._partitions import multiplier_table
from kmerit.codata._spaces import MAX_DIRECT, Ridge, Space
from kmerit.codata._sparsity import select
from kmerit.codata._study import Folds, Study
from kmerit.codata._tuning import default_folds, tune_penalty
from kmerit.codata._validation import check_features

_MAX_SAMPLES = {"laplace": MAX_DIRECT, "variational": 1200, "gibbs": 500, "bayes": 500}
_MAX_STORED_DRAWS = 1 << 27
# Unlike the default rule, this one gives the stated coverage however few the draws.
_QUANTILE: Final = "weibull"


class _GroupRidge(LinearModel):
    """The steps that the classifier and the regressor share."""

    _eb_methods: ClassVar[tuple[str, ...]]
    _penalties: ClassVar[tuple[str, ...]]
    eb_method: str
    exponent: str | float

    def _check(self, study: Study) -> None:
        self._require_choice("eb_method", *self._eb_methods)
        self._require_penalty(*self._penalties)
        if not (isinstance(self.exponent, Real) and 0 <= self.exponent <= 1):
            self._require_choice("exponent", "cv", number="a number from 0 to 1")
        if self.penalty == "marginal" and self.eb_method == "moments":
            raise InputError(
                "penalty='marginal' needs an eb_method that maximises the marginal likelihood, "
                "such as 'laplace'."
            )
        for name in ("eb_method", "penalty"):
            value = getattr(self, name)
            if len(study.y) > _MAX_SAMPLES.get(value, np.inf):
                raise InputError(
                    f"{name}={value!r} takes at most {_MAX_SAMPLES[value]} samples, and there are "
                    f"{len(study.y)}. The default {name} has no such limit."
                )

    def _learn(self, study: Study, chosen: Folds | None, moment_factor: float, seed: int) -> Ridge:
        """Set the penalty and the multipliers, and return the problem that has them."""
        space = Space(study)
        folds = chosen or default_folds(space, seed)
        plain = Ridge(space, np.ones(study.design.shape[1]))
        if isinstance(self.penalty, str):
            penalty = tune_penalty(plain, folds, final=self.penalty == "cv")
        else:
            penalty = float(self.penalty)

        learner = Learner(self.eb_method, moment_factor, self.max_rounds, seed)
        learned = Learned(plain, [], penalty)
        if study.partitions or self.penalty == "marginal":
            learned = learner.learn(plain, penalty, folds)
        if not isinstance(self.exponent, str):
            self.exponent_ = float(self.exponent)
        else:
            self.exponent_ = (
                learner.tune_exponent(space, penalty, chosen) if learned.groups else 1.0
            )
        learned = learned.tempered(self.exponent_)

        if self.penalty == "retune":
            penalty = tune_penalty(learned.ridge, folds, final=True)
        self.penalty_ = float(learned.penalty) if self.penalty == "marginal" else penalty
        self.multipliers_ = multiplier_table(study.partitions, learned.groups)
        return learned.ridge

    def _fit_mode(self, ridge: Ridge, layout: Layout) -> None:
        """Fit all the features, or select some and fit those with the penalties they had."""
        multipliers = ridge.multipliers
        if self.select is None:
            kept, fit = np.arange(len(multipliers)), ridge.fit(self.penalty_)
        else:
            kept = select(ridge.study, self.select, self.penalty_, multipliers)
            narrow = Ridge(Space(ridge.study.features(kept)), multipliers[kept])
            fit = narrow.fit(self.penalty_).widen(kept, len(multipliers))
        self._store(layout, fit, multipliers, kept)


class GroupRidgeClassifier(LinearClassifier, _GroupRidge):
    """Logistic ridge regression that learns a penalty multiplier for each co-data group.

    It maximises the log-likelihood less ``penalty * sum(m * b**2) / 2``, where m is the product
    of the multipliers of a feature's groups.

    Parameters
    ----------
    codata : DataFrame or dict of columns, optional
        One row per penalised feature. Rows are matched to a DataFrame's columns by the column
        ``feature``. If either side has no names, they are matched by position. With no co-data
        this is plain ridge.
    codata_columns : list of str, optional
        The columns to use, in order; by default all. Each is ``NAME``, ``NAME:groups``,
        ``NAME:increasing`` (larger values are more promising) or ``NAME:decreasing``.
    eb_method : {"moments", "laplace", "gibbs", "variational"}, default="moments"
        How the multipliers are learned. The last three maximise the marginal likelihood.
    penalty : {"cv", "retune", "marginal", "bayes"} or float, default="cv"
        The master penalty: cross-validated before the multipliers are learned, or after; taken
        from the marginal likelihood; given a prior and sampled, which allows intervals; or fixed.
    exponent : float or "cv", default=1.0
        Raise the multipliers to this power, from 0 (ignore the co-data) to 1.
    covariates : list of str or int, optional
        Columns of X that are not penalised, and always kept.
    select : int, optional
        Keep exactly this many features, and refit.
    standardize : bool, default=True
        Scale features to unit variance before penalising them. They are centred either way.
    n_groups : int, default=10
        The number of groups into which numeric co-data is cut by rank.
    group_sizes : {"equal", "geometric"}, default="equal"
        "geometric" starts at 25 features and grows, for co-data where only the top matters.
    moment_factor : float, default=2
        The moment estimator's c. 2 reproduces GRridge; 1 is what the model implies.
    max_rounds : int, default=10
        The most passes over the co-data columns.
    n_draws : int, default=1000
        The posterior draws kept with ``penalty="bayes"``.
    cv : int, splitter or list of splits, optional
        The folds for tuning. The default leaves one out up to 200 samples, and then uses 10
        folds, or 5 with the iterative solver.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the samplers.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features)
        For every column of X, covariates included, on X's own scale.
    intercept_ : ndarray of shape (1,)
    classes_ : ndarray of shape (2,)
    multipliers_ : polars.DataFrame
        Columns ``source``, ``group``, ``size`` and ``multiplier``. A group below 1 is shrunk
        less than average. Constant features are not counted.
    feature_multipliers_ : ndarray of shape (n_features,)
        NaN for covariates and constant features.
    selected_ : ndarray of int
        The penalised columns of X that the model uses.
    penalty_ : float
        With ``penalty="bayes"``, the median of ``penalty_draws_``.
    exponent_ : float

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 200))
    >>> y = X[:, :20].sum(axis=1) > 0
    >>> model = GroupRidgeClassifier({"known": ["yes"] * 20 + ["no"] * 180}).fit(X, y)
    >>> model.multipliers_.sort("multiplier")["group"].to_list()
    ['yes', 'no']
    """

    _eb_methods = ("moments", "laplace", "gibbs", "variational")
    _penalties = ("cv", "retune", "marginal", "bayes")

    def __init__(
        self,
        codata: Any = None,
        *,
        codata_columns: Any = None,
        eb_method: str = "moments",
        penalty: str | float = "cv",
        exponent: str | float = 1.0,
        covariates: Any = None,
        select: int | None = None,
        standardize: bool = True,
        n_groups: int = 10,
        group_sizes: str = "equal",
        moment_factor: float = 2,
        max_rounds: int = 10,
        n_draws: int = 1000,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.codata = codata
        self.codata_columns = codata_columns
        self.eb_method = eb_method
        self.penalty = penalty
        self.exponent = exponent
        self.covariates = covariates
        self.select = select
        self.standardize = standardize
        self.n_groups = n_groups
        self.group_sizes = group_sizes
        self.moment_factor = moment_factor
        self.max_rounds = max_rounds
        self.n_draws = n_draws
        self.cv = cv
        self.random_state = random_state

    def coef_interval(self, level: float = 0.95) -> Floats:
        """Posterior intervals for ``coef_``, with shape (n_features, 2). Needs penalty="bayes"."""
        quantiles = self._quantiles(level)
        return np.asarray(np.quantile(self.coef_draws_, quantiles, axis=0, method=_QUANTILE).T)

    def predict_interval(self, X: Any, level: float = 0.95) -> Floats:
        """Posterior intervals for the probability of ``classes_[1]``, with shape (n_samples, 2).

        Needs ``penalty="bayes"``. The intervals take the multipliers as known.
        """
        quantiles = self._quantiles(level)
        X = check_features(self, X, reset=False)
        log_odds = multiply(X, self.coef_draws_.T) + self.intercept_draws_
        return np.asarray(expit(np.quantile(log_odds, quantiles, axis=1, method=_QUANTILE).T))

    def _check(self, study: Study) -> None:
        super()._check(study)
        if not (isinstance(self.moment_factor, Real) and 0 < self.moment_factor < np.inf):
            raise InputError(f"moment_factor must be positive, got {self.moment_factor!r}.")
        if self.penalty == "bayes":
            most = _MAX_STORED_DRAWS // self.n_features_in_
            self._require_count("n_draws", 1, most, f" with {self.n_features_in_} features")
            if self.select is not None:
                raise InputError(
                    "select cannot be combined with penalty='bayes': the intervals would ignore "
                    "the selection. Leave out one of the two."
                )

    def _fit(self, study: Study, layout: Layout, folds: Folds | None, seed: int) -> None:
        ridge = self._learn(study, folds, self.moment_factor, seed)
        if self.penalty == "bayes":
            self._fit_posterior(ridge, layout, seed)
        else:
            self._fit_mode(ridge, layout)

    def _fit_posterior(self, ridge: Ridge, layout: Layout, seed: int) -> None:
        posterior = Posterior(ridge.space, ridge.multipliers, np.random.default_rng(seed))
        self.penalty_draws_, weights = posterior.chain(self.penalty_, self.n_draws)
        self.penalty_ = float(np.median(self.penalty_draws_))
        self.coef_draws_ = np.empty((self.n_draws, self.n_features_in_))
        self.intercept_draws_ = np.empty(self.n_draws)
        for part, alpha, beta in posterior.coefficients(self.penalty_draws_, weights):
            restored = layout.restore(alpha, beta, self.n_features_in_)
            self.coef_draws_[part], self.intercept_draws_[part] = restored
        mean = posterior.mean(self.penalty_draws_, weights)
        self._store(layout, mean, ridge.multipliers, np.arange(len(mean.beta)))

    def _quantiles(self, level: float) -> list[float]:
        check_is_fitted(self, "coef_")
        if not hasattr(self, "coef_draws_"):
            raise InputError("Intervals need posterior draws. Fit with penalty='bayes'.")
        if not 0 < level < 1:
            raise InputError(f"level must be above 0 and below 1, such as 0.95; got {level!r}.")
        return [(1 - level) / 2, (1 + level) / 2]


class GroupRidgeRegressor(LinearRegressor, _GroupRidge):
    """Linear ridge regression that learns a penalty multiplier for each co-data group.

    It minimises the squared error plus ``penalty * sum(m * b**2)``.

    Parameters
    ----------
    eb_method : {"moments", "laplace"}, default="moments"
        "laplace" maximises the marginal likelihood, for which it is exact here.
    penalty : {"cv", "retune", "marginal"} or float, default="cv"
        As in `GroupRidgeClassifier`.
    cv : int, splitter or list of splits, optional
        The folds for tuning. The default leaves one out, or uses 5 with the iterative solver,
        and fewer of those once 5,000 samples are held out.
    codata, codata_columns, exponent, covariates, select, standardize, n_groups, group_sizes, \
max_rounds, random_state
        As in `GroupRidgeClassifier`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    multipliers_, feature_multipliers_, selected_, penalty_, exponent_
        As in `GroupRidgeClassifier`.
    """

    _eb_methods = ("moments", "laplace")
    _penalties = ("cv", "retune", "marginal")

    def __init__(
        self,
        codata: Any = None,
        *,
        codata_columns: Any = None,
        eb_method: str = "moments",
        penalty: str | float = "cv",
        exponent: str | float = 1.0,
        covariates: Any = None,
        select: int | None = None,
        standardize: bool = True,
        n_groups: int = 10,
        group_sizes: str = "equal",
        max_rounds: int = 10,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.codata = codata
        self.codata_columns = codata_columns
        self.eb_method = eb_method
        self.penalty = penalty
        self.exponent = exponent
        self.covariates = covariates
        self.select = select
        self.standardize = standardize
        self.n_groups = n_groups
        self.group_sizes = group_sizes
        self.max_rounds = max_rounds
        self.cv = cv
        self.random_state = random_state

    def _fit(self, study: Study, layout: Layout, folds: Folds | None, seed: int) -> None:
        self._fit_mode(self._learn(study, folds, 1, seed), layout)

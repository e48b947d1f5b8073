"""The log-odds classifier as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from kmerit import _core
from kmerit._bits import Floats, Indices, Mask, blocks, expit, pack
from kmerit._errors import InputError
from kmerit._options.models import StopAt
from kmerit.codata.solvers import check_features
from kmerit.models import _sequential
from kmerit.models._targets import read_classes
from kmerit.models.settings import Settings, decision, job_threads
from kmerit.samples import Classes
from kmerit.screening.pool import Pool
from kmerit.screening.settings import Screening


class LogOddsClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Adds the log odds of binary features, one after another, to the prior's.

    X is any matrix of 0 and 1, dense or sparse. Class A is ``classes_[1]``. With more than two
    classes, each is set against the rest by a classifier of its own in ``estimators_``, and their
    probabilities are scaled to sum to 1. `prevalence` and `stop_at` are for two classes.

    Parameters
    ----------
    select : int, optional
        The most features to keep: by default 30, or 100 with `plain_sum`.
    plain_sum : bool, default=False
        Add the top features as if they were independent. By default each is chosen, and weighed,
        given those before it.
    prevalence : float, optional
        The share of class A among future samples. By default, that of the training set.
    stop_at : pair of float, optional
        A prediction stops once its probability leaves this range, such as ``(0.001, 0.999)``.
    class_prior, sought, causal_prior : float
        As in `kmerit.scan`, with X's columns as the features screened. If they are the survivors
        of an earlier screen, set `causal_prior` to that screen's.
    n_jobs : int, optional
        Threads. None and −1 are all the CPUs allotted. Results do not depend on it.
    random_state : int, RandomState or None, default=0
        Seeds the folds that decide on weak features.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    estimators_ : list of LogOddsClassifier
        With more than two classes only. They then hold the attributes below.
    selected_ : ndarray of int
        The columns in use, in order.
    if_present_, if_absent_ : ndarray
        What each of them adds to the log odds.
    p_causal_ : ndarray

    Examples
    --------
    >>> X = [[1, 0]] * 20 + [[0, 0]] * 20
    >>> LogOddsClassifier().fit(X, ["sick"] * 20 + ["well"] * 20).predict([[1, 0]]).tolist()
    ['sick']
    """

    def __init__(
        self,
        *,
        select: int | None = None,
        plain_sum: bool = False,
        prevalence: float | None = None,
        stop_at: StopAt = None,
        class_prior: float = 0.5,
        sought: float = 10,
        causal_prior: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.select = select
        self.plain_sum = plain_sum
        self.prevalence = prevalence
        self.stop_at = stop_at
        self.class_prior = class_prior
        self.sought = sought
        self.causal_prior = causal_prior
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the features and their log odds."""
        threads = job_threads(self.n_jobs)
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        settings = Settings(
            select=self.select, plain_sum=self.plain_sum, seed=int(seed), threads=threads
        )
        screening = Screening(
            class_prior=self.class_prior,
            sought=self.sought,
            causal_prior=self.causal_prior,
            threads=threads,
        )
        decision(self.prevalence, self.stop_at)
        X = self._checked(X, reset=True)
        n, p = X.shape
        for name in ("estimators_", "selected_", "if_present_", "if_absent_", "p_causal_"):
            self.__dict__.pop(name, None)
        self.classes_, codes = read_classes(y, n)
        if len(self.classes_) > 2:
            if self.prevalence is not None or self.stop_at is not None:
                raise InputError("prevalence and stop_at are for two classes. Leave them out.")
            self.estimators_ = [clone(self).fit(X, codes == c) for c in range(len(self.classes_))]
            return self
        rows = np.vstack([pack(_present(X[:, block]).T) for block in blocks(p, 8 * n)])
        order = _by_content(X, codes)
        classes = Classes(None, "A", "B", codes == 1, codes == 0, 0)
        pool = Pool([_core.Patterns.from_rows(rows, n)], classes, screening, order)
        self._rule, self.selected_ = _sequential.fit(pool, np.argsort(order), settings)
        self._frequency = float(codes.mean())
        self.if_present_, self.if_absent_ = self._rule.present, self._rule.absent
        self.p_causal_ = self._rule.p_causal
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log odds of ``classes_[1]`` for each row of X; or, of more classes, a column each."""
        if hasattr(self, "estimators_"):
            X = self._checked(X, reset=False)
            return np.column_stack([each.decision_function(X) for each in self.estimators_])
        _, totals, used = self._walk(X)
        return totals[np.arange(len(used)), used]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``, with shape (n_samples, n_classes)."""
        log_odds = self.decision_function(X)
        if log_odds.ndim == 2:
            return np.asarray(softmax(-np.logaddexp(0, -log_odds), axis=1))
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row of X."""
        log_odds = self.decision_function(X)
        best = log_odds.argmax(axis=1) if log_odds.ndim == 2 else (log_odds > 0).astype(np.intp)
        return np.asarray(self.classes_[best])

    def features_used(self, X: Any) -> Indices:
        """How many of ``selected_`` each row of X needs to reach a threshold."""
        return self._walk(X)[2]

    def contributions(self, X: Any) -> Floats:
        """What each of ``selected_`` adds for each row of X: 0 once the row has stopped."""
        terms, _, used = self._walk(X)
        return np.where(np.arange(terms.shape[1]) < used[:, None], terms, 0.0)

    def _walk(self, X: Any) -> tuple[Floats, Floats, Indices]:
        if hasattr(self, "estimators_"):
            raise InputError("With more than two classes, ask each of estimators_ for its steps.")
        check_is_fitted(self, "selected_")
        present = _present(self._checked(X, reset=False)[:, self.selected_])
        how = decision(self.prevalence, self.stop_at)
        return self._rule.walk(present, how.shift(self._frequency), how.stop_at)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        X = check_features(self, X, reset=reset)
        return X if isinstance(X, np.ndarray) else sparse.csc_array(X)


def _by_content(X: Any, codes: Indices) -> Indices:
    """An order of the rows that does not depend on the one they came in."""
    weights = np.random.default_rng(0).integers(1 << 26, size=(X.shape[1], 2)).astype(np.float64)
    return np.lexsort((*(X @ weights).T, codes))


def _present(X: Any) -> Mask:
    values = X if isinstance(X, np.ndarray) else X.toarray()
    present: Mask = values == 1
    if len(odd := values[~present & (values != 0)]):
        raise InputError(
            f"X must hold only 0 and 1, but has {odd[0]:g}. Threshold it first, for example "
            "with sklearn.preprocessing.Binarizer."
        )
    return present

"""Fitted rules: from the values of a model's features to the log odds of class A.

Each takes a `shift`, the change in prior log odds from the training set's. Their fields are what
a model file stores.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Floats, Indices, Values, logit
from kmerit.models.settings import Decision


@dataclass(frozen=True, eq=False)
class LogOddsRule:
    """Equation 5: the prior log odds, plus a term per feature by whether it is present."""

    prior: float
    present: Floats
    absent: Floats
    p_causal: Floats
    """Already applied to `present` and `absent`."""

    def walk(
        self, values: Values, shift: float, stop_at: tuple[float, float] | None
    ) -> tuple[Floats, Floats, Indices]:
        """Each sample's terms, its totals after 0, 1, ... of them, and how many it uses."""
        terms = np.where(values, self.present, self.absent)
        totals = np.cumsum(np.insert(terms, 0, self.prior + shift, axis=1), axis=1)
        stops = np.zeros(totals.shape, dtype=np.bool_)
        if stop_at is not None:
            with np.errstate(divide="ignore"):
                stops = (totals <= logit(stop_at[0])) | (totals >= logit(stop_at[1]))
        stops[:, 0], stops[:, -1] = False, True
        return terms, totals, stops.argmax(axis=1)

    def log_odds(
        self, values: Values, shift: float, stop_at: tuple[float, float] | None
    ) -> tuple[Floats, Indices]:
        """The log odds, and the features used to reach them."""
        _, totals, used = self.walk(values, shift, stop_at)
        return totals[np.arange(len(used)), used], used

    def columns(self) -> dict[str, Floats]:
        return {"p_causal": self.p_causal, "if_present": self.present, "if_absent": self.absent}


@dataclass(frozen=True, eq=False)
class LinearRule:
    """Logistic regression. `effects` are the coefficients of the covariates."""

    intercept: float
    coefficients: Floats
    effects: Floats

    def log_odds(self, values: Values, covariates: Floats, shift: float) -> Floats:
        # einsum makes no float copy of booleans, and its sums do not depend on BLAS threads.
        total = np.einsum("ij,j->i", values, self.coefficients, dtype=np.float64)
        total += np.einsum("ij,j->i", covariates, self.effects)
        return np.asarray(total + self.intercept + shift)

    def columns(self) -> dict[str, Floats]:
        return {"coefficient": self.coefficients}


@dataclass(frozen=True, eq=False)
class ForestRule:
    """The arrays of `codata._forest_trees.Trees`, and each feature's importance."""

    starts: NDArray[np.int64]
    feature: NDArray[np.int32]
    value: NDArray[np.float32]
    left: NDArray[np.uint32]
    importance: Floats

    def trees(self) -> Any:
        from kmerit.codata.solvers import Trees

        return Trees.from_arrays(vars(self), len(self.importance))

    def log_odds(self, values: Values, shift: float, threads: int) -> Floats:
        from kmerit.codata.solvers import ForestMatrix

        share = self.trees().predict(ForestMatrix.from_array(values), threads)
        # Half a tree for each class keeps a unanimous vote finite.
        half = 0.5 / (len(self.starts) - 1)
        return np.asarray(np.log((share + half) / (1 - share + half)) + shift)

    def columns(self) -> dict[str, Floats]:
        return {"importance": self.importance}


Rule = LogOddsRule | LinearRule | ForestRule


def apply(
    rule: Rule, values: Values, covariates: Floats, frequency: float, how: Decision, threads: int
) -> tuple[Floats, Indices]:
    """Each sample's log odds, and the number of features that it used.

    `frequency` is the share of class A in the rule's training set.
    """
    shift = how.shift(frequency)
    if isinstance(rule, LogOddsRule):
        return rule.log_odds(values, shift, how.stop_at)
    used = np.full(len(values), values.shape[1])
    if isinstance(rule, LinearRule):
        return rule.log_odds(values, covariates, shift), used
    return rule.log_odds(values, shift, threads), used

"""Fitted rules: from the values of a model's features to a score.

A score is the log odds of class A, or a quantity. An uncalled presence feature has a value between
0 and 1: its frequency in training. The rules' fields are what a model file stores.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Floats, Indices, Values, logit


@dataclass(frozen=True, eq=False)
class LogOddsRule:
    """Equation 5: the prior log odds, or a quantity's mean, plus a term for each feature."""

    prior: float
    present: Floats
    absent: Floats
    p_causal: Floats
    """Already applied to `present` and `absent`."""

    def walk(
        self, values: Values, shift: float, stop_at: tuple[float, float] | None
    ) -> tuple[Floats, Floats, Indices]:
        """Each sample's terms, its totals after 0, 1, ... of them, and how many it uses."""
        terms = np.where(values == 1, self.present, np.where(values == 0, self.absent, 0.0))
        totals = np.cumsum(np.insert(terms, 0, self.prior + shift, axis=1), axis=1)
        stops = np.zeros(totals.shape, dtype=np.bool_)
        if stop_at is not None:
            with np.errstate(divide="ignore"):
                stops = (totals <= logit(stop_at[0])) | (totals >= logit(stop_at[1]))
        stops[:, 0], stops[:, -1] = False, True
        return terms, totals, stops.argmax(axis=1)

    def score(
        self, values: Values, shift: float, stop_at: tuple[float, float] | None
    ) -> tuple[Floats, Indices]:
        """The total, and the features used to reach it."""
        _, totals, used = self.walk(values, shift, stop_at)
        return totals[np.arange(len(used)), used], used

    def columns(self) -> dict[str, Floats]:
        return {"p_causal": self.p_causal, "if_present": self.present, "if_absent": self.absent}


@dataclass(frozen=True, eq=False)
class LinearRule:
    """Logistic or linear regression. `effects` are the coefficients of the covariates."""

    intercept: float
    coefficients: Floats
    effects: Floats

    def score(self, values: Values, covariates: Floats, shift: float) -> Floats:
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
    span: list[float] | None = None
    """For a quantity, the values that leaves of 0 and 1 stand for."""
    coefficients: Floats | None = None
    """For a quantity on DNA, the additive model whose errors the trees were fitted to."""

    def trees(self) -> Any:
        from kmerit.codata.solvers import Trees

        return Trees.from_arrays(vars(self), len(self.importance))

    def score(self, values: Values, shift: float, threads: int) -> Floats:
        from kmerit.codata.solvers import ForestMatrix

        share = self.trees().predict(ForestMatrix.from_array(values), threads)
        if self.span is not None:
            score = self.span[0] + (self.span[1] - self.span[0]) * share
            if self.coefficients is not None:
                score += np.einsum("ij,j->i", values, self.coefficients, dtype=np.float64)
            return np.asarray(score)
        # Half a tree for each class keeps a unanimous vote finite.
        half = 0.5 / (len(self.starts) - 1)
        return np.asarray(np.log((share + half) / (1 - share + half)) + shift)

    def columns(self) -> dict[str, Floats]:
        additive = {} if self.coefficients is None else {"coefficient": self.coefficients}
        return {"importance": self.importance, **additive}


OneRule = LogOddsRule | LinearRule | ForestRule


@dataclass(frozen=True, eq=False)
class CategoryRule:
    """For each category, a rule against the rest and the model's features that it takes."""

    rules: list[OneRule]
    features: list[NDArray[np.int64]]

    def columns(self) -> dict[str, Floats]:
        """Of each rule's features in turn."""
        own = [rule.columns() for rule in self.rules]
        return {name: np.concatenate([each[name] for each in own]) for name in own[0]}


Rule = OneRule | CategoryRule


def apply(
    rule: Rule,
    values: Values,
    covariates: Floats,
    threads: int,
    shift: float = 0.0,
    stop_at: tuple[float, float] | None = None,
) -> tuple[Floats, Indices]:
    """Each sample's scores, one or one per category, and the number of features that it used.

    `shift` is the change in prior log odds from the training set's.
    """
    used = np.full(len(values), values.shape[1])
    if isinstance(rule, CategoryRule):
        pairs = zip(rule.rules, rule.features, strict=True)
        return np.hstack([apply(r, values[:, f], covariates, threads)[0] for r, f in pairs]), used
    if isinstance(rule, LogOddsRule):
        score, used = rule.score(values, shift, stop_at)
    elif isinstance(rule, LinearRule):
        score = rule.score(values, covariates, shift)
    else:
        score = rule.score(values, shift, threads)
    return score[:, np.newaxis], used

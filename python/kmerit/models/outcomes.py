"""What a model predicts: from the scores of its rule to the columns that the user reads.

Scores have a row per sample, and one column or one per category. The fields of these classes are
what a model file stores.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from kmerit._bits import Columns, Floats, expit
from kmerit.files.text import some
from kmerit.models.settings import Decision
from kmerit.samples import Classes, Scale


class _Outcome:
    def shift(self, how: Decision) -> float:
        """What the prevalence among new samples adds to each score."""
        return 0.0


@dataclass(frozen=True)
class TwoClasses(_Outcome):
    """The score is the log odds of class A, whose share of the training set was `frequency`."""

    names: list[str]
    frequency: float
    values_a: list[str]
    values_b: list[str]
    threshold: float | None

    label_type: ClassVar[str] = "classes"

    @classmethod
    def of(cls, classes: Classes) -> Self:
        names, values = [classes.name_a, classes.name_b], (classes.values_a, classes.values_b)
        share = classes.total_a / classes.total
        return cls(names, share, list(values[0]), list(values[1]), classes.threshold)

    def __str__(self) -> str:
        return f"{self.names[0]!r} against {self.names[1]!r}"

    def shift(self, how: Decision) -> float:
        return how.shift(self.frequency)

    def columns(self, scores: Floats) -> Columns:
        log_odds = scores[:, 0]
        called = np.array(self.names, dtype=object)[(log_odds <= 0).astype(np.intp)]
        return {"log_odds": log_odds, "probability": expit(log_odds), "prediction": called}

    def facts(self, columns: Columns) -> tuple[dict[str, Any], str]:
        """Keys for the summary of some predictions, and a phrase for its note."""
        called, total = int(np.count_nonzero(columns["log_odds"] > 0)), len(columns["log_odds"])
        return {
            "called_a": called
        }, f"{called:,} {self.names[0]}, {total - called:,} {self.names[1]}"


@dataclass(frozen=True)
class Amount(_Outcome):
    """The score is the quantity, transformed by `scale`.

    At a score of `knots` the 95% prediction interval runs from `below` under it to `above` over it.
    """

    scale: Scale
    knots: list[float]
    below: list[float]
    above: list[float]

    label_type: ClassVar[str] = "quantity"

    @property
    def names(self) -> list[str]:
        return []

    def __str__(self) -> str:
        return "a quantity"

    def columns(self, scores: Floats) -> Columns:
        score, back = scores[:, 0], self.scale.back
        below, above = (np.interp(score, self.knots, reach) for reach in (self.below, self.above))
        return {"prediction": back(score), "low": back(score - below), "high": back(score + above)}

    def facts(self, columns: Columns) -> tuple[dict[str, Any], str]:
        return {}, f"from {columns['prediction'].min():.3g} to {columns['prediction'].max():.3g}"


@dataclass(frozen=True)
class OneOfMany(_Outcome):
    """Each score is the log odds of one of `names` against all the rest."""

    names: list[str]

    label_type: ClassVar[str] = "categories"

    def __str__(self) -> str:
        return f"{len(self.names):,} categories"

    def chances(self, scores: Floats) -> Floats:
        """Each category's probability. What they leave of 1 is for those that are not known."""
        own = expit(scores)
        return np.asarray(own / np.maximum(own.sum(axis=1, keepdims=True), 1))

    def columns(self, scores: Floats) -> Columns:
        names = np.array(self.names, dtype=object)
        first, second = np.argsort(-scores, axis=1, kind="stable")[:, :2].T
        chance = self.chances(scores)[np.arange(len(scores)), first]
        return {"prediction": names[first], "probability": chance, "runner_up": names[second]}

    def facts(self, columns: Columns) -> tuple[dict[str, Any], str]:
        called = Counter(sorted(columns["prediction"])).most_common()
        return {"called": dict(called)}, "most often " + some([name for name, _ in called], 3)


Outcome = TwoClasses | Amount | OneOfMany


def listed(columns: Columns) -> dict[str, Any]:
    """With text as lists, as a table of results takes it."""
    return {name: x.tolist() if x.dtype == object else x for name, x in columns.items()}

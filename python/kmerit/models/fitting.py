"""What every method takes and gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kmerit._bits import Columns, Floats, Indices, Mask, Values
from kmerit.models._folds import can_train, deal, response
from kmerit.models._rules import LogOddsRule, Rule
from kmerit.models._selection import FromPool, Selection
from kmerit.models._sources import Source
from kmerit.models.settings import Settings
from kmerit.samples import Categories, Classes, Phenotype
from kmerit.screening.pool import Pool

_INNER_FOLDS = 5
_ENOUGH_HELD_OUT = 750


@dataclass(frozen=True, eq=False)
class Task:
    """One fit. Its `phenotype` holds the training samples; no other label is within reach.

    Attributes
    ----------
    units
        Per sample. Those with one unit are held out together, in tuning too.
    covariates
        Samples × covariates.
    codata, codata_columns
        A table for a matrix or a `DnaCodata` for DNA, or None; and the columns to use.
    tuned
        If this fit only tests another on some of its samples, the `facts` of that one.
    """

    source: Source
    phenotype: Phenotype
    units: Indices
    covariates: Floats
    codata: Any
    codata_columns: list[str] | None
    settings: Settings
    tuned: dict[str, Any] | None = None

    @cached_property
    def samples(self) -> Indices:
        """The training samples, in the source's order."""
        return self.source.order[self.phenotype.analysed[self.source.order]]

    @cached_property
    def y(self) -> Values:
        """The `response` of each of `samples`."""
        return response(self.phenotype)[self.samples]

    @property
    def logistic(self) -> bool:
        return isinstance(self.phenotype, Classes)

    def rows(self, among: Mask) -> Self:
        """The task of those of `samples` where `among` is true."""
        kept = np.zeros(len(self.units), dtype=np.bool_)
        kept[self.samples[among]] = True
        return replace(self, phenotype=self.phenotype.keeping(kept))

    def pool(self, top: int) -> Pool:
        """Screen the training samples."""
        assert not isinstance(self.phenotype, Categories)
        return self.source.pool(self.phenotype, top)

    def selection(self, pool: Pool, ids: Indices) -> Selection:
        return FromPool(self.source, pool, ids, self.y.astype(np.float64))

    def splits(self, count: int = _INNER_FOLDS) -> Iterator[Mask]:
        """Which of `samples` train, for as many folds as it takes to hold out enough."""
        held_out = 0
        for units in (self.units[self.samples], np.arange(len(self.samples))):
            folds = deal(self.y, units, count, self.settings.seed)
            for fold in range(folds.max() + 1):
                if held_out < _ENOUGH_HELD_OUT and can_train(self.y[folds != fold]):
                    held_out += int(np.count_nonzero(folds == fold))
                    yield folds != fold
            if held_out:
                return


@dataclass(frozen=True, eq=False)
class Fitted:
    """A rule, with its features in the rule's order.

    Attributes
    ----------
    facts
        What tuning chose.
    tables
        Frames of what was learned from co-data, by name.
    held_out
        If tuning gave them: for the task's samples, scores from the `Task.splits` that left each
        out, or NaN.
    counts
        For categories, the counts of each one's features in turn.
    """

    rule: Rule
    features: Selection
    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, Any] = field(default_factory=dict)
    held_out: Floats | None = None
    counts: Columns | None = None

    def walks(
        self, samples: Indices, shift: float, stop_at: tuple[float, float] | None
    ) -> list[tuple[float, ...]]:
        """For ``bayes``: each sample's total at the start, and after each feature that it uses."""
        assert isinstance(self.rule, LogOddsRule)
        _, totals, used = self.rule.walk(self.features.values(samples), shift, stop_at)
        return [tuple(own[: count + 1].tolist()) for own, count in zip(totals, used, strict=True)]

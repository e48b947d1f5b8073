"""What every method takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from kmerit._bits import Floats, Indices, Mask, Values
from kmerit.models._readers import Reader
from kmerit.models._rules import LogOddsRule, Rule
from kmerit.models._sources import Source, reader
from kmerit.models.settings import Settings
from kmerit.screening.pool import Pool


@dataclass(frozen=True, eq=False)
class Task:
    """One fit. The masks mark its training samples; no other sample's label is within reach.

    Attributes
    ----------
    units
        Per sample. Those with one unit are held out together, in tuning too.
    covariates
        Samples × covariates.
    codata, codata_columns
        A table for a matrix or a `DnaCodata` for DNA, or None; and the columns to use.
    """

    source: Source
    in_a: Mask
    in_b: Mask
    units: Indices
    covariates: Floats
    codata: Any
    codata_columns: list[str] | None
    settings: Settings

    @property
    def samples(self) -> Indices:
        return np.flatnonzero(self.in_a | self.in_b)

    @property
    def is_a(self) -> Mask:
        """The label of each of `samples`."""
        return self.in_a[self.samples]

    def pool(self, top: int, among: Mask | None = None) -> Pool:
        """Screen the training samples, or those of `samples` where `among` is true."""
        used = np.zeros_like(self.in_a)
        used[self.samples if among is None else self.samples[among]] = True
        return self.source.pool(self.in_a & used, self.in_b & used, top)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A rule, with its features in the rule's order.

    Attributes
    ----------
    values
        Gives the features' values for any samples of the source.
    reader
        Spells the features out, which only a model that is kept needs.
    counts
        ``n_a`` and ``n_b``, for presence features.
    facts
        What tuning chose.
    tables
        Frames of what was learned from co-data, by name.
    """

    rule: Rule
    values: Callable[[Indices], Values]
    reader: Callable[[], Reader]
    counts: dict[str, Indices] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, Any] = field(default_factory=dict)

    def walks(
        self, samples: Indices, shift: float, stop_at: tuple[float, float] | None
    ) -> list[tuple[float, ...]]:
        """For ``bayes``: each sample's total at the start, and after each feature that it uses."""
        assert isinstance(self.rule, LogOddsRule)
        _, totals, used = self.rule.walk(self.values(samples), shift, stop_at)
        return [tuple(own[: count + 1].tolist()) for own, count in zip(totals, used, strict=True)]


def from_pool(task: Task, rule: Rule, pool: Pool, ids: Indices, **more: Any) -> Fitted:
    counts = {"n_a": pool.n_a[ids], "n_b": pool.n_b[ids]}
    spell = partial(reader, task.source, pool, ids)
    return Fitted(rule, partial(pool.values, ids), spell, counts, **more)

"""A test: fitted once to a phenotype, it turns any batch of patterns into a ranking's columns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits, Columns, Counts, Floats, Ids, Indices, is_frequent, pack
from kmerit.association._adjusted import Adjustment
from kmerit.association.cells import (
    SIGNIFICANT,
    CellTable,
    Histogram,
    Priors,
    false_discovery_rate,
    take,
)
from kmerit.association.classes import ClassScore
from kmerit.association.quantities import QuantityScore
from kmerit.samples import Classes, Phenotype, Quantity

Score = ClassScore | QuantityScore
"""Maps patterns to cells, and cells to columns."""


def score_of(phenotype: Phenotype, priors: Priors) -> Score:
    if isinstance(phenotype, Quantity):
        return QuantityScore(phenotype, priors)
    assert isinstance(phenotype, Classes), "categories are tested one at a time"
    return ClassScore(phenotype, priors)


def sort_key(rows: Columns) -> Floats:
    """A number per row that is lowest for the best."""
    return rows["adjusted_log10_p"] if "adjusted_log10_p" in rows else -rows["score"]


@dataclass(frozen=True)
class Measured:
    """Every pattern's count and cell, and the adjusted columns of the patterns `shown`.

    `extremes` has the smallest log10 p under each permutation of the labels.
    """

    n: Counts
    keys: NDArray[Any]
    shown: Ids
    adjusted: Columns
    extremes: Floats

    @cached_property
    def _distinct(self) -> tuple[NDArray[Any], Indices]:
        return np.unique(self.keys, return_inverse=True)

    def cells(self, weights: NDArray[Any]) -> Histogram:
        """The cells of the patterns seen, where `weights` features have each pattern."""
        keys, cell = self._distinct
        sizes = np.bincount(cell, weights * (self.n > 0), len(keys)).astype(np.float64)
        return Histogram(keys[sizes > 0], sizes[sizes > 0])

    def order(self, table: CellTable) -> Floats:
        """The `sort_key` of the patterns shown."""
        values, which = self._orders(table)
        return values[which]

    def levels(self, table: CellTable) -> Ids:
        """Whole numbers that rise and tie as `order` does."""
        values, which = self._orders(table)
        return np.unique(values, return_inverse=True)[1].astype(np.uint32)[which]

    def _orders(self, table: CellTable) -> tuple[Floats, Indices]:
        """Some sort keys, and which of them each pattern shown has."""
        if self.adjusted:
            return sort_key(self.adjusted), np.arange(len(self.shown))
        keys, cell = self._distinct
        # The table lacks the cell of patterns that no analysed sample has. They are not shown.
        known = np.append(sort_key(table.columns), np.inf)
        return known[table.histogram.find(keys)], cell[self.shown]

    def rows(self, table: CellTable, chosen: NDArray[Any] | slice = slice(None)) -> Columns:
        """The columns of some of the patterns shown."""
        return table.rows(self.keys[self.shown[chosen]]) | take(self.adjusted, chosen)

    def tested(self, weights: NDArray[Any]) -> Histogram | None:
        """The adjusted p-values, where `weights` features have each pattern."""
        return Histogram.of(sort_key(self.adjusted), weights[self.shown]) if self.adjusted else None


@dataclass(frozen=True)
class Test:
    """Press's score, and any adjustment for structure with `facts` about its fit."""

    score: Score
    adjustment: Adjustment | None = None
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def analysed(self) -> Bits:
        return pack(self.score.phenotype.analysed)

    def measure(
        self, patterns: _core.Patterns, groups: Indices | None = None, *, unseen: bool = False
    ) -> Measured:
        """Patterns that no analysed sample has are shown only with `unseen`."""
        priors, total = self.score.priors, int(self.score.phenotype.analysed.sum())
        n, keys = self.score.cells(patterns, groups)
        frequent = is_frequent(n, total, priors.min_frequency or 0.0)
        shown = np.flatnonzero(frequent & ((n > 0) | unseen)).astype(np.uint32)
        if self.adjustment is None:
            return Measured(n, keys, shown, {}, np.empty(0))
        return Measured(n, keys, shown, *self.adjustment.apply(patterns, shown, priors.threads))

    @property
    def refines(self) -> bool:
        """Whether the rows shown are worth a fuller fit than all patterns can have."""
        return isinstance(self.score, QuantityScore) and self.score.refines

    def refine(self, bits: Bits) -> Columns:
        """The columns that such a fit replaces."""
        assert isinstance(self.score, QuantityScore)
        columns = self.score.refine(bits)
        if self.adjustment is not None and self.adjustment.refines:
            columns |= self.adjustment.refine(bits, self.score.priors.threads)
        return columns


@dataclass(frozen=True)
class Tested:
    """The adjusted p-values of a whole screen."""

    histogram: Histogram

    @cached_property
    def _rates(self) -> Floats:
        return false_discovery_rate(self.histogram.keys, self.histogram.weights)

    def with_rates(self, rows: Columns) -> Columns:
        """The rows with ``adjusted_fdr``."""
        columns = list(rows.items())
        rates = self._rates[self.histogram.find(sort_key(rows))]
        columns.insert(list(rows).index("adjusted_log10_p") + 1, ("adjusted_fdr", rates))
        return dict(columns)

    def facts(self) -> dict[str, Any]:
        weights = self.histogram.weights
        return {
            "adjusted_tested": int(weights.sum()),
            "adjusted_significant": int(weights[self._rates <= SIGNIFICANT].sum()),
        }

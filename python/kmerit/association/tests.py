"""A test: fitted once to a phenotype, it turns any batch of patterns into a ranking's columns."""

from dataclasses import dataclass, field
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
from kmerit.samples import Phenotype

Score = ClassScore
"""Maps patterns to cells, and cells to columns. There is one for each kind of phenotype."""


def score_of(phenotype: Phenotype, priors: Priors) -> Score:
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

    def order(self, table: CellTable) -> Floats:
        """The `sort_key` of the patterns shown."""
        if self.adjusted:
            return sort_key(self.adjusted)
        return sort_key(table.columns)[table.histogram.find(self.keys[self.shown])]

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


def with_adjusted_fdr(rows: Columns, tested: Histogram) -> tuple[Columns, dict[str, Any]]:
    """The rows with their rate among all that were `tested`, and facts about those."""
    rates = false_discovery_rate(tested.keys, tested.weights)
    columns = list(rows.items())
    place = list(rows).index("adjusted_log10_p") + 1
    columns.insert(place, ("adjusted_fdr", rates[tested.find(sort_key(rows))]))
    return dict(columns), {
        "adjusted_tested": int(tested.weights.sum()),
        "adjusted_significant": int(tested.weights[rates <= SIGNIFICANT].sum()),
    }

"""What is asked of each part of an index. It pickles, so a worker can answer it."""

from dataclasses import dataclass

import numpy as np

from kmerit import _core
from kmerit._bits import Columns, Floats, Ids
from kmerit.association.cells import CellTable, Histogram
from kmerit.association.confounding import Probe
from kmerit.association.tests import Measured, Test
from kmerit.screening._codata_groups import Grouping
from kmerit.screening.hits import as_objects, pattern_keys
from kmerit.screening.settings import Screening


@dataclass(frozen=True)
class Tally:
    """What the first pass learns from one part."""

    cells: Histogram
    tested: Histogram | None
    extremes: Floats
    probed: Floats | None


@dataclass(frozen=True)
class Question:
    """What is asked of each part."""

    test: Test
    settings: Screening
    probe: Probe | None = None
    grouping: Grouping | None = None
    """Of the patterns of the only part."""

    @property
    def group_names(self) -> list[str]:
        return self.grouping.names if self.grouping else []

    def measure(self, patterns: _core.Patterns, *, unseen: bool = False) -> Measured:
        groups = self.grouping.numbers if self.grouping else None
        return self.test.measure(patterns, groups, unseen=unseen)

    def tally(self, part: _core.Index, measured: Measured | None = None) -> Tally:
        measured = measured or self.measure(part.patterns)
        kmers, n = part.pattern_kmers(), measured.n
        probed = self.probe.count(part, n, self.settings.threads) if self.probe else None
        return Tally(measured.cells(kmers), measured.tested(kmers), measured.extremes, probed)

    def best(self, table: CellTable, part: _core.Index) -> tuple[Ids, Floats]:
        """The part's patterns that can be among the top collapsed rows, and their order."""
        measured, top = self.measure(part.patterns), self.settings.top
        order = measured.order(table)
        ranked = np.argsort(order, kind="stable")
        ids, order = measured.shown[ranked], order[ranked]
        groups = np.maximum.accumulate(part.patterns.groups(ids, self.test.analysed))
        last = np.count_nonzero(groups < top - 1)
        end = np.searchsorted(order, order[last], "right") if top and last < len(ids) else None
        return ids[:end], order[:end]

    @property
    def keeps_patterns(self) -> bool:
        return bool(self.settings.collapse or self.test.refines)

    def rows(
        self, table: CellTable, index: _core.Index, measured: Measured | None = None
    ) -> Columns:
        """The best rows of an index."""
        settings, measured = self.settings, measured or self.measure(index.patterns)
        levels = measured.levels(table)
        mask = self.test.analysed if settings.collapse else None
        spelled = index.spell(measured.shown, levels, mask, settings.top, settings.threads)
        return self.spelled_rows(table, index, measured, *spelled)

    def spelled_rows(
        self,
        table: CellTable,
        index: _core.Index,
        measured: Measured,
        features: list[str],
        chosen: Ids,
    ) -> Columns:
        """The rows of `features`, whose patterns are `chosen` among those shown."""
        rows = {"feature": as_objects(features), **measured.rows(table, chosen)}
        if self.settings.collapse:
            rows["n_kmers"] = np.array([len(run) + 1 - index.k for run in features], dtype=np.int64)
        if self.keeps_patterns:
            distinct, inverse = np.unique(measured.shown[chosen], return_inverse=True)
            keys = pattern_keys(index.patterns.rows(distinct), self.test.analysed)
            rows["pattern"] = keys[inverse]
        return rows

"""Ranking the exact k-mers of an index.

The first pass over the parts makes histograms, which add. The second takes each part's best
patterns, ties included, and these are joined and spelled. So no result depends on the parts.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits, Columns, Counts, Floats, Ids, is_frequent, pack
from kmerit.association import confounding
from kmerit.association.cells import (
    Histogram,
    Keys,
    Settings,
    cell_keys,
    false_discovery_rate,
    take,
)
from kmerit.association.tests import Test
from kmerit.index.parts import Parts
from kmerit.samples import Classes
from kmerit.screening._batches import best_kmers, best_runs
from kmerit.screening._codata_groups import Grouping
from kmerit.screening._screens import SIGNIFICANT, CellTable, Screen, as_objects


@dataclass(frozen=True)
class Measured:
    """Every pattern's count and cell, and the test's columns for the patterns `shown`."""

    n: Counts
    keys: Keys
    shown: Ids
    adjusted: Columns
    extremes: Floats

    def cells(self) -> Keys:
        return self.keys[self.shown]

    def order(self, table: CellTable) -> Floats:
        """For the patterns shown, a number that is lowest for the best."""
        if self.adjusted:
            return self.adjusted["adjusted_log10_p"]
        return -table.columns["score"][table.histogram.find(self.cells())]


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

    classes: Classes
    settings: Settings
    test: Test | None
    probe_labels: Bits | None = None
    grouping: Grouping | None = None
    """Of the patterns of the only part."""

    @property
    def group_names(self) -> list[str]:
        return self.grouping.names if self.grouping else []

    @property
    def analysed(self) -> Bits:
        return pack(self.classes.in_a | self.classes.in_b)

    def measure(self, patterns: _core.Patterns, *, unseen: bool = False) -> Measured:
        """Patterns that no labelled sample has are shown only with `unseen`."""
        classes, threads = self.classes, self.settings.threads
        n_a, n_b = patterns.count(pack(np.stack([classes.in_a, classes.in_b])), threads)
        n = n_a + n_b
        frequent = is_frequent(n, classes.total_a + classes.total_b, self.settings.min_frequency)
        shown = np.flatnonzero(frequent & ((n > 0) | unseen)).astype(np.uint32)
        keys = cell_keys(n_a, n_b, self.grouping.numbers if self.grouping else None)
        if self.test is None:
            return Measured(n, keys, shown, {}, np.empty(0))
        return Measured(n, keys, shown, *self.test.apply(patterns, shown, threads))

    def tally(self, part: _core.Index, measured: Measured | None = None) -> Tally:
        measured = measured or self.measure(part.patterns)
        kmers, n = part.pattern_kmers(), measured.n
        cells = Histogram.of(measured.keys[n > 0], kmers[n > 0])
        tested = probed = None
        if measured.adjusted:
            tested = Histogram.of(measured.adjusted["adjusted_log10_p"], kmers[measured.shown])
        if self.probe_labels is not None:
            threads = self.settings.threads
            probed = confounding.probe(part, n, self.probe_labels, self.classes, threads)
        return Tally(cells, tested, measured.extremes, probed)

    def best(self, table: CellTable, part: _core.Index) -> tuple[Ids, Floats]:
        """The part's patterns that can be among the top collapsed rows, and their order."""
        measured, top = self.measure(part.patterns), self.settings.top
        order = measured.order(table)
        ranked = np.argsort(order, kind="stable")
        ids, order = measured.shown[ranked], order[ranked]
        groups = np.maximum.accumulate(part.patterns.groups(ids, self.analysed))
        last = np.count_nonzero(groups < top - 1)
        end = np.searchsorted(order, order[last], "right") if top and last < len(ids) else None
        return ids[:end], order[:end]

    def rows(self, table: CellTable, index: _core.Index) -> Columns:
        return _rows(index, self.measure(index.patterns), table, self)


def rank_index(parts: Parts, question: Question) -> Screen:
    whole = parts.unbudgeted()
    if whole is None:
        tallies = list(parts.map(question.tally))
    else:
        measured = question.measure(whole.patterns)
        tallies = [question.tally(whole, measured)]
    cells = Histogram.total(tally.cells for tally in tallies)
    table = CellTable.score(cells, question.classes, question.settings)
    rank, top = partial(question.rows, table), question.settings.top
    if whole is not None:
        rows = _rows(whole, measured, table, question)
    elif question.settings.collapse:
        analysed = question.classes.in_a | question.classes.in_b
        rows = best_runs(parts, rank, partial(question.best, table), analysed, top)
    else:
        rows = best_kmers(parts, rank, top)

    facts, tested = table.facts(question.group_names), None
    if "adjusted_log10_p" in rows:
        tested = Histogram.total(tally.tested for tally in tallies if tally.tested)
        rates = false_discovery_rate(tested.keys, tested.weights)
        rows["adjusted_fdr"] = rates[tested.find(rows["adjusted_log10_p"])]
        facts["adjusted_tested"] = int(tested.weights.sum())
        facts["adjusted_significant"] = int(tested.weights[rates <= SIGNIFICANT].sum())
    if question.probe_labels is not None:
        probed = np.sum([tally.probed for tally in tallies if tally.probed is not None], axis=0)
        facts["confounded_share"] = confounding.confounded_share(probed)
    facts["empty_samples"] = _count_empty(parts, question.classes)
    extremes = np.min([tally.extremes for tally in tallies], axis=0)
    return Screen("exact", parts.k, rows, facts, table, tested, extremes)


def _rows(index: _core.Index, measured: Measured, table: CellTable, question: Question) -> Columns:
    settings = question.settings
    levels = np.unique(measured.order(table), return_inverse=True)[1].astype(np.uint32)
    mask = question.analysed if settings.collapse else None
    features, chosen = index.spell(measured.shown, levels, mask, settings.top, settings.threads)
    rows = {
        "feature": as_objects(features),
        **take(table.columns, table.histogram.find(measured.cells()[chosen])),
        **take(measured.adjusted, chosen),
    }
    if mask is not None:
        rows["n_kmers"] = np.array([len(run) + 1 - index.k for run in features], dtype=np.int64)
        distinct, inverse = np.unique(measured.shown[chosen], return_inverse=True)
        rows["pattern"] = pattern_keys(index.patterns.rows(distinct), mask)[inverse]
    return rows


def pattern_keys(rows: Bits, analysed: Bits) -> NDArray[np.object_]:
    """Bytes that are equal for equal patterns, from whichever screen."""
    return as_objects([row.tobytes() for row in rows & analysed])


def _count_empty(parts: Parts, classes: Classes) -> int:
    return int(np.count_nonzero((parts.sample_kmers() == 0) & (classes.in_a | classes.in_b)))

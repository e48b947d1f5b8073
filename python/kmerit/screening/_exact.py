"""Ranking the exact k-mers of an index.

The first pass over the parts makes histograms, which add. The second takes each part's best
patterns, ties included, and these are joined and spelled. So no result depends on the parts.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kmerit import _core
from kmerit._bits import Bits, Columns, Floats, Ids
from kmerit.association import confounding
from kmerit.association.cells import CellTable, Histogram
from kmerit.association.tests import Measured, Test, with_adjusted_fdr
from kmerit.index.parts import Parts
from kmerit.screening._batches import best_kmers, best_runs
from kmerit.screening._codata_groups import Grouping
from kmerit.screening.hits import Screen, as_objects, pattern_keys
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
    probe_labels: Bits | None = None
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
        cells = Histogram.of(measured.keys[n > 0], kmers[n > 0])
        probed = None
        if self.probe_labels is not None:
            threads = self.settings.threads
            probed = confounding.probe(
                part, n, self.probe_labels, self.test.score.phenotype, threads
            )
        return Tally(cells, measured.tested(kmers), measured.extremes, probed)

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

    def rows(self, table: CellTable, index: _core.Index) -> Columns:
        return _rows(index, self.measure(index.patterns), table, self)


def rank_index(parts: Parts, question: Question) -> Screen:
    whole, analysed = parts.unbudgeted(), question.test.score.phenotype.analysed
    if whole is None:
        tallies = list(parts.map(question.tally))
    else:
        measured = question.measure(whole.patterns)
        tallies = [question.tally(whole, measured)]
    cells = Histogram.total(tally.cells for tally in tallies)
    table = question.test.score.table(cells)
    rank, top = partial(question.rows, table), question.settings.top
    if whole is not None:
        rows = _rows(whole, measured, table, question)
    elif question.settings.collapse:
        rows = best_runs(parts, rank, partial(question.best, table), analysed, top)
    else:
        rows = best_kmers(parts, rank, top)

    facts, tested = table.facts(question.group_names), None
    if tallies[0].tested:
        tested = Histogram.total(tally.tested for tally in tallies if tally.tested)
        rows, more = with_adjusted_fdr(rows, tested)
        facts |= more
    if question.probe_labels is not None:
        probed = np.sum([tally.probed for tally in tallies if tally.probed is not None], axis=0)
        facts["confounded_share"] = confounding.confounded_share(probed)
    facts["empty_samples"] = int(np.count_nonzero((parts.sample_kmers() == 0) & analysed))
    extremes = np.min([tally.extremes for tally in tallies], axis=0)
    return Screen("exact", parts.k, rows, facts, table, tested, extremes)


def _rows(index: _core.Index, measured: Measured, table: CellTable, question: Question) -> Columns:
    settings = question.settings
    levels = np.unique(measured.order(table), return_inverse=True)[1].astype(np.uint32)
    mask = question.test.analysed if settings.collapse else None
    features, chosen = index.spell(measured.shown, levels, mask, settings.top, settings.threads)
    rows = {"feature": as_objects(features), **measured.rows(table, chosen)}
    if mask is not None:
        rows["n_kmers"] = np.array([len(run) + 1 - index.k for run in features], dtype=np.int64)
        distinct, inverse = np.unique(measured.shown[chosen], return_inverse=True)
        rows["pattern"] = pattern_keys(index.patterns.rows(distinct), mask)[inverse]
    return rows

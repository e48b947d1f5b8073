"""Ranking the exact k-mers of an index.

The first pass over the parts makes histograms, which add. The second takes each part's best
patterns, ties included, and these are joined and spelled. So no result depends on the parts.
"""

from functools import partial

import numpy as np

from kmerit.association.cells import Histogram
from kmerit.association.confounding import confounded_share
from kmerit.association.tests import Tested
from kmerit.index.parts import Parts
from kmerit.screening._batches import best_kmers, best_runs
from kmerit.screening._pages import MOST_HELD, pages
from kmerit.screening._question import Question
from kmerit.screening.hits import Screen


def rank_index(parts: Parts, question: Question) -> Screen:
    whole, analysed = parts.unbudgeted(), question.test.score.phenotype.analysed
    if whole is None:
        tallies = list(parts.map(question.tally))
    else:
        measured = question.measure(whole.patterns)
        tallies = [question.tally(whole, measured)]
    table = question.test.score.table(Histogram.total(tally.cells for tally in tallies))
    rank, top, later = partial(question.rows, table), question.settings.top, None
    if whole is not None:
        rows = rank(whole, measured)
    elif not 0 < top <= MOST_HELD:
        later = pages(parts, question, table)
        rows = next(later)
    elif question.settings.collapse:
        rows = best_runs(parts, rank, partial(question.best, table), analysed, top)
    else:
        rows = best_kmers(parts, rank, top)

    facts, histogram = table.facts(question.group_names), None
    if tallies[0].tested:
        tested = Tested(histogram := Histogram.total(t.tested for t in tallies if t.tested))
        rows, later = tested.with_rates(rows), later and map(tested.with_rates, later)
        facts |= tested.facts()
    if question.probe:
        probed = np.sum([tally.probed for tally in tallies if tally.probed is not None], axis=0)
        facts["confounded_share"] = confounded_share(probed)
    facts["empty_samples"] = int(np.count_nonzero((parts.sample_kmers() == 0) & analysed))
    extremes = np.min([tally.extremes for tally in tallies], axis=0)
    return Screen("exact", parts.k, rows, facts, table, histogram, extremes, later)

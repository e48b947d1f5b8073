"""Ranking features that are held by name. The list is then all that was screened."""

import numpy as np

from kmerit import _core
from kmerit.association.cells import Histogram
from kmerit.association.tests import with_adjusted_fdr
from kmerit.features.listed import Listed
from kmerit.screening._exact import Question
from kmerit.screening.hits import Screen, as_objects, pattern_keys


def rank_listed(listed: Listed, question: Question) -> Screen:
    test, ones = question.test, np.ones(len(listed.names))
    patterns = _core.Patterns.from_rows(listed.bits, len(test.score.phenotype.analysed))
    measured = question.measure(patterns, unseen=True)
    table = test.score.table(Histogram.of(measured.keys, ones))
    rows = {"feature": as_objects(listed.names)[measured.shown], **measured.rows(table)}
    facts = table.facts(question.group_names)
    if tested := measured.tested(ones):
        rows, more = with_adjusted_fdr(rows, tested)
        facts |= more
    if question.settings.collapse:
        is_exact = listed.family == "exact"
        kmers = [len(name) + 1 - listed.length if is_exact else 1 for name in listed.names]
        rows["n_kmers"] = np.array(kmers, dtype=np.int64)[measured.shown]
        rows["pattern"] = pattern_keys(listed.bits[measured.shown], test.analysed)
    return Screen(listed.family, listed.length, rows, facts, table, tested, measured.extremes)

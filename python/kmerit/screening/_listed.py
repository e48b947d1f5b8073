"""Ranking features that are held by name. The list is then all that was screened."""

import numpy as np

from kmerit import _core
from kmerit.association.cells import Histogram
from kmerit.association.tests import Tested
from kmerit.features.listed import Listed
from kmerit.screening._question import Question
from kmerit.screening.hits import Screen, as_objects, pattern_keys


def rank_listed(listed: Listed, question: Question) -> Screen:
    test, ones = question.test, np.ones(len(listed.names))
    patterns = _core.Patterns.from_rows(listed.bits, len(test.score.phenotype.analysed))
    measured = question.measure(patterns, unseen=True)
    table = test.score.table(Histogram.of(measured.keys, ones))
    rows = {"feature": as_objects(listed.names)[measured.shown], **measured.rows(table)}
    facts = table.facts(question.group_names)
    if tested := measured.tested(ones):
        rates = Tested(tested)
        rows, facts = rates.with_rates(rows), facts | rates.facts()
    if question.settings.collapse:
        is_exact = listed.family == "exact"
        kmers = [len(name) + 1 - listed.length if is_exact else 1 for name in listed.names]
        rows["n_kmers"] = np.array(kmers, dtype=np.int64)[measured.shown]
    if question.keeps_patterns:
        rows["pattern"] = pattern_keys(listed.bits[measured.shown], test.analysed)
    return Screen(listed.family, listed.length, rows, facts, table, tested, measured.extremes)

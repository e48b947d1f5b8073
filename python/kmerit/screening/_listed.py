"""Scoring features that the user lists. The list is then all that was screened."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from kmerit import _core
from kmerit._bits import Bits
from kmerit.association.cells import Histogram, false_discovery_rate, take
from kmerit.features.families import Parsed, presence
from kmerit.index.inputs import Inputs
from kmerit.index.lookup import look_up
from kmerit.index.parts import Parts
from kmerit.screening._exact import Question, pattern_keys
from kmerit.screening._screens import SIGNIFICANT, CellTable, Screen, as_objects

Listed = dict[tuple[str, int], tuple[list[str], Bits]]
"""Per family and length: the features, and a row of bits for each."""


def find_listed(
    features: list[Parsed], inputs: Inputs, k: int, stranded: bool, index: Callable[[], Parts]
) -> Listed:
    """In genomes and indexes a sequence is found by its k-mers, and counts as length `k`."""
    sequences, threads = inputs.cohort.sequences, inputs.resources.n_threads
    grouped = defaultdict(list)
    for feature, family, length in dict.fromkeys(features):
        by_kmers = sequences is None or (inputs.are_long and family == "exact" and length >= k)
        grouped[by_kmers].append((feature, family, k if by_kmers else length))
    listed: Listed = {}
    for by_kmers, group in grouped.items():
        spellings = [feature for feature, _, _ in group]
        if by_kmers or sequences is None:
            rows = look_up(index(), spellings, threads)
        else:
            rows = presence(sequences, spellings, stranded=stranded, threads=threads)
        members = defaultdict(list)
        for row, (_, family, length) in enumerate(group):
            members[family, length].append(row)
        for screen, chosen in members.items():
            listed[screen] = [spellings[row] for row in chosen], rows[chosen]
    return dict(sorted(listed.items()))


def rank_listed(
    family: str, length: int, features: list[str], bits: Bits, question: Question
) -> Screen:
    patterns = _core.Patterns.from_rows(bits, len(question.classes.in_a))
    measured = question.measure(patterns, unseen=True)
    cells = Histogram.of(measured.keys, np.ones(len(features)))
    table = CellTable.score(cells, question.classes, question.settings)
    rows = {
        "feature": as_objects(features)[measured.shown],
        **take(table.columns, cells.find(measured.cells())),
        **measured.adjusted,
    }
    tested, facts = None, table.facts(question.group_names)
    if measured.adjusted:
        log10_p, ones = rows["adjusted_log10_p"], np.ones(len(measured.shown))
        rows["adjusted_fdr"], tested = (
            false_discovery_rate(log10_p, ones),
            Histogram.of(log10_p, ones),
        )
        facts["adjusted_tested"] = len(measured.shown)
        facts["adjusted_significant"] = int(np.count_nonzero(rows["adjusted_fdr"] <= SIGNIFICANT))
    if question.settings.collapse:
        kmers = [len(feature) + 1 - length if family == "exact" else 1 for feature in features]
        rows["n_kmers"] = np.array(kmers, dtype=np.int64)[measured.shown]
        rows["pattern"] = pattern_keys(bits[measured.shown], question.analysed)
    return Screen(family, length, rows, facts, table, tested, measured.extremes)

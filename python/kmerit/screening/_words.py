"""Ranking short k-mers from a direct table, where no pattern is needed."""

import numpy as np

from kmerit import _core
from kmerit._bits import is_frequent
from kmerit.association.cells import Histogram, take
from kmerit.association.classes import cell_keys
from kmerit.association.tests import Test, sort_key
from kmerit.index.building import Reads
from kmerit.resources.running import progress
from kmerit.samples import Classes
from kmerit.screening.hits import Screen, as_objects
from kmerit.screening.settings import Screening


def rank_words(
    sequences: _core.Samples, test: Test, k: int, stranded: bool, reads: Reads, settings: Screening
) -> Screen:
    classes = test.score.phenotype
    assert isinstance(classes, Classes)
    counted = []
    for name, mask in ((classes.name_a, classes.in_a), (classes.name_b, classes.in_b)):
        with progress(f"Counting {k}-mers in class {name}", int(mask.sum())) as report:
            depth = reads.min_quality, reads.min_depth
            counted.append(
                _core.count_words(sequences, mask, k, stranded, *depth, settings.threads, report)
            )
    (n_a, empty_a), (n_b, empty_b) = counted
    codes = np.flatnonzero(n_a + n_b).astype(np.uint32)
    n_a, n_b = n_a[codes], n_b[codes]
    keys = cell_keys(n_a, n_b)
    table = test.score.table(Histogram.of(keys, np.ones(len(keys))))

    shown = is_frequent(n_a + n_b, classes.total_a + classes.total_b, settings.min_frequency or 0)
    cells = table.histogram.find(keys[shown])
    # Codes are in alphabetical order, and a stable sort keeps ties so.
    best = np.argsort(sort_key(table.columns)[cells], kind="stable")[: settings.top or None]
    features = as_objects(_core.spell_words(codes[shown][best], k))
    rows = {"feature": features, **take(table.columns, cells[best])}
    return Screen("exact", k, rows, table.facts() | {"empty_samples": empty_a + empty_b}, table)

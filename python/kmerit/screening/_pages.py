"""A long ranking in pages that each fit in memory, from an index that is not held whole.

A *level* is the patterns that tie. Levels are taken out of the parts in order, as many at a time as
fill a page. One that is longer than a page is read off in alphabetical stretches.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kmerit import _core
from kmerit._bits import Columns, Floats, Ids
from kmerit.association.cells import CellTable, take
from kmerit.index.parts import Parts
from kmerit.screening._batches import REMEDY, bytes_to_collapse
from kmerit.screening._question import Question
from kmerit.screening.hits import BYTES_PER_ROW

MOST_HELD = 10_000
"""A ranking of up to this many rows is not paged."""

_PAGE_ROWS = (2000, 100_000)
_PAGE_SHARE = 1 / 3
# Shorter k-mers meet by chance, so their runs can be as short as one.
_LEAST_JOINING_K, _KMERS_PER_RUN = 19, 8


def pages(parts: Parts, question: Question, table: CellTable) -> Iterator[Columns]:
    """The ranking in order. There is at least one page."""
    left = question.settings.top or np.inf
    everything = replace(question, settings=replace(question.settings, top=0))
    for page in _all_pages(parts, everything, table):
        yield page if len(page["feature"]) <= left else take(page, slice(int(left)))
        if (left := left - len(page["feature"])) <= 0:
            return


def _all_pages(parts: Parts, question: Question, table: CellTable) -> Iterator[Columns]:
    budget, collapse = parts.resources.budget, question.settings.collapse
    ids, orders, kmers = zip(*parts.map(partial(_shown, question, table)), strict=True)
    levels, level_of = np.unique(np.concatenate(orders), return_inverse=True)
    sizes = np.bincount(level_of, np.concatenate(kmers), len(levels))
    members = np.bincount(level_of, minlength=len(levels))
    own_levels = np.split(level_of, np.cumsum([len(some) for some in ids])[:-1])
    joins = collapse and parts.k >= _LEAST_JOINING_K
    rows = np.append(0, np.cumsum(members + sizes / _KMERS_PER_RUN if joins else sizes))
    room = (budget.free() - parts.scan_bytes()) * _PAGE_SHARE
    page_rows, start = int(np.clip(room // BYTES_PER_ROW, *_PAGE_ROWS)), 0
    while True:
        end = max(start + 1, int(np.searchsorted(rows, rows[start] + page_rows, "right")) - 1)
        size = sizes[start:end].sum()
        held, working = bytes_to_collapse(parts, size, members[start:end].sum())
        what = f"A tie of {size:,.0f} k-mers"
        budget.require(int(held + max(working * bool(collapse), parts.scan_bytes())), what, REMEDY)
        pairs = zip(ids, own_levels, strict=True)
        chosen = [some[(start <= own) & (own < end)] for some, own in pairs]
        index = _core.Index.concat(list(parts.subsets(chosen)))
        if collapse or size <= page_rows:
            yield question.rows(table, index)
        else:
            yield from _stretches(index, question, table, page_rows)
        if (start := end) >= len(levels):
            return


def _shown(question: Question, table: CellTable, part: _core.Index) -> tuple[Ids, Floats, Floats]:
    """The part's patterns that have rows, with their order and their numbers of k-mers."""
    measured = question.measure(part.patterns)
    kmers = part.pattern_kmers()[measured.shown].astype(np.float64)
    return measured.shown, measured.order(table), kmers


def _stretches(
    index: _core.Index, question: Question, table: CellTable, count: int
) -> Iterator[Columns]:
    """The k-mers of an index that is one level, `count` at a time."""
    measured, last, threads = question.measure(index.patterns), None, question.settings.threads
    while (spelled := _core.kmers_after(index, last, count, threads))[0]:
        yield question.spelled_rows(table, index, measured, *spelled)
        last = spelled[0][-1]

"""The second pass of a scan: the best rows of an index that is not held whole.

Single k-mers are ranked in each part. Runs cross parts, so all the k-mers of a pattern are brought
together first: best patterns first, as many at a time as the budget allows.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Columns, Floats, Ids, Mask
from kmerit.association.cells import take
from kmerit.association.tests import sort_key
from kmerit.index.parts import SPARE_SHARE, Parts
from kmerit.screening.hits import BYTES_PER_ROW, first_rows, joined

Rank = Callable[[_core.Index], Columns]
"""The best rows of an index."""

Choose = Callable[[_core.Index], tuple[Ids, Floats]]
"""The patterns of an index that can be among the best rows, and their order: lowest first."""

_BYTES_PER_LETTER = 3
# A pattern's statistics, besides three copies of its bits.
_BYTES_PER_PATTERN = 300
# Well within 32 bits.
_MOST_POSITIONS = 1 << 30
REMEDY = "ask for less with --no-collapse, --min-frequency or a lower --top"


def best_kmers(parts: Parts, rank: Rank, top: int) -> Columns:
    best = _Best(parts, top)
    for rows in parts.map(rank):
        best.add(rows)
    return best.rows


def best_runs(parts: Parts, rank: Rank, choose: Choose, analysed: Mask, top: int) -> Columns:
    """Patterns that are equal among the `analysed` samples collapse together."""
    ids, *columns = zip(*parts.map(partial(_candidates, choose, analysed)), strict=True)
    order, keys, kmers = map(np.concatenate, columns)
    # Groups are numbered best first. Two whose keys collide merely share a batch.
    groups, group_of = np.unique(np.column_stack([order, keys]), axis=0, return_inverse=True)
    orders = groups[:, 0]
    if top < len(orders):
        orders = orders[orders <= orders[top - 1]]
    sizes = np.bincount(group_of, kmers)[: len(orders)]
    members = np.bincount(group_of)[: len(orders)]
    own_groups = np.split(group_of, np.cumsum([len(some) for some in ids])[:-1])

    best = _Best(parts, top)
    for start, end in _batches(parts, sizes, members, lambda first: best.admits(orders[first])):
        pairs = zip(ids, own_groups, strict=True)
        chosen = [some[(start <= groups) & (groups < end)] for some, groups in pairs]
        best.add(rank(_core.Index.concat(list(parts.subsets(chosen)))))
    return best.rows


def _candidates(
    choose: Choose, analysed: Mask, part: _core.Index
) -> tuple[Ids, Floats, Floats, NDArray[np.uint64]]:
    """The chosen patterns, with their order, a key of their analysed samples, and their k-mers."""
    ids, order = choose(part)
    # Whole numbers, small enough that their sums are exact in any order.
    marks = np.random.default_rng(0).integers(2**53 // len(analysed), size=len(analysed)) * analysed
    keys = part.patterns.sums(ids, marks[:, np.newaxis].astype(np.float64), 1)[:, 0]
    return ids, order, keys, part.pattern_kmers()[ids]


def bytes_to_collapse(parts: Parts, kmers: Any, patterns: Any) -> tuple[Any, Any]:
    """The bytes that so many k-mers and patterns take when held, and besides while they join."""
    cuts = _cuts(parts)
    held = kmers * (2 + cuts * (60 + 1.5 * parts.k))
    return held + patterns * (_BYTES_PER_PATTERN + 3 * len(parts.samples) / 8), kmers * (
        4 + cuts * 180
    )


def _cuts(parts: Parts) -> float:
    """How often shards cut a run, per k-mer."""
    return 2 / (max(parts.k - _core.MINIMIZER_LEN, 0) + 2)


def _batches(
    parts: Parts, sizes: NDArray[Any], members: NDArray[np.intp], is_wanted: Callable[[int], bool]
) -> Iterator[tuple[int, int]]:
    """Ranges of groups that fit in memory, given each one's k-mers and patterns. At least one."""
    budget, threads = parts.resources.budget, parts.resources.n_threads
    held, working = bytes_to_collapse(parts, sizes, members)
    start = 0
    if not len(sizes):
        yield 0, 0
    while start < len(sizes) and is_wanted(start):
        alone = int(held[start] + max(working[start], parts.scan_bytes()))
        budget.require(alone, f"Collapsing {sizes[start]:,.0f} k-mers of one pattern", REMEDY)
        at_once = np.minimum(
            np.cumsum(working[start:]), threads * np.maximum.accumulate(working[start:])
        )
        peaks = np.cumsum(held[start:]) + np.maximum(at_once, parts.scan_bytes())
        fits = peaks <= (1 - SPARE_SHARE) * budget.free()
        fits &= np.cumsum(sizes[start:] * (1 + _cuts(parts) * parts.k)) <= _MOST_POSITIONS
        end = start + max(1, int(np.count_nonzero(fits)))
        yield start, end
        start = end


class _Best:
    """Keeps the first `top` rows that it is given."""

    def __init__(self, parts: Parts, top: int) -> None:
        self._budget, self._top = parts.resources.budget, top
        self.rows: Columns = {}

    def add(self, rows: Columns) -> None:
        rows = joined([self.rows, rows]) if self.rows else rows
        self.rows = take(rows, first_rows(rows, range(len(rows["feature"])), self._top))
        letters = sum(map(len, self.rows["feature"]))
        size = len(self.rows["feature"]) * BYTES_PER_ROW + letters * _BYTES_PER_LETTER
        self._budget.require(size, f"The ranking, with {letters:,} bases so far,", REMEDY)

    def admits(self, order: float) -> bool:
        """Whether a row of this order could still be kept."""
        is_full = self.rows and len(self.rows["feature"]) == self._top
        return not is_full or bool(order <= sort_key(self.rows)[-1])

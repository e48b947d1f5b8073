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
from kmerit._errors import InputError
from kmerit.association.tests import sort_key
from kmerit.index.parts import SPARE_SHARE, Parts

Rank = Callable[[_core.Index], Columns]
"""The best rows of an index."""

Choose = Callable[[_core.Index], tuple[Ids, Floats]]
"""The patterns of an index that can be among the best rows, and their order: lowest first."""

# A row as Python objects, in the frame, and on its way out.
_BYTES_PER_ROW, _BYTES_PER_LETTER = 600, 3
# A pattern's statistics, besides three copies of its bits.
_BYTES_PER_PATTERN = 300
# Well within 32 bits.
_MOST_POSITIONS = 1 << 30
_REMEDY = "ask for less with --no-collapse, --min-frequency or a lower --top"


def best_kmers(parts: Parts, rank: Rank, top: int) -> Columns:
    best = _Best(parts, top)
    for rows in parts.map(rank):
        best.add(rows)
    return best.rows()


def best_runs(parts: Parts, rank: Rank, choose: Choose, analysed: Mask, top: int) -> Columns:
    """Patterns that are equal among the `analysed` samples collapse together."""
    ids, *columns = zip(*parts.map(partial(_candidates, choose, analysed)), strict=True)
    order, keys, kmers = map(np.concatenate, columns)
    # Groups are numbered best first. Two whose keys collide merely share a batch.
    groups, group_of = np.unique(np.column_stack([order, keys]), axis=0, return_inverse=True)
    orders = groups[:, 0]
    if 0 < top < len(orders):
        orders = orders[orders <= orders[top - 1]]
    sizes = np.bincount(group_of, kmers)[: len(orders)]
    members = np.bincount(group_of)[: len(orders)]
    own_groups = np.split(group_of, np.cumsum([len(some) for some in ids])[:-1])

    best = _Best(parts, top)
    for start, end in _batches(parts, sizes, members, lambda first: best.admits(orders[first])):
        pairs = zip(ids, own_groups, strict=True)
        chosen = [some[(start <= groups) & (groups < end)] for some, groups in pairs]
        best.add(rank(_core.Index.concat(list(parts.subsets(chosen)))))
    return best.rows()


def _candidates(
    choose: Choose, analysed: Mask, part: _core.Index
) -> tuple[Ids, Floats, Floats, NDArray[np.uint64]]:
    """The chosen patterns, with their order, a key of their analysed samples, and their k-mers."""
    ids, order = choose(part)
    # Whole numbers, small enough that their sums are exact in any order.
    marks = np.random.default_rng(0).integers(2**53 // len(analysed), size=len(analysed)) * analysed
    keys = part.patterns.sums(ids, marks[:, np.newaxis].astype(np.float64), 1)[:, 0]
    return ids, order, keys, part.pattern_kmers()[ids]


def _batches(
    parts: Parts, sizes: NDArray[Any], members: NDArray[np.intp], is_wanted: Callable[[int], bool]
) -> Iterator[tuple[int, int]]:
    """Ranges of groups that fit in memory, given each one's k-mers and patterns. At least one."""
    budget, threads = parts.resources.budget, parts.resources.n_threads
    # Shards cut a run about this often per k-mer.
    cuts = 2 / (max(parts.k - _core.MINIMIZER_LEN, 0) + 2)
    held = sizes * (2 + cuts * (60 + 1.5 * parts.k))
    held += members * (_BYTES_PER_PATTERN + 3 * len(parts.samples) / 8)
    working = sizes * (4 + cuts * 180)
    start = 0
    if not len(sizes):
        yield 0, 0
    while start < len(sizes) and is_wanted(start):
        alone = int(held[start] + max(working[start], parts.scan_bytes()))
        budget.require(alone, f"Collapsing {sizes[start]:,.0f} k-mers of one pattern", _REMEDY)
        at_once = np.minimum(
            np.cumsum(working[start:]), threads * np.maximum.accumulate(working[start:])
        )
        peaks = np.cumsum(held[start:]) + np.maximum(at_once, parts.scan_bytes())
        fits = peaks <= (1 - SPARE_SHARE) * budget.free()
        fits &= np.cumsum(sizes[start:] * (1 + cuts * parts.k)) <= _MOST_POSITIONS
        end = start + max(1, int(np.count_nonzero(fits)))
        yield start, end
        start = end


class _Best:
    """Keeps the first `top` rows that it is given; all of them if that is 0."""

    def __init__(self, parts: Parts, top: int) -> None:
        self._budget, self._top = parts.resources.budget, top
        self._kept: list[Columns] = []

    def add(self, rows: Columns) -> None:
        self._kept.append(rows)
        if self._top:
            rows = self.rows()
            keys = list(zip(sort_key(rows).tolist(), rows["feature"].tolist(), strict=True))
            first = np.array(sorted(range(len(keys)), key=keys.__getitem__)[: self._top], np.intp)
            self._kept = [{name: values[first] for name, values in rows.items()}]
        if self._budget.limit is None:
            return
        count = sum(len(rows["feature"]) for rows in self._kept)
        letters = sum(sum(map(len, rows["feature"])) for rows in self._kept)
        if count * _BYTES_PER_ROW + letters * _BYTES_PER_LETTER > self._budget.free():
            raise InputError(
                f"The ranking does not fit in --memory: it has {count:,} rows and {letters:,} "
                f"bases so far. Raise --memory, or {_REMEDY}."
            )

    def admits(self, order: float) -> bool:
        """Whether a row of this order could still be kept."""
        if not self._top or not self._kept or len(self._kept[0]["feature"]) < self._top:
            return True
        return bool(order <= sort_key(self._kept[0])[-1])

    def rows(self) -> Columns:
        return {name: np.concatenate([rows[name] for rows in self._kept]) for name in self._kept[0]}

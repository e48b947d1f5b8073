"""The patterns that a search tests, wherever they are, and passes over them.

A pattern and its complement among the tested samples are one test. Each is known by a key, and
stands here for the side that lacks the first sample. Sums are of whole numbers, so nothing depends
on the order of the samples or on how the index is cut.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self, TypeVar

import numpy as np

from kmerit import _core
from kmerit._bits import Bits, Floats, Ids, Indices, Mask, is_frequent, pack, presence
from kmerit.features.listed import Listed
from kmerit.index.parts import Parts

T = TypeVar("T")

_EXACT = 2.0**52
"""Whole numbers whose total is below this add up exactly."""


@dataclass(frozen=True, eq=False)
class Tested:
    """The tested `samples` of a cohort of `size`, in the order of their names."""

    samples: Indices
    size: int
    min_frequency: float
    threads: int

    @cached_property
    def mask(self) -> Mask:
        return np.isin(np.arange(self.size), self.samples)

    def spread(self, columns: Floats) -> Floats:
        """From a row per tested sample to a row per sample of the cohort."""
        whole = np.zeros((self.size, columns.shape[1]))
        whole[self.samples] = columns
        return whole

    def columns(self, rows: Bits) -> Floats:
        """Tested samples × patterns, each as the side that lacks the first sample."""
        present = presence(rows, self.samples)
        return (present ^ present[:1]).astype(np.float64)

    def batch(self, patterns: _core.Patterns) -> "Batch":
        """Those of `patterns` that are frequent enough."""
        n = len(self.samples)
        masks = pack(np.array([self.mask, np.arange(self.size) == self.samples[0]]))
        counts, has_first = patterns.count(masks, self.threads)
        varies = (counts > 0) & (counts < n) & is_frequent(counts, n, self.min_frequency)
        ids = np.flatnonzero(varies).astype(np.uint32)
        batch = Batch(self, patterns, ids, has_first[ids] > 0, np.zeros(len(ids)))
        batch.keys[:] = batch.sums(np.random.default_rng(0).random((n, 1)))[:, 0]
        return batch


@dataclass(frozen=True, eq=False)
class Batch:
    """Some patterns of one part. Those that are `flipped` stand for their complements."""

    tested: Tested
    patterns: _core.Patterns
    ids: Ids
    flipped: Mask
    keys: Floats

    def take(self, chosen: Indices | Mask | slice) -> "Batch":
        own = self.ids[chosen], self.flipped[chosen], self.keys[chosen]
        return Batch(self.tested, self.patterns, *own)

    def having(self, keys: Floats) -> "Batch":
        return self.take(np.isin(self.keys, keys))

    def distinct(self) -> "Batch":
        return self.take(np.sort(np.unique(self.keys, return_index=True)[1]))

    def sums(self, columns: Floats) -> Floats:
        """Patterns × columns."""
        scale = _EXACT / np.maximum(np.abs(columns).sum(axis=0), 1e-100)
        whole = np.rint(columns * scale)
        sums = self.patterns.sums(self.ids, self.tested.spread(whole), self.tested.threads)
        sums[self.flipped] = whole.sum(axis=0) - sums[self.flipped]
        return np.asarray(sums / scale)

    def best(self, ranks: Floats, count: int) -> "Shortlist":
        """The `count` first by each column of `ranks`, which is -inf for those not wanted."""
        chosen = _first(self.keys, ranks, count)
        return Shortlist(self.keys[chosen], ranks[chosen], self.patterns.rows(self.ids[chosen]))


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Patterns in the order of their keys, with their ranks (highest is best) and their bits."""

    keys: Floats
    ranks: Floats
    rows: Bits

    @classmethod
    def joined(cls, lists: list[Self], count: int) -> Self:
        keys, first = np.unique(np.concatenate([each.keys for each in lists]), return_index=True)
        ranks = np.concatenate([each.ranks for each in lists])[first]
        rows = np.concatenate([each.rows for each in lists])[first]
        chosen = _first(keys, ranks, count)
        return cls(keys[chosen], ranks[chosen], rows[chosen])

    def order(self, column: int) -> Indices:
        """Those wanted by one column of the ranks, best first."""
        order = np.argsort(-self.ranks[:, column], kind="stable")
        return np.compress(self.ranks[order, column] > -np.inf, order)


def _first(keys: Floats, ranks: Floats, count: int) -> Indices:
    chosen = [np.empty(0, dtype=np.intp)]
    for rank in ranks.T:
        least = np.partition(rank, -count)[-count] if len(rank) > count else -np.inf
        near = np.flatnonzero((rank >= least) & (rank > -np.inf))
        chosen.append(near[np.lexsort((keys[near], -rank[near]))[:count]])
    union = np.unique(np.concatenate(chosen))
    return union[np.argsort(keys[union])]


@dataclass(frozen=True, eq=False)
class Spelled:
    """Features, each with its pattern's key and the tested samples that have it."""

    names: list[str]
    keys: Floats
    rows: Bits

    def take(self, chosen: Indices) -> "Spelled":
        return Spelled([self.names[each] for each in chosen], self.keys[chosen], self.rows[chosen])


class Pool:
    """Every distinct pattern of an index and of named features, among the tested samples.

    `index` is what the features came from, where that is not `parts`.
    """

    def __init__(
        self, parts: Parts | None, listed: Listed | None, tested: Tested, index: Parts | None = None
    ) -> None:
        self.index = parts if index is None else index
        self.parts, self.listed, self.tested = parts, listed, tested
        whole = None if parts is None else parts.unbudgeted()
        self._stored = parts if whole is None else None
        self._held = [] if whole is None else [tested.batch(whole.patterns)]
        if listed is not None:
            self._held.append(tested.batch(_core.Patterns.from_rows(listed.bits, tested.size)))
        self._distinct = [batch.distinct() for batch in self._held]
        self.keys = np.unique(np.concatenate(list(self.map(_keys))))

    def __len__(self) -> int:
        return len(self.keys)

    def map(self, work: Callable[[Batch], T]) -> Iterator[T]:
        """Apply `work`, which must pickle, to each part. A pattern can come up in several."""
        if self._stored is not None:
            yield from self._stored.map(partial(_apply, self.tested, work))
        yield from map(work, self._distinct)

    def evenly(self, count: int) -> Floats:
        """The keys of an even spread of the patterns, from rare to common."""
        count = min(count, len(self))
        return self.keys[(2 * np.arange(count) + 1) * len(self) // (2 * count or 1)]

    def features(self, keys: Floats) -> "Spelled":
        """Every run and named feature that has one of these patterns, or its complement."""
        names: list[str] = []
        found: list[Batch] = []
        if (parts := self.parts) is not None:
            stored = self._stored and self._stored.map(partial(_having, self.tested, keys))
            ids = list(stored or [self._held[0].having(keys).ids])
            index = _core.Index.concat(list(parts.subsets(ids)))
            batch, mask = self.tested.batch(index.patterns), pack(self.tested.mask)
            levels = np.zeros(len(batch.ids), dtype=np.uint32)
            names, chosen = index.spell(batch.ids, levels, mask, 0, self.tested.threads)
            found.append(batch.take(chosen.astype(np.intp)))
        if self.listed is not None:
            found.append(self._held[-1].having(keys))
            names += [self.listed.names[row] for row in found[-1].ids]
        rows = np.concatenate([batch.patterns.rows(batch.ids) for batch in found])
        own = np.concatenate([batch.keys for batch in found])
        return Spelled(names, own, rows & pack(self.tested.mask))

    def best(self, rank: Callable[[Batch], Floats], count: int) -> Shortlist:
        """One pass, for the `count` first patterns by each column that `rank` gives."""
        lists: list[Shortlist] = []
        for more in self.map(partial(_best, rank, count)):
            lists = [Shortlist.joined([*lists, more], count)]
        return lists[0]


def _keys(batch: Batch) -> Floats:
    return batch.keys


def _apply(tested: Tested, work: Callable[[Batch], T], part: _core.Index) -> T:
    return work(tested.batch(part.patterns).distinct())


def _best(rank: Callable[[Batch], Floats], count: int, batch: Batch) -> Shortlist:
    step = 1 << 16
    starts = range(0, max(len(batch.ids), 1), step)
    ranks = [rank(batch.take(slice(start, start + step))) for start in starts]
    return batch.best(np.concatenate(ranks), count)


def _having(tested: Tested, keys: Floats, part: _core.Index) -> Ids:
    return tested.batch(part.patterns).having(keys).ids

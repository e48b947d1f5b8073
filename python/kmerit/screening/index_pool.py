"""The patterns of an index as candidates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits, Floats, Ids, Indices, Values, pack, presence
from kmerit.samples import Classes, Quantity
from kmerit.screening.pool import Pool
from kmerit.screening.settings import Screening

_MARKERS = 256
_MARKER_CHOICES = 20_000


class IndexPool(Pool):
    """A feature is every k-mer that has one pattern over the training samples.

    Those k-mers may differ in other samples, so a feature can span patterns and parts.
    """

    def __init__(
        self,
        indexes: Sequence[_core.Index],
        phenotype: Classes | Quantity,
        screening: Screening,
        order: Indices,
    ) -> None:
        super().__init__([index.patterns for index in indexes], phenotype, screening, order)
        self.indexes = indexes
        self.sizes = np.concatenate([index.pattern_kmers() for index in indexes])
        self.seen = int(self.sizes[self.frequency > 0].sum())

    def screened(self, ids: Indices, *, later: bool) -> Floats:
        # The first screen is that of `scan`. Later ones count variants, each of which has k k-mers.
        return np.full(len(ids), self.seen / (self.indexes[0].k if later else 1))

    def members(self, ids: Indices) -> tuple[Indices, NDArray[np.uint32]]:
        """The patterns of these features, and for each the position of its feature in `ids`."""
        alike = self.varying[np.isin(self.tally.cells(self.varying), self.tally.cells(ids))]
        keys, wanted = self.keys(alike), self.keys(ids)
        order = np.argsort(wanted)
        owners = order[np.searchsorted(wanted[order], keys).clip(max=len(ids) - 1)]
        same = wanted[owners] == keys
        return alike[same], owners[same].astype(np.uint32)

    def others(self, ids: Indices) -> Indices:
        return super().others(self.members(ids)[0] if len(ids) else ids)

    def holders(self, kmers: list[str]) -> Bits:
        """The training samples that have each k-mer."""
        return self._query(kmers) & pack(self.train)

    def has(self, kmers: list[str], samples: Indices) -> Values:
        """These samples × these k-mers."""
        return presence(self._query(kmers), samples)

    def _query(self, kmers: list[str]) -> Bits:
        rows = np.zeros((len(kmers), -(-len(self.train) // 64)), dtype=np.uint64)
        for index in self.indexes if kmers else ():
            held, found = index.query(_core.Samples.from_strings(kmers, kmers), 1)
            rows[found > 0] = held[found > 0]
        return rows

    def bits(self, ids: Indices) -> Bits:
        if self.train.all():
            return self.rows(ids)
        members, owners = self.members(ids)
        rows = self.rows(members)
        voted = _core.vote_patterns(rows, self.sizes[members], owners, len(ids))
        return voted.reshape(len(ids), rows.shape[1])

    def runs(self, ids: Indices) -> tuple[list[str], Ids]:
        """The runs of k-mers that make up these features, and each run's position in `ids`."""
        members, owners = self.members(ids)
        index, own = self.indexes[0], members.astype(np.uint32)
        if len(self.indexes) > 1:
            # Runs cross parts, so their k-mers are brought together first.
            parts = zip(self.indexes, self.split(members), strict=True)
            index = _core.Index.concat([part.subset(some) for part, (_, some) in parts])
            first = np.sort(np.unique(self.rows(members), axis=0, return_index=True)[1])
            own, owners = np.arange(len(first), dtype=np.uint32), owners[first]
        runs, places = index.spell(own, owners, pack(self.train), 0, self.threads)
        order = np.argsort(owners[places], kind="stable")
        return [runs[run] for run in order], owners[places][order]

    def codata(self, ids: Indices, source: Any) -> Any:
        members, owners = self.members(ids)
        feature_of = np.full(len(self.sizes), -1)
        feature_of[members] = owners
        return source.of_patterns(self.indexes, feature_of, self.frequency[ids])

    def markers(self) -> tuple[list[str], int]:
        """Some of the commonest k-mers, and half the number that 99% of training samples have."""
        common = np.flatnonzero(self.frequency >= 0.5)
        if not len(common):
            return [], 0
        common = common[np.argsort(-self.frequency[common], kind="stable")]
        enough = np.searchsorted(np.cumsum(self.sizes[common]), _MARKER_CHOICES)
        least = self.frequency[common[min(int(enough), len(common) - 1)]]
        kmers, counts = self.some_kmers(common[self.frequency[common] >= least], _MARKERS)
        return kmers, int(np.ceil(np.quantile(counts, 0.01) / 2))

    def some_kmers(self, ids: Indices, count: int) -> tuple[list[str], Indices]:
        """Up to `count` k-mers of these patterns, and how many of them each training sample has."""
        # The first in the alphabet lie anywhere in a genome.
        kmers: list[str] = []
        places = []
        for index, (some, own) in zip(self.indexes, self.split(ids), strict=True):
            spelled, positions = index.spell(own, np.zeros_like(own), None, count, self.threads)
            kmers += spelled
            places.append(some[positions])
        first = np.argsort(kmers)[:count]
        held = presence(self.rows(ids[np.concatenate(places)[first]]), self.samples)
        return [kmers[place] for place in first], held.sum(axis=1)

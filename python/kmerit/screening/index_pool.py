"""The patterns of an index as candidates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits, Floats, Ids, Indices, Mask, pack, presence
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
        in_a: Mask,
        in_b: Mask,
        screening: Screening,
    ) -> None:
        super().__init__([index.patterns for index in indexes], in_a, in_b, screening)
        self.indexes = indexes
        self.sizes = np.concatenate([index.pattern_kmers() for index in indexes])
        self.seen = int(self.sizes[self.frequency > 0].sum())

    def screened(self, ids: Indices, *, later: bool) -> Floats:
        # The first screen is that of `scan`. Later ones count variants, each of which has k k-mers.
        return np.full(len(ids), self.seen / (self.indexes[0].k if later else 1))

    def members(self, ids: Indices) -> tuple[Indices, NDArray[np.uint32]]:
        """The patterns of these features, and for each the position of its feature in `ids`."""
        alike = self.varying[np.isin(self.cells(self.varying), self.cells(ids))]
        keys, wanted = self.keys(alike), self.keys(ids)
        order = np.argsort(wanted)
        owners = order[np.searchsorted(wanted[order], keys).clip(max=len(ids) - 1)]
        same = wanted[owners] == keys
        return alike[same], owners[same].astype(np.uint32)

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
        runs, places = self.spell(members, owners, pack(self.train), 0)
        order = np.argsort(owners[places], kind="stable")
        return [runs[run] for run in order], owners[places][order]

    def codata(self, ids: Indices, source: Any) -> Any:
        members, owners = self.members(ids)
        feature_of = np.full(len(self.sizes), -1)
        feature_of[members] = owners
        return source.of_patterns(self.indexes, feature_of, self.frequency[ids])

    def spell(
        self, ids: Indices, levels: NDArray[np.uint32], mask: Bits | None, top: int
    ) -> tuple[list[str], Indices]:
        """`_core.Index.spell` for each part in turn."""
        features: list[str] = []
        places = [np.empty(0, dtype=np.intp)]
        for index, (held, own) in zip(self.indexes, self.split(ids), strict=True):
            if len(own):
                spelled, positions = index.spell(own, levels[held], mask, top, self.threads)
                features += spelled
                places.append(held[positions])
        return features, np.concatenate(places)

    def markers(self) -> tuple[list[str], int]:
        """Some of the commonest k-mers, and half the number that 99% of training samples have."""
        common = np.flatnonzero(self.frequency >= 0.5)
        if not len(common):
            return [], 0
        common = common[np.argsort(-self.frequency[common], kind="stable")]
        enough = np.searchsorted(np.cumsum(self.sizes[common]), _MARKER_CHOICES)
        least = self.frequency[common[min(int(enough), len(common) - 1)]]
        common = common[self.frequency[common] >= least]
        # The first in the alphabet lie anywhere in a genome.
        kmers, places = self.spell(common, np.zeros(len(common), np.uint32), None, _MARKERS)
        first = np.argsort(kmers)[:_MARKERS]
        rows = self.rows(common[places[first]])
        counts = presence(rows, np.flatnonzero(self.train)).sum(axis=1)
        return [kmers[place] for place in first], int(np.ceil(np.quantile(counts, 0.01) / 2))

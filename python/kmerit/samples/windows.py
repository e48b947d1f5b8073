"""Stretches of a genome, one per sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Indices, Mask

Positions = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Windows:
    """Positions count from 0, and an end lies just past its window, as in BED.

    A sample from elsewhere, such as a shuffle, has the contig ``""``.
    """

    contigs: NDArray[np.object_]
    starts: Positions
    ends: Positions
    reverse: Mask

    @classmethod
    def nowhere(cls, count: int) -> Windows:
        zeros = np.zeros(count, np.int64)
        return cls(np.full(count, "", object), zeros, zeros, np.zeros(count, bool))

    @classmethod
    def joined(cls, parts: Sequence[Windows]) -> Windows:
        return cls(*map(np.concatenate, zip(*(part._columns() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Positions:
        return self.ends - self.starts

    def select(self, rows: Indices | Mask) -> Windows:
        return Windows(self.contigs[rows], self.starts[rows], self.ends[rows], self.reverse[rows])

    def on_one_line(self) -> tuple[Positions, Positions]:
        """The starts and ends, with the contigs laid far apart in the order of their names."""
        numbers = {name: number for number, name in enumerate(sorted(set(self.contigs)))}
        offsets = np.array([numbers[name] for name in self.contigs], np.int64) << 36
        return offsets + self.starts, offsets + self.ends

    def clusters(self) -> Indices:
        """For each window, the row of the leftmost one that a chain of overlaps joins it to."""
        starts, ends = self.on_one_line()
        order = np.lexsort((ends, starts))
        opens = np.ones(len(self), bool)
        opens[1:] = starts[order][1:] >= np.maximum.accumulate(ends[order])[:-1]
        leaders = np.empty_like(order)
        leaders[order] = order[opens][np.cumsum(opens) - 1]
        return leaders

    def locate(self, rows: Indices, starts: Positions, ends: Positions, reverse: Mask) -> Windows:
        """Where stretches of the samples `rows` lie in the genome."""
        within = self.select(rows)
        first = np.where(within.reverse, within.ends - ends, within.starts + starts)
        return Windows(within.contigs, first, first + ends - starts, reverse ^ within.reverse)

    def _columns(self) -> tuple[NDArray[np.object_], Positions, Positions, Mask]:
        return self.contigs, self.starts, self.ends, self.reverse

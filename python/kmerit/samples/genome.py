"""The genome that peaks and variants refer to, read a window at a time."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmerit import _core
from kmerit._errors import InputError
from kmerit.files.text import place_of, quoted, some

_COMPLEMENT = str.maketrans("ACGT", "TGCA")


class GenomeFile:
    """A FASTA file. With an index from ``samtools faidx`` only the windows asked for are read.

    Without one each call reads it all, holding one contig at a time, so ask for everything at once.
    """

    def __init__(self, path: Any, threads: int) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"genome must be the path of a FASTA file, got {type(path).__name__}.")
        self.path, self.place, self.threads = path, place_of(path), threads
        self.indexed = False
        self._lengths: dict[str, int] | None = None

    @property
    def lengths(self) -> dict[str, int]:
        """Each contig's length. It costs nothing once any window has been read."""
        if self._lengths is None:
            self.cut([], [], [])
        assert self._lengths is not None
        return self._lengths

    def fetch(self, contigs: Sequence[str], starts: ArrayLike, ends: ArrayLike) -> list[str]:
        """Windows in A, C, G, T and N. Positions count from 0, and an end lies just past.

        What lies outside the genome is left off, so follow this with `require`.
        """
        return self.cut(contigs, starts, ends).strings(self.threads)

    def cut(self, contigs: Sequence[str], starts: ArrayLike, ends: ArrayLike) -> _core.Samples:
        """As `fetch`, but packed and unnamed."""
        if self._lengths is not None and not os.path.isfile(self.path):
            raise InputError(
                f"{self.place}: the genome is read more than once, which a pipe does not allow. "
                "Give its file, compressed or not."
            )
        numbers: dict[str, int] = {}
        which = [numbers.setdefault(contig, len(numbers)) for contig in contigs]
        rows = np.column_stack([which, starts, ends]).clip(0).astype(np.uint64, order="C")
        windows, found, self.indexed = _core.read_windows(
            self.path, list(numbers), rows, self.threads
        )
        self._lengths = {}
        for name, length in found:
            if name in self._lengths:
                raise InputError(
                    f"{self.place}: two contigs are named {quoted(name)}. Rename or remove one."
                )
            self._lengths[name] = length
        return windows

    def require(
        self, contigs: Sequence[str], positions: ArrayLike, where: Callable[[int], str]
    ) -> None:
        """Refuse a contig or a position, from 0, that the genome lacks. `where` names a row."""
        lengths = np.array([self.lengths.get(contig, -1) for contig in contigs])
        if (absent := np.flatnonzero(lengths < 0)).size:
            name = contigs[absent[0]]
            twins = [other for other in self.lengths if _bare(other) == _bare(name)]
            has = f"calls it {quoted(twins[0])}" if twins else f"has {some(self.lengths)}"
            raise InputError(
                f"{where(absent[0])}: {self.place} has no contig {quoted(name)}; it {has}. "
                f"Rows on contigs that it lacks: {len(absent):,} of {len(contigs):,}. Name the "
                "contigs alike in both files, or remove these rows."
            )
        if (past := np.flatnonzero(np.asarray(positions) >= lengths)).size:
            raise InputError(
                f"{where(past[0])}: this lies past the end of {quoted(contigs[past[0]])}, which "
                f"has {lengths[past[0]]:,} bases in {self.place}. Check that both files are of "
                "one assembly."
            )


def reverse_complement(sequence: str) -> str:
    return sequence.translate(_COMPLEMENT)[::-1]


def _bare(contig: str) -> str:
    """What UCSC's and Ensembl's names of a chromosome have in common."""
    name = contig.lower().removeprefix("chr")
    return "m" if name == "mt" else name

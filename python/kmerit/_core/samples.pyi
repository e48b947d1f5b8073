from collections.abc import Sequence
from os import PathLike

import numpy as np
from numpy.typing import NDArray

class Samples:
    """An ordered list of DNA samples, held in memory or read from their files when needed."""

    @staticmethod
    def from_records(path: str | PathLike[str], threads: int) -> Samples:
        """Read one FASTA or FASTQ now (``-`` is standard input). Each record is a sample."""
    @staticmethod
    def from_files(
        names: Sequence[str], paths: Sequence[Sequence[str | PathLike[str]]], threads: int
    ) -> Samples:
        """Each list of files is a sample. Pipes are read now, regular files when needed."""
    @staticmethod
    def from_strings(names: Sequence[str], sequences: Sequence[str]) -> Samples: ...
    def __len__(self) -> int: ...
    def names(self) -> list[str]:
        """A record's name is its header up to the first white space."""
    def concat(self, other: Samples) -> Samples: ...
    def select(self, rows: Sequence[int]) -> Samples: ...
    def lengths(self, cap: int, threads: int) -> NDArray[np.uint64]:
        """Letters per sample, counted no further than `cap`."""
    def strings(self, threads: int) -> list[str]:
        """Upper-case sequences, with N for any other letter and between a sample's records."""

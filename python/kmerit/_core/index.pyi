from collections.abc import Callable, Sequence
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from .samples import Samples

MAX_K: int
MAX_TABLE_K: int
INDEX_MAGIC: bytes

class Patterns:
    """Sets of samples. In a row of bits, sample i is bit i % 64 of word i // 64."""

    @staticmethod
    def from_rows(rows: NDArray[np.uint64], n_samples: int) -> Patterns: ...
    def __len__(self) -> int: ...
    def rows(self, ids: NDArray[np.uint32]) -> NDArray[np.uint64]:
        """The chosen patterns as rows of bits."""
    def count(self, masks: NDArray[np.uint64], threads: int) -> NDArray[np.uint32]:
        """For each mask (a row of bits) and pattern, the samples that are in both."""
    def groups(self, ids: NDArray[np.uint32], mask: NDArray[np.uint64]) -> NDArray[np.uint32]:
        """Number the chosen patterns so that those equal within `mask` share a number."""
    def sums(
        self, ids: NDArray[np.uint32], values: NDArray[np.float64], threads: int
    ) -> NDArray[np.float64]:
        """X @ values, with X the chosen patterns × samples and `values` samples × columns."""
    def gram(
        self, weights: NDArray[np.uint64], samples: NDArray[np.uint32], threads: int
    ) -> NDArray[np.int64]:
        """X.T @ diag(weights) @ X over the chosen samples; one weight per pattern."""
    def forms(
        self,
        ids: NDArray[np.uint32],
        mask: NDArray[np.uint64],
        linear: NDArray[np.float64],
        quadratic: NDArray[np.float64] | None,
        threads: int,
    ) -> NDArray[np.float64]:
        """Per pattern x within `mask`: x @ linear, then x @ quadratic @ x as a last column.

        The matrices have a row per sample in `mask`, and their columns must sum to zero. A
        pattern and its complement then give results that differ in sign alone, bit for bit.
        """

class Index:
    """Every distinct k-mer of some samples, with the pattern of samples that have it."""

    @staticmethod
    def open(path: str | PathLike[str]) -> Index: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    @staticmethod
    def concat(parts: Sequence[Index]) -> Index:
        """Join indexes of the same samples that share no k-mer."""
    def subset(self, ids: NDArray[np.uint32]) -> Index:
        """Only the k-mers of the chosen patterns; pattern `ids[i]` becomes pattern i."""
    @property
    def k(self) -> int: ...
    @property
    def stranded(self) -> bool: ...
    @property
    def patterns(self) -> Patterns: ...
    def names(self) -> list[str]: ...
    def depths(self) -> NDArray[np.uint32]:
        """Per sample: the minimum depth applied to a read set, else 0."""
    def sample_letters(self) -> NDArray[np.uint64]: ...
    def sample_kmers(self) -> NDArray[np.uint64]:
        """Per sample: its distinct k-mers."""
    def pattern_kmers(self) -> NDArray[np.uint64]:
        """Per pattern: the k-mers that have it."""
    def spell(
        self,
        ids: NDArray[np.uint32],
        levels: NDArray[np.uint32],
        mask: NDArray[np.uint64] | None,
        top: int,
        threads: int,
    ) -> tuple[list[str], NDArray[np.uint32]]:
        """The first `top` features (0: all) of the chosen patterns, by level, then spelling.

        With a `mask`, k-mers whose patterns are equal within it collapse into runs. Returns the
        features and, for each, the position in `ids` of its pattern.
        """
    def query(
        self, sequences: Samples, threads: int
    ) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        """Per sequence: the row of samples that have all those of its k-mers that are in this
        index, and how many of its k-mers (repeats included) that is."""

def count_words(
    samples: Samples,
    mask: NDArray[np.bool_],
    k: int,
    stranded: bool,
    min_quality: int,
    min_depth: int | None,
    threads: int,
    progress: Callable[[int], None] | None,
) -> tuple[NDArray[np.uint32], int]:
    """Per code of a short k-mer, the chosen samples that have it; and how many have none."""

def spell_words(codes: NDArray[np.uint32], k: int) -> list[str]:
    """Codes sort as their spellings do."""

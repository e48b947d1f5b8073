from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .samples import Samples

class Finder:
    """Features made of k-mers. A sample has one when it has at least half of its k-mers."""

    def __init__(
        self,
        runs: NDArray[np.uint8],
        features: NDArray[np.uint32],
        n_features: int,
        k: int,
        stranded: bool,
    ) -> None:
        """`runs` is text with a line of bases for each entry of `features`."""

def find_features(
    finders: Sequence[Finder],
    samples: Samples,
    min_quality: int,
    min_depth: int | None,
    threads: int,
) -> NDArray[np.bool_]:
    """Sample after sample, whether it has each feature of each finder."""

def vote_patterns(
    rows: NDArray[np.uint64],
    sizes: NDArray[np.uint64],
    features: NDArray[np.uint32],
    n_features: int,
) -> NDArray[np.uint64]:
    """Feature after feature, its row of bits, from patterns that hold `sizes` of its k-mers."""

def sum_bits(
    rows: NDArray[np.uint64], columns: NDArray[np.float64], threads: int
) -> NDArray[np.float64]:
    """For each row of `columns` in turn, its sum over the set bits of each of `rows`."""

class BitLists:
    """Sparse rows of bits, in a form that is quicker to sum over."""

    def __init__(self, rows: NDArray[np.uint64], threads: int) -> None: ...
    def sums(self, columns: NDArray[np.float64], threads: int) -> NDArray[np.float64]:
        """As `sum_bits`."""

def are_files(samples: Samples) -> bool:
    """Whether any sample is whole files, not a record."""

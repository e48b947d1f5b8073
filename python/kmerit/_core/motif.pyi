from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from .samples import Samples

class Motif:
    """Pairs of counts are for classes A and B."""

    counts: list[list[int]]
    cell: list[int]
    held_out_cell: list[int]
    score: float
    log10_p: float
    homer_threshold: float
    def sites(
        self,
    ) -> tuple[NDArray[np.uintp], NDArray[np.uint32], NDArray[np.bool_], NDArray[np.float64]]:
        """Each site's sample, start from 0, whether it is on the reverse strand, and log odds."""

class MotifFindings:
    motifs: list[Motif]
    tried: int
    held_out: list[int]
    repeats: list[int]
    background: list[float]

def shuffle_samples(samples: Samples, seed: int, threads: int) -> Samples: ...
def count_gc(
    samples: Samples, rows: Sequence[int], threads: int
) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """For each of `rows`, the number of G and C, and of all four bases."""

def find_motifs(
    samples: Samples,
    in_a: Sequence[bool],
    sources: Sequence[int],
    *,
    top: int,
    max_p: float,
    stranded: bool,
    seed: int,
    threads: int,
    progress: Callable[[int], None] | None,
) -> MotifFindings:
    """`sources` holds the row that each sample is a shuffle of, or else its own."""

"""Kinship: the centred, unstandardised Gram matrix of samples over common k-mers."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Mask, is_frequent, pack
from kmerit._errors import InputError
from kmerit.index.parts import Parts

COMMON = 0.01
MAX_SAMPLES = 20_000


def check_kinship_size(n_samples: int) -> None:
    if n_samples > MAX_SAMPLES:
        raise InputError(
            f"A kinship matrix holds at most {MAX_SAMPLES:,} samples, and there are "
            f"{n_samples:,}. Use --strata, or label fewer samples."
        )


def kinship(
    parts: Parts, analysed: Mask, threads: int, min_frequency: float = COMMON
) -> NDArray[np.float64]:
    """Sums are in integers until the centring, so the order of patterns and parts is immaterial."""
    n = int(np.count_nonzero(analysed))
    check_kinship_size(n)
    # The sum, a part's own matrix, and its copy on the way from a worker.
    copies = 1 if len(parts) == 1 else 2 if parts.resources.cluster is None else 3
    need = copies * 8 * n * n + parts.scan_bytes()
    parts.resources.budget.require(need, f"The kinship matrix of {n:,} samples", "use --strata")
    grams = parts.map(partial(_gram, analysed, min_frequency, threads))
    gram = next(grams)
    for more in grams:
        gram += more
        del more
    means = gram.sum(axis=1) / n
    # Row by row in place: at the largest size a second matrix would take 3 GB.
    centred, grand_mean = gram.view(np.float64), means.mean()
    for row, mean in enumerate(means):
        centred[row] = gram[row] - (means + mean) + grand_mean
    return centred


def _gram(
    analysed: Mask, min_frequency: float, threads: int, part: _core.Index
) -> NDArray[np.int64]:
    samples = np.flatnonzero(analysed).astype(np.uint32)
    counts = part.patterns.count(pack(analysed[np.newaxis]), threads)[0]
    weights = part.pattern_kmers() * is_frequent(counts, len(samples), min_frequency)
    return part.patterns.gram(weights, samples, threads)

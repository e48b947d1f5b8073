"""Whether labels follow the population structure.

If they do, k-mers all over the genome are associated with them, far more than with permuted labels.
"""

import numpy as np

from kmerit import _core
from kmerit._bits import Bits, Counts, Floats, is_frequent, pack
from kmerit.samples import Classes

_PERMUTATIONS = 20
_COMMON = 0.05
_CHI_SQUARE_AT_5_PERCENT = 3.841
_SUSPECT_SHARE = 0.15
# A few loci can hold most of the variable k-mers of near-identical genomes.
_MIN_KMERS = 1000


def probe_labels(classes: Classes) -> Bits:
    """Class A as it is, then permuted."""
    analysed = classes.in_a | classes.in_b
    labels = np.tile(classes.in_a, (1 + _PERMUTATIONS, 1))
    labels[1:, analysed] = np.random.default_rng(0).permuted(labels[1:, analysed], axis=1)
    return pack(labels)


def probe(part: _core.Index, n: Counts, labels: Bits, classes: Classes, threads: int) -> Floats:
    """The number of common k-mers, then how many have p < 0.05 under each of `labels`."""
    total_a, total = classes.total_a, classes.total_a + classes.total_b
    common = np.flatnonzero(is_frequent(n, total, _COMMON)).astype(np.uint32)
    kmers, size = part.pattern_kmers()[common], n[common].astype(np.float64)
    expected = size * total_a / total
    margin = np.sqrt(_CHI_SQUARE_AT_5_PERCENT * expected * (total - size) * classes.total_b) / total
    patterns = _core.Patterns.from_rows(part.patterns.rows(common), len(classes.in_a))
    counts = (patterns.count(in_a[np.newaxis], threads)[0] for in_a in labels)
    associated = [kmers @ (abs(n_a - expected) > margin) for n_a in counts]
    return np.array([kmers.sum(), *associated], dtype=np.float64)


def confounded_share(probed: Floats) -> float | None:
    """From the sum of `probe` over parts: the share of common k-mers with p < 0.05, if suspect."""
    common, observed, *permuted = probed.tolist()
    suspect = observed > max(_MIN_KMERS, _SUSPECT_SHARE * common, *permuted)
    return float(observed / common) if suspect else None

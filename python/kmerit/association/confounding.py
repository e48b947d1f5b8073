"""Whether labels follow the population structure.

If they do, k-mers all over the genome are associated with them, far more than with permuted labels.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kmerit import _core
from kmerit._bits import Bits, Counts, Floats, blocks, is_frequent, pack
from kmerit.association.quantities import QuantityScore
from kmerit.association.tests import Score

_PERMUTATIONS = 20
_COMMON = 0.05
_CHI_SQUARE_AT_5_PERCENT = 3.841
_SUSPECT_SHARE = 0.15
# A few loci can hold most of the variable k-mers of near-identical genomes.
_MIN_KMERS = 1000


@dataclass(frozen=True)
class Probe:
    """Two classes as they are, then permuted: class A of each is a row of `labels`."""

    labels: Bits
    total_a: int
    total: int

    @classmethod
    def of(cls, score: Score, names: list[str]) -> Self:
        """A quantity is cut at its mean. Permutations are dealt in the order of the `names`."""
        in_a = score.centred > 0 if isinstance(score, QuantityScore) else score.phenotype.in_a
        rows = sorted(np.flatnonzero(score.phenotype.analysed).tolist(), key=names.__getitem__)
        labels = np.tile(in_a, (1 + _PERMUTATIONS, 1))
        labels[1:, rows] = np.random.default_rng(0).permuted(labels[1:, rows], axis=1)
        return cls(pack(labels), int(in_a.sum()), len(rows))

    def count(self, part: _core.Index, n: Counts, threads: int) -> Floats:
        """The number of common k-mers, then how many have p < 0.05 under each of `labels`."""
        total_a, total = self.total_a, self.total
        common = np.flatnonzero(is_frequent(n, total, _COMMON)).astype(np.uint32)
        kmers, size = part.pattern_kmers()[common], n[common].astype(np.float64)
        expected = size * total_a / total
        margin = np.sqrt(_CHI_SQUARE_AT_5_PERCENT * expected * (total - size) * (total - total_a))
        patterns = _core.Patterns.from_rows(part.patterns.rows(common), 64 * self.labels.shape[1])
        # The counts that have p < 0.05 lie outside these.
        low, high = np.ceil(expected - margin / total), np.floor(expected + margin / total)
        low, high = (end.clip(0).astype(np.uint32) for end in (low, high))
        associated = [
            kmers @ ((n_a < low) | (n_a > high))
            for block in blocks(len(self.labels), 4 * len(common))
            for n_a in patterns.count(self.labels[block], threads)
        ]
        return np.array([kmers.sum(), *associated], dtype=np.float64)


def confounded_share(counts: Floats) -> float | None:
    """From the sum of `Probe.count`: the share of common k-mers with p < 0.05, if suspect."""
    common, observed, *permuted = counts.tolist()
    suspect = observed > max(_MIN_KMERS, _SUSPECT_SHARE * common, *permuted)
    return float(observed / common) if suspect else None

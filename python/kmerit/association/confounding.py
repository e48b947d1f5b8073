"""Whether labels follow the population structure.

If they do, k-mers all over the genome are associated with them, far more than with permuted labels.
"""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from kmerit import _core
from kmerit._bits import Bits, Counts, Floats, is_frequent, pack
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
        """The common k-mers, those with p < 0.05, and their total chi-square for each label."""
        total_a, total = self.total_a, self.total
        common = np.flatnonzero(is_frequent(n, total, _COMMON)).astype(np.uint32)
        kmers, size = part.pattern_kmers()[common] * 1.0, n[common] * 1.0
        expected = size * total_a / total
        variance = expected * (total - size) * (total - total_a) / total**2
        patterns = _core.Patterns.from_rows(part.patterns.rows(common), 64 * self.labels.shape[1])
        squares = (
            np.square(patterns.count(in_a[np.newaxis], threads)[0] - expected) / variance
            for in_a in self.labels
        )
        observed = next(squares)
        weights = chain([1.0, observed > _CHI_SQUARE_AT_5_PERCENT, observed], squares)
        return np.array([(kmers * each).sum() for each in weights])


def confounded_share(counts: Floats) -> float | None:
    """From the sum of `Probe.count`: the share of common k-mers with p < 0.05, if suspect."""
    common, associated, observed, *permuted = counts.tolist()
    suspect = associated > max(_MIN_KMERS, _SUSPECT_SHARE * common) and observed > max(permuted)
    return float(associated / common) if suspect else None

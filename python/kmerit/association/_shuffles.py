"""Permutations of a phenotype, and the ranking's own p-values under them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kmerit import _core
from kmerit._bits import Bits, Columns, Floats, Ids, Indices, Values, pack
from kmerit.association.classes import ClassScore
from kmerit.association.quantities import QuantityScore
from kmerit.resources.running import counted

BLOCK = 128
"""The most permutations that are held at once."""

_CELLS = 1 << 20


@dataclass(frozen=True)
class Shuffles:
    """`count` orders of the tested samples, within their `strata`. Each pass gives the same."""

    strata: Indices
    count: int
    seed: int

    def __iter__(self) -> Iterator[Indices]:
        """Blocks, with a row for each order."""
        rng, n = np.random.default_rng(self.seed), len(self.strata)
        ends = np.cumsum(np.bincount(self.strata))[:-1]
        groups = np.split(np.argsort(self.strata, kind="stable"), ends)
        step = max(1, min(BLOCK, _CELLS // n))
        for start in counted(range(0, self.count, step), "Permuting"):
            orders = np.tile(np.arange(n), (min(step, self.count - start), 1))
            for members in groups:
                orders[:, members] = rng.permuted(orders[:, members], axis=1)
            yield orders


@dataclass(frozen=True)
class Unadjusted:
    """The ranking's own test. It adds no column, and is here for its permutations."""

    score: ClassScore | QuantityScore
    samples: Indices
    shuffles: Shuffles

    refines = False

    def refine(self, bits: Bits, threads: int) -> Columns:
        return {}

    def apply(self, patterns: _core.Patterns, ids: Ids, threads: int) -> tuple[Columns, Floats]:
        if not len(ids):
            return {}, np.zeros(self.shuffles.count)
        score = self.score
        n = patterns.count(pack(score.phenotype.analysed[np.newaxis]), threads)[0, ids]
        order = np.argsort(n)
        ids, (totals, starts) = ids[order], np.unique(n[order], return_index=True)
        totals, extremes = np.tile(totals, 2), []
        for sums in self._sums(patterns, ids, threads):
            # For a given count, p is smallest at the lowest or the highest sum.
            ends = np.concatenate(
                [pick.reduceat(sums, starts) for pick in (np.minimum, np.maximum)]
            )
            if isinstance(score, QuantityScore):
                extremes.append(score.gains(totals, ends)["log10_p"].min())
            else:
                sizes = score.phenotype.total_a, score.phenotype.total_b
                extremes.append(_core.fisher_cells(ends, totals - ends, *sizes, 1).min())
        return {}, np.array(extremes)

    def _sums(self, patterns: _core.Patterns, ids: Ids, threads: int) -> Iterator[Floats]:
        """Under each permutation, each pattern's sum of the quantity, or its count in class A."""
        score = self.score
        values = score.centred if isinstance(score, QuantityScore) else score.phenotype.in_a
        for orders in self.shuffles:
            for start in range(0, len(orders), 8):
                some = orders[start : start + 8]
                permuted: Values = np.zeros((len(some), len(values)), values.dtype)
                permuted[:, self.samples] = values[self.samples][some]
                if isinstance(score, QuantityScore):
                    yield from patterns.sums(ids, permuted.T, threads).T
                else:
                    yield from patterns.count(pack(permuted), threads)[:, ids]

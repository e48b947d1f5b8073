"""What the tests that allow for population structure share.

A test is fitted once to the phenotype, and then applies to any patterns of the same samples. It
takes the samples in name order, so that their order in the index cannot change a last digit.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from kmerit import _core
from kmerit._bits import Bits, Columns, Floats, Ids, Indices, blocks, unpack
from kmerit.association import censored
from kmerit.association._shuffles import BLOCK
from kmerit.association.tails import corrected, smallest
from kmerit.resources.blas import one_thread
from kmerit.resources.running import counted

# Numbers in memory at once for a batch of patterns, in any one array.
_CELLS = 1 << 19
WORKING_BYTES = 8 * 8 * _CELLS

EXPLAINED = 1e-9
"""With a smaller share of its variance left, a pattern has only rounding error."""


class Adjustment(Protocol):
    def apply(self, patterns: _core.Patterns, ids: Ids, threads: int) -> tuple[Columns, Floats]:
        """The columns that the test adds, and the smallest log10 p under each permutation."""

    @property
    def refines(self) -> bool: ...

    def refine(self, bits: Bits, threads: int) -> Columns:
        """Better columns for a few rows."""


def ratio(numerator: Floats, denominator: Floats, *, otherwise: float) -> Floats:
    quotient = np.full(np.broadcast_shapes(numerator.shape, denominator.shape), otherwise)
    np.divide(numerator, denominator, out=quotient, where=denominator > 0)
    return quotient


def every(patterns: _core.Patterns) -> Ids:
    return np.arange(len(patterns), dtype=np.uint32)


@dataclass(frozen=True)
class Intervals:
    """A quantity with censored values, and the covariates that help to say where they lie."""

    lower: Floats
    upper: Floats
    covariates: Floats

    def filled(self) -> Floats:
        return censored.expected(self.lower, self.upper, self.covariates)

    def filled_given(self, features: Floats) -> Floats:
        """A column for each of `features`, filled by the interval regression that includes it."""
        fits = censored.fit(self.lower, self.upper, self.covariates, features.T > 0)
        slopes = fits.coefficients.T
        means = slopes[0] + self.covariates @ slopes[1:-1] + features * slopes[-1]
        each = zip(means.T, fits.sigma, strict=True)
        return np.column_stack([censored.within(self.lower, self.upper, *fit) for fit in each])


@dataclass(frozen=True)
class Scored:
    """A batch's columns but for p, its chi-squares, and those of each block of permutations."""

    columns: Columns
    chi_square: Floats
    permuted: Iterator[Floats]


@dataclass(frozen=True, kw_only=True)
class ScoreTest(ABC):
    """A test of the `samples`, whose statistic is a squared score over its variance."""

    samples: Indices
    permutations: int = 0
    intervals: Intervals | None = None

    @abstractmethod
    def score(self, patterns: _core.Patterns, threads: int) -> Scored:
        """Here and below, `patterns` are of the tested samples alone."""

    @abstractmethod
    def tails(self, patterns: _core.Patterns, threads: int, ids: Ids, z: Floats) -> Floats: ...

    @abstractmethod
    def project(self, columns: Floats) -> Floats:
        """What the null model leaves of them."""

    @property
    def width(self) -> int:
        """How many numbers `score` holds for a pattern."""
        return 1

    def batches(self, patterns: _core.Patterns, ids: Ids, threads: int) -> Iterator[_core.Patterns]:
        """At least one."""
        width = max(self.width, len(self.samples) // 64, BLOCK if self.permutations else 16)
        for some in counted(np.array_split(ids, len(ids) * width // _CELLS + 1), "Testing"):
            yield patterns.select(some, self.samples.astype(np.uint32), threads)

    def apply(self, patterns: _core.Patterns, ids: Ids, threads: int) -> tuple[Columns, Floats]:
        found, extremes = [], np.zeros(self.permutations)
        for batch in self.batches(patterns, ids, threads):
            scored, tails, start = (
                self.score(batch, threads),
                partial(self.tails, batch, threads),
                0,
            )
            log10_p = corrected(scored.chi_square, every(batch), tails)
            first = {"effect": scored.columns["effect"], "adjusted_log10_p": log10_p}
            found.append(first | scored.columns)
            for chi_square in scored.permuted if len(batch) and self.permutations else ():
                block = slice(start, start := start + chi_square.shape[1])
                extremes[block] = smallest(chi_square, extremes[block], tails)
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}, extremes

    @property
    def refines(self) -> bool:
        return self.intervals is not None

    def refine(self, bits: Bits, threads: int) -> Columns:
        """``effect``, with the censored values filled in afresh for each feature.

        Without a random effect, that is the slope of the interval regression.
        """
        assert self.intervals is not None
        whole, n = _core.Patterns.from_rows(bits, 64 * bits.shape[1]), len(self.samples)
        tested = whole.select(every(whole), self.samples.astype(np.uint32), threads)
        # Sorted afresh, since a product's rounding depends on where a column stands.
        rows, which = np.unique(tested.rows(every(whole)), axis=0, return_inverse=True)
        effects = [np.empty(0)]
        with one_thread():
            for block in blocks(len(rows), 32 * n):
                features = unpack(rows[block], n).T.astype(np.float64)
                projected = self.project(features)
                left = (projected * features).sum(axis=0)
                left[left <= EXPLAINED * features.sum(axis=0)] = 0
                scores = (projected * self.intervals.filled_given(features)).sum(axis=0)
                effects.append(ratio(scores, left, otherwise=np.nan))
        return {"effect": np.concatenate(effects)[which.ravel()]}

"""Press's score for a quantity. A cell is a count of samples and the sum of their values."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits, Columns, Counts, Floats, Indices, expit, logit, pack, unpack
from kmerit.association import censored
from kmerit.association._empirical import causal_shares
from kmerit.association.cells import MAX_SAMPLES, CellTable, Histogram, Priors
from kmerit.samples import Quantity

Keys = NDArray[np.complex128]
"""The count, with any co-data group in its higher bits, and as the imaginary part the sum."""


@dataclass(frozen=True)
class QuantityScore:
    phenotype: Quantity
    priors: Priors

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "core"}

    @cached_property
    def filled(self) -> Floats:
        """The analysed samples' values. A censored one is the mean that its interval implies."""
        analysed = self.phenotype.analysed
        return censored.expected(self.phenotype.lower[analysed], self.phenotype.upper[analysed])

    @cached_property
    def mean(self) -> float:
        return math.fsum(self.filled) / len(self.filled)

    @cached_property
    def centred(self) -> Floats:
        """Per sample of the cohort: `filled` less its `mean`, or 0 if it is not analysed.

        They are rounded just enough that any sum of them is exact, whatever its order.
        """
        own, values = self.filled - self.mean, np.zeros(len(self.phenotype.analysed))
        unit = 2.0 ** (math.frexp(len(own) * np.abs(own).max())[1] - 52)
        values[self.phenotype.analysed] = np.round(own / unit) * unit
        return values

    @cached_property
    def core(self) -> _core.Quantity:
        return _core.Quantity(self.centred[self.phenotype.analysed], self.priors.threads)

    def cells(self, patterns: _core.Patterns, groups: Indices | None) -> tuple[Counts, Keys]:
        """How many analysed samples have each pattern, and its cell."""
        threads, ids = self.priors.threads, np.arange(len(patterns), dtype=np.uint32)
        [n] = patterns.count(pack(self.phenotype.analysed[np.newaxis]), threads)
        sums = patterns.sums(ids, self.centred[:, np.newaxis], threads)[:, 0]
        return n, np.asarray(n + (0 if groups is None else groups * (MAX_SAMPLES + 1)) + 1j * sums)

    def table(self, histogram: Histogram) -> CellTable:
        """Score every cell of a screen."""
        groups, n = np.divmod(histogram.keys.real.astype(np.intp), MAX_SAMPLES + 1)
        gains = self.gains(n, histogram.keys.imag)
        priors = np.array([self.priors.q0(histogram.weights.sum())])
        if self.priors.prior == "empirical" and len(groups):
            priors = self.estimate(gains, histogram.weights, groups)
        columns = self.columns(n, histogram.keys.imag, priors[groups], gains)
        return CellTable.of(histogram, columns, groups, priors, ())

    def gains(self, n: NDArray[Any], sums: Floats) -> Columns:
        """``merit``, ``log_evidence`` and ``log10_p``, from sums of `centred`."""
        return self.core.gains(n.astype(np.float64), sums, self.priors.threads)

    def estimate(self, gains: Columns, weights: Floats, groups: Indices) -> Floats:
        """The empirical Q0 of each group. `groups` rises."""
        edges = np.searchsorted(groups, np.arange(groups[-1] + 2))
        return causal_shares(gains["log_evidence"], weights, edges)

    def columns(
        self, n: NDArray[Any], sums: Floats, causal_prior: Any, gains: Columns | None = None
    ) -> Columns:
        """The ranking's columns from ``n`` to ``log10_p``."""
        gains, total = gains or self.gains(n, sums), len(self.filled)
        p_causal = expit(gains["log_evidence"] + np.log(causal_prior) - np.log1p(-causal_prior))
        having = sums / np.where(n > 0, n, np.nan)
        lacking = (self.centred.sum() - sums) / np.where(n < total, total - n, np.nan)
        return {
            "n": n.astype(np.int64),
            "mean_with": self.mean + having,
            "mean_without": self.mean + lacking,
            "difference": having - lacking,
            "score": p_causal * gains["merit"],
            "merit": gains["merit"],
            "log_evidence": gains["log_evidence"],
            "p_causal": p_causal,
            "log10_p": gains["log10_p"],
        }

    @property
    def refines(self) -> bool:
        return bool(self.phenotype.censored.any())

    def refine(self, bits: Bits) -> Columns:
        """For the rows shown, the means of an interval regression on each feature."""
        analysed = self.phenotype.analysed
        present = unpack(bits, len(analysed))[:, analysed]
        ends = self.phenotype.lower[analysed], self.phenotype.upper[analysed]
        lacking, difference = censored.fit(*ends, None, present).coefficients.T
        some, every = present.any(axis=1), present.all(axis=1)
        return {
            "mean_with": np.where(some, lacking + difference, np.nan),
            "mean_without": np.where(every, np.nan, lacking),
            "difference": np.where(some & ~every, difference, np.nan),
        }

    def ceiling(self, causal_prior: float) -> float:
        """The `p_causal` of the best split of the values into a lower and a higher group."""
        sums = np.cumsum(np.sort(self.centred[self.phenotype.analysed]))
        evidence = self.gains(np.arange(len(sums)) + 1, sums)["log_evidence"].max()
        return float(expit(evidence + logit(causal_prior)))

"""Tests of association that allow for population structure, on rows of bits.

A test is fitted once to the labels, and then applies to any patterns of the same samples.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kmerit import _core
from kmerit._bits import Bits, Columns, Counts, Floats, Ids, Mask, pack
from kmerit.association.classes import cell_counts, cell_keys

# Permutations × patterns in memory at once.
_BATCH_CELLS = 1 << 22


class Adjustment(Protocol):
    def apply(self, patterns: _core.Patterns, ids: Ids, threads: int) -> tuple[Columns, Floats]:
        """The columns that the test adds, and the smallest log10 p under each permutation."""


def log10_tail(chi_square: Floats) -> Floats:
    """log10 of the upper tail of chi-square with one degree of freedom; finite however small."""
    half = chi_square / 2
    far = half > 600
    near = np.fromiter(map(math.erfc, np.sqrt(half[~far]).tolist()), np.float64)
    # The asymptotic series of erfc, exact to 1e-13 from here on.
    u = 1 / (2 * half[far])
    series = np.log1p(-u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u))))
    log_p = np.empty_like(half)
    log_p[~far] = np.log(near)
    log_p[far] = series - half[far] - np.log(np.pi * half[far]) / 2
    return log_p / math.log(10)


def _ratio(numerator: Floats, denominator: Floats, *, otherwise: float) -> Floats:
    quotient = np.full(np.broadcast_shapes(numerator.shape, denominator.shape), otherwise)
    np.divide(numerator, denominator, out=quotient, where=denominator > 0)
    return quotient


def _batches(ids: Ids, width: int) -> list[Ids]:
    return np.array_split(ids, len(ids) * width // _BATCH_CELLS + 1)


def _joined(results: list[tuple[Columns, Floats]]) -> tuple[Columns, Floats]:
    """Join batches of columns, each with its largest chi-square per permutation."""
    columns = {
        name: np.concatenate([batch[name] for batch, _ in results]) for name in results[0][0]
    }
    return columns, log10_tail(np.max([largest for _, largest in results], axis=0))


@dataclass(frozen=True)
class Fisher:
    """The ranking's own test. It adds no column, and is here for its permutations."""

    analysed: Bits
    permuted_a: Bits
    total_a: int
    total_b: int

    def apply(self, patterns: _core.Patterns, ids: Ids, threads: int) -> tuple[Columns, Floats]:
        n = patterns.count(self.analysed[np.newaxis], threads)[0, ids]
        extremes = np.zeros(len(self.permuted_a))
        order = np.argsort(n)
        totals, starts = np.unique(n[order], return_index=True)
        for number, in_a in enumerate(self.permuted_a if len(ids) else []):
            n_a = patterns.count(in_a[np.newaxis], threads)[0, ids[order]]
            # For a given total, p is smallest at the lowest or the highest n_a.
            ends = np.concatenate([pick.reduceat(n_a, starts) for pick in (np.minimum, np.maximum)])
            n_b = np.tile(totals, 2) - ends
            extremes[number] = _core.fisher_cells(ends, n_b, self.total_a, self.total_b, 1).min()
        return {}, extremes


@dataclass(frozen=True)
class Linear:
    """The score test of a linear model, whose null fit is the matrix P: y's residual is Py.

    For a pattern x, the slope is xᵀPy / xᵀPx, and chi-square is (xᵀPy)² / (σ² xᵀPx).

    Attributes
    ----------
    residuals : ndarray
        Py, then one column per permutation.
    variances : ndarray
        σ² for each column of `residuals`.
    basis : ndarray
        Without a random effect P = I − QQᵀ, and this is Q less its constant column.
    precision : ndarray or None
        With one, P itself.
    """

    analysed: Mask
    residuals: Floats
    variances: Floats
    basis: Floats
    precision: Floats | None

    def apply(self, patterns: _core.Patterns, ids: Ids, threads: int) -> tuple[Columns, Floats]:
        mask, width = pack(self.analysed), len(self.variances)
        counts = patterns.count(mask[np.newaxis], threads)[0]
        linear = np.hstack([self.residuals, self.basis])

        def batch(ids: Ids) -> tuple[Columns, Floats]:
            forms = patterns.forms(ids, mask, linear, self.precision, threads)
            n = counts[ids].astype(np.float64)
            spread = n * (len(linear) - n) / len(linear)
            if self.precision is None:
                left = spread - sum(np.square(column) for column in forms[:, width:].T)
            else:
                left = forms[:, -1]
            # A pattern that the covariates explain has only rounding error left.
            left = np.where(left > 1e-9 * spread, left, 0.0)
            scale = left[:, np.newaxis] * self.variances
            chi_square = _ratio(np.square(forms[:, :width]), scale, otherwise=0.0)
            columns = {
                "effect": _ratio(forms[:, 0], left, otherwise=np.nan),
                "adjusted_log10_p": log10_tail(chi_square[:, 0]),
            }
            return columns, chi_square[:, 1:].max(axis=0, initial=0.0)

        return _joined([batch(some) for some in _batches(ids, linear.shape[1])])


@dataclass(frozen=True)
class Stratified:
    """The Mantel-Haenszel test, without continuity correction.

    Attributes
    ----------
    strata : list of ndarray
        For each stratum with both classes: its samples, its class A, then A under each
        permutation.
    """

    strata: list[Bits]

    def apply(self, patterns: _core.Patterns, ids: Ids, threads: int) -> tuple[Columns, Floats]:
        width = len(self.strata[0])
        return _joined([self._batch(patterns, some, threads) for some in _batches(ids, width)])

    def _batch(self, patterns: _core.Patterns, ids: Ids, threads: int) -> tuple[Columns, Floats]:
        words = self.strata[0].shape[1]
        chosen = _core.Patterns.from_rows(patterns.rows(ids), 64 * words)
        excess = np.zeros((len(self.strata[0]) - 1, len(ids)))
        variance, agree, disagree, evidence = np.zeros((4, len(ids)))
        for masks in self.strata:
            size, total_a = np.bitwise_count(masks[:2]).sum(axis=1).tolist()
            total_b = size - total_a
            counts = chosen.count(masks, threads)
            n, n_a = counts[0].astype(np.float64), counts[1:].astype(np.float64)
            # Whole numbers until the division, so a pattern and its complement tie exactly.
            excess += (n_a * size - n * total_a) / size
            variance += n * (size - n) * (total_a * total_b / (size * size * (size - 1)))
            agree += n_a[0] * (total_b - (n - n_a[0])) / size
            disagree += (n - n_a[0]) * (total_a - n_a[0]) / size
            evidence += _log_evidence(counts[1], counts[0] - counts[1], total_a, total_b)
        chi_square = _ratio(np.square(excess), variance, otherwise=0.0)
        with np.errstate(divide="ignore", invalid="ignore"):
            effect = np.log(agree) - np.log(disagree)
        columns = {
            "effect": effect,
            "adjusted_log10_p": log10_tail(chi_square[0]),
            "adjusted_log_evidence": evidence,
        }
        return columns, chi_square[1:].max(axis=1, initial=0.0)


def _log_evidence(n_a: Counts, n_b: Counts, total_a: int, total_b: int) -> Floats:
    cells, inverse = np.unique(cell_keys(n_a, n_b), return_inverse=True)
    in_a, in_b = (counts.astype(np.float64) for counts in cell_counts(cells))
    scores = _core.score_cells(in_a, in_b, total_a, total_b, 0.5, 0.5, (1.0, 1.0), 1)
    return scores["log_evidence"][inverse]

"""Tests that compare samples only within strata."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmerit import _core
from kmerit._bits import Counts, Floats, Ids, Indices, pack
from kmerit.association._adjusted import Scored, ScoreTest, every, ratio
from kmerit.association._shuffles import Shuffles
from kmerit.association.classes import cell_counts, cell_keys
from kmerit.association.tails import cumulants, from_deviates


@dataclass(frozen=True, kw_only=True)
class _Stratified(ScoreTest):
    """Of `values`, one for each tested sample. Those of class A are 1, and of class B 0."""

    values: Floats
    shuffles: Shuffles

    @property
    def strata(self) -> Indices:
        return self.shuffles.strata

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.strata)

    @cached_property
    def varies(self) -> Indices:
        """The strata whose values are not all the same."""
        some = np.empty(len(self.sizes))
        some[self.strata] = self.values
        return np.unique(self.strata[self.values != some[self.strata]])

    def project(self, columns: Floats) -> Floats:
        sums = np.zeros((len(self.sizes), columns.shape[1]))
        np.add.at(sums, self.strata, columns)
        return np.asarray(columns - (sums / self.sizes[:, np.newaxis])[self.strata])


class MantelHaenszel(_Stratified):
    """Without continuity correction. Its tails are exact, as mid-p values."""

    def score(self, patterns: _core.Patterns, threads: int) -> Scored:
        excess, variance, agree, disagree, evidence = np.zeros((5, len(patterns)))
        in_a = self.values > 0
        for stratum in self.varies:
            members = self.strata == stratum
            masks = pack(np.stack([members, members & in_a]))
            size, total_a = np.bitwise_count(masks).sum(axis=1).tolist()
            total_b = size - total_a
            counts = patterns.count(masks, threads)
            n, n_a = counts.astype(np.float64)
            # Whole numbers until the division, so a pattern and its complement tie exactly.
            excess += (n_a * size - n * total_a) / size
            variance += n * (size - n) * (total_a * total_b / (size * size * (size - 1)))
            agree += n_a * (total_b - (n - n_a)) / size
            disagree += (n - n_a) * (total_a - n_a) / size
            evidence += _log_evidence(counts[1], counts[0] - counts[1], total_a, total_b)
        with np.errstate(divide="ignore", invalid="ignore"):
            effect = np.log(agree) - np.log(disagree)

        def permuted() -> Iterator[Floats]:
            mean = patterns.count(pack(in_a[np.newaxis]), threads)[0] - excess
            for orders in self.shuffles:
                n_a = patterns.count(pack(in_a[orders]), threads)
                yield ratio(np.square(n_a - mean), variance, otherwise=0.0).T

        columns = {"effect": effect, "adjusted_log_evidence": evidence}
        return Scored(columns, ratio(np.square(excess), variance, otherwise=0.0), permuted())

    def tails(self, patterns: _core.Patterns, threads: int, ids: Ids, z: Floats) -> Floats:
        strata, cases = self.strata.astype(np.uint32), np.bincount(self.strata, self.values)
        beyond, at = patterns.exact_tails(ids, z, strata, cases.astype(np.uint32), threads).T
        with np.errstate(divide="ignore"):
            return np.asarray(np.log10(beyond + at / 2))


class StratifiedMeans(_Stratified):
    """Mantel's test for a quantity: a pattern's sum, against its spread over permutations."""

    @cached_property
    def residuals(self) -> Floats:
        residuals = self.project(self.values[:, np.newaxis])[:, 0]
        return np.where(np.isin(self.strata, self.varies), residuals, 0.0)

    @cached_property
    def _cumulants(self) -> Floats:
        each = (self.residuals[self.strata == stratum] for stratum in range(len(self.sizes)))
        return np.stack([cumulants(residuals).ravel() for residuals in each])

    def score(self, patterns: _core.Patterns, threads: int) -> Scored:
        spread, variance = np.zeros((2, len(patterns)))
        squares = np.bincount(self.strata, np.square(self.residuals))
        for stratum in np.flatnonzero(self.sizes > 1):
            size = int(self.sizes[stratum])
            n = patterns.count(pack(self.strata[np.newaxis] == stratum), threads)[0] * 1.0
            spread += n * (size - n) / size
            variance += n * (size - n) * (squares[stratum] / (size * (size - 1)))
        ids, everyone = every(patterns), pack(np.ones(len(self.samples), np.bool_))
        sums = patterns.forms(ids, everyone, self.residuals[:, np.newaxis], None, threads)[:, 0]
        shuffled = (patterns.sums(ids, self.residuals[each.T], threads) for each in self.shuffles)
        return Scored(
            {"effect": ratio(sums, spread, otherwise=np.nan)},
            ratio(np.square(sums), variance, otherwise=0.0),
            (ratio(np.square(each), variance[:, np.newaxis], otherwise=0.0) for each in shuffled),
        )

    def tails(self, patterns: _core.Patterns, threads: int, ids: Ids, z: Floats) -> Floats:
        strata = self.strata.astype(np.uint32)
        return from_deviates(patterns.stratified_tails(ids, z, strata, self._cumulants, threads))


def _log_evidence(n_a: Counts, n_b: Counts, total_a: int, total_b: int) -> Floats:
    cells, inverse = np.unique(cell_keys(n_a, n_b), return_inverse=True)
    in_a, in_b = (counts.astype(np.float64) for counts in cell_counts(cells))
    scores = _core.score_cells(in_a, in_b, total_a, total_b, 0.5, 0.5, (1.0, 1.0), 1)
    return scores["log_evidence"][inverse]

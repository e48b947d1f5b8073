"""Passes over all the patterns, which shortlist the few that are then tested exactly.

xᵀPx, the information of a pattern x in the mixed model, would cost the square of the samples for
each pattern. Random probes estimate it to about a quarter, which is enough for a shortlist.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kmerit._bits import Floats, Indices, Mask
from kmerit.loci._mixed import EXPLAINED
from kmerit.loci._plain import PlainScore
from kmerit.loci.model import Model
from kmerit.loci.patterns import Batch, Shortlist

PROBES = 31
_SHORTLIST = 300
_FINALISTS = (32, 8)
"""How many go on for the weaker of their two scores, and how many for that without kinship."""
_ALIKE, _MOST_ALIKE = 0.5, 4
"""So many finalists may have this r² with one another."""
MOST_MEMBERS = 200
_LINKED = 0.2
"""The least r² of a member with the lead."""
_BEHIND = 16.0
"""A member further behind the lead than this, in chi-square, has no share worth counting."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Both score tests. The columns of `mixed` are the residuals, then the probes."""

    plain: PlainScore
    mixed: Floats

    @classmethod
    def of(cls, model: Model) -> "Scores":
        fit = model.mixed
        residuals = fit.projected([fit.response]) / np.sqrt(fit.variance)
        return cls(model.plain.score(), np.hstack([residuals, fit.probes(PROBES)]))

    def with_kinship(self, batch: Batch) -> Floats:
        score, *probed = batch.sums(self.mixed).T
        information = sum(np.square(each) for each in probed)
        return np.asarray(np.square(score) / np.where(information > EXPLAINED, information, np.inf))

    def ranks(self, least: float, batch: Batch) -> Floats:
        """A signal must gain without kinship too, so that cheaper test goes first."""
        plain = self.plain.chi_squares(batch)
        passed, ranks = plain >= least, np.full((len(plain), 2), -np.inf)
        ranks[passed, 0] = np.minimum(plain[passed], self.with_kinship(batch.take(passed)))
        ranks[passed, 1] = plain[passed]
        return ranks


def shortlist(model: Model, least: float, count: int = _SHORTLIST) -> Shortlist:
    """The best by the weaker of the two scores, and by that without kinship."""
    return model.study.pool.best(partial(Scores.of(model).ranks, least), count)


def finalists(model: Model, least: float) -> Shortlist:
    """The most promising patterns, of several kinds, whose plain chi-square is `least` or more."""
    listed = shortlist(model, least)
    present = model.study.pool.tested.columns(listed.rows).astype(np.float32)
    counts, n = present.sum(axis=0, dtype=np.float64), len(present)
    spread = counts * (n - counts)
    alike = np.square(n * (present.T @ present).astype(np.float64) - np.outer(counts, counts))
    alike = alike >= _ALIKE * np.outer(spread, spread)
    chosen = [_varied(listed.order(i), alike, count) for i, count in enumerate(_FINALISTS)]
    union = np.unique(np.concatenate(chosen))
    return Shortlist(listed.keys[union], listed.ranks[union], listed.rows[union])


def _varied(order: Indices, alike: Mask, count: int) -> Indices:
    chosen: list[int] = []
    for each in order.tolist():
        if len(chosen) < count and np.count_nonzero(alike[each, chosen]) < _MOST_ALIKE:
            chosen.append(each)
    return np.array(chosen, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class _Rivals:
    """How well each pattern could stand in for each signal of a model.

    With P₀ the model without the signal l, xᵀP₀x = xᵀPx + (xᵀP₀l)² / lᵀP₀l. Only the first term is
    estimated, and it is small for a pattern that is like l.
    """

    leads: Floats
    """The constant, then each signal, centred and of length 1."""
    duals: Floats
    """P₀l / sqrt(lᵀP₀l) for each signal."""
    strengths: Floats
    """Each signal's coefficient over its standard error."""
    mixed: Floats
    behind: Floats

    def ranks(self, batch: Batch) -> Floats:
        n = len(self.leads)
        sums = batch.sums(self.leads)
        linked = np.square(sums[:, 1:]) >= _LINKED * (sums[:, :1] * (1 - sums[:, :1] / n))
        near, ranks = np.flatnonzero(linked.any(axis=1)), np.full(linked.shape, -np.inf)
        sums = batch.take(near).sums(np.hstack([self.duals, self.mixed]))
        along, score, probed = np.split(sums, np.array([0, 1]) + len(self.strengths), axis=1)
        apart = np.asarray(sum(np.square(each) for each in probed.T))[:, np.newaxis]
        squares = np.square(score + along * self.strengths)
        hopeful = squares / (np.square(along) + apart / 2 + EXPLAINED)
        kept = linked[near] & (hopeful >= np.square(self.strengths) - self.behind)
        ranks[near] = np.where(kept, squares / (np.square(along) + apart + EXPLAINED), -np.inf)
        return ranks


def rivals(model: Model, sharpness: Floats) -> Shortlist:
    """For each signal, the patterns that may be its members. Differences in the mixed model's
    chi-square count for `sharpness` of their size."""
    fit, count = model.mixed, len(model.signals)
    leads = model.fixed[:, :count]
    errors = np.sqrt(fit.covariance.diagonal()[:count])
    screen = _Rivals(
        np.column_stack([np.ones(len(leads)), leads / np.linalg.norm(leads, axis=0)]),
        fit.solved(fit.fixed) @ fit.covariance[:, :count] / errors,
        fit.coefficients[:count] / (errors * np.sqrt(fit.variance)),
        Scores.of(model).mixed,
        _BEHIND / sharpness,
    )
    return model.study.pool.best(screen.ranks, MOST_MEMBERS)

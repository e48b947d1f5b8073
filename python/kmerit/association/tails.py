"""Two-sided p-values of scores, where the normal approximation fails: rare classes, rare features
and skewed quantities.

A score is a weighted sum of residuals. Its tails are those of the same weights on residuals drawn
at random, by the saddlepoint approximation.
"""

import math
from collections.abc import Callable

import numpy as np

from kmerit._bits import Floats, Ids, expit

CENTRAL = 2.0
"""Within so many standard deviations the normal approximation is not questioned."""

# Beyond them it stands unless the better p is larger by this factor.
_CLOSE = 1.5

_NODES = 0.02 * np.sinh(np.linspace(-10, 10, 257))
# Residuals are pooled in steps of this many standard deviations.
_STEP = 1 / 256

Tails = Callable[[Ids, Floats], Floats]
"""From patterns, and a standardised score for each, to a better log10 p than the normal."""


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


def cumulants(residuals: Floats) -> Floats:
    """Of one of `residuals` at random: rows of u, the cumulant generating function and slope."""
    centred, spread = residuals - residuals.mean(), residuals.std() or 1.0
    steps = np.rint(centred / (spread * _STEP))
    _, pool, counts = np.unique(steps, return_inverse=True, return_counts=True)
    values, nodes = np.bincount(pool, centred) / counts, _NODES / spread
    exponents = np.outer(nodes, values)
    largest = exponents.max(axis=1)
    tilted = np.exp(exponents - largest[:, np.newaxis]) * (counts / len(residuals))
    totals = tilted.sum(axis=1)
    return np.column_stack(
        [nodes, largest + np.log(totals), (tilted * values).sum(axis=1) / totals]
    )


def from_deviates(deviates: Floats) -> Floats:
    """log10 of the sum of two normal tails, a pair to a row."""
    one, other = log10_tail(np.square(deviates)).T * math.log(10)
    return np.asarray((np.logaddexp(one, other) - math.log(2)) / math.log(10))


def corrected(chi_square: Floats, ids: Ids, tails: Tails) -> Floats:
    """log10 p of the patterns `ids`. It is never below that of the normal approximation."""
    log10_p, far = log10_tail(chi_square), np.flatnonzero(chi_square > CENTRAL**2)
    if len(far):
        better = tails(ids[far], np.sqrt(chi_square[far]))
        log10_p[far] = np.where(better > log10_p[far] + math.log10(_CLOSE), better, log10_p[far])
    return log10_p


def smallest(chi_square: Floats, so_far: Floats, tails: Tails) -> Floats:
    """For patterns × permutations: each column's smallest `corrected` log10 p, or that `so_far`.

    Only a pattern whose normal p beats the smallest yet can have a corrected p that does.
    """
    columns = np.arange(chi_square.shape[1])
    rows = chi_square.argmax(axis=0)
    order = np.argsort(rows)
    best = so_far.copy()
    found = corrected(chi_square[rows, columns][order], rows[order].astype(np.uint32), tails)
    best[order] = np.minimum(best[order], found)
    # The margin covers the error of interpolating.
    grid = np.square(np.linspace(0, 40, 2001))
    least = np.interp(-best, -log10_tail(grid), grid) - 0.01
    rows, columns = np.nonzero(chi_square > least)
    np.minimum.at(
        best, columns, corrected(chi_square[rows, columns], rows.astype(np.uint32), tails)
    )
    return best


def bernoulli_tails(weights: Floats, chances: Floats, scores: Floats) -> Floats:
    """`corrected` log10 p for `scores` Σ w (y − μ), one for each column w of `weights`, where each
    y is 1 with its own chance μ (Dey et al. 2017)."""
    mu = np.clip(chances, 1e-12, 1 - 1e-12)[:, np.newaxis]
    variance = (np.square(weights) * mu * (1 - mu)).sum(axis=0)
    spread = np.sqrt(np.where(variance > 0, variance, np.inf))

    def tails(ids: Ids, z: Floats) -> Floats:
        scaled = weights[:, ids] / spread[ids]
        sides = [_bernoulli_deviates(sign * scaled, mu, z) for sign in (1, -1)]
        return from_deviates(np.column_stack(sides))

    return corrected(np.square(scores / spread), np.arange(len(scores), dtype=np.uint32), tails)


def _bernoulli_deviates(weights: Floats, mu: Floats, z: Floats) -> Floats:
    """The upper tail of sums of variance 1, as `deviates` in the core finds it for residuals."""
    log_odds, mean = np.log(mu / (1 - mu)), (weights * mu).sum(axis=0)
    largest = np.maximum(weights, 0).sum(axis=0) - mean
    is_possible, z = z < 1.0001 * largest, np.minimum(z, 0.9999 * largest)
    t, low, high = z, np.zeros_like(z), np.full_like(z, np.inf)
    for _ in range(100):
        tilted = expit(log_odds + weights * t)
        bend = (np.square(weights) * tilted * (1 - tilted)).sum(axis=0)
        step = (z + mean - (weights * tilted).sum(axis=0)) / np.maximum(bend, 1e-200)
        if (done := np.abs(step) < 1e-4 * t).all():
            break
        low, high = np.where(step > 0, t, low), np.where(step > 0, high, t)
        trial = t + np.minimum(step, 3 * t)
        t = np.where(done, t, np.where((low < trial) & (trial < high), trial, (low + high) / 2))
    value = np.logaddexp(np.log1p(-mu), np.log(mu) + weights * t).sum(axis=0) - t * mean
    r = np.sqrt(np.maximum(2 * (t * z - value), 1e-12))
    v = np.maximum(t * np.sqrt(bend), 1 / math.sqrt(2 * math.pi))
    return np.where(is_possible, np.maximum(r + np.log(v / r) / r, 0), np.inf)

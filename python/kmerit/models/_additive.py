"""Fitting ``bayes`` to a quantity: the mean, plus a term for each of a few features.

Features join one at a time while the best is more likely causal than not, given those before it.
All are then fitted together. An effect has a normal prior as wide as the quantity's own spread.
"""

import numpy as np

from kmerit._bits import Floats, Indices, expit, presence
from kmerit.models._rules import LogOddsRule
from kmerit.resources.blas import one_thread
from kmerit.screening.pool import Pool

# In choosing features, an error counts for at most this many times the typical one. Otherwise any
# rare feature of a sample with a wild value would seem a cause.
_LARGEST_ERROR = 3.0
_CUTS = 3
_MANY = 100
_ROUNDING = 2.0**36


def fit(pool: Pool, y: Floats, most: int) -> tuple[LogOddsRule, Indices]:
    """The rule and its features, in order. `y` has a value for each of the pool's samples."""
    mean, spread = float(y.mean()), float(y.std())
    with one_thread():
        ids, p_causal = _choose(pool, (y - mean) / spread, most)
        shares = pool.frequency[ids]
        design = presence(pool.rows(ids), pool.samples) - shares
        gram, moments = design.T @ design, design.T @ (y - mean)
        unexplained = 1 - moments @ np.linalg.solve(gram, moments) / (len(y) * spread**2)
        effects = p_causal * np.linalg.solve(gram + unexplained * np.eye(len(ids)), moments)
    return LogOddsRule(mean, effects * (1 - shares), -effects * shares, p_causal), ids


def _choose(pool: Pool, y: Floats, most: int) -> tuple[Indices, Floats]:
    """The features, and for each its `p_causal` given those before it. `y` is standardised."""
    n, candidates = len(y), pool.varying
    # With its errors cut off, a feature of one or two samples among many could hardly join.
    minor = np.minimum(pool.tally.n[candidates], n - pool.tally.n[candidates])
    if n >= _MANY and (minor > 2).any():
        candidates = candidates[minor > 2]
    basis = np.full((n, 1), n**-0.5)
    # Each candidate's sum of squares that the features so far do not account for.
    free = n * pool.frequency[candidates] * (1 - pool.frequency[candidates])
    priors = [pool.prior_log_odds(candidates, later=later) for later in (False, True)]
    ids: list[int] = []
    p_causal: list[float] = []
    while len(ids) < min(most, n - 2) and len(candidates):
        errors = _without(y, basis)
        if (variance := float(np.mean(errors**2))) < 1e-12:
            break
        for _ in range(_CUTS):
            limit = _LARGEST_ERROR * np.sqrt(np.mean(errors**2))
            errors = _without(np.clip(errors, -limit, limit), basis)
        slopes, overlaps = _sums(pool, candidates, [errors / np.linalg.norm(errors), basis[:, -1]])
        if ids:
            free -= overlaps**2
        room = np.maximum(free, 0)
        explained = np.minimum(slopes**2 / (room + variance), 1 - 1e-12)
        evidence = -(np.log1p(room / variance) + (n - len(ids) - 1) * np.log1p(-explained)) / 2
        odds = np.where(room > 1e-3, np.round(evidence + priors[bool(ids)], 6), -np.inf)
        if ids and odds.max() <= 0:
            break
        best = np.flatnonzero(odds == odds.max())
        chosen = pool.top(candidates[best], odds[best], 1)
        ids.append(int(chosen[0]))
        p_causal.append(float(expit(odds.max())))
        if odds.max() <= 0:
            break
        column = _without(presence(pool.rows(chosen), pool.samples)[:, 0].astype(float), basis)
        basis = np.column_stack([basis, column / np.linalg.norm(column)])
    return np.array(ids, dtype=np.intp), np.array(p_causal)


def _without(values: Floats, basis: Floats) -> Floats:
    return np.asarray(values - basis @ (basis.T @ values))


def _sums(pool: Pool, ids: Indices, columns: list[Floats]) -> Floats:
    """Of columns that sum to zero. They are rounded so that a pattern and its complement tie."""
    values = np.zeros((len(columns), len(pool.train)))
    values[:, pool.samples] = np.round(np.array(columns) * _ROUNDING) / _ROUNDING
    return np.asarray(pool.sums(ids, values) - np.outer(values.sum(axis=1), pool.frequency[ids]))

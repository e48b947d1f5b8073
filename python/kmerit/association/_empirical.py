"""Priors estimated from the histogram of cells, by maximum marginal likelihood.

A feature is causal with probability Q0. It then draws a rate for each class from Beta(α, β), and
otherwise one rate for both. Features seen in no sample leave no trace, so each of the two
likelihoods is conditioned on the feature being seen. Given the shape, the log likelihood is
concave in the causal share of the features seen, which leaves a search in two dimensions.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmerit._bits import Floats, Indices
from kmerit._errors import InputError

SHAPE_RANGE = (1e-4, 1e7)


@dataclass(frozen=True)
class Prior:
    """The estimates, as `_core.score_cells` takes them."""

    causal_prior: Floats
    """Q0 by group number; one value without groups."""
    shape: tuple[float, float]


def fit_prior(
    n_a: ArrayLike,
    n_b: ArrayLike,
    weights: ArrayLike,
    total_a: int,
    total_b: int,
    groups: ArrayLike | None = None,
) -> Prior:
    """Estimate Q0 and the Beta shape from every feature seen, not from a selection of them.

    `weights` counts the features in each cell (`n_a`, `n_b`); a cell may be listed more than once.
    `groups` numbers each entry's co-data group from 0. Groups have their own Q0 and share the
    shape, and an empty group gets the Q0 of all the others together.
    """
    from scipy.optimize import minimize

    cells = _Histogram(n_a, n_b, weights, (total_a, total_b), groups)

    def loss(log_shape: Floats) -> tuple[float, Floats]:
        terms = cells.fit(np.exp(log_shape))[0]
        return -terms[0], -terms[1:] * np.exp(log_shape)

    rate = cells.mean_rate
    fits = [
        minimize(
            loss,
            np.log(np.clip(start, *SHAPE_RANGE)),
            jac=True,
            method="L-BFGS-B",
            bounds=[tuple(np.log(SHAPE_RANGE))] * 2,
            options={"ftol": 1e-13, "gtol": 1e-7},
        )
        for start in [(0.5, 0.5), (5, 5 * (1 - rate) / rate)]
    ]
    shape = np.exp(min(fits, key=lambda fit: float(fit.fun)).x)
    return Prior(cells.fit(shape)[1], (float(shape[0]), float(shape[1])))


class _Histogram:
    """Distinct (group, n_a, n_b), sorted, so that the order of the input changes no bit."""

    def __init__(
        self,
        n_a: ArrayLike,
        n_b: ArrayLike,
        weights: ArrayLike,
        totals: tuple[int, int],
        groups: ArrayLike | None,
    ) -> None:
        keys = np.array([n_b, n_a, np.zeros_like(n_a) if groups is None else groups], np.int64)
        sizes = np.asarray(weights, dtype=np.float64)
        n_groups = keys[2].max(initial=0) + 1
        seen = np.flatnonzero((keys[0] + keys[1] > 0) & (sizes > 0))
        if not len(seen):
            raise InputError("An empirical prior needs features, and none occurs in any sample.")
        order = seen[np.lexsort(keys[:, seen])]
        firsts = np.flatnonzero(np.diff(keys[:, order], prepend=-1).any(axis=0))
        b, a, group = keys[:, order[firsts]]
        self.weights = np.add.reduceat(sizes[order], firsts)
        self.edges = np.searchsorted(group, np.arange(n_groups + 1))
        self.mean_rate = float(np.average(a + b, weights=self.weights)) / sum(totals)
        self.margins = [
            (*np.unique(counts, return_inverse=True), total)
            for counts, total in zip((a, b, a + b), (*totals, sum(totals)), strict=True)
        ]

    def fit(self, shape: Floats) -> tuple[Floats, Floats]:
        """The mean log likelihood and its gradient in the shape, at the best Q0; and that Q0."""
        a, b, both = (_log_marginal(n, total, shape)[:, rows] for n, rows, total in self.margins)
        never_a, never_b, never = (_log_never(total, shape) for *_, total in self.margins)
        seen_causal, seen_null = _log_complement(never_a + never_b), _log_complement(never)
        causal, null = a + b - seen_causal, both - seen_null

        sizes = np.diff(self.edges)
        shares = causal_shares(causal[0] - null[0], self.weights, self.edges)
        share = np.repeat(shares, sizes)
        mixture = np.logaddexp(np.log(share) + causal[0], np.log1p(-share) + null[0])
        posterior = share * np.exp(causal[0] - mixture)
        terms = null + posterior * (causal - null)
        terms[0] = mixture

        shares[sizes == 0] = np.average(share, weights=self.weights)
        # A causal feature has two chances to be common enough to see.
        odds = shares / (1 - shares) * np.exp(seen_null[0] - seen_causal[0])
        return np.average(terms, axis=1, weights=self.weights), odds / (1 + odds)


def causal_shares(log_ratios: Floats, weights: Floats, edges: Indices) -> Floats:
    """Each group's likeliest causal share, given its cells' log evidence. `edges` bound the groups.

    It is kept half a feature away from none in all, and from all of the group.
    """
    from scipy.optimize import brentq

    def slope(share: float, excess: Floats, weights: Floats) -> float:
        return float(np.sum(weights * excess / (1 + share * excess)))

    excesses = np.expm1(np.minimum(log_ratios, 300))
    least = 0.5 / (weights.sum() + 1)
    shares = []
    for group in zip(*(np.split(x, edges[1:-1]) for x in (excesses, weights)), strict=True):
        most = 1 - 0.5 / (group[1].sum() + 1)
        if slope(least, *group) <= 0:
            shares.append(least)
        elif slope(most, *group) >= 0:
            shares.append(most)
        else:
            shares.append(brentq(slope, least, most, args=group, xtol=1e-9 * least, rtol=1e-10))
    return np.array(shares)


def _log_marginal(counts: NDArray[np.int64], total: int, shape: Floats) -> Floats:
    """ln P(one pattern with each count) and its derivatives in α and β, as three rows."""
    from scipy.special import betaln, digamma

    alpha, beta = shape
    present, absent = counts + alpha, total - counts + beta
    whole = digamma(total + alpha + beta) - digamma(alpha + beta)
    return np.array(
        [
            betaln(present, absent) - betaln(alpha, beta),
            digamma(present) - digamma(alpha) - whole,
            digamma(absent) - digamma(beta) - whole,
        ]
    )


def _log_never(total: int, shape: Floats) -> Floats:
    """`_log_marginal` of a count of 0, summed term by term since it can be very near 0."""
    alpha, absent = shape[0], shape[1] + np.arange(total)
    terms = [-np.log1p(alpha / absent), -1 / (alpha + absent), alpha / absent / (alpha + absent)]
    return np.array([[term.sum()] for term in terms])


def _log_complement(log_probability: Floats) -> Floats:
    """From ln P and its derivatives to ln(1 − P) and its derivatives."""
    value = log_probability[:1]
    rest = -np.expm1(value)
    return np.concatenate([np.log(rest), -log_probability[1:] * np.exp(value) / rest])

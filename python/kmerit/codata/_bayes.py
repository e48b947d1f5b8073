"""Logistic ridge with fixed multipliers and a Gamma prior on the master penalty.

The chain runs on the linear predictor, in sample space. Coefficients are drawn afterwards, given
the weights and the penalty of each kept sweep.
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from kmerit._bits import Floats
from kmerit.codata._latent import FREE_VARIANCE, draw_weights
from kmerit.codata._spaces import Fit, Space, square_root

_BURN_IN, _THINNING = 500, 10
_STEP = 0.5
_DRAWS_AT_ONCE = 50


class Posterior:
    """The posterior of λ, α and β. A priori λ is exponential, with the total variance as mean."""

    def __init__(self, space: Space, multipliers: Floats, rng: np.random.Generator) -> None:
        self._study, self._multipliers, self._rng = space.study, multipliers, rng
        self._kernel = space.kernel(1 / multipliers)
        self._free_kernel = FREE_VARIANCE * self._study.unpenalised @ self._study.unpenalised.T
        self._rate = 1 / self._study.design.total_variance
        self._kappa = self._study.y - 0.5

    def chain(self, penalty: float, n_draws: int) -> tuple[Floats, Floats]:
        """Draws of λ, and of ω with shape (draws, samples), starting from `penalty`."""
        rng, free, n = self._rng, self._study.unpenalised, len(self._kappa)
        root = square_root(self._kernel)[0]
        eta = np.zeros(n)
        penalties, weights = np.empty(n_draws), np.empty((n_draws, n))
        for sweep in range(-_BURN_IN, n_draws * _THINNING):
            omega = draw_weights(eta, rng)
            # Metropolis with the coefficients integrated out.
            proposal = penalty * np.exp(_STEP * rng.standard_normal())
            (lower, old), (other, new) = (self._collapsed(x, omega) for x in (penalty, proposal))
            if -rng.exponential() < new - old:
                penalty, lower = proposal, other
            if sweep >= 0 and sweep % _THINNING == 0:
                penalties[sweep // _THINNING], weights[sweep // _THINNING] = penalty, omega

            signal = root @ rng.standard_normal(root.shape[1]) / np.sqrt(penalty)
            offset = free @ rng.normal(0, np.sqrt(FREE_VARIANCE), free.shape[1])
            u = self._dual(lower, omega, signal + offset)
            signal += self._kernel @ u / penalty
            offset += self._free_kernel @ u
            eta = offset + signal

            # Rescale β with λ. Given ω they pin each other down, and this move frees them.
            proposal = penalty * np.exp(rng.standard_normal())
            rescaled = offset + signal * np.sqrt(penalty / proposal)
            old, new = -self._study.loss(np.column_stack([eta, rescaled])).sum(axis=0)
            if -rng.exponential() < new - old + self._prior(proposal) - self._prior(penalty):
                penalty, eta = proposal, rescaled
        return penalties, weights

    def mean(self, penalties: Floats, weights: Floats) -> Fit:
        """The posterior mean, averaged over the exact means given each draw of λ and ω."""
        duals = np.array(
            [
                _solve(self._collapsed(penalty, omega)[0], self._kappa / omega)
                for penalty, omega in zip(penalties, weights, strict=True)
            ]
        )
        design, free = self._study.design, self._study.unpenalised
        alpha = FREE_VARIANCE * duals.mean(axis=0) @ free
        dual = (duals / penalties[:, None]).mean(axis=0)
        beta = design.rmatmul(dual[:, None])[:, 0] / self._multipliers
        return Fit(alpha, beta, free @ alpha + self._kernel @ dual)

    def coefficients(
        self, penalties: Floats, weights: Floats
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """A few draws at a time: their places, α and β. Prior draws are corrected by the data."""
        design, free = self._study.design, self._study.unpenalised
        for start in range(0, len(penalties), _DRAWS_AT_ONCE):
            part = slice(start, start + _DRAWS_AT_ONCE)
            variances = 1 / np.outer(self._multipliers, penalties[part])
            beta = self._rng.normal(0, np.sqrt(variances))
            alpha = self._rng.normal(0, np.sqrt(FREE_VARIANCE), (free.shape[1], beta.shape[1]))
            priors = (free @ alpha + design.matmul(beta)).T
            u = np.column_stack(
                [
                    self._dual(self._collapsed(penalty, omega)[0], omega, prior)
                    for penalty, omega, prior in zip(
                        penalties[part], weights[part], priors, strict=True
                    )
                ]
            )
            alpha += FREE_VARIANCE * free.T @ u
            beta += variances * design.rmatmul(u)
            yield part, alpha.T, beta.T

    def _prior(self, penalty: float) -> float:
        """The log density of log λ."""
        return float(np.log(penalty) - self._rate * penalty)

    def _collapsed(self, penalty: float, omega: Floats) -> tuple[Floats, float]:
        """The Cholesky factor of C, and the log density of log λ given ω."""
        covariance = self._kernel / penalty + self._free_kernel + np.diag(1 / omega)
        lower = np.asarray(np.linalg.cholesky(covariance), dtype=np.float64)
        z = self._kappa / omega
        log_likelihood = -np.log(lower.diagonal()).sum() - np.dot(z, _solve(lower, z)) / 2
        return lower, self._prior(penalty) + log_likelihood

    def _dual(self, lower: Floats, omega: Floats, prior: Floats) -> Floats:
        """The u that turns a prior draw of η into a posterior one."""
        noise = self._rng.standard_normal(len(omega)) / np.sqrt(omega)
        return _solve(lower, self._kappa / omega - prior - noise)


def _solve(lower: Floats, right: Floats) -> Floats:
    return np.asarray(linalg.lapack.dpotrs(lower.T, right)[0])

"""Multipliers for the elastic net, by variational EM (Münch et al., gren).

Symbols are those of docs/methods/codata.md.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

from kmerit._bits import Floats
from kmerit.codata._latent import inverse, mean_weights
from kmerit.codata._newton import FREE_PENALTY
from kmerit.codata._partitions import monotone, per_feature, shares, totals
from kmerit.codata._sources import Groups
from kmerit.codata._study import Study

_TOLERANCE = 1e-3
_MAX_INNER = 100
_MAX_LOG_STEP, _MAX_LOG_MULTIPLIER = 0.5, np.log(100)


@dataclass(frozen=True)
class Moments:
    """The variational posterior, in units of each coefficient's prior variance.

    `signal` is the squared mean, and `learned` is one minus the variance. `xi` is √E[η²].
    A linear model needs no `xi`, and has the variance of its `noise` as a factor of the prior's.
    """

    signal: Floats
    learned: Floats
    xi: Floats
    noise: float = 1.0


def estimate(study: Study, l1: float, l2: float, rounds: int) -> tuple[Floats, list[Floats]]:
    """Each feature's multiplier, and each partition's. Their geometric means are 1."""
    n, p = study.design.shape
    logs = [np.zeros(len(groups.labels)) for groups in study.partitions]
    columns = study.design.columns(np.arange(p))
    # m_j E[β_j²], which hardly changes when m_j does.
    multipliers, xi, squares = np.ones(p), np.ones(n), np.full(p, 1 / (l2 + l1**2 / 2))
    # With very many features, updates of ξ alone cost next to nothing.
    sweeps = min(1 + p // (4 * n), _MAX_INNER) if study.logistic else 1
    change = np.inf
    for _ in range(rounds):
        # The posterior need only be as settled as the multipliers are.
        enough, change = np.clip(change, _TOLERANCE, 10 * _TOLERANCE), 0.0
        for groups, log in zip(study.partitions, logs, strict=True):
            for _ in range(_MAX_INNER):
                precisions = l2 + l1 / np.sqrt(squares)
                moments = posterior(study, columns, multipliers * precisions, xi, sweeps)
                before = np.concatenate([squares, xi])
                squares = moments.noise * (moments.signal + 1 - moments.learned) / precisions
                xi = moments.xi
                drift = np.abs(np.concatenate([squares, xi]) / before - 1).max()
                if drift < enough:
                    break
            step = _update(groups, log, moments) - log
            multipliers = multipliers * np.exp(per_feature(groups, step))
            log += step
            change = max(change, np.abs(step).max())
        if max(change, drift) < _TOLERANCE:
            break
    else:
        warnings.warn(
            f"The elastic net's multipliers still moved by {change:.1%} in round {rounds}. "
            "Raise max_rounds to let them settle.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return multipliers, [np.exp(log) for log in logs]


def _update(groups: Groups, log: Floats, moments: Moments) -> Floats:
    """New log multipliers, with mean 0 over the features.

    EM moves log m_g by about (D − S)/p_g, which is next to nothing when features far outnumber
    samples. Dividing by the larger of S and D instead has the same fixed points.
    """
    share = shares(groups)
    sizes, signal, learned = (
        totals(groups, share * values) for values in (1, moments.signal, moments.learned)
    )
    curvature = np.maximum(np.maximum(signal, learned), 1e-100)
    low = np.maximum(log - _MAX_LOG_STEP, -_MAX_LOG_MULTIPLIER)
    high = np.minimum(log + _MAX_LOG_STEP, _MAX_LOG_MULTIPLIER)

    def moved(lagrange: float) -> Floats:
        target = log + (learned - signal + lagrange * sizes) / curvature
        return np.asarray(np.clip(monotone(groups, target, curvature), low, high))

    reach = 2 * np.max(curvature / sizes)
    return moved(
        optimize.brentq(lambda c: np.sum(sizes * moved(c)), -reach, reach, xtol=1e-14 * reach)
    )


def posterior(
    study: Study, columns: Floats, precisions: Floats, xi: Floats, sweeps: int
) -> Moments:
    """The posterior under these prior precisions, in the smaller space.

    In sample space, ξ is updated `sweeps` times.
    """
    free, kappa = study.unpenalised, study.y - 0.5 * study.logistic
    scaled, q = columns / np.sqrt(precisions), free.shape[1]
    weigh = mean_weights if study.logistic else np.ones_like
    if columns.shape[0] > columns.shape[1]:
        both = np.hstack([free, scaled])
        priors = np.where(np.arange(both.shape[1]) < q, FREE_PENALTY, 1)
        covariance, _ = inverse((both.T * weigh(xi)) @ both + np.diag(priors))
        mean = covariance @ (both.T @ kappa)
        eta, signal, learned = both @ mean, mean[q:] ** 2, 1 - covariance.diagonal()[q:]
        if study.logistic:
            xi = np.sqrt(eta**2 + np.einsum("ij,ij->i", both @ covariance, both))
    else:
        kernel = scaled @ scaled.T
        for _sweep in range(sweeps):
            omega = weigh(xi)
            projector, _ = inverse(kernel + np.diag(1 / omega))
            weighted = projector @ free
            projector -= weighted @ np.linalg.solve(free.T @ weighted, weighted.T)
            a = projector @ (kappa / omega)
            if study.logistic:
                xi = np.sqrt((kappa - a) ** 2 + omega - projector.diagonal()) / omega
        eta, signal = (kappa - a) / omega, (a @ scaled) ** 2
        learned = np.einsum("ij,ij->j", projector @ scaled, scaled)
    noise = 1.0 if study.logistic else max(float(kappa @ (kappa - eta)) / (len(eta) - q), 1e-12)
    return Moments(signal / noise, learned, xi, noise)

"""Multipliers for the logistic elastic net, by variational EM (Münch et al., gren).

Symbols are those of docs/methods-codata.md.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kmerit.codata._design import Floats
from kmerit.codata._latent import inverse, mean_weights
from kmerit.codata._newton import FREE_PENALTY
from kmerit.codata._partitions import monotone, per_feature, shares
from kmerit.codata._study import Study

_TOLERANCE = 1e-3
_MAX_INNER = 100


def estimate(study: Study, l1: float, l2: float, rounds: int) -> tuple[Floats, list[Floats]]:
    """Each feature's multiplier, and each partition's. Their geometric means are 1."""
    n, p = study.design.shape
    logs = [np.zeros(len(groups.labels)) for groups in study.partitions]
    multipliers, xi, squares = np.ones(p), np.ones(n), np.full(p, 1 / l2)
    columns = study.design.columns(np.arange(p))
    for _ in range(rounds):
        change = 0.0
        for groups, log in zip(study.partitions, logs, strict=True):
            for _ in range(_MAX_INNER):
                precisions = l2 * multipliers + l1 * np.sqrt(multipliers / squares)
                previous = squares
                squares, xi = second_moments(study, columns, precisions, mean_weights(xi))
                if np.allclose(squares, previous, _TOLERANCE, 0):
                    break
            precisions = l2 * multipliers + l1 * np.sqrt(multipliers / squares)
            share = shares(groups)
            ratio = (groups.members.T @ share) / (groups.members.T @ (share * precisions * squares))
            updated = np.log(monotone(groups, np.exp(log) * ratio))
            step = updated - per_feature(groups, updated).mean() - log
            multipliers = multipliers * np.exp(per_feature(groups, step))
            log += step
            change = max(change, np.abs(step).max())
        if change < _TOLERANCE:
            break
    else:
        warnings.warn(
            f"The elastic net's multipliers still moved by {change:.1%} in round {rounds}. "
            "Raise max_rounds to let them settle.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return multipliers, [np.exp(log) for log in logs]


def second_moments(
    study: Study, columns: Floats, precisions: Floats, omega: Floats
) -> tuple[Floats, Floats]:
    """E[β²] and √E[η²] in the Gaussian model with these prior precisions and weights."""
    free, kappa = study.unpenalised, study.y - 0.5
    if columns.shape[0] > columns.shape[1]:
        both = np.hstack([free, columns])
        priors = np.concatenate([np.full(free.shape[1], FREE_PENALTY), precisions])
        covariance, _ = inverse(both.T * omega @ both + np.diag(priors))
        mean = covariance @ (both.T @ kappa)
        spread = np.einsum("ij,ij->i", both @ covariance, both)
        squares = mean**2 + covariance.diagonal()
        return squares[free.shape[1] :], np.sqrt((both @ mean) ** 2 + spread)
    scaled = columns / np.sqrt(precisions)
    projector, _ = inverse(scaled @ scaled.T + np.diag(1 / omega))
    weighted = projector @ free
    projector -= weighted @ np.linalg.solve(free.T @ weighted, weighted.T)
    a = projector @ (kappa / omega)
    squares = (
        (a @ scaled) ** 2 + 1 - np.einsum("ij,ij->j", projector @ scaled, scaled)
    ) / precisions
    return squares, np.sqrt(((kappa - a) ** 2 + omega - projector.diagonal()) / omega**2)

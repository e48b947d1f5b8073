"""Logistic regression with a wide prior, which keeps a perfect predictor's slope finite."""

from dataclasses import dataclass

import numpy as np

from kmerit._bits import Floats, expit

PRIOR_SD = 5.0
"""Of each coefficient. Covariates are scaled so that this suits them as it does a 0 or 1."""
_STEPS = 100


@dataclass(frozen=True, eq=False)
class Logistic:
    """`deviance` includes the prior's penalty, and `information` its curvature."""

    coefficients: Floats
    chances: Floats
    information: Floats
    deviance: float


def fit_logistic(labels: Floats, columns: Floats, start: Floats | None = None) -> Logistic:
    """Newton's method, halving any step that overshoots. `start` may lack the last columns."""
    width, signs = columns.shape[1], 1 - 2 * labels

    def deviance(at: Floats) -> float:
        return float(2 * np.logaddexp(0, signs * (columns @ at)).sum() + at @ at / PRIOR_SD**2)

    at = np.zeros(width) if start is None else np.r_[start, np.zeros(width - len(start))]
    lowest = deviance(at)
    for _ in range(_STEPS):
        chances = expit(columns @ at)
        information = (columns.T * (chances * (1 - chances))) @ columns
        information += np.eye(width) / PRIOR_SD**2
        slope = columns.T @ (labels - chances) - at / PRIOR_SD**2
        step = np.linalg.solve(information, slope)
        if step @ slope < 1e-6:
            break
        while (reached := deviance(at + step)) > lowest:
            step /= 2
        at, lowest = at + step, reached
    return Logistic(at, chances, information, lowest)

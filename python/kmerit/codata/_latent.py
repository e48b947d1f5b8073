"""Pólya-Gamma weights: given them, a logistic likelihood is a Gaussian one.

Sample i then acts as an observation (y_i − ½)/ω_i of η_i, with variance 1/ω_i.
"""

import numpy as np
from scipy.linalg import lapack

from kmerit._bits import Floats
from kmerit._errors import InputError

FREE_VARIANCE = 6.25
"""The prior variance of the intercept and of standardised covariates.

Under a flat prior, separable classes would make the marginal likelihood unbounded.
"""


def draw_weights(eta: Floats, rng: np.random.Generator) -> Floats:
    """Exact draws from PG(1, η)."""
    try:
        from polyagamma import random_polyagamma
    except ImportError as error:
        raise InputError(
            "eb_method='gibbs' and penalty='bayes' need the package polyagamma, which is not "
            "installed. Run 'pip install polyagamma', or use 'laplace' or 'variational'."
        ) from error
    # The library's default sampler, Devroye's, returns wrong values once |η| is in the hundreds.
    return np.asarray(random_polyagamma(1, eta, method="alternate", random_state=rng))


def mean_weights(xi: Floats) -> Floats:
    """The mean of PG(1, ξ), for ξ > 0."""
    return np.tanh(xi / 2) / (2 * xi)


def inverse(matrix: Floats) -> tuple[Floats, float]:
    """The inverse and the log determinant of a positive definite matrix."""
    lower = np.linalg.cholesky(matrix)
    half, _ = lapack.dtrtri(lower.T)
    return half @ half.T, 2 * float(np.log(lower.diagonal()).sum())

"""Fitting the labels without any feature: by least squares, or as a linear mixed model."""

from dataclasses import dataclass

import numpy as np

from kmerit._bits import Floats
from kmerit._errors import InputError

# Above this many samples a few leading components are much quicker than all of them.
_MAX_DENSE = 600

_GRID = 21
_REFINEMENTS = 5
_MAX_HERITABILITY = 0.9999


@dataclass(frozen=True)
class NullModel:
    """P, the matrix that takes labels to residuals, as ``vectors @ diag(values) @ vectors.T``.

    Without a random effect there are no `vectors`, and P projects out `basis` and the constant.
    """

    basis: Floats
    vectors: Floats | None = None
    values: Floats | None = None
    heritability: float | None = None

    @property
    def freedom(self) -> int:
        return int(self.basis.shape[0] - self.basis.shape[1] - 1)

    def power(self, exponent: float, columns: Floats) -> Floats:
        """P to this power, times `columns`. The power 0 is the projection."""
        if self.vectors is None or self.values is None:
            centred = columns - columns.mean(axis=0)
            return np.asarray(centred - self.basis @ (self.basis.T @ centred))
        return (self.vectors * self.values**exponent) @ (self.vectors.T @ columns)

    def precision(self) -> Floats | None:
        if self.vectors is None or self.values is None:
            return None
        root = self.vectors * np.sqrt(self.values)
        return root @ root.T


def leading_components(kinship: Floats, count: int) -> Floats:
    """The eigenvectors of the `count` largest eigenvalues, less any that are zero."""
    n = len(kinship)
    if n <= _MAX_DENSE or count > n // 20 or not kinship.diagonal().any():
        values, vectors = np.linalg.eigh(kinship)
    else:
        from scipy.sparse.linalg import eigsh

        values, vectors = eigsh(kinship, count, v0=np.random.default_rng(0).standard_normal(n))
    leading = np.argsort(-values)[:count]
    return vectors[:, leading[values[leading] > 1e-9 * max(values.max(), 1)]]


def least_squares(covariates: Floats) -> NullModel:
    """Covariates that repeat others, such as a full set of indicators, are dropped."""
    centred = covariates - covariates.mean(axis=0)
    centred = centred[:, np.ptp(covariates, axis=0) > 0]
    vectors, values, _ = np.linalg.svd(centred / np.linalg.norm(centred, axis=0), False)
    model = NullModel(vectors[:, values > 1e-8])
    if model.freedom < 2:
        raise InputError(
            f"{len(covariates)} samples are too few for {model.basis.shape[1]} components and "
            "covariates. Lower --components, or drop a --covariate."
        )
    return model


def mixed(labels: Floats, covariates: Floats, kinship: Floats) -> NullModel:
    """Labels vary as h K + (1 − h) I, with K scaled to a mean diagonal of 1 and h fitted by REML.

    The one eigendecomposition is of K within the space that the covariates leave.
    """
    fixed = least_squares(covariates)
    kinship /= kinship.diagonal().mean() or 1.0
    # Adding I parts the directions of the covariates, which get 0, from K's own null space.
    kinship[np.diag_indices_from(kinship)] += 1
    shifted, vectors = np.linalg.eigh(fixed.power(0, fixed.power(0, kinship).T))
    values, vectors = np.maximum(shifted[-fixed.freedom :] - 1, 0), vectors[:, -fixed.freedom :]
    squares = np.square(vectors.T @ labels)

    low, high = 0.0, _MAX_HERITABILITY
    for _ in range(_REFINEMENTS):
        grid = np.linspace(low, high, _GRID)
        variances = np.outer(grid, values - 1) + 1
        residual = (squares / variances).sum(axis=1) + np.finfo(float).tiny
        best = int(np.argmin(len(values) * np.log(residual) + np.log(variances).sum(axis=1)))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, _GRID - 1)]
    return NullModel(fixed.basis, vectors, 1 / variances[best], float(grid[best]))

"""Fitting the phenotype without any feature: by least squares, or as a linear mixed model.

With covariance V, the residual of y is Py, where P = RᵀR and R = (I − QQᵀ) V^-½. The columns of Q
are a basis of V^-½ times the covariates. Unlike y, the entries of Ry are nearly exchangeable.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit.association._spectral import USUAL_HERITABILITY, Relatedness, Rotated, variances
from kmerit.resources.blas import interruptibly

_GRID = 21
_REFINEMENTS = 5
_MAX_HERITABILITY = 0.9999


def basis_of(covariates: Floats) -> Floats:
    """Orthonormal columns that, with a constant, span the `covariates`, which may repeat others."""
    centred = covariates[:, np.ptp(covariates, axis=0) > 0]
    centred -= centred.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0)
    vectors, values, _ = interruptibly(np.linalg.svd, centred, False)
    basis: Floats = vectors[:, : np.count_nonzero(values > 1e-8)]
    if len(basis) - basis.shape[1] < 3:
        raise InputError(
            f"{len(basis)} samples are too few for {basis.shape[1]} components and covariates. "
            "Lower --components, or drop a --covariate."
        )
    return basis


def beyond(basis: Floats, columns: Floats) -> Floats:
    """What least squares on a constant and the `basis` leaves."""
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred - basis @ (basis.T @ centred))


@dataclass(frozen=True)
class NullModel:
    """The `residual` Py and the `decorrelated` Ry. `whitened` is Q; without kinship, `basis` is."""

    basis: Floats
    residual: Floats
    decorrelated: Floats
    squares: float
    heritability: float = 0.0
    related: Relatedness | None = None
    whitened: Floats | None = None

    @classmethod
    def least_squares(cls, y: Floats, basis: Floats) -> Self:
        residual = beyond(basis, y)
        return cls(basis, residual, residual, float(residual @ residual))

    @classmethod
    def mixed(cls, y: Floats, basis: Floats, related: Relatedness) -> Self:
        """With h fitted by restricted maximum likelihood."""
        columns = np.column_stack([np.ones(len(y)), basis, beyond(basis, y)])
        reach = USUAL_HERITABILITY
        rotated = related.rotate(columns, reach)
        h = _heritability(rotated, related, reach)
        if h > reach and not related.is_exact:
            reach = min((1 + h) / 2, 0.999)
            rotated = related.rotate(columns, reach)
            h = _heritability(rotated, related, reach)
        if h == 0:
            return cls.least_squares(y, basis)
        roots = variances(h, rotated.values)[:, np.newaxis] ** -0.5
        scaled = rotated.coordinates * roots
        fixed = np.linalg.qr(scaled[:, :-1])[0]
        left = scaled[:, -1:] - fixed @ (fixed.T @ scaled[:, -1:])
        residual, decorrelated = rotated.back(np.hstack([left * roots, left])).T
        squares = float(np.square(left).sum())
        return cls(basis, residual, decorrelated, squares, h, related, rotated.back(fixed))

    @property
    def freedom(self) -> int:
        return int(self.basis.shape[0] - self.basis.shape[1] - 1)

    def recoloured(self, shuffled: Floats) -> Floats:
        """From columns of `decorrelated` in other orders, residuals as if σ² were 1."""
        if self.related is None or self.whitened is None:
            left = residuals = beyond(self.basis, shuffled)
        else:
            h, left = self.heritability, shuffled - self.whitened @ (self.whitened.T @ shuffled)
            residuals = self.related.rotate(left, h).power(h, -0.5)
        deviations = np.sqrt(np.square(left).sum(axis=0) / self.freedom)
        return np.asarray(residuals / np.where(deviations > 0, deviations, np.inf))


def _heritability(rotated: Rotated, related: Relatedness, reach: float) -> float:
    """The last of the rotated columns is y, and the others are the covariates."""
    (values, weights), columns = related.spectrum(reach), rotated.coordinates

    def deviance(h: float) -> float:
        scaled = columns / np.sqrt(variances(h, rotated.values))[:, np.newaxis]
        lengths = np.abs(np.diagonal(np.linalg.qr(scaled, "r"))) + np.finfo(float).tiny
        freedom = related.size - len(lengths) + 1
        logs = freedom * np.log(lengths[-1]) + np.log(lengths[:-1]).sum()
        return float(2 * logs + weights @ np.log(variances(h, values)))

    low, high = 0.0, _MAX_HERITABILITY
    for _ in range(_REFINEMENTS):
        grid = np.linspace(low, high, _GRID)
        # Where kinship says nothing, rounding must not choose h.
        best = int(np.argmin([deviance(h) + 1e-7 * h for h in grid]))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, _GRID - 1)]
    return float(grid[best])

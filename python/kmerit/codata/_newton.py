"""Plain ridge regression, fitted to every cross-validation fold at once.

The model is η = Φθ, where Φ holds the unpenalised columns and then a `Basis` for the features.
Each fold is one column of θ. Folds have nearly the same Hessian, so a single factorisation
preconditions conjugate gradients for all of them, and the work is a few matrix products.
"""

import warnings
from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy import linalg

from kmerit._bits import Floats
from kmerit.codata._design import Design
from kmerit.codata._study import Study

FREE_PENALTY = 1e-9
"""The penalty on "unpenalised" columns. It keeps a covariate that separates the classes finite."""

_MAX_NEWTON_STEPS = 100
_MAX_CG_STEPS = 250
_MAX_HALVINGS = 50

Operator = Callable[[Floats], Floats]


class Basis(Protocol):
    """The matrix Φ."""

    width: int

    def forward(self, theta: Floats) -> Floats:
        """Φθ."""

    def backward(self, u: Floats) -> Floats:
        """Φᵀu."""

    def preconditioner(self, weights: Floats, penalties: Floats) -> Operator:
        """Something near the inverse of Φᵀ diag(weights) Φ + diag(penalties)."""


class DenseBasis:
    """Φ as an array, with no more feature columns than the smaller side of X."""

    def __init__(self, unpenalised: Floats, features: Floats) -> None:
        self.matrix = np.hstack([unpenalised, features])
        self.width: int = self.matrix.shape[1]

    def forward(self, theta: Floats) -> Floats:
        return self.matrix @ theta

    def backward(self, u: Floats) -> Floats:
        return self.matrix.T @ u

    def preconditioner(self, weights: Floats, penalties: Floats) -> Operator:
        """The exact inverse, but for a nudge that keeps it positive definite under rounding."""
        weighted = self.matrix * np.sqrt(weights)[:, None]
        hessian = weighted.T @ weighted
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + 1e-14 * self.width) + penalties)
        factor = linalg.cho_factor(hessian.T, overwrite_a=True, check_finite=False)
        return lambda r: linalg.cho_solve(factor, r, check_finite=False)


class ImplicitBasis:
    """Φ as products with a design whose columns are multiplied by `scales`."""

    def __init__(self, unpenalised: Floats, design: Design, scales: Floats) -> None:
        self._unpenalised, self._design, self._scales = unpenalised, design, scales[:, None]
        self._squares = np.concatenate([(unpenalised**2).sum(axis=0), design.squares * scales**2])
        self.width = len(self._squares)

    def forward(self, theta: Floats) -> Floats:
        free, rest = np.split(theta, [self._unpenalised.shape[1]])
        return self._unpenalised @ free + self._design.matmul(rest * self._scales)

    def backward(self, u: Floats) -> Floats:
        return np.vstack([self._unpenalised.T @ u, self._design.rmatmul(u) * self._scales])

    def preconditioner(self, weights: Floats, penalties: Floats) -> Operator:
        diagonal = (weights.mean() * self._squares + penalties)[:, None]
        return lambda r: r / diagonal


def conjugate_gradients(
    basis: Basis,
    weights: Floats,
    penalties: Floats,
    right: Floats,
    precondition: Operator,
    tolerance: float,
) -> tuple[Floats, int]:
    """Solve (ΦᵀWΦ + diag(penalties)) x = `right`, each column with its own column of `weights`.

    Returns x and the number of steps taken to shrink every residual by `tolerance`.
    """
    solution, residual = np.zeros_like(right), right.copy()
    direction = precondition(residual)
    energy = _dots(residual, direction)
    target = tolerance**2 * energy
    steps = 0
    while steps < _MAX_CG_STEPS and (unsolved := energy > target).any():
        image = basis.backward(weights * basis.forward(direction)) + penalties[:, None] * direction
        length = _ratio(energy, _dots(direction, image), unsolved)
        solution += length * direction
        residual -= length * image
        preconditioned = precondition(residual)
        previous, energy = energy, _dots(residual, preconditioned)
        direction = preconditioned + _ratio(energy, previous, unsolved) * direction
        steps += 1
    return solution, steps


def minimise(
    study: Study, basis: Basis, penalties: Floats, train: Floats, start: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """θ and η that minimise Σ train · loss(η) + ½ Σ penalties · θ², for each column of `train`.

    Newton's method runs until a step promises less than `tolerance` times the objective.
    """

    def objective(theta: Floats, eta: Floats) -> Floats:
        return _dots(train, study.loss(eta)) + penalties @ theta**2 / 2

    theta, eta = start, basis.forward(start)
    value = objective(theta, eta)
    work = np.inf
    for _ in range(_MAX_NEWTON_STEPS):
        residuals, weights = study.slopes(eta)
        weights *= train
        descent = basis.backward(train * residuals) - penalties[:, None] * theta
        # Factorise again once the steps since the last time have cost about as much.
        if work > basis.width / 4:
            precondition, work = basis.preconditioner(weights.mean(axis=1), penalties), 0
        step, steps = conjugate_gradients(basis, weights, penalties, descent, precondition, 0.03)
        work += steps * max(train.shape[1], 8)
        promise, move = _dots(descent, step), basis.forward(step)
        length = np.ones_like(value)
        for _ in range(_MAX_HALVINGS):
            trial = theta + length * step, eta + length * move
            reached = objective(*trial)
            overshot = reached > value * (1 + 1e-12) - 1e-4 * length * promise
            if not overshot.any():
                break
            length[overshot] /= 2
        (theta, eta), value = trial, reached
        if (promise <= tolerance * value + 1e-24).all():
            return theta, eta
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(
        f"Ridge regression did not converge in {_MAX_NEWTON_STEPS} steps at penalty "
        f"{penalties[-1]:.3g}. Standardise the features, or use a larger penalty.",
        ConvergenceWarning,
        stacklevel=2,
    )
    return theta, eta


def _dots(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", a, b))


def _ratio(a: Floats, b: Floats, where: np.ndarray) -> Floats:
    return np.divide(a, b, out=np.zeros_like(a), where=where)

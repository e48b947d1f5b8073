"""Held-out predictions of linear ridge regression at every penalty, from one iteration.

Lanczos steps turn ZᵀZ into a small tridiagonal T, where Z is the training features with the
unpenalised columns regressed out. Adding a penalty only shifts T's diagonal, so the same steps
serve all penalties, and each gives what as many steps of conjugate gradients would.
"""

import numpy as np
from scipy import linalg

from kmerit._bits import Floats
from kmerit.codata._study import Folds, Study

_MAX_STEPS = 400
_TOLERANCE = 1e-4
"""The last steps must have lowered the objective by less than this share of it."""


class RidgePath:
    """The linear ridge fits to some folds. Steps are added when a smaller penalty needs them."""

    def __init__(self, study: Study, multipliers: Floats, folds: Folds) -> None:
        self._study, self._folds = study, folds
        self._scales = multipliers[:, None] ** -0.5
        free = study.unpenalised
        self._inverses = np.linalg.pinv(np.einsum("if,ij,ik->fjk", folds.train, free, free))
        self._tested = [np.flatnonzero(test) for test in folds.test.T]
        self._y = self._residuals(np.tile(study.y[:, None], len(self._tested)))
        self._next, self._last = self._backward(self._y), np.zeros(1)
        self._diagonal: list[Floats] = []
        self._lengths: list[Floats] = []
        self._held_out: list[list[Floats]] = [[] for _ in self._tested]
        self._step()

    def residuals(self, penalty: float) -> list[Floats]:
        """Each fold's held-out samples, less their predictions."""
        while len(self._diagonal) < _MAX_STEPS and not self._converged(penalty):
            self._step()
        solutions = self._solve(penalty, len(self._diagonal))
        return [
            self._y[rows, fold] - solutions[fold] @ np.array(self._held_out[fold])
            for fold, rows in enumerate(self._tested)
        ]

    def _converged(self, penalty: float) -> bool:
        steps = len(self._diagonal)
        if steps < 6:
            return False
        now, before = (self._solve(penalty, k)[:, 0] * self._lengths[0] for k in (steps, steps - 5))
        objective = np.sum(self._folds.train * self._y**2, axis=0) - now
        return bool(np.all(now - before <= _TOLERANCE * np.abs(objective)))

    def _solve(self, penalty: float, steps: int) -> Floats:
        """Folds × steps: the coefficients of the first Lanczos vectors."""
        lengths, diagonal = np.array(self._lengths[:steps]).T, np.array(self._diagonal[:steps]).T
        right = np.zeros_like(lengths)
        right[:, 0], lengths[:, 0] = lengths[:, 0], 0
        # With zeros between them, the folds' systems are one banded system.
        bands = np.array(
            [lengths.ravel(), diagonal.ravel() + penalty, np.roll(lengths, -1).ravel()]
        )
        return np.asarray(linalg.solve_banded((1, 1), bands, right.ravel())).reshape(right.shape)

    def _step(self) -> None:
        length = np.linalg.norm(self._next, axis=0)
        vector = self._next / np.where(length > 0, length, 1)
        image = self._residuals(self._study.design.matmul(vector * self._scales))
        for fold, rows in enumerate(self._tested):
            self._held_out[fold].append(image[rows, fold])
        product = self._backward(image) - length * self._last
        diagonal = np.einsum("ij,ij->j", vector, product)
        self._next, self._last = product - diagonal * vector, vector
        self._diagonal.append(diagonal)
        self._lengths.append(length)

    def _residuals(self, columns: Floats) -> Floats:
        """Each fold's column, less its training samples' fit by the unpenalised columns."""
        free = self._study.unpenalised
        sums = free.T @ (self._folds.train * columns)
        return np.asarray(columns - free @ np.einsum("fjk,kf->jf", self._inverses, sums))

    def _backward(self, columns: Floats) -> Floats:
        return self._study.design.rmatmul(self._folds.train * columns) * self._scales

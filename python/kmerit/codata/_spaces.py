"""Group ridge as plain ridge, in the smallest space that holds the problem.

Dividing feature j by √m_j absorbs its multiplier. What is left is solved in

- sample space, on a square root of the kernel X diag(1/m) Xᵀ, if features outnumber samples;
- feature space, on the columns themselves, if they do not;
- neither, through products with X alone, if both are large.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from kmerit._bits import Floats, Indices
from kmerit.codata._lanczos import RidgePath
from kmerit.codata._newton import FREE_PENALTY, Basis, DenseBasis, ImplicitBasis, minimise
from kmerit.codata._partitions import cells
from kmerit.codata._study import Folds, Study

MAX_DIRECT = 2500
"""The largest square matrix that is factorised."""

_MAX_DENSE_VALUES = 1 << 22
_MAX_CACHED_VALUES = 1 << 25
_MAX_QUICK_WORK = 1e7


@dataclass(frozen=True)
class Fit:
    """Coefficients of the unpenalised columns and of the design, and the linear predictor."""

    alpha: Floats
    beta: Floats
    eta: Floats

    def widen(self, features: Indices, width: int) -> "Fit":
        """A fit to these features only, as a fit to all `width` of them."""
        beta = np.zeros(width)
        beta[features] = self.beta
        return Fit(self.alpha, beta, self.eta)


class Space:
    """What the ridge problems of one study share, whatever their multipliers."""

    def __init__(self, study: Study) -> None:
        self.study = study
        n, p = study.design.shape
        if n < p:
            self.kind = "samples" if n <= MAX_DIRECT else "implicit"
        else:
            self.kind = "features" if n * p <= _MAX_DENSE_VALUES else "implicit"
        self.quick = self.kind != "implicit" and n * min(n, p) ** 2 <= _MAX_QUICK_WORK
        """Whether a fit is so cheap that searches may be exhaustive and precise."""

    @property
    def has_path(self) -> bool:
        """Whether one iteration cross-validates all penalties."""
        return self.kind == "implicit" and not self.study.logistic

    def kernel(self, variances: Floats) -> Floats:
        """X diag(variances) Xᵀ, for variances that depend only on a feature's groups."""
        if self._cell_grams is None:
            features = np.flatnonzero(variances)
            return self.study.design.gram(features, variances[features])
        representatives, grams = self._cell_grams
        return np.tensordot(variances[representatives], grams, 1)

    @cached_property
    def _cell_grams(self) -> tuple[Indices, Floats] | None:
        design = self.study.design
        n, p = design.shape
        cell = cells(self.study.partitions, p)
        sizes = np.bincount(cell)
        if len(sizes) * n * n > _MAX_CACHED_VALUES:
            return None
        members = np.split(np.argsort(cell, kind="stable"), np.cumsum(sizes)[:-1])
        grams = np.empty((len(sizes), n, n))
        for gram, features in zip(grams, members, strict=True):
            gram[:] = design.gram(features, np.ones(len(features)))
        return np.array([features[0] for features in members]), grams


class Ridge:
    """The ridge problems with given multipliers. Each fit starts from the nearest earlier one."""

    def __init__(self, space: Space, multipliers: Floats) -> None:
        self.space, self.study, self.multipliers = space, space.study, multipliers
        design, unpenalised = self.study.design, self.study.unpenalised
        self._n_free = unpenalised.shape[1]
        self.basis: Basis
        if space.kind == "samples":
            self._root, self._pivots = square_root(space.kernel(1 / multipliers))
            self.basis = DenseBasis(unpenalised, self._root)
        elif space.kind == "features":
            columns = design.columns(np.arange(len(multipliers)))
            self.basis = DenseBasis(unpenalised, columns / np.sqrt(multipliers))
        else:
            self.basis = ImplicitBasis(unpenalised, design, 1 / np.sqrt(multipliers))
        self._starts: dict[float, Floats] = {}
        self._path: tuple[Folds, RidgePath] | None = None

    def penalties(self, penalty: float) -> Floats:
        """The penalty on each column of the basis."""
        return np.where(np.arange(self.basis.width) < self._n_free, FREE_PENALTY, penalty)

    def fit(self, penalty: float) -> Fit:
        """Fit to all samples."""
        tolerance = 1e-12 if self.space.kind == "implicit" else 1e-18
        if self.space.has_path and self.study.design.shape[0] > MAX_DIRECT:
            # The step that meets this is still taken, and leaves a thousandth of it to gain.
            tolerance = 1e-5
        theta, eta = self._solve(penalty, tolerance)
        alpha, rest = np.split(theta[:, 0], [self._n_free])
        if self.space.kind != "samples":
            return Fit(alpha, rest / np.sqrt(self.multipliers), eta[:, 0])
        dual = np.zeros_like(eta)
        triangle = self._root[self._pivots]
        dual[self._pivots, 0] = linalg.solve_triangular(triangle, rest, lower=True, trans="T")
        return Fit(alpha, self.study.design.rmatmul(dual)[:, 0] / self.multipliers, eta[:, 0])

    def cvl(self, penalty: float, folds: Folds | None) -> float:
        """The held-out log-likelihood; for a linear model, minus the squared error.

        Without `folds`, a linear model with a dense basis is left one out in closed form.
        """
        if folds is None:
            return -float(np.sum(self.leave_one_out_residuals(penalty) ** 2))
        if self.space.has_path:
            if self._path is None or self._path[0] is not folds:
                self._path = folds, RidgePath(self.study, self.multipliers, folds)
            return -float(np.sum(np.concatenate(self._path[1].residuals(penalty)) ** 2))
        if self._starts:
            start = self._starts[min(self._starts, key=lambda old: abs(np.log(old / penalty)))]
        else:
            start = np.tile(self._solve(penalty, 1e-3)[0], folds.train.shape[1])
        tolerance = 1e-12 if self.space.quick else 1e-4
        self._starts[penalty], eta = minimise(
            self.study, self.basis, self.penalties(penalty), folds.train, start, tolerance
        )
        return -float(np.sum(folds.test * self.study.loss(eta))) * (1 if self.study.logistic else 2)

    def leave_one_out_residuals(self, penalty: float) -> Floats:
        """Of a linear model: each residual over one minus its leverage."""
        assert isinstance(self.basis, DenseBasis) and not self.study.logistic
        matrix, y = self.basis.matrix, self.study.y
        solved = self.basis.preconditioner(np.ones(len(y)), self.penalties(penalty))(matrix.T)
        leverage = np.einsum("ij,ji->i", matrix, solved)
        return np.asarray((y - matrix @ (solved @ y)) / np.maximum(1 - leverage, 1e-14))

    def _solve(self, penalty: float, tolerance: float) -> tuple[Floats, Floats]:
        start = np.zeros((self.basis.width, 1))
        if penalty in self._starts:
            start = self._starts[penalty].mean(axis=1, keepdims=True)
        everyone = np.ones((len(self.study.y), 1))
        return minimise(self.study, self.basis, self.penalties(penalty), everyone, start, tolerance)


def square_root(kernel: Floats) -> tuple[Floats, Indices]:
    """R of full column rank with R Rᵀ = `kernel`, and the rows in which R is lower triangular."""
    factor, order, rank, _ = linalg.lapack.dpstrf(kernel, lower=1)
    root = np.empty((len(kernel), rank))
    root[order - 1] = np.tril(factor)[:, :rank]
    return root, order[:rank] - 1

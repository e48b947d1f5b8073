"""The matrix of penalised features, behind the four operations that the solvers need.

A `Design` stands for the centred, and perhaps scaled, matrix without ever storing it.

To plug in another storage, such as packed bits, subclass `Design`: pass the column means and
variances to ``__init__`` and write `columns`. The other operations then work block by block, and
each can be overridden with something faster; `centre_gram` turns a Gram matrix of raw values, such
as popcounts, into the centred one. An estimator's ``fit`` takes the instance in place of X. It
matches co-data against `names`, or by position, and appends the coefficients of `covariates` to
``coef_``. Predictions are the raw features times ``coef_``, plus ``intercept_``.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kmerit._bits import Floats, Indices

_BLOCK_VALUES = 1 << 19
_ROUNDING = 1e-13
_SPARSE_PRODUCT_DENSITY = 0.05


class Design(ABC):
    """A samples × features matrix whose column j is ``(raw - mean[j]) * factor[j]``.

    `variance` is that of the raw columns, with n − 1. A constant column has factor 0.
    """

    names: Sequence[str] | None = None
    covariates: Floats | None = None
    """Unpenalised columns, samples × covariates, on their own scale."""

    def __init__(self, n_samples: int, mean: Floats, variance: Floats, standardize: bool) -> None:
        self.shape = (n_samples, len(mean))
        self.mean = mean
        spread = np.sqrt(variance)
        varies = spread > _ROUNDING * np.abs(mean)
        self.factor: Floats = varies / np.where(varies & standardize, spread, 1.0)
        self.squares: Floats = (n_samples - 1) * variance * self.factor**2
        """Each column's sum of squares."""

    @property
    def total_variance(self) -> float:
        """The sum of the columns' variances: their number, if they are standardised."""
        return float(self.squares.sum() / (self.shape[0] - 1))

    @abstractmethod
    def columns(self, features: Indices) -> Floats:
        """A new dense array of these columns, centred and scaled."""

    def gram(self, features: Indices, weights: Floats) -> Floats:
        """Σ weight · x xᵀ over these columns: samples × samples.

        Ridge passes weights with few distinct values, usually just one.
        """
        total = np.zeros((self.shape[0], self.shape[0]))
        for part in self.blocks(len(features)):
            block = self.columns(features[part])
            block *= np.sqrt(weights[part])
            total += block @ block.T
        return total

    def matmul(self, v: Floats) -> Floats:
        """X v, for v of shape (features, k)."""
        total = np.zeros((self.shape[0], v.shape[1]))
        used = np.flatnonzero(v.any(axis=1))
        for part in self.blocks(len(used)):
            total += self.columns(used[part]) @ v[used[part]]
        return total

    def rmatmul(self, u: Floats) -> Floats:
        """Xᵀ u, for u of shape (samples, k)."""
        features = np.arange(self.shape[1])
        return np.vstack(
            [self.columns(features[part]).T @ u for part in self.blocks(len(features))]
        )

    def blocks(self, count: int) -> Iterator[slice]:
        """Cut `count` columns into runs small enough to hold as dense arrays."""
        return _blocks(self.shape[0], count)


def centre_gram(raw: Floats) -> Floats:
    """The Gram matrix of the centred columns, from that of the raw ones."""
    means = raw.mean(axis=0)
    centred: Floats = raw - means - means[:, None] + means.mean()
    return centred


def as_design(X: Any, standardize: bool) -> Design:
    """Wrap a checked array or sparse matrix."""
    return (SparseDesign if sparse.issparse(X) else DenseDesign)(X, standardize)


class DenseDesign(Design):
    """A float32 or float64 array, which is neither copied nor changed."""

    def __init__(self, X: NDArray[Any], standardize: bool) -> None:
        self._raw = X
        n, p = X.shape
        mean, variance = np.empty(p), np.empty(p)
        for part in _blocks(n, p):
            block = X[:, part].astype(np.float64)
            mean[part], variance[part] = block.mean(axis=0), block.var(axis=0, ddof=1)
        super().__init__(n, mean, variance, standardize)

    def columns(self, features: Indices) -> Floats:
        block: Floats = self._raw[:, features].astype(np.float64, copy=False)
        block -= self.mean[features]
        block *= self.factor[features]
        return block

    def matmul(self, v: Floats) -> Floats:
        product = multiply(self._raw, v * self.factor[:, None])
        return product - (self.mean * self.factor) @ v

    def rmatmul(self, u: Floats) -> Floats:
        return multiply(self._raw.T, u - u.mean(axis=0)) * self.factor[:, None]


class SparseDesign(Design):
    """A SciPy sparse matrix. Centring is applied to the products, so it stays sparse."""

    def __init__(self, X: Any, standardize: bool) -> None:
        raw: Any = sparse.csc_array(X, dtype=np.float64, copy=True)
        self._raw = raw
        raw.sum_duplicates()
        n, p = raw.shape
        stored = np.diff(raw.indptr)
        mean = raw.sum(axis=0) / n
        deviations = (raw.data - np.repeat(mean, stored)) ** 2
        squares = np.bincount(np.repeat(np.arange(p), stored), deviations, p)
        super().__init__(n, mean, (squares + (n - stored) * mean**2) / (n - 1), standardize)

    def columns(self, features: Indices) -> Floats:
        block: Floats = self._raw[:, features].toarray()
        block -= self.mean[features]
        block *= self.factor[features]
        return block

    def gram(self, features: Indices, weights: Floats) -> Floats:
        # Common features go through dense blocks: faster, and centred before they are multiplied.
        rare = np.diff(self._raw.indptr)[features] < _SPARSE_PRODUCT_DENSITY * self.shape[0]
        scales = self.factor[features[rare]] * np.sqrt(weights[rare])
        part = self._raw[:, features[rare]] @ sparse.diags_array(scales)
        common = super().gram(features[~rare], weights[~rare])
        return centre_gram((part @ part.T).toarray()) + common

    def matmul(self, v: Floats) -> Floats:
        product: Floats = self._raw @ (v * self.factor[:, None])
        return product - (self.mean * self.factor) @ v

    def rmatmul(self, u: Floats) -> Floats:
        product: Floats = self._raw.T @ (u - u.mean(axis=0))
        return product * self.factor[:, None]


class View(Design):
    """Some rows and columns of another design, with its centring and scale."""

    def __init__(
        self, whole: Design, *, rows: Indices | None = None, features: Indices | None = None
    ) -> None:
        self._whole = whole
        self._rows = slice(None) if rows is None else rows
        self._features = np.arange(whole.shape[1]) if features is None else features
        self.shape = (whole.shape[0] if rows is None else len(rows), len(self._features))
        self.mean, self.factor = whole.mean[self._features], whole.factor[self._features]
        self.squares = whole.squares[self._features] * self.shape[0] / whole.shape[0]

    def columns(self, features: Indices) -> Floats:
        return self._whole.columns(self._features[features])[self._rows]

    def gram(self, features: Indices, weights: Floats) -> Floats:
        return self._whole.gram(self._features[features], weights)[self._rows][:, self._rows]

    def matmul(self, v: Floats) -> Floats:
        padded = np.zeros((self._whole.shape[1], v.shape[1]))
        padded[self._features] = v
        return self._whole.matmul(padded)[self._rows]

    def rmatmul(self, u: Floats) -> Floats:
        padded = np.zeros((self._whole.shape[0], u.shape[1]))
        padded[self._rows] = u
        return self._whole.rmatmul(padded)[self._features]


def multiply(X: Any, v: Floats) -> Floats:
    """X v in float64, without a float64 copy of a dense X."""
    if sparse.issparse(X) or X.dtype == np.float64:
        return np.asarray(X @ v)
    n, p = X.shape
    if n >= p:
        return np.concatenate([X[part].astype(np.float64) @ v for part in _blocks(p, n)])
    return np.asarray(sum(X[:, part].astype(np.float64) @ v[part] for part in _blocks(n, p)))


def _blocks(height: int, count: int) -> Iterator[slice]:
    width = max(_BLOCK_VALUES // height, min(height, 256))
    return (slice(start, start + width) for start in range(0, count, width))

"""Plain forests: matrices in the layouts that the core reads, and fitted trees as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from kmerit import _core
from kmerit._errors import InputError
from kmerit.resources.running import progress

_MAX_BITS_PER_ENTRY = 4096
"""A binary sparse matrix that is emptier than this stays sparse, since bits would be far larger."""


@dataclass(frozen=True, eq=False)
class ForestMatrix:
    """Some samples of a feature matrix. The forest's `fit` and `predict` take one in place of X."""

    stored: Any
    """The whole matrix, feature by feature, in one of the core's three layouts."""
    samples: NDArray[np.uint32]
    n_features: int
    names: list[str] | None = None

    @classmethod
    def from_bits(
        cls, rows: NDArray[np.uint64], n_samples: int, names: Sequence[str] | None = None
    ) -> Self:
        """Wrap one row of words per feature. Sample i is bit ``i % 64`` of word ``i // 64``."""
        width = -(-n_samples // 64)
        if rows.dtype != np.uint64 or rows.shape[1:] != (width,):
            raise InputError(
                f"Bit-packed rows of {n_samples} samples must be uint64 of shape "
                f"(features, {width}), got {rows.dtype} of shape {rows.shape}."
            )
        if names is not None and len(names) != len(rows):
            raise InputError(f"There are {len(names)} names for {len(rows)} features.")
        stored = (np.require(rows, requirements=["C", "A"]), n_samples)
        everyone = np.arange(n_samples, dtype=np.uint32)
        return cls(stored, everyone, len(rows), None if names is None else list(names))

    @classmethod
    def from_array(cls, X: Any, names: list[str] | None = None) -> Self:
        """Convert samples × features, dense or sparse: to bits if binary, else to float32."""
        n_samples, n_features = X.shape
        stored: Any
        if isinstance(X, sparse.sparray | sparse.spmatrix):
            X = sparse.csc_array(X, copy=True)
            X.sum_duplicates()
            X.eliminate_zeros()
            if (X.data == 1).all() and n_samples * n_features <= _MAX_BITS_PER_ENTRY * X.nnz:
                return cls.from_bits(_pack_sparse(X), n_samples, names)
            starts, holders = X.indptr.astype(np.uint64), X.indices.astype(np.uint32)
            stored = (starts, holders, _float32(X.data), n_samples)
        elif (rows := _pack_dense(X)) is not None:
            return cls.from_bits(rows, n_samples, names)
        else:
            stored = _float32(X.T)
        return cls(stored, np.arange(n_samples, dtype=np.uint32), n_features, names)

    def take(self, samples: ArrayLike) -> Self:
        """The samples picked by indices or a mask, such as a fold. The matrix is not copied."""
        return replace(self, samples=self.samples[np.asarray(samples)])


def _float32(values: NDArray[Any]) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):  # The core refuses the infinities that result.
        return np.require(values, np.float32, requirements=["C", "A"])


def _pack_dense(X: NDArray[Any]) -> NDArray[np.uint64] | None:
    """None unless every value is 0 or 1."""
    octets = np.zeros((8 * -(-len(X) // 64), X.shape[1]), np.uint8)
    for bit in range(8):
        ones = X[bit::8] == 1
        if np.count_nonzero(ones) != np.count_nonzero(X[bit::8]):
            return None
        octets[: len(ones)] |= ones * np.uint8(1 << bit)
    return np.ascontiguousarray(octets.T).view("<u8").astype(np.uint64, copy=False)


def _pack_sparse(X: Any) -> NDArray[np.uint64]:
    n_samples, n_features = X.shape
    width = -(-n_samples // 64)
    places = np.repeat(width * np.arange(n_features), np.diff(X.indptr)) + X.indices // 64
    words = np.zeros(n_features * width, np.uint64)
    # No entry is repeated, so adding sets bits, and NumPy has a fast path for it.
    np.add.at(words, places, np.uint64(1) << (X.indices % 64).astype(np.uint64))
    return words.reshape(n_features, width)


class Trees(NamedTuple):
    """The nodes of all trees, one tree after another, each starting with its root."""

    starts: NDArray[np.int64]
    """Tree t has the nodes ``starts[t]:starts[t + 1]``."""
    feature: NDArray[np.int32]
    """The feature that a node splits on, or −1 for a leaf."""
    value: NDArray[np.float32]
    """A split's threshold, or a leaf's mean label, from 0 to 1. Larger values go right."""
    left: NDArray[np.uint32]
    """A split's left child, counted from its tree's root. The right child follows the left."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], n_features: int) -> Self:
        """Check and adopt what ``_asdict()`` gave, after it has been through a file."""
        trees = cls._typed(arrays)
        _core.forest_check(trees, n_features)
        return trees

    @classmethod
    def _typed(cls, arrays: Mapping[str, Any]) -> Self:
        """The arrays in the form that the core takes. It checks their contents."""
        checked: list[Any] = []
        for name, dtype in zip(cls._fields, ("int64", "int32", "float32", "uint32"), strict=True):
            array = np.asarray(arrays.get(name))
            if array.ndim != 1 or not np.can_cast(array.dtype, dtype, "equiv"):
                raise InputError(f"The forest's array {name!r} is damaged. Train the model again.")
            checked.append(np.require(array, dtype, requirements=["C", "A"]))
        return cls(*checked)

    def split_counts(self, n_features: int) -> NDArray[np.int64]:
        """How many nodes split on each feature."""
        return np.bincount(self.feature[self.feature >= 0], minlength=n_features)

    def compact(self) -> tuple[NDArray[np.intp], Self]:
        """The features in use, and the same trees for a matrix of only those."""
        used = self.split_counts(1) > 0
        numbers = np.append(np.cumsum(used) - 1, -1).astype(np.int32)
        return np.flatnonzero(used), self._replace(feature=numbers[self.feature])

    def predict(self, matrix: ForestMatrix, threads: int) -> NDArray[np.float64]:
        """The mean of each sample's leaves. Of two classes, the probability of the second."""
        trees = self._typed(self._asdict())
        return _core.forest_predict(trees, matrix.stored, matrix.samples, threads)


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees, and what was learned while growing them."""

    trees: Trees
    weights: NDArray[np.float64]
    gains: NDArray[np.float64]
    """Each feature's fall in Gini impurity or in squared error, summed over its splits."""
    out_of_bag: NDArray[np.float64]
    """Each sample's mean prediction by the trees that did not draw it; NaN if all did."""


def grow(
    matrix: ForestMatrix,
    labels: NDArray[Any],
    weights: NDArray[np.float64],
    *,
    n_trees: int,
    candidates: int,
    node_size: int,
    seed: int,
    threads: int,
) -> Forest:
    """Grow trees that draw `candidates` features at each node, in proportion to `weights`.

    `labels` are 0 and 1 for two classes, or a quantity scaled to lie from 0 to 1.
    """
    with progress("Growing trees", n_trees) as report:
        settings = (n_trees, candidates, node_size, seed, threads, report)
        arrays, gains, out_of_bag = _core.forest_grow(
            matrix.stored, matrix.samples, _float32(labels), weights, *settings
        )
    return Forest(Trees(*arrays), weights, gains, out_of_bag)

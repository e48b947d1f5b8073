from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Matrix: TypeAlias = (
    tuple[NDArray[np.uint64], int]
    | NDArray[np.float32]
    | tuple[NDArray[np.uint64], NDArray[np.uint32], NDArray[np.float32], int]
)

class _Trees(Protocol):
    @property
    def starts(self) -> NDArray[np.int64]: ...
    @property
    def feature(self) -> NDArray[np.int32]: ...
    @property
    def value(self) -> NDArray[np.float32]: ...
    @property
    def left(self) -> NDArray[np.uint32]: ...

def forest_grow(
    matrix: _Matrix,
    samples: NDArray[np.uint32],
    labels: NDArray[np.bool_],
    weights: NDArray[np.float64],
    trees: int,
    candidates: int,
    node_size: int,
    seed: int,
    threads: int,
    progress: Callable[[int], None] | None,
) -> tuple[
    tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32], NDArray[np.uint32]],
    NDArray[np.float64],
    NDArray[np.float64],
]:
    """Grow trees. Returns their arrays, each feature's Gini gain and out-of-bag predictions."""

def forest_check(trees: _Trees, features: int) -> None:
    """Raise InputError unless the arrays describe trees on so many features."""

def forest_predict(
    trees: _Trees, matrix: _Matrix, samples: NDArray[np.uint32], threads: int
) -> NDArray[np.float64]:
    """The probability of class 1 for each of `samples`."""

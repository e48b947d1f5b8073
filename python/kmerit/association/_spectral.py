"""What a mixed model needs of kinship, however that is held.

K is scaled to a mean diagonal of 1, and a phenotype of heritability h varies as V = hK + (1 − h)I.
Along K's eigenvectors, V is diagonal for every h.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kmerit._bits import Floats, Indices

USUAL_HERITABILITY = 0.9


def variances(h: float, values: Floats) -> Floats:
    """V's eigenvalues, from K's."""
    return h * (values - 1) + 1


def signs(size: int, count: int, seed: int) -> Floats:
    """Columns of ±1. They go by position, so samples in name order get theirs by name."""
    return np.random.default_rng(seed).choice([-1.0, 1.0], (size, count))


@dataclass(frozen=True)
class Rotated:
    """Columns Z along K's eigenvectors: Zᵀ f(K) Z is Cᵀ diag(f(`values`)) C for `coordinates` C.

    `back` turns diag(f(`values`)) C, or combinations of its columns, into f(K) Z.
    """

    values: Floats
    coordinates: Floats
    back: Callable[[Floats], Floats]

    def power(self, h: float, exponent: float) -> Floats:
        """V to this power, times the columns."""
        return self.back(self.coordinates * variances(h, self.values)[:, np.newaxis] ** exponent)


class Relatedness(ABC):
    """Where a method is iterative, it is accurate for heritabilities up to the `h` given."""

    size: int
    is_exact = False

    @abstractmethod
    def rotate(self, columns: Floats, h: float = USUAL_HERITABILITY) -> Rotated: ...

    @abstractmethod
    def spectrum(self, h: float = USUAL_HERITABILITY) -> tuple[Floats, Floats]:
        """Values and weights, such that the trace of f(K) is the weighted sum of f(values)."""

    @abstractmethod
    def components(self, count: int) -> tuple[Floats, Floats]:
        """The `count` largest eigenvalues, less any that are zero, and their eigenvectors."""

    @abstractmethod
    def diagonal(self, h: float) -> Floats:
        """Of V⁻¹."""

    @abstractmethod
    def among(self, rows: Indices) -> Floats:
        """K for a few thousand samples at most, up to how it is centred."""

    def probes(self, h: float, count: int) -> Floats:
        """Random columns whose covariance is V⁻¹."""
        return self.rotate(signs(self.size, count, 0), h).power(h, -0.5)


def leading(values: Floats, vectors: Floats, count: int) -> tuple[Floats, Floats]:
    order = np.argsort(-values)[:count]
    order = order[values[order] > 1e-9 * values.max(initial=1)]
    return values[order], vectors[:, order]

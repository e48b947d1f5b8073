"""Kinship made ready for mixed models: decomposed whole, or for a large cohort, iteratively."""

from functools import cached_property, partial

import numpy as np

from kmerit._bits import Floats, Indices
from kmerit._errors import InputError
from kmerit.association._iterative import Iterative
from kmerit.association._spectral import (
    USUAL_HERITABILITY,
    Relatedness,
    Rotated,
    leading,
    variances,
)
from kmerit.index import kinship
from kmerit.index.parts import Parts
from kmerit.resources.blas import interruptibly, one_thread
from kmerit.resources.running import progress

__all__ = ["USUAL_HERITABILITY", "Dense", "Relatedness", "Rotated", "check_size", "relatedness"]

MAX_SAMPLES = 1_000_000

# Above this many samples a few leading components are much quicker than all of them.
_MAX_WHOLE = 600


def check_size(n_samples: int) -> None:
    if n_samples > MAX_SAMPLES:
        raise InputError(
            f"Allowing for kinship takes at most {MAX_SAMPLES:,} samples, and there are "
            f"{n_samples:,}. Use --strata, or label fewer samples."
        )


def relatedness(parts: Parts, samples: Indices, threads: int) -> Relatedness:
    """Of some `samples` of an index, which should be in name order."""
    check_size(len(samples))
    kind = Dense if len(samples) <= kinship.MAX_DENSE else Iterative
    return kind(kinship.Kinship(parts, samples, threads))


class Dense(Relatedness):
    is_exact = True

    def __init__(self, source: kinship.Kinship) -> None:
        self.size, self._budget = source.size, source.parts.resources.budget
        self.matrix = source.matrix()
        self.matrix /= self.matrix.diagonal().mean() or 1.0
        self._components: dict[int, tuple[Floats, Floats]] = {}

    @cached_property
    def decomposition(self) -> tuple[Floats, Floats]:
        """All the eigenvalues and eigenvectors."""
        self._budget.require(4 * self.matrix.nbytes, "The mixed model", "use --strata")
        with progress("Decomposing kinship"):
            values, vectors = interruptibly(np.linalg.eigh, self.matrix)
        return np.maximum(values, 0), vectors

    def rotate(self, columns: Floats, h: float = USUAL_HERITABILITY) -> Rotated:
        values, vectors = self.decomposition
        return Rotated(values, vectors.T @ columns, partial(np.matmul, vectors))

    def spectrum(self, h: float = USUAL_HERITABILITY) -> tuple[Floats, Floats]:
        return self.decomposition[0], np.ones(self.size)

    def components(self, count: int) -> tuple[Floats, Floats]:
        if self.size <= _MAX_WHOLE or count > self.size // 20 or not self.matrix.diagonal().any():
            return leading(*self.decomposition, count)
        if count not in self._components:
            from scipy.sparse.linalg import eigsh

            start = np.random.default_rng(0).standard_normal(self.size)
            with one_thread():
                values, vectors = eigsh(self.matrix, count, v0=start)
            self._components[count] = leading(values, vectors, count)
        return self._components[count]

    def diagonal(self, h: float) -> Floats:
        values, vectors = self.decomposition
        return np.asarray(np.einsum("ij,ij,j->i", vectors, vectors, 1 / variances(h, values)))

    def among(self, rows: Indices) -> Floats:
        return self.matrix[np.ix_(rows, rows)]

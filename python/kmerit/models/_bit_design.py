"""Presence features as a design matrix for the solvers of `kmerit.codata`."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from kmerit import _core
from kmerit._bits import Bits, Floats, Indices, pack, unpack, worthwhile
from kmerit.codata.solvers import Design, centre_gram
from kmerit.screening.pool import take_bits

_MAX_POPCOUNT_WEIGHTS = 32
_LISTED_DENSITY = 0.15


class BitDesign(Design):
    """Some samples of rows of bits. Columns are centred, and multiplied by `scales` if given."""

    def __init__(
        self, bits: Bits, samples: Indices, threads: int, scales: Floats | None = None
    ) -> None:
        n, self._bits = len(samples), take_bits(bits, samples)
        self._threads = threads
        mean = np.bitwise_count(self._bits).sum(axis=1) / n
        super().__init__(n, mean, mean * (1 - mean) * n / (n - 1), standardize=False)
        if scales is not None:
            self.factor, self.squares = self.factor * scales, self.squares * scales**2

    @cached_property
    def _sum_by_feature(self) -> Callable[[Floats], Floats]:
        return self._summer(self._bits)

    @cached_property
    def _sum_by_sample(self) -> Callable[[Floats], Floats]:
        words = [slice(word, word + 1) for word in range(self._bits.shape[1])]
        rows = np.vstack([pack(unpack(self._bits[:, word], 64).T.copy()) for word in words])
        return self._summer(rows[: self.shape[0]])

    def _summer(self, rows: Bits) -> Callable[[Floats], Floats]:
        """The function that multiplies `rows` by a matrix."""
        sums: Callable[[Floats, int], Floats] = partial(_core.sum_bits, rows)
        if self.mean.sum() < _LISTED_DENSITY * self.shape[1]:
            sums = _core.BitLists(rows, self._threads).sums
        count, threads = len(rows), worthwhile(self._threads, rows)
        return lambda v: sums(np.ascontiguousarray(v.T), threads).reshape(v.shape[1], count).T

    def columns(self, features: Indices) -> Floats:
        raw = unpack(self._bits[features], self.shape[0]).T
        return np.asarray((raw - self.mean[features]) * self.factor[features])

    def gram(self, features: Indices, weights: Floats) -> Floats:
        n, p = self.shape
        distinct, kind = np.unique(weights * self.factor[features] ** 2, return_inverse=True)
        if len(distinct) > _MAX_POPCOUNT_WEIGHTS:
            return super().gram(features, weights)
        total, everyone = np.zeros((n, n)), np.arange(n, dtype=np.uint32)
        patterns = _core.Patterns.from_rows(self._bits, n)
        for number, weight in enumerate(distinct):
            counted = np.bincount(features[kind == number], minlength=p).astype(np.uint64)
            total += weight * patterns.gram(counted, everyone, self._threads)
        return centre_gram(total)

    def matmul(self, v: Floats) -> Floats:
        scaled = v * self.factor[:, None]
        return np.asarray(self._sum_by_sample(scaled) - np.einsum("i,ij->j", self.mean, scaled))

    def rmatmul(self, u: Floats) -> Floats:
        return self._sum_by_feature(u - u.mean(axis=0)) * self.factor[:, None]

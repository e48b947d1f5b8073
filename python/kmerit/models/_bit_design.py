"""Presence features as a design matrix for the solvers of `kmerit.codata`."""

from functools import cached_property

import numpy as np

from kmerit import _core
from kmerit._bits import Bits, pack, unpack
from kmerit.codata._design import Design, centre_gram
from kmerit.models._numbers import Floats, Indices, blocks

_MAX_POPCOUNT_WEIGHTS = 32


class BitDesign(Design):
    """Some samples of rows of bits. Columns are centred, and multiplied by `scales` if given."""

    def __init__(
        self, bits: Bits, samples: Indices, threads: int, scales: Floats | None = None
    ) -> None:
        n, width = len(samples), 64 * bits.shape[1]
        self._bits = np.empty((len(bits), -(-n // 64)), dtype=np.uint64)
        for block in blocks(len(bits), width):
            self._bits[block] = pack(unpack(bits[block], width).take(samples, axis=1))
        self._by_feature, self._threads = _core.Patterns.from_rows(self._bits, n), threads
        mean = np.bitwise_count(self._bits).sum(axis=1) / n
        super().__init__(n, mean, mean * (1 - mean) * n / (n - 1), standardize=False)
        if scales is not None:
            self.factor, self.squares = self.factor * scales, self.squares * scales**2

    @cached_property
    def _by_sample(self) -> _core.Patterns:
        n, p = self.shape
        words = [slice(word, word + 1) for word in range(self._bits.shape[1])]
        rows = np.vstack([pack(unpack(self._bits[:, word], 64).T.copy()) for word in words])
        return _core.Patterns.from_rows(rows[:n], p)

    def columns(self, features: Indices) -> Floats:
        raw = unpack(self._bits[features], self.shape[0]).T
        return np.asarray((raw - self.mean[features]) * self.factor[features])

    def gram(self, features: Indices, weights: Floats) -> Floats:
        n, p = self.shape
        distinct, kind = np.unique(weights * self.factor[features] ** 2, return_inverse=True)
        if len(distinct) > _MAX_POPCOUNT_WEIGHTS:
            return super().gram(features, weights)
        total, everyone = np.zeros((n, n)), np.arange(n, dtype=np.uint32)
        for number, weight in enumerate(distinct):
            counted = np.bincount(features[kind == number], minlength=p).astype(np.uint64)
            total += weight * self._by_feature.gram(counted, everyone, self._threads)
        return centre_gram(total)

    def matmul(self, v: Floats) -> Floats:
        scaled = v * self.factor[:, None]
        return self._product(self._by_sample, scaled) - np.einsum("i,ij->j", self.mean, scaled)

    def rmatmul(self, u: Floats) -> Floats:
        return self._product(self._by_feature, u - u.mean(axis=0)) * self.factor[:, None]

    def _product(self, patterns: _core.Patterns, values: Floats) -> Floats:
        every = np.arange(len(patterns), dtype=np.uint32)
        return patterns.sums(every, np.ascontiguousarray(values), self._threads)

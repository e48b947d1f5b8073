"""Kinship: the centred, unstandardised Gram matrix of samples over common k-mers.

Sums are of whole numbers until the centring, so the order of patterns and parts is immaterial.
"""

from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits, Floats, Ids, Indices, Mask, is_frequent, pack
from kmerit._errors import InputError
from kmerit.index._descent import SKETCH, Descent
from kmerit.index.parts import Parts
from kmerit.resources.running import progress

COMMON = 0.01
MAX_DENSE = 20_000
"""The most samples whose kinship is held as a matrix."""

# Whole numbers below 2 to this power add exactly in floating point, with a bit to spare.
_EXACT_BITS = 52
_PATTERNS_AT_ONCE = 1 << 15
# Gains and losses along a tree are used if they are so many times fewer than the patterns' terms.
_WORTHWHILE = 2

Changes = tuple[Ids, NDArray[np.uint64]]
"""Patterns as their gains and losses, and the k-mers of each."""


def kinship(parts: Parts, analysed: Mask, threads: int, min_frequency: float = COMMON) -> Floats:
    """The matrix of the `analysed` samples, in the index's order."""
    samples = np.flatnonzero(analysed)
    if len(samples) > MAX_DENSE:
        raise InputError(
            f"A kinship matrix holds at most {MAX_DENSE:,} samples, and there are "
            f"{len(samples):,}. Index fewer samples."
        )
    return Kinship(parts, samples, threads, min_frequency).matrix()


class Kinship:
    """Of some `samples` of an index. Rows and columns follow their order."""

    def __init__(
        self, parts: Parts, samples: Indices, threads: int, min_frequency: float = COMMON
    ) -> None:
        self.parts, self.size, self.threads = parts, len(samples), threads
        self.samples, self._n_indexed = samples, len(parts.samples)
        analysed = np.zeros(self._n_indexed, np.bool_)
        analysed[samples] = True
        self._common = _Common(analysed, min_frequency, threads)

    def matrix(self, rows: Indices | slice = slice(None)) -> Floats:
        """Among some `rows`, and centred among them."""
        parts, samples = self.parts, self.samples[rows].astype(np.uint32)
        n = len(samples)
        # The sum, a part's own matrix, and its copy on the way from a worker.
        copies = 1 if len(parts) == 1 else 2 if parts.resources.cluster is None else 3
        need = copies * 8 * n * n + parts.scan_bytes()
        parts.resources.budget.require(need, f"The kinship matrix of {n:,} samples", "use --strata")
        grams = parts.map(partial(self._common.gram, samples))
        with progress("Summing kinship"):
            gram = next(grams)
            for more in grams:
                gram += more
                del more
        means = gram.sum(axis=1) / n
        # Row by row in place: at the largest size a second matrix would take 3 GB.
        centred, grand_mean = gram.view(np.float64), means.mean()
        for row, mean in enumerate(means):
            centred[row] = gram[row] - (means + mean) + grand_mean
        return centred

    @cached_property
    def _totals(self) -> tuple[int, int]:
        kmers, pairs = zip(*self.parts.map(self._common.totals), strict=True)
        return sum(kmers), sum(pairs)

    @property
    def mean_diagonal(self) -> float:
        return self._totals[1] / self.size**2

    @cached_property
    def _descent(self) -> tuple[Descent, Changes] | None:
        """The patterns along a tree of relatives, if that is quicker and fits in memory."""
        parts, common, budget = self.parts, self._common, self.parts.resources.budget
        patterns, terms = map(sum, zip(*parts.map(common.sizes), strict=True))
        if not patterns or self._n_indexed * SKETCH > budget.free() - parts.scan_bytes():
            return None
        with progress("Finding relatives"):
            step = -(-patterns // SKETCH)
            tree = Descent.of(np.vstack([*parts.map(partial(common.rows, step))]), self.samples)
            # Other patterns than those that made the tree show what it saves.
            trial = parts.map(partial(common.changes, tree, slice(step // 2, None, step)))
            size = step * sum(len(stream) for stream, _ in trial)
            need = 16 * size + 64 * (self.threads + 1) * self.size + parts.scan_bytes()
            if _WORTHWHILE * size > terms or need > budget.free():
                return None
            streams, weights = zip(
                *parts.map(partial(common.changes, tree, slice(None))), strict=True
            )
            return tree, (np.concatenate(streams), np.concatenate(weights))

    def times(self, columns: Floats) -> Floats:
        """The matrix times `columns`, by one pass over the patterns. Good to about 7 digits."""
        centred = columns - columns.mean(axis=0)
        unit = np.ldexp(1.0, np.frexp(np.abs(centred).sum(axis=0))[1] - _EXACT_BITS)
        whole = np.zeros((self._n_indexed, columns.shape[1]))
        whole[self.samples] = np.rint(centred / unit)
        coarser = 2.0 ** self._totals[0].bit_length()
        product = self._whole_product(whole, coarser)[self.samples] * (unit * coarser)
        return np.asarray(product - product.mean(axis=0))

    def _whole_product(self, whole: Floats, coarser: float) -> Floats:
        """The same whole numbers by either way. It may overwrite `whole`."""
        if self._descent is not None:
            tree, changes = self._descent
            whole[tree.samples] = _core.Patterns.product_of_changes(
                changes, tree.parents, whole[tree.samples], coarser, self.threads
            )
            return whole
        products = self.parts.map(partial(self._common.product, whole, coarser))
        total = next(products)
        for more in products:
            total += more
        return total


class _Common:
    """What is asked of each part, about the k-mers that are common among the `analysed`."""

    def __init__(self, analysed: Mask, min_frequency: float, threads: int) -> None:
        self._mask, self._n = pack(analysed[np.newaxis]), int(np.count_nonzero(analysed))
        self._min_frequency, self._threads = min_frequency, threads

    def _weights(self, part: _core.Index) -> tuple[NDArray[np.uint64], NDArray[np.uint32]]:
        [counts] = part.patterns.count(self._mask, self._threads)
        return part.pattern_kmers() * is_frequent(counts, self._n, self._min_frequency), counts

    def gram(self, samples: Ids, part: _core.Index) -> NDArray[np.int64]:
        return part.patterns.gram(self._weights(part)[0], samples, self._threads)

    def totals(self, part: _core.Index) -> tuple[int, int]:
        """The k-mers, and summed over them the pairs of samples that differ."""
        weights, counts = self._weights(part)
        kmers = [int(total) for total in np.bincount(counts, weights)]
        return sum(kmers), sum(total * n * (self._n - n) for n, total in enumerate(kmers))

    def sizes(self, part: _core.Index) -> tuple[int, int]:
        """The patterns, and summed over them the samples on the rarer side."""
        weights, counts = self._weights(part)
        counts = counts[weights > 0].astype(np.int64)
        return len(counts), int(np.minimum(counts, self._n - counts).sum())

    def rows(self, step: int, part: _core.Index) -> Bits:
        return part.patterns.rows(np.flatnonzero(self._weights(part)[0])[::step].astype(np.uint32))

    def changes(self, tree: Descent, some: slice, part: _core.Index) -> Changes:
        weights = self._weights(part)[0]
        ids = np.flatnonzero(weights)[some].astype(np.uint32)
        return part.patterns.changes(ids, tree.samples, tree.parents, self._threads), weights[ids]

    def product(self, whole: Floats, coarser: float, part: _core.Index) -> Floats:
        """X Xᵀ `whole`, with each k-mer's sum rounded to units of `coarser`."""
        weights, total = self._weights(part)[0], np.zeros_like(whole)
        common = np.flatnonzero(weights).astype(np.uint32)
        for start in range(0, len(common), _PATTERNS_AT_ONCE):
            ids = common[start : start + _PATTERNS_AT_ONCE]
            sums = np.rint(part.patterns.sums(ids, whole, self._threads) / coarser)
            total += part.patterns.totals(ids, sums * weights[ids, np.newaxis], self._threads)
        return total

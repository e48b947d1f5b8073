"""Array types, rows of bits, and the logistic functions that would cost an import of SciPy.

In a row of bits, sample i is bit i % 64 of word i // 64.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Bits = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Ids = NDArray[np.uint32]
Counts = NDArray[np.uint32]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Values = NDArray[Any]
"""Samples × features: booleans for presence, or numbers."""
Columns = dict[str, NDArray[Any]]


def pack(present: Mask) -> Bits:
    """Pack the last axis into words."""
    n_samples = present.shape[-1]
    packed = np.zeros((*present.shape[:-1], -(-n_samples // 64) * 8), dtype=np.uint8)
    packed[..., : -(-n_samples // 8)] = np.packbits(present, axis=-1, bitorder="little")
    return packed.view(np.uint64)


def unpack(rows: Bits, n_samples: int) -> Mask:
    """Undo `pack`."""
    as_bytes = np.ascontiguousarray(rows).view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1, count=n_samples, bitorder="little").view(np.bool_)


_BLOCK_BYTES = 1 << 22
_THREAD_WORDS = 1 << 20


def expit(log_odds: ArrayLike) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(log_odds))))


def logit(probability: float) -> float:
    return float(np.log(probability) - np.log1p(-probability))


def log_losses(log_odds: Floats, is_a: Mask) -> Floats:
    """Each sample's negative log-likelihood."""
    return np.asarray(np.logaddexp(0, np.where(is_a, -log_odds, log_odds)))


def blocks(count: int, bytes_each: int) -> list[slice]:
    """Cut `count` items into runs that are small enough to unpack."""
    step = max(1, _BLOCK_BYTES // max(bytes_each, 1))
    return [slice(start, start + step) for start in range(0, count, step)]


def worthwhile(threads: int, bits: Bits) -> int:
    """How many of `threads` repay their start in one pass over `bits`."""
    return min(threads, 1 + bits.size // _THREAD_WORDS)


def presence(bits: Bits, samples: Indices) -> Mask:
    """The chosen samples × features, from a row of bits per feature."""
    present = np.empty((len(bits), len(samples)), dtype=np.bool_)
    width = 64 * bits.shape[1]
    for block in blocks(len(bits), width):
        present[block] = unpack(bits[block], width).take(samples, axis=1)
    return present.T


def least_count(min_frequency: float, total: int) -> int:
    """The fewest of `total` samples that must have a feature, and that must lack it."""
    # 0.07 × 100 is a hair above 7 in floating point.
    return math.ceil(min_frequency * total - 1e-9)


def is_frequent(counts: NDArray[np.integer[Any]], total: int, min_frequency: float) -> Mask:
    """Whether the rarer of presence and absence reaches `min_frequency`."""
    least = least_count(min_frequency, total)
    return (counts >= least) & (counts <= total - least)

"""Rows of bits: sample i is bit i % 64 of word i // 64."""

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Mask = NDArray[np.bool_]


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

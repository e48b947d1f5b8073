from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .index import Index
from .samples import Samples

MINIMIZER_LEN: int

# A file, and the offset and length of a part in it.
_Place: TypeAlias = tuple[Path, int, int]
# A file, the first and past the last of its keys, and its k-mers with repeats.
_Bin: TypeAlias = tuple[Path, int, int, int]

def gather(
    samples: Samples,
    base: Index | Sequence[_Place],
    shape: tuple[int, bool],
    filter: tuple[int, int | None],
    shard: tuple[int, int],
    must_spill: bool,
    folder: Path,
    bytes: int,
    threads: int,
    progress: Callable[[int], None] | None,
) -> tuple[Index, list[_Bin] | None, int]:
    """Read `samples`, after those of `base`, within `bytes` of memory.

    Returns their index; or, if that does not fit, one without k-mers and the bins in `folder`.
    With `must_spill`, the last item is a digest of the samples' bases.
    """

def write_parts(
    blank: Index,
    groups: Sequence[tuple[Path, Sequence[_Bin]]],
    bytes: int,
    part_bytes: int,
    threads: int,
) -> tuple[list[tuple[Path, int, int]], NDArray[np.uint64]]:
    """Write each group of bins as parts, whose names start with the group's path.

    Returns each part's file, k-mers and `scan_bytes`; and each sample's k-mers in them all.
    """

def open_part(place: _Place) -> Index: ...
def index_to_bytes(index: Index) -> bytes: ...
def index_from_bytes(data: bytes) -> Index: ...
def keep_heaps_small() -> None:
    """From now on, have the allocator hand large blocks back at once."""

def release_memory() -> None:
    """Hand freed memory back to the system."""

def held_bytes(index: Index) -> int: ...
def scan_bytes(index: Index) -> int:
    """The memory that a scan of `index` takes."""

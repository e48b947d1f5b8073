"""An index as parts: `_core.Index` objects of the same samples that share no k-mer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._errors import InputError
from kmerit.files.writing import PathLike, replacing
from kmerit.index._manifest import WHOLE, Manifest, Part
from kmerit.resources.options import Resources
from kmerit.resources.running import counted

T = TypeVar("T")

REBUILD = "make it again with this --memory, which splits it into smaller parts"

SPARE_SHARE = 0.2
"""Of the free memory, what a caller of `subsets` leaves unplanned, besides one open part."""


class Parts(ABC):
    """What every consumer of an index sees, wherever the parts are."""

    k: int
    stranded: bool
    resources: Resources
    shard = WHOLE

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def parts(self) -> Iterator[_core.Index]:
        """Each part in turn. Keep one at a time, to stay within a memory budget."""

    def map(self, work: Callable[[_core.Index], T]) -> Iterator[T]:
        """Apply `work` to each part, in order. It and its results must pickle."""
        return map(work, self.parts())

    def subsets(self, ids: Sequence[NDArray[np.uint32]]) -> Iterator[_core.Index]:
        """The k-mers of some patterns of each part. Empty subsets may be left out, but not all."""
        return map(_core.Index.subset, self.parts(), ids)

    def together(self) -> list[_core.Index]:
        """All the parts at once. Refuses if the budget cannot hold them."""
        return list(self.parts())

    def joined(self) -> "Parts":
        """The index as one part, to be used here. Refuses if the budget cannot hold it."""
        parts = self.together()
        if len(parts) > 1:
            size = sum(map(_core.scan_bytes, parts))
            self.resources.budget.require(2 * size, "The whole index, joined into one part,")
        whole = parts[0] if len(parts) == 1 else _core.Index.concat(parts)
        return HeldParts(whole, Resources(self.resources.threads))

    def unbudgeted(self) -> _core.Index | None:
        """The only part, if there is just one and it can be used here without counting the cost."""
        is_free = self.resources.budget.limit is None and self.resources.cluster is None
        return next(self.parts()) if is_free and len(self) == 1 else None

    def using(self, resources: Resources) -> Self:
        """The same index, to be scanned with other resources. Refuses if they are too small."""
        other = copy(self)
        other.resources = resources
        resources.budget.require(other.scan_bytes(), "A scan of the index", REBUILD)
        return other

    @abstractmethod
    def scan_bytes(self) -> int:
        """The memory that a scan takes beyond what is held now."""

    @abstractmethod
    def source(self) -> _core.Index | list[tuple[Path, int, int]]:
        """The parts as `_core.gather` takes them."""

    @property
    @abstractmethod
    def samples(self) -> list[str]: ...

    @property
    @abstractmethod
    def n_kmers(self) -> int: ...

    @abstractmethod
    def sample_letters(self) -> NDArray[np.uint64]: ...

    @abstractmethod
    def sample_kmers(self) -> NDArray[np.uint64]: ...

    @abstractmethod
    def depths(self) -> NDArray[np.uint32]:
        """Per sample: the minimum depth applied to a read set, else 0."""

    @abstractmethod
    def save(self, path: PathLike) -> None: ...


class HeldParts(Parts):
    """An index that is one part, held in memory or mapped."""

    def __init__(self, part: _core.Index, resources: Resources) -> None:
        self._part, self.resources = part, resources
        self.k, self.stranded = part.k, part.stranded

    def __len__(self) -> int:
        return 1

    def parts(self) -> Iterator[_core.Index]:
        yield self._part

    def scan_bytes(self) -> int:
        return _core.scan_bytes(self._part) - _core.held_bytes(self._part)

    def source(self) -> _core.Index:
        return self._part

    @cached_property
    def samples(self) -> list[str]:
        return self._part.names()

    @cached_property
    def n_kmers(self) -> int:
        return int(self._part.pattern_kmers().sum())

    def sample_letters(self) -> NDArray[np.uint64]:
        return self._part.sample_letters()

    def sample_kmers(self) -> NDArray[np.uint64]:
        return self._part.sample_kmers()

    def depths(self) -> NDArray[np.uint32]:
        return self._part.depths()

    def save(self, path: PathLike) -> None:
        with replacing(path) as temporary:
            self._part.save(temporary)


class StoredParts(Parts):
    """An index whose parts are on disk, and are mapped one at a time.

    It keeps `owner` alive, for files that are temporary.
    """

    def __init__(self, manifest: Manifest, resources: Resources, owner: object = None) -> None:
        self.manifest, self.resources, self._owner = manifest, resources, owner
        self.k, self.stranded, self.shard = manifest.k, manifest.stranded, manifest.shard

    def __len__(self) -> int:
        return len(self.manifest.parts)

    def parts(self) -> Iterator[_core.Index]:
        for part in self._whole():
            yield part.open()

    def map(self, work: Callable[[_core.Index], T]) -> Iterator[T]:
        cluster = self.resources.cluster
        results = (map if cluster is None else cluster.map)(partial(_apply, work), self._whole())
        yield from counted(results, "Reading the index's parts", len(self))

    def subsets(self, ids: Sequence[NDArray[np.uint32]]) -> Iterator[_core.Index]:
        pairs = list(zip(self._whole(), ids, strict=True))
        pairs = [pair for pair in pairs if len(pair[1])] or pairs[:1]
        if (cluster := self.resources.cluster) is not None:
            yield from map(_core.index_from_bytes, cluster.map(_subset_bytes, pairs))
            return
        spare = int(SPARE_SHARE * max(self.resources.budget.free(), 0))
        more = spare // max(self.scan_bytes(), 1)
        with ThreadPoolExecutor(min(self.resources.n_threads, 1 + more)) as pool:
            yield from pool.map(_subset, pairs)

    def together(self) -> list[_core.Index]:
        size = sum(part.scan_bytes for part in self._whole())
        self.resources.budget.require(size, "The whole index, which this command holds at once,")
        return super().together()

    def _whole(self) -> list[Part]:
        if self.shard != WHOLE:
            raise InputError(
                f"The index is only shard {self.shard} of the k-mers. Join all the shards with "
                "`kmerit merge`, and use its result."
            )
        return self.manifest.parts

    def scan_bytes(self) -> int:
        if self.resources.cluster is not None:
            return 0
        return max(part.scan_bytes for part in self.manifest.parts)

    def source(self) -> list[tuple[Path, int, int]]:
        return [part.place() for part in self.manifest.parts]

    @property
    def samples(self) -> list[str]:
        return self.manifest.samples

    @property
    def n_kmers(self) -> int:
        return sum(part.kmers for part in self.manifest.parts)

    def sample_letters(self) -> NDArray[np.uint64]:
        return np.array(self.manifest.letters, dtype=np.uint64)

    def sample_kmers(self) -> NDArray[np.uint64]:
        return np.array(self.manifest.kmers, dtype=np.uint64)

    def depths(self) -> NDArray[np.uint32]:
        return np.array(self.manifest.depths, dtype=np.uint32)

    def save(self, path: PathLike) -> None:
        self.manifest.write(path, embed=True)


def _apply(work: Callable[[_core.Index], T], part: Part) -> T:
    return work(part.open())


def _subset(pair: tuple[Part, NDArray[np.uint32]]) -> _core.Index:
    return pair[0].open().subset(pair[1])


def _subset_bytes(pair: tuple[Part, NDArray[np.uint32]]) -> bytes:
    return _core.index_to_bytes(_subset(pair))

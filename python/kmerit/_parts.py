"""An index as parts: `_core.Index` objects of the same samples that share no k-mer."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._files import PathLike, replacing

T = TypeVar("T")


class Parts:
    """An index that is one part, held in memory or mapped."""

    def __init__(self, part: _core.Index) -> None:
        self._part = part
        self.k = part.k
        self.stranded = part.stranded

    def __len__(self) -> int:
        return 1

    def parts(self) -> Iterator[_core.Index]:
        """Each part in turn. Keep one at a time, to stay within a memory budget."""
        yield self._part

    def map(self, work: Callable[[_core.Index], T]) -> Iterator[T]:
        """Apply `work` to each part, in order. It and its results must pickle."""
        return map(work, self.parts())

    @cached_property
    def samples(self) -> list[str]:
        return self._part.names()

    def sample_letters(self) -> NDArray[np.uint64]:
        return self._part.sample_letters()

    def sample_kmers(self) -> NDArray[np.uint64]:
        return self._part.sample_kmers()

    def depths(self) -> NDArray[np.uint32]:
        """Per sample: the minimum depth applied to a read set, else 0."""
        return self._part.depths()

    def save(self, path: PathLike) -> None:
        with replacing(path) as temporary:
            self._part.save(temporary)

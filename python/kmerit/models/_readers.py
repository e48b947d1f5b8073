"""A model's features, and how to read their values off new samples.

Each reader also judges whether a sample is familiar: like the training set in a way that needs no
label. Their fields are what a model file stores.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Floats, Indices, Mask, Values, blocks, presence
from kmerit._errors import InputError
from kmerit.features import families as _families
from kmerit.index.building import Reads
from kmerit.index.lookup import look_up
from kmerit.index.parts import Parts
from kmerit.models._sites import Sites
from kmerit.samples import Matrix

_FARTHER = 2
_WIDEST_GAP = 100
_BATCH_VALUES = 1 << 26
_BATCH_FILES = 256
_BATCH_RECORDS = 1 << 15


class Batch(NamedTuple):
    """Consecutive samples' values, and for each what `Sites` and the reader make of it."""

    values: Values
    familiar: Mask
    uncalled: Indices
    incomplete: Mask

    @classmethod
    def whole(cls, values: Values, familiar: Mask) -> Self:
        return cls(values, familiar, np.zeros(len(values), np.intp), np.zeros_like(familiar))


@dataclass(frozen=True, eq=False)
class Data:
    """Samples in one of three forms: their sequences, an index of them, or a matrix."""

    sequences: _core.Samples | None = None
    index: Parts | None = None
    matrix: Matrix | None = None
    reads: Reads = field(default_factory=Reads)
    threads: int = 1


@dataclass(frozen=True, eq=False)
class Kmers:
    """Features that are sets of k-mers. A sample has one when it has at least half of the set."""

    k: int
    stranded: bool
    runs: NDArray[np.uint8]
    """Text with a line of bases for each run of k-mers."""
    owners: NDArray[np.uint32]
    """Each run's feature. Every feature has a run."""
    markers: list[str]
    """Some of the training set's commonest k-mers."""
    least_markers: int
    lengths: list[int] | None
    """The fewest and most bases of a familiar sample."""
    sites: Sites | None = None

    unlike: ClassVar[str] = "they lack its common k-mers, or are of quite another length"

    def __len__(self) -> int:
        return int(self.owners.max()) + 1 if len(self.owners) else 0

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_finders"}

    def columns(self) -> dict[str, Any]:
        """Each feature's longest run, and its numbers of k-mers and runs."""
        lines = self._lines()
        kmers = np.array([len(line) + 1 - self.k for line in lines], dtype=np.int64)
        order = np.lexsort((-kmers, self.owners))
        longest = order[np.searchsorted(self.owners[order], np.arange(len(self)))]
        return {
            "feature": [lines[run] for run in longest],
            "n_kmers": np.bincount(self.owners, weights=kmers).astype(np.int64),
            "n_runs": np.bincount(self.owners),
        }

    def read(self, data: Data, samples: Indices) -> Iterator[Batch]:
        if data.index is not None:
            yield self._query(data.index, samples, data.threads)
            return
        width = len(self) + sum(map(len, self.probes))
        finders, columns = self._finders
        for batch in _batches(_sequences(data), samples, width):
            found = _core.find_features(
                finders, batch, data.reads.min_quality, data.reads.min_depth, data.threads
            )
            values, probes = np.hsplit(found.reshape(len(batch), -1), [len(self)])
            fits = _has_length(batch, self.lengths, data.threads)
            yield self._judge(values, probes[:, columns], fits)

    @property
    def probes(self) -> list[list[str]]:
        """The single k-mers that are looked for besides the features."""
        return [self.markers, *([self.sites.kmers, self.sites.core] if self.sites else [])]

    def _judge(self, values: Mask, probes: Mask, fits: Mask | bool = True) -> Batch:
        markers, *more = np.hsplit(probes, np.cumsum([len(each) for each in self.probes])[:-1])
        familiar = (markers.sum(axis=1) >= self.least_markers) & fits
        if self.sites is None:
            return Batch.whole(values, familiar)
        called, uncalled = self.sites.call(values, more[0])
        return Batch(called, familiar, uncalled, self.sites.incomplete(called, more[1]))

    @cached_property
    def _finders(self) -> tuple[list[_core.Finder], Indices]:
        """One for the features and one for all probes, since each costs a pass over a sample; and
        each probe's column in the second, which may hold no k-mer twice."""
        listed = [kmer for own in self.probes for kmer in own]
        probes = _families.parse(listed, stranded=self.stranded)
        kmers, columns = np.unique([each.feature for each in probes], return_inverse=True)
        sets = [
            (self.runs, self.owners, len(self)),
            (as_text(kmers.tolist()), np.arange(len(kmers), dtype=np.uint32), len(kmers)),
        ]
        return [_core.Finder(*each, self.k, self.stranded) for each in sets], columns

    def _lines(self) -> list[str]:
        return self.runs.tobytes().decode("ascii").split()

    def _query(self, index: Parts, samples: Indices, threads: int) -> Batch:
        """Ask an index for each k-mer in turn."""
        if (index.k, index.stranded) != (self.k, self.stranded):
            built, wanted = (
                f"k = {k}{' and --stranded' if stranded else ''}"
                for k, stranded in ((index.k, index.stranded), (self.k, self.stranded))
            )
            raise InputError(
                f"The index was built with {built}, and the model with {wanted}. "
                "Give the sequences themselves, or index them as the model was."
            )

        def holders(kmers: list[str]) -> Mask:
            return presence(look_up(index, kmers, threads), samples).T

        lines, order = self._lines(), np.argsort(self.owners, kind="stable")
        starts = np.searchsorted(self.owners[order], np.arange(len(self) + 1))
        values = np.empty((len(self), len(samples)), dtype=np.bool_)
        for block in blocks(len(self), 16 * len(samples)):
            kmers: list[str] = []
            bounds = [0]
            for feature in range(len(self))[block]:
                for run in order[starts[feature] : starts[feature + 1]]:
                    line = lines[run]
                    kmers += (line[end - self.k : end] for end in range(self.k, len(line) + 1))
                bounds.append(len(kmers))
            found = np.add.reduceat(holders(kmers), bounds[:-1], dtype=np.uint32)
            values[block] = 2 * found >= np.diff(bounds)[:, None]
        probes = [kmer for own in self.probes for kmer in own]
        return self._judge(values.T, holders(probes).T if probes else values.T[:, :0])


@dataclass(frozen=True, eq=False)
class Words:
    """Features of any family, by their spellings."""

    stranded: bool
    spellings: list[str]
    families: list[str]
    lengths: list[int] | None
    """The fewest and most bases of a familiar sample."""

    unlike: ClassVar[str] = "they are of quite another length"

    def __len__(self) -> int:
        return len(self.spellings)

    def columns(self) -> dict[str, Any]:
        return {"feature": self.spellings, "family": self.families}

    def read(self, data: Data, samples: Indices) -> Iterator[Batch]:
        if data.index is not None:
            raise InputError(
                "This model's features are words that an index does not hold. Give the sequences "
                "themselves, or train the model on an index."
            )
        for batch in _batches(_sequences(data), samples, len(self)):
            bits = _families.presence(
                batch, self.spellings, stranded=self.stranded, threads=data.threads
            )
            familiar = _has_length(batch, self.lengths, data.threads)
            yield Batch.whole(presence(bits, np.arange(len(batch))), familiar)


@dataclass(frozen=True, eq=False)
class Columns:
    """Columns of a matrix, by name, with their means and spreads in the training set."""

    names: list[str]
    binary: bool
    mean: Floats
    spread: Floats
    farthest: float
    """The largest `distances` of a familiar sample."""

    unlike: ClassVar[str] = "their values lie far outside it, as on another scale"

    @classmethod
    def of(cls, names: list[str], values: Values, *, binary: bool) -> Self:
        """From the training samples' values, none of whose columns is constant."""
        columns = cls(names, binary, values.mean(axis=0), values.std(axis=0), 0.0)
        return replace(columns, farthest=_FARTHER * float(columns.distances(values).max()))

    def __len__(self) -> int:
        return len(self.names)

    def columns(self) -> dict[str, Any]:
        return {"feature": self.names}

    def distances(self, values: Values) -> Floats:
        """Each sample's distance from the training mean, in standard deviations per feature."""
        # A mean of absolute values: one feature that hardly varied in training cannot rule it.
        gaps = np.minimum(np.abs(values - self.mean) / self.spread, _WIDEST_GAP)
        return np.asarray(gaps.sum(axis=1) / max(len(self), 1))

    def read(self, data: Data, samples: Indices) -> Iterator[Batch]:
        if data.matrix is None:
            raise InputError("This model was trained on a matrix. Give one with --matrix.")
        places = {name: place for place, name in enumerate(data.matrix.features)}
        if absent := [name for name in self.names if name not in places]:
            raise InputError(
                f"The matrix lacks {len(absent):,} of the model's {len(self):,} features, such as "
                f"{absent[0]!r}. Name its columns as in the training matrix."
            )
        columns = np.array([places[name] for name in self.names], dtype=np.intp)
        values = data.matrix.values[np.ix_(samples, columns)]
        if self.binary:
            require_binary(values, self.names)
        yield Batch.whole(values, self.binary | (self.distances(values) <= self.farthest))


Reader = Kmers | Words | Columns


def as_text(lines: Sequence[str]) -> NDArray[np.uint8]:
    return np.frombuffer("\n".join(lines).encode("ascii"), dtype=np.uint8)


def require_binary(values: Values, names: Sequence[str]) -> None:
    if (odd := (values != 0) & (values != 1)).any():
        row, column = np.unravel_index(odd.argmax(), odd.shape)
        raise InputError(
            f"--method bayes needs features of 0 and 1, but {names[column]!r} holds "
            f"{values[row, column]:g}. Threshold the values, or use --method ridge, enet or forest."
        )


def count_bases(sequences: _core.Samples, samples: Indices, threads: int) -> NDArray[np.uint64]:
    """The letters of each sample that are A, C, G or T."""
    return _core.count_gc(sequences, samples.tolist(), threads)[1]


def _has_length(sequences: _core.Samples, lengths: list[int] | None, threads: int) -> Mask:
    if lengths is None:
        return np.ones(len(sequences), dtype=np.bool_)
    bases = count_bases(sequences, np.arange(len(sequences)), threads)
    return (bases >= lengths[0]) & (bases <= lengths[1])


def _sequences(data: Data) -> _core.Samples:
    if data.sequences is None:
        raise InputError("This model was trained on DNA. Give sequences in place of the matrix.")
    return data.sequences


def _batches(sequences: _core.Samples, samples: Indices, width: int) -> Iterator[_core.Samples]:
    most = _BATCH_FILES if _core.are_files(sequences) else _BATCH_RECORDS
    size = min(most, max(64, _BATCH_VALUES // max(width, 1)))
    for start in range(0, len(samples), size):
        yield sequences.select(samples[start : start + size].tolist())

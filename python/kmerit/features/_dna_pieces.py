"""The stretches of DNA that co-data describes: words, or the runs of k-mers in an index.

Each piece belongs to a *unit*, which a model takes or leaves whole. A word is its own unit, and a
run's unit is its pattern.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits, Floats, Indices, pack
from kmerit._errors import warn
from kmerit.features.families import parse
from kmerit.files.text import some

_BATCH = 20_000
_IUPAC = {"A": "A", "C": "C", "G": "G", "T": "T", "R": "AG", "Y": "CT", "S": "CG", "W": "AT"}
_IUPAC |= {"K": "GT", "M": "AC", "B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG"}

_CODES = np.array(["ACGT".find(chr(byte)) for byte in range(256)])
_GC = np.full(256, np.nan)
_GC[list(map(ord, _IUPAC))] = [np.mean([b in "CG" for b in bases]) for bases in _IUPAC.values()]


class Pieces(ABC):
    """Upper-case texts, and the unit of each."""

    @property
    @abstractmethod
    def texts(self) -> list[str]: ...

    @property
    @abstractmethod
    def units(self) -> Indices: ...

    @abstractmethod
    def match(self, spellings: Sequence[str]) -> tuple[Indices, Indices]:
        """Pairs of a position in `spellings`, which are canonical, and a unit that it describes."""

    def carriers(self) -> Bits:
        """For each text, a number that grows with the samples that have it."""
        return np.ones(len(self.texts), np.uint64)

    @cached_property
    def lengths(self) -> Indices:
        return np.array([len(text) - text.count("&") for text in self.texts], dtype=np.intp)

    def gc(self) -> Floats:
        """The share of G and C among the letters other than N. A degenerate one counts in part."""
        shares = [np.empty(0)]
        for count, letters, owners in self._batches():
            gc = _GC[letters]
            known = ~np.isnan(gc)
            totals = np.bincount(owners[known], minlength=count)
            shares.append(np.bincount(owners[known], gc[known], count) / totals.clip(1))
        return np.concatenate(shares)

    def complexity(self) -> Floats:
        """The entropy in bits of the pairs of adjacent bases: 0 for AAAA, and at most 4."""
        entropies = [np.empty(0)]
        for count, letters, owners in self._batches():
            codes = _CODES[letters]
            cells = 16 * owners[1:] + 4 * codes[:-1] + codes[1:]
            pairs = np.bincount(cells[(codes[:-1] >= 0) & (codes[1:] >= 0)], minlength=16 * count)
            pairs = pairs.reshape(count, 16)
            totals = pairs.sum(axis=1, keepdims=True).clip(1)
            entropies.append(np.sum(pairs / totals * np.log2(totals / pairs.clip(1)), axis=1))
        return np.concatenate(entropies)

    def _batches(self) -> Iterator[tuple[int, NDArray[np.uint8], Indices]]:
        """How many texts, their letters with an N after each text, and each letter's text."""
        for start in range(0, len(self.texts), _BATCH):
            texts = self.texts[start : start + _BATCH]
            letters = np.frombuffer("N".join([*texts, ""]).encode(), np.uint8)
            yield len(texts), letters, np.repeat(range(len(texts)), [len(t) + 1 for t in texts])


class Words(Pieces):
    """Features of any family, by their spellings."""

    def __init__(self, spellings: list[str], stranded: bool) -> None:
        self._spellings, self._stranded = spellings, stranded

    @cached_property
    def texts(self) -> list[str]:
        return [spelling.partition("@")[0] for spelling in self._spellings]

    @property
    def units(self) -> Indices:
        return np.arange(len(self._spellings))

    def match(self, spellings: Sequence[str]) -> tuple[Indices, Indices]:
        rows: dict[str, list[int]] = {}
        for row, spelling in enumerate(spellings):
            rows.setdefault(spelling, []).append(row)
        words = enumerate(parse(self._spellings, stranded=self._stranded))
        return _unzip([(row, unit) for unit, word in words for row in rows.get(word.feature, ())])


class Runs(Pieces):
    """The collapsed runs of an index. Parts are joined first, so that they cut no run."""

    def __init__(self, parts: list[_core.Index], threads: int) -> None:
        self.parts, self._threads = parts, threads
        self._index = parts[0] if len(parts) == 1 else _core.Index.concat(parts)
        self._everyone = pack(np.ones(len(self._index.names()), dtype=np.bool_))

    @property
    def texts(self) -> list[str]:
        return self._spelled[0]

    @property
    def units(self) -> Indices:
        return self._spelled[1]

    def carriers(self) -> Bits:
        counts: Bits = self._index.patterns.count(self._everyone[None], self._threads)[0].astype(
            np.uint64
        )
        return counts[self.units]

    def by_unit(self, feature_of: NDArray[np.integer[Any]]) -> Indices:
        """From a feature or −1 for each pattern of each part, to one for each unit."""
        if len(self.parts) == 1:
            return feature_of.astype(np.intp)
        features = np.full(len(self._index.patterns), -1)
        np.maximum.at(features, self._part_units, feature_of)
        return features[self._units_of(_rows(self._index))]

    def match(self, spellings: Sequence[str]) -> tuple[Indices, Indices]:
        """A sequence describes the pattern of each of its k-mers."""
        k = self._index.k
        usable = [len(text) >= k and not text.strip("ACGT") for text in spellings]
        if unusable := [text for text, ok in zip(spellings, usable, strict=True) if not ok]:
            warn(
                f"The co-data for {some(unusable)} is not used. With k = {k}, a feature must be "
                f"{k} or more bases, all A, C, G or T."
            )
        kmers = (
            (row, text[start : start + k])
            for row, text in enumerate(spellings)
            if usable[row]
            for start in range(len(text) - k + 1)
        )
        pairs: set[tuple[int, int]] = set()
        while batch := list(islice(kmers, _BATCH)):
            rows, texts = zip(*batch, strict=True)
            bits, found = self._index.query(_core.Samples.from_strings(texts, texts), self._threads)
            held = found > 0
            pairs.update(zip(np.array(rows)[held], self._units_of(bits[held]), strict=True))
        return _unzip(sorted(pairs))

    @cached_property
    def _spelled(self) -> tuple[list[str], Indices]:
        ids = np.arange(len(self._index.patterns), dtype=np.uint32)
        runs, patterns = self._index.spell(
            ids, np.zeros_like(ids), self._everyone, 0, self._threads
        )
        return runs, patterns.astype(np.intp)

    @cached_property
    def _part_units(self) -> Indices:
        return np.concatenate([self._units_of(_rows(part)) for part in self.parts])

    @cached_property
    def _numbers(self) -> dict[bytes, int]:
        return {row.tobytes(): unit for unit, row in enumerate(_rows(self._index))}

    def _units_of(self, rows: Bits) -> Indices:
        return np.array([self._numbers[row.tobytes()] for row in rows], dtype=np.intp)


def _rows(index: _core.Index) -> Bits:
    return index.patterns.rows(np.arange(len(index.patterns), dtype=np.uint32))


def _unzip(pairs: list[tuple[int, int]]) -> tuple[Indices, Indices]:
    first, second = np.array(pairs, dtype=np.intp).reshape(-1, 2).T.copy()
    return first, second

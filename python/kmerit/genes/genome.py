"""A reference with its genes: read and checked once, then used to place and name features."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, reduce
from weakref import WeakKeyDictionary

import numpy as np

from kmerit import _core
from kmerit._options import Options
from kmerit.genes._codes import genetic_code
from kmerit.genes._nearest import Integers, nearest_round
from kmerit.genes._sources import MAX_BASES, Paths, Source, read_sources
from kmerit.genes.gene import Gene
from kmerit.genes.places import CHANGE_COLUMNS, GENE_COLUMNS, PLACE_COLUMNS, Change, Places, Row
from kmerit.resources.running import thread_count

__all__ = ["MAX_BASES", "Cohort", "Gene", "Genome", "Paths", "Places", "genome_of", "load_genome"]

Cohort = tuple[_core.Index, list[int]]
"""A whole index, and the samples of it that are analysed, as a row of bits."""

_CONTIG, _START, _END, _REVERSE, _COUNT, _SCORE = range(6)

_LOADED: WeakKeyDictionary[Options, Genome | None] = WeakKeyDictionary()


class Genome:
    """The contigs of one or more files. Those of annotated files come first, and are tried first.

    Attributes
    ----------
    genes : dict of str to list of Gene, or None
        By contig and then by start. None if no file is annotated.
    numbered : list of Gene
        The same genes, by the numbers that the core knows them by.
    """

    def __init__(self, sources: list[Source], threads: int) -> None:
        self._main = [source for source in sources if source.genes] or sources
        self._rest = [source for source in sources if source not in self._main]
        self._threads, ordered = threads, self._main + self._rest
        self.contigs = _joined(ordered)
        self.lengths = {s.prefix + name: size for s in ordered for name, size in s.lengths.items()}
        self.names = list(self.lengths)
        self._circular = {name for source in sources for name in source.circular}
        # Ties between genes must not depend on the order of rows.
        self.numbered = sorted(
            (gene for source in sources for gene in source.genes),
            key=lambda gene: (gene.contig, gene.start, gene.end, gene.names),
        )
        self.genes: dict[str, list[Gene]] | None = {} if self.numbered else None
        self._first: dict[str, int] = {}
        for number, gene in enumerate(self.numbered):
            assert self.genes is not None
            self.genes.setdefault(gene.contig, []).append(gene)
            self._first.setdefault(gene.contig, number)
        self.codes = {gene.code: genetic_code(gene.code) for gene in self.numbered if gene.code}

    @property
    def headers(self) -> tuple[str, ...]:
        """The columns that it gives a result."""
        return (*PLACE_COLUMNS, *(GENE_COLUMNS + CHANGE_COLUMNS if self.numbered else ()))

    @cached_property
    def core(self) -> _core.Genome:
        """Of the annotated files, or of all if none is."""
        numbers = {name: number for number, name in enumerate(self.names)}
        genes = [
            (
                (numbers[gene.contig], gene.contig in self._circular),
                (gene.start, gene.end, gene.reverse),
                gene.parts,
                self.codes.get(gene.code or ""),
                gene.is_doubtful,
            )
            for gene in self.numbered
        ]
        return _core.Genome(_joined(self._main), genes, self._threads)

    @cached_property
    def _unannotated(self) -> _core.Genome:
        return _core.Genome(_joined(self._rest), [], self._threads)

    @cached_property
    def labels(self) -> list[str]:
        """For each of `numbered`, the first of its names that no other gene has."""
        counts = Counter(name for gene in self.numbered for name in gene.names)
        firsts = Counter(gene.name for gene in self.numbered)
        return [
            gene.name
            if gene.name and firsts[gene.name] == 1
            else next(
                (name for name in gene.names if counts[name] == 1),
                f"{gene.name or 'gene'}@{gene.contig}:{gene.start + 1}",
            )
            for gene in self.numbered
        ]

    def place(self, features: Sequence[str], cohort: Cohort | None = None) -> Places:
        """Find each feature and its changes. `cohort` shows what the samples without it have."""
        found = self._locate(features)
        rows, genes = self.rows_at(found)
        named = np.flatnonzero(genes >= 0).tolist()
        cells, numbers = found.tolist(), genes.tolist()
        hits = [(features[row], cells[row], numbers[row]) for row in named]
        findings = self.core.changes(hits, cohort, self._threads)
        for row, (changes, in_others) in zip(named, findings, strict=True):
            rows[row].changes, rows[row].in_others = self.changes(changes), in_others
        return Places(rows, self.headers)

    def regions(self, features: Sequence[str]) -> list[str | None]:
        """As `Places.regions`, without the cost of naming changes."""
        return Places(self.rows_at(self._locate(features))[0], self.headers).regions()

    def changes(self, found: list[tuple[int, str, int, int]]) -> list[Change]:
        """From the core's form."""
        return [
            Change(self.numbered[gene], name, _core.CONSEQUENCES[consequence], position + 1)
            for gene, name, consequence, position in found
        ]

    def rows_at(self, found: Integers) -> tuple[list[Row], Integers]:
        """The rows of places in the core's form, and the number of each one's gene, or −1."""
        genes, distances = np.full(len(found), -1), np.zeros(len(found), np.int64)
        placed = found[:, _END] > 0
        for number in np.unique(found[placed, _CONTIG]).tolist():
            if own := (self.genes or {}).get(name := self.names[number]):
                rows = np.flatnonzero(placed & (found[:, _CONTIG] == number))
                ends = found[rows, _START], found[rows, _END]
                shape = self.lengths[name], name in self._circular
                genes[rows], distances[rows] = nearest_round(own, *ends, *shape)
                genes[rows] += self._first[name]

        def row(cells: list[int], gene: int, distance: int) -> Row:
            contig, start, end, reverse, count, _ = cells
            near = (self.numbered[gene], distance) if gene >= 0 else (None, None)
            return (
                Row(self.names[contig], start + 1, end, "+-"[reverse], count, *near)
                if end
                else Row()
            )

        return list(map(row, found.tolist(), genes.tolist(), distances.tolist())), genes

    def _locate(self, features: Sequence[str]) -> Integers:
        """A match in an annotated file wins over a better one, which would have no name."""
        found = self.core.place(features, self._threads)
        if self._rest:
            more = self._unannotated.place(features, self._threads)
            more[:, _CONTIG] += sum(len(source.lengths) for source in self._main)
            found[:, _COUNT] += more[:, _COUNT] * (more[:, _SCORE] == found[:, _SCORE])
            found = np.where(found[:, [_END]] > 0, found, more)
        return found


def _joined(sources: list[Source]) -> _core.Samples:
    return reduce(_core.Samples.concat, (source.contigs for source in sources))


def load_genome(reference: Paths, gff: Paths, threads: int | None = None) -> Genome | None:
    """Read the options ``reference`` and ``gff`` and check that they agree. None without both."""
    sources = read_sources(reference, gff, threads := thread_count(threads))
    return Genome(sources, threads) if sources else None


def genome_of(options: Options) -> Genome | None:
    """`load_genome`, once for all the steps of a command."""
    if options not in _LOADED:
        _LOADED[options] = load_genome(options.reference, options.gff, options.threads)
    return _LOADED[options]

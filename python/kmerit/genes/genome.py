"""A reference with its genes: read and checked once, then used to place features."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from kmerit import _core
from kmerit._errors import InputError
from kmerit.files.text import decode, place_of, quoted, read_bytes, some
from kmerit.files.writing import PathLike
from kmerit.genes._gff import Annotation, Gene, parse_gff
from kmerit.genes._nearest import nearest_genes
from kmerit.resources.running import thread_count

if TYPE_CHECKING:
    import polars as pl

Paths = PathLike | Iterable[PathLike] | None

MAX_BASES = 4_000_000_000

_GFF_ENDING = re.compile(r"\.gff3?(\.\w+)?$", re.IGNORECASE)
_TEXT_COLUMNS = ("contig", "strand", "gene", "product")


@dataclass(frozen=True)
class Places:
    """Where each of some features lies.

    Attributes
    ----------
    columns : dict of str to list
        The columns that a ranking gains, in order, with None for no value.
    genes : list of Gene or None
        Each feature's gene: the one that it lies in, or else the nearest.
    """

    columns: dict[str, list[str | None] | list[int | None]]
    genes: list[Gene | None]
    notes: tuple[str, ...] = ()

    @classmethod
    def concat(cls, several: Sequence[Places]) -> Places:
        """The rows of each in turn."""
        columns: dict[str, Any] = {
            name: [cell for each in several for cell in each.columns[name]]
            for name in several[0].columns
        }
        genes = [gene for each in several for gene in each.genes]
        return cls(columns, genes, tuple(dict.fromkeys(n for each in several for n in each.notes)))

    def titles(self) -> list[str | None]:
        """What a reader should be shown for each row, such as ``gyrA S91F``."""
        return [gene.title if gene else None for gene in self.genes]

    def in_others(self) -> list[bool]:
        """Per row, whether the samples that lack the feature are those with the change."""
        return [cell == "others" for cell in self.columns.get("change_in", self.genes)]

    def series(self) -> list[pl.Series]:
        """The columns with their types. Building them is safe in a forked child."""
        import polars as pl

        return [
            pl.Series(name, values, dtype=pl.String if name in _TEXT_COLUMNS else pl.Int64)
            for name, values in self.columns.items()
        ]

    def regions(self) -> list[str | None]:
        """``coding``, ``RNA`` or ``intergenic``; None with no place or no GFF."""
        if "distance" not in self.columns:
            return [None] * len(self.genes)
        rows = zip(self.columns["contig"], self.genes, self.columns["distance"], strict=True)
        return [
            None if contig is None else gene.kind if gene and distance == 0 else "intergenic"
            for contig, gene, distance in rows
        ]

    def gene_names(self) -> list[tuple[str, ...]]:
        """Every name of each feature's gene: symbol, locus tag, ID and synonyms."""
        return [gene.names if gene else () for gene in self.genes]


@dataclass(frozen=True)
class Genome:
    """Contigs, and their genes by contig name if a GFF was given."""

    contigs: _core.Samples
    names: list[str]
    genes: dict[str, list[Gene]] | None

    def place(self, features: Sequence[str], threads: int | None = None) -> Places:
        """Find each feature, without Polars."""
        found = _core.place_features(self.contigs, features, thread_count(threads))
        contig, start, end, reverse, count = found.T
        placed = count > 0
        values = {
            "contig": np.array(self.names, dtype=object)[contig],
            "start": start + 1,
            "end": end,
            "strand": np.array(["+", "-"], dtype=object)[reverse],
            "n_places": count,
        }
        columns = {
            name: np.ma.array(cells, mask=~placed).tolist() for name, cells in values.items()
        }
        genes: list[Gene | None] = [None] * len(found)
        if self.genes is None:
            return Places(columns, genes)

        distances: list[int | None] = [None] * len(found)
        for number in np.unique(contig[placed]).tolist():
            if own := self.genes.get(self.names[number]):
                rows = np.flatnonzero(placed & (contig == number))
                nearest = np.stack([rows, *nearest_genes(own, start[rows], end[rows])])
                for row, gene, distance in nearest.T.tolist():
                    genes[row], distances[row] = own[gene], distance
        columns["gene"] = [gene.names[0] if gene and gene.names else None for gene in genes]
        columns["product"] = [gene.product if gene else None for gene in genes]
        columns["distance"] = distances
        return Places(columns, genes)


def load_genome(reference: Paths, gff: Paths, threads: int | None = None) -> Genome | None:
    """Read the options ``reference`` and ``gff`` and check that they agree. None without both."""
    threads = thread_count(threads)
    references, gffs = _paths(reference, "reference"), _paths(gff, "gff")
    if not references and not gffs:
        return None
    annotations = {path: _read_gff(path) for path in gffs}
    parts = {
        path: _inner_sequences(annotations.get(path) or _read_gff(path))
        if path in annotations or _GFF_ENDING.search(path)
        else _core.Samples.from_records(path, threads)
        for path in references or gffs
    }
    names = _distinct_names(parts)
    contigs = reduce(_core.Samples.concat, parts.values())
    lengths = dict(zip(names, contigs.lengths(MAX_BASES + 1, threads).tolist(), strict=True))
    place = ", ".join(map(place_of, parts))
    if sum(lengths.values()) > MAX_BASES:
        raise InputError(f"{place}: the limit is {MAX_BASES:,} bases. Give fewer sequences.")

    genes: dict[str, list[Gene]] = {}
    for annotation in annotations.values():
        _check_agreement(annotation, lengths, place)
        for gene in annotation.genes:
            genes.setdefault(gene.contig, []).append(gene)
    for own in genes.values():  # Ties between genes must not depend on the order of rows.
        own.sort(key=lambda gene: (gene.start, gene.end, gene.names))
    return Genome(contigs, names, genes if gffs else None)


def _paths(option: Paths, name: str) -> list[str]:
    try:
        paths = [option] if isinstance(option, str | os.PathLike) else option or ()
        return list(dict.fromkeys(os.fspath(path) for path in paths))
    except TypeError:
        raise InputError(f"{name} must be a path or a list of paths.") from None


def _read_gff(path: str) -> Annotation:
    return parse_gff(decode(read_bytes(path), place_of(path)), place_of(path))


def _inner_sequences(annotation: Annotation) -> _core.Samples:
    if not annotation.sequences:
        raise InputError(
            f"{annotation.place}: it holds no sequences. Give the genome's FASTA with --reference."
        )
    names, sequences = zip(*annotation.sequences, strict=True)
    return _core.Samples.from_strings(names, sequences)


def _distinct_names(parts: dict[str, _core.Samples]) -> list[str]:
    homes: dict[str, str] = {}
    for path, part in parts.items():
        for name in part.names():
            if name in homes:
                raise InputError(
                    f"{place_of(path)}: a contig named {quoted(name)} is in "
                    f"{place_of(homes[name])} already. Give the contigs different names."
                )
            homes[name] = path
    return list(homes)


def _check_agreement(annotation: Annotation, lengths: dict[str, int], reference: str) -> None:
    strangers = [gene for gene in annotation.genes if gene.contig not in lengths]
    if strangers:
        names = dict.fromkeys(gene.contig for gene in strangers)
        raise InputError(
            f"{annotation.place}, line {strangers[0].line}: the contig names do not match. "
            f"It has genes on {some(names)}, but {reference} has {some(lengths)}. "
            "Give the FASTA that was annotated, or rename its contigs."
        )
    for gene in annotation.genes:
        length = lengths[gene.contig]
        declared = annotation.lengths.get(gene.contig, length)
        # A gene may end past the origin of a circular contig, but cannot start there.
        if declared != length or gene.start >= length:
            claim = (
                f": contig {quoted(gene.contig)} has {declared:,} bases"
                if declared != length
                else f", line {gene.line}: a gene starts at {gene.start + 1:,}"
            )
            raise InputError(
                f"{annotation.place}{claim}, but in {reference} {quoted(gene.contig)} has "
                f"{length:,} bases. Give the FASTA and GFF of one version of the genome."
            )

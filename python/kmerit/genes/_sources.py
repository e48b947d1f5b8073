"""Reads the files of a reference, and gives each annotation to the sequences that it describes."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from kmerit import _core
from kmerit._errors import InputError
from kmerit.files.text import decode, fasta_records, place_of, quoted, read_bytes, some
from kmerit.files.writing import PathLike
from kmerit.genes._annotation import Annotation
from kmerit.genes._genbank import is_genbank, parse_genbank
from kmerit.genes._gff import parse_gff
from kmerit.genes.gene import Gene

Paths = PathLike | Iterable[PathLike] | None

MAX_BASES = 4_000_000_000

_GFF_ENDING = re.compile(r"\.gff3?(\.\w+)?$", re.IGNORECASE)
_ENDINGS = re.compile(r"(\.[A-Za-z]\w*)?(\.(gz|bgz|bz2|xz|zst))?$")


@dataclass(eq=False)
class Source:
    """A file of sequences. `prefix` goes before its contigs' names if another file shares any."""

    path: str
    contigs: _core.Samples
    lengths: dict[str, int]
    genes: list[Gene] = field(default_factory=list)
    circular: set[str] = field(default_factory=set)
    prefix: str = ""


def read_sources(reference: Paths, gff: Paths, threads: int) -> list[Source]:
    references, gffs = _paths(reference, "reference"), _paths(gff, "gff")
    given = {path: _read_gff(path) for path in gffs}
    sources, inner = [], {}
    for path in references or gffs:
        found = given.get(path) or _read_reference(path, threads)
        if isinstance(found, Annotation):
            inner[path], found = found, _inner_sequences(found)
        sources.append(Source(path, found, _lengths(path, found, threads)))
    if sum(sum(source.lengths.values()) for source in sources) > MAX_BASES:
        raise InputError(
            f"{_place(sources)}: the limit is {MAX_BASES:,} bases. Give fewer sequences."
        )
    _tell_apart(sources, threads)

    for path, annotation in given.items():
        own = [source for source in sources if source.path == path]
        _annotate(own or _described(annotation, path, sources), annotation)
    for source in sources:  # A GFF that the user gave replaces a file's own genes.
        if source.path in inner and not source.genes:
            _annotate([source], inner[source.path])
    return sources


def _paths(option: Paths, name: str) -> list[str]:
    try:
        paths = [option] if isinstance(option, str | os.PathLike) else option or ()
        return list(dict.fromkeys(os.fspath(path) for path in paths))
    except TypeError:
        raise InputError(f"{name} must be a path or a list of paths.") from None


def _place(sources: list[Source]) -> str:
    return ", ".join(place_of(source.path) for source in sources)


def _stem(path: str) -> str:
    return _ENDINGS.sub("", Path(path).name, count=1)


def _read_gff(path: str) -> Annotation:
    return parse_gff(decode(read_bytes(path), place_of(path)), place_of(path))


def _read_reference(path: str, threads: int) -> _core.Samples | Annotation:
    if _GFF_ENDING.search(path):
        return _read_gff(path)
    refusal = None
    if os.path.isfile(path):  # A pipe can be read only once, so it is held and looked at first.
        try:
            return _core.Samples.from_records(path, threads, keep_gaps=True)
        except InputError as error:
            refusal = error
    data, place = read_bytes(path), place_of(path)
    if is_genbank(data):
        return parse_genbank(decode(data, place), place)
    if refusal is not None:
        raise refusal
    return Annotation(place, sequences=list(fasta_records(decode(data, place).splitlines())))


def _inner_sequences(annotation: Annotation) -> _core.Samples:
    if not annotation.sequences:
        raise InputError(
            f"{annotation.place}: it holds no sequences. Give the genome's FASTA with --reference."
        )
    names, sequences = zip(*annotation.sequences, strict=True)
    return _core.Samples.from_strings(names, sequences, keep_gaps=True)


def _lengths(path: str, contigs: _core.Samples, threads: int) -> dict[str, int]:
    names = contigs.names()
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{place_of(path)}: a contig named {quoted(repeated[0])} is in {place_of(path)} "
            "already. Give the contigs different names."
        )
    return dict(zip(names, contigs.lengths(MAX_BASES + 1, threads).tolist(), strict=True))


def _tell_apart(sources: list[Source], threads: int) -> None:
    """Draft assemblies all have a contig_1, so a file's name goes before those of its contigs."""
    for number, source in enumerate(sources):
        for other in sources[:number]:
            if not (shared := [name for name in source.lengths if name in other.lengths]):
                continue
            if source.lengths == other.lengths and (
                source.contigs.strings(threads) == other.contigs.strings(threads)
            ):
                raise InputError(
                    f"{place_of(source.path)}: a contig named {quoted(shared[0])} is in "
                    f"{place_of(other.path)} already, with the same sequence. Give the genome once."
                )
            for each in (source, other):
                is_plain = sum(_stem(any_.path) == _stem(each.path) for any_ in sources) == 1
                each.prefix = f"{_stem(each.path) if is_plain else each.path}:".replace(" ", "_")


def _described(annotation: Annotation, path: str, sources: list[Source]) -> list[Source]:
    """The files that a GFF's contigs are in. Shared names are settled by length, then by file."""
    contigs = {row.contig for row in annotation.rows}
    homes = [source for source in sources if contigs & source.lengths.keys()]
    if sum(len(contigs & source.lengths.keys()) for source in homes) <= len(contigs):
        return sources
    fitting = [source for source in homes if _disagreement(annotation, [source]) is None]
    for trait in (_stem, os.path.dirname):
        fitting = [source for source in fitting if trait(source.path) == trait(path)] or fitting
    if len(fitting) > 1:
        raise InputError(
            f"{annotation.place}: it could describe any of {_place(fitting)}, whose contigs share "
            "names. Name each GFF as its FASTA is named, such as a.gff beside a.fa."
        )
    return fitting or homes[:1]


def _annotate(sources: list[Source], annotation: Annotation) -> None:
    if message := _disagreement(annotation, sources):
        raise InputError(message)
    homes = {name: source for source in sources for name in source.lengths}
    lengths = {name: source.lengths[name] for name, source in homes.items()}
    for gene in annotation.genes(lengths):
        home = homes[gene.contig]
        home.genes.append(replace(gene, contig=home.prefix + gene.contig) if home.prefix else gene)
    for name in annotation.circular & homes.keys():
        homes[name].circular.add(homes[name].prefix + name)


def _disagreement(annotation: Annotation, sources: list[Source]) -> str | None:
    lengths = {name: length for source in sources for name, length in source.lengths.items()}
    reference = _place(sources)
    if strangers := [row for row in annotation.rows if row.contig not in lengths]:
        names = dict.fromkeys(row.contig for row in strangers)
        return (
            f"{annotation.place}, line {strangers[0].line}: the contig names do not match. "
            f"It has genes on {some(names)}, but {reference} has {some(lengths)}. "
            "Give the FASTA that was annotated, or rename its contigs."
        )
    for row in annotation.rows:
        length = lengths[row.contig]
        declared = annotation.lengths.get(row.contig, length)
        # A gene may end past the origin of a circular contig, but only a later part starts there.
        is_later_part = row.contig in annotation.circular and "parent" in row.attributes
        if declared != length or row.start >= length * (1 + is_later_part):
            claim = (
                f": contig {quoted(row.contig)} has {declared:,} bases"
                if declared != length
                else f", line {row.line}: a gene starts at {row.start + 1:,}"
            )
            return (
                f"{annotation.place}{claim}, but in {reference} {quoted(row.contig)} has "
                f"{length:,} bases. Give the FASTA and GFF of one version of the genome."
            )
    return None

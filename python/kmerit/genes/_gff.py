"""Reads genes from GFF3 and GTF."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import unquote

from kmerit._errors import InputError
from kmerit.files.text import fasta_records, quoted

Kind = Literal["coding", "RNA"]

# Rows of other types, such as repeats or whole chromosomes, are not genes.
_GENIC = re.compile(r".*(gene|rna|transcript)|cds|exon")
_GTF_ATTRIBUTE = re.compile(r'(\w+) +"?([^";]*)')
_GTF = re.compile(r'\w+ +"')
_POSITION = re.compile(r"\d{1,18}")
_ID_PREFIX = re.compile(r"^gene:")
_NAME_KEYS = ("gene", "gene_name", "name", "locus_tag", "gene_id", "id")
_BIOTYPE_KEYS = ("biotype", "gene_biotype", "gene_type")
_ALIAS_KEYS = ("old_locus_tag", "gene_synonym", "alias")


@dataclass(frozen=True)
class Gene:
    """A gene. `start` counts from 0 and `end` is exclusive. `names` starts with the one to show."""

    contig: str
    start: int
    end: int
    reverse: bool
    names: tuple[str, ...]
    product: str | None
    kind: Kind
    line: int

    @property
    def title(self) -> str | None:
        """What a reader should be shown."""
        return self.names[0] if self.names else self.product


@dataclass(frozen=True)
class Annotation:
    """One file's genes, the contig lengths that it declares, and any sequences inside it."""

    place: str
    genes: list[Gene]
    lengths: dict[str, int]
    sequences: list[tuple[str, str]]


class _Row(NamedTuple):
    line: int
    contig: str
    type: str
    start: int
    end: int
    reverse: bool
    attributes: dict[str, str]


def parse_gff(text: str, place: str) -> Annotation:
    """Gather the rows of each gene. A CDS or RNA that has no gene row is a gene itself."""
    rows, lengths = [], {}
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    sequences: list[tuple[str, str]] = []
    for number, raw in enumerate(lines, 1):
        line = raw.strip()
        if line.startswith(">"):
            sequences = list(fasta_records(lines[number - 1 :]))
            break
        if line.startswith("##sequence-region"):
            match line.split():
                case [_, contig, "1", length] if _POSITION.fullmatch(length):
                    lengths[unquote(contig)] = int(length)
        elif line and not line.startswith(("#", '"#', "track ", "browser ")):
            row = _row(line, number, place)
            if row is not None:
                rows.append(row)
    if not rows:
        raise InputError(
            f"{place}: it has no gene, CDS or RNA rows. Give a GFF3 or GTF file of genes."
        )
    return Annotation(place, [_gene(group) for group in _groups(rows)], lengths, sequences)


def _row(line: str, number: int, place: str) -> _Row | None:
    cells = [cell.strip() for cell in line.split("\t", 8)]
    if len(cells) < 8:
        cells = line.split(None, 8)  # An editor has turned the tabs into spaces.
    if len(cells) < 8 or not all(map(_POSITION.fullmatch, cells[3:5])):
        raise InputError(
            f"{place}, line {number}: {quoted(line)} is not a GFF row, which has nine cells "
            "between tabs, with start and end in the fourth and fifth. Give GFF3 or GTF."
        )
    contig, _, kind, start, end, _, strand, _, *rest = cells
    kind = kind.lower()
    # In GFF3 an exon adds nothing to its parent. In GTF it may be all there is.
    if not _GENIC.fullmatch(kind) or (kind == "exon" and "Parent=" in line):
        return None
    if not 1 <= int(start) <= int(end) or strand not in ("+", "-", ".", "?"):
        raise InputError(
            f"{place}, line {number}: start {start}, end {end} and strand {quoted(strand)} do "
            "not make a place. Count from 1, put the smaller first, and give + or - as the strand."
        )
    attributes = _attributes(rest[0]) if rest else {}
    return _Row(number, unquote(contig), kind, int(start) - 1, int(end), strand == "-", attributes)


def _attributes(cell: str) -> dict[str, str]:
    """Keys are in lower case, and values are still percent-encoded."""
    if cell.startswith('"') and cell.endswith('"'):  # as a spreadsheet saves it
        cell = cell[1:-1].replace('""', '"')
    if _GTF.match(cell):
        return {key.lower(): value for key, value in _GTF_ATTRIBUTE.findall(cell)}
    pairs = (pair.partition("=") for pair in cell.split(";"))
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def _groups(rows: list[_Row]) -> list[list[_Row]]:
    """The rows of each gene, with the one that stands for it first."""
    by_id: dict[tuple[str, str], _Row] = {}
    for row in rows:
        if name := row.attributes.get("id"):
            by_id.setdefault((row.contig, name), row)

    def top(row: _Row) -> _Row:
        for _ in range(8):  # Deeper than any real file, and safe from a loop of parents.
            parent = row.attributes.get("parent", "").partition(",")[0]
            row = by_id.get((row.contig, parent), row)
            if "parent" not in row.attributes:
                break
        return row

    # Gene rows go first, so that the others can join them by a shared tag or the same place.
    groups: list[list[_Row]] = []
    known: dict[object, list[_Row]] = {}
    for row in sorted(rows, key=lambda row: not row.type.endswith("gene")):
        head = top(row)
        tag = head.attributes.get("locus_tag") or head.attributes.get("gene_id")
        keys: list[object] = [head.line, (head.contig, head.start, head.end, head.reverse)]
        group = known.get(keys[0]) or known.get(keys[1])
        if group is None and tag and (tagged := known.get((head.contig, tag))):
            group = tagged if tagged[0].start <= head.start and head.end <= tagged[0].end else None
        if group is None:
            group = [head]
            groups.append(group)
        if row is not group[0]:
            group.append(row)
        known.update(dict.fromkeys([*keys, (head.contig, tag)], group))
    return groups


def _gene(rows: list[_Row]) -> Gene:
    head = rows[0]

    def values(key: str, among: list[_Row]) -> list[str]:
        return [value for row in among if (value := row.attributes.get(key))]

    # The Name and ID of a transcript or protein are its own, not the gene's.
    names = [
        _ID_PREFIX.sub("", name)
        for key in _NAME_KEYS
        for name in values(key, [head] if key in ("name", "id") else rows)
    ]
    names += [name for key in _ALIAS_KEYS for both in values(key, rows) for name in both.split(",")]
    products = values("product", rows) or values("description", rows)
    types = {row.type for row in rows}
    types.update(kind.lower() for key in _BIOTYPE_KEYS for kind in values(key, rows))
    is_rna = "cds" not in types and any("rna" in kind and kind != "mrna" for kind in types)
    return Gene(
        head.contig,
        head.start,
        head.end,
        head.reverse,
        tuple(dict.fromkeys(map(unquote, names))),
        unquote(products[0]) if products else None,
        "RNA" if is_rna else "coding",
        head.line,
    )

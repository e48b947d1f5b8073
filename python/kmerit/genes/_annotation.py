"""Gathers the rows of an annotation, from GFF3, GTF or GenBank, into genes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from kmerit.genes.gene import Gene, Span

# Rows of other types, such as repeats or whole chromosomes, are not genes.
GENIC = re.compile(r".*(gene|rna|transcript)|cds|exon|stop_codon")
ALIAS_KEYS = ("old_locus_tag", "gene_synonym", "alias")
SYMBOL_KEYS = ("gene", "gene_name", "name")

_BIOTYPE_KEYS = ("biotype", "gene_biotype", "gene_type")
_STANDARD_CODE, _BACTERIAL_CODE = 1, 11
_MAX_SLIP = 10
"""The parts of one coding sequence overlap by at most this, where the ribosome slips back."""


class Row(NamedTuple):
    """`type` and the keys of `attributes` are in lower case. `start` counts from 0."""

    line: int
    contig: str
    type: str
    start: int
    end: int
    reverse: bool
    phase: int
    attributes: dict[str, str]


@dataclass(frozen=True)
class Annotation:
    """One file's rows, what it declares of its contigs, and any sequences inside it.

    `exons` holds those of each GFF3 transcript, and `code` is a genetic code for the whole file.
    """

    place: str
    rows: list[Row] = field(default_factory=list)
    exons: dict[tuple[str, str], list[Span]] = field(default_factory=dict)
    lengths: dict[str, int] = field(default_factory=dict)
    circular: set[str] = field(default_factory=set)
    sequences: list[tuple[str, str]] = field(default_factory=list)
    code: int | None = None

    def genes(self, lengths: dict[str, int]) -> list[Gene]:
        """A CDS or RNA that has no gene row is a gene itself."""
        groups = _groups(self.rows)
        coded = (row for row in self.rows if "transl_table" in row.attributes)
        stated = {row.contig: row.attributes["transl_table"] for row in coded}
        spliced = sum(sum(row.type == "cds" for row in group) > 1 for group in groups)
        usual = _STANDARD_CODE if 10 * spliced > len(groups) > 10 else _BACTERIAL_CODE
        return [
            self._gene(rows, lengths[contig], stated.get(contig) or str(self.code or usual))
            for rows in groups
            for contig in [rows[0].contig]
        ]

    def _gene(self, rows: list[Row], length: int, code: str) -> Gene:
        head, facts = rows[0], {}
        for row in reversed(rows):
            facts.update(row.attributes)
        types = {row.type for row in rows}
        types.update(facts[key].lower() for key in _BIOTYPE_KEYS if key in facts)
        is_rna = "cds" not in types and any("rna" in kind and kind != "mrna" for kind in types)
        is_pseudo = facts.get("pseudo", "false") != "false" or "pseudogene" in facts
        is_pseudo |= any("pseudogen" in kind for kind in types)

        def in_order(spans: Iterable[Span]) -> list[Span]:
            return _past_origin(sorted(set(spans)), length, head.contig in self.circular)

        coding = _coding_rows(rows) if "cds" in types else []
        whole = in_order((row.start, row.end) for row in rows if row.type == head.type)
        if not head.type.endswith("gene"):
            whole = in_order((row.start, row.end) for row in rows)
        parts = in_order((row.start, row.end) for row in coding) or in_order(self._exons(rows))
        parts = _merged(parts or whole)[:: -1 if head.reverse else 1]
        if coding and parts[0][1] - parts[0][0] > 2:
            # A gene that is cut short may start within a codon.
            (start, end), edge = parts[0], parts[0][head.reverse]
            at_edge = (
                row
                for row in coding
                if (edge - (row.end if head.reverse else row.start)) % length == 0
            )
            phase = next((row.phase for row in at_edge), 0)
            parts[0] = (start, end - phase) if head.reverse else (start + phase, end)

        product = facts.get("product") or facts.get("description")
        names, symbol = _names(rows, facts)
        return Gene(
            head.contig,
            whole[0][0],
            max(end for _, end in whole),
            head.reverse,
            names,
            product,
            "RNA" if is_rna else "coding",
            head.line,
            symbol,
            tuple(parts),
            None if is_rna or is_pseudo else facts.get("transl_table", code),
            not coding,
        )

    def _exons(self, rows: list[Row]) -> list[Span]:
        """Those of the longest transcript."""
        own: dict[str, list[Span]] = {}
        for row in rows:
            if row.type == "exon":
                name = row.attributes.get("transcript_id", "")
                own.setdefault(name, []).append((row.start, row.end))
            elif not row.type.endswith("gene"):
                name = row.attributes.get("id", str(row.line))
                spans = self.exons.get((row.contig, name), [(row.start, row.end)])
                own.setdefault(f"id:{name}", []).extend(spans)
        if any(row.type == "exon" for row in rows):
            own = {name: spans for name, spans in own.items() if not name.startswith("id:")}
        return max(own.values(), key=_bases, default=[])


def _groups(rows: list[Row]) -> list[list[Row]]:
    """The rows of each gene, with the one that stands for it first."""
    by_id: dict[tuple[str, str], Row] = {}
    gene_ids: dict[str | None, str] = {}
    for row in rows:
        if name := row.attributes.get("id"):
            by_id.setdefault((row.contig, name), row)
        if "transcript_id" in row.attributes and "gene_id" in row.attributes:
            gene_ids[row.attributes["transcript_id"]] = row.attributes["gene_id"]

    def top(row: Row) -> Row:
        for _ in range(8):  # Deeper than any real file, and safe from a loop of parents.
            if "parent" not in row.attributes:
                break
            row = by_id.get((row.contig, row.attributes["parent"].partition(",")[0]), row)
        return row

    # Gene rows go first, so that the others can join them by a shared tag or the same place.
    groups: list[list[Row]] = []
    known: dict[object, list[Row]] = {}
    for row in sorted(rows, key=lambda row: not row.type.endswith("gene")):
        head = top(row)
        get, strand = head.attributes.get, (head.contig, head.reverse)
        gene_id = get("gene_id") or gene_ids.get(get("transcript_id"))
        tag = get("locus_tag") or gene_id
        # The rows of one feature share a parent or an ID; in GTF a gene, and in GenBank a line.
        feature = get("parent") or get("id") or gene_id or get("transcript_id")
        keys = [(strand, feature or head.line), (strand, head.start, head.end)]
        group = known.get(keys[0]) or known.get(keys[1])
        if group is None and tag and (tagged := known.get((head.contig, tag))):
            genes = (own for own in tagged if own.type == tagged[0].type)
            if any(own.start <= head.start and head.end <= own.end for own in genes):
                group = tagged
        if group is None:
            group = [head]
            groups.append(group)
        if row is not group[0]:
            group.append(row)
        known[keys[0]] = known[keys[1]] = known[head.contig, tag] = group
    return groups


def _coding_rows(rows: list[Row]) -> list[Row]:
    """Those of the longest coding sequence. GTF gives its stop codon a row of its own."""
    coding = [row for row in rows if row.type in ("cds", "stop_codon")]
    if len(coding) == 1:
        return coding
    transcripts: dict[str, list[Row]] = {}
    for row in coding:
        parents = row.attributes.get("parent") or row.attributes.get("transcript_id", "")
        for parent in parents.split(","):
            transcripts.setdefault(parent, []).append(row)
    choices: list[list[Row]] = []
    for own in transcripts.values():
        spans = sorted({(row.start, row.end) for row in own if row.type == "cds"})
        if any(a[1] - b[0] > _MAX_SLIP for a, b in pairwise(spans)):
            names = dict.fromkeys(row.attributes.get("id", row.line) for row in own)
            choices += [[r for r in own if r.attributes.get("id", r.line) == n] for n in names]
        else:
            choices.append(own)
    return max(choices, key=lambda own: _bases((row.start, row.end) for row in own))


def _names(rows: list[Row], facts: dict[str, str]) -> tuple[tuple[str, ...], str | None]:
    """Every name, with the one for the column ``gene`` first; and the symbol, if there is one."""
    # The Name and ID of a transcript or protein are its own, not the gene's.
    own = rows[0].attributes
    # Bakta repeats the product as the Name.
    name = None if own.get("name") == facts.get("product") else own.get("name")
    symbols = [facts.get("gene"), facts.get("gene_name"), name]
    # Rows whose parent is missing go by its name.
    ids = [own.get("parent") if len(rows) > 1 else None, own.get("id")]
    tags = [facts.get("locus_tag"), facts.get("gene_id"), *ids]
    tags = [tag and tag.removeprefix("gene:") for tag in tags]
    aliases = [
        alias.strip()
        for key in ALIAS_KEYS
        if key in facts
        for row in rows
        for alias in re.split("[,;]", row.attributes.get(key, ""))
    ]
    names = tuple(dict.fromkeys(filter(None, [*symbols, *tags, *aliases])))
    others = [*tags[:2], facts.get("protein_id")]
    return names, next((each for each in symbols if each and each not in others), None)


def _bases(spans: Iterable[Span]) -> int:
    return sum(end - start for start, end in spans)


def _merged(spans: list[Span]) -> list[Span]:
    """Join spans that abut, and drop any that another holds."""
    merged = spans[:1]
    for start, end in spans[1:]:
        if start in merged[-1] or end <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _past_origin(spans: list[Span], length: int, is_circular: bool) -> list[Span]:
    """If sorted spans cross the origin, count those beyond it on from the contig's end."""
    if len(spans) < 2 or spans[0][0] > 0 or spans[-1][1] != length:
        return spans
    gap, cut = max((b[0] - a[1], at) for at, (a, b) in enumerate(pairwise(spans), 1))
    if gap <= 0 or not (is_circular or 2 * gap > length):
        return spans
    return spans[cut:] + [(start + length, end + length) for start, end in spans[:cut]]

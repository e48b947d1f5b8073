"""Reads the rows of GFF3 and GTF."""

import re
from dataclasses import replace
from urllib.parse import unquote

from kmerit._errors import InputError
from kmerit.files.text import fasta_records, quoted
from kmerit.genes._annotation import ALIAS_KEYS, GENIC, SYMBOL_KEYS, Annotation, Row

_GTF = re.compile(r"\w+ +[^\s=]")
_GTF_PAIR = re.compile(r'(\w+) +(?:"((?:[^"\\]|\\.)*)"|([^;]*))')
_GFF3_PAIR = re.compile(r'([^=;]+)= *(?:"([^"]*)" *(?=;|$)|([^;]*))')
_PARENTS = re.compile(r'(?:^|;)\s*Parent="?([^;"]*)')
_CIRCULAR = re.compile(r"is_circular=true", re.IGNORECASE)
_CODE = re.compile(r"transl_table=(\d{1,2})\b")
_POSITION = re.compile(r"\d{1,18}")
_ACCESSIONS = {
    "so:0000704": "gene",
    "so:0000234": "mrna",
    "so:0000316": "cds",
    "so:0000147": "exon",
    "so:0000252": "rrna",
    "so:0000253": "trna",
}


def parse_gff(text: str, place: str) -> Annotation:
    found = Annotation(place)
    lines = text.replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, raw in enumerate(lines, 1):
        line = raw.strip()
        if line.startswith(">"):
            found.sequences.extend(fasta_records(lines[number - 1 :]))
            break
        if line.startswith("##sequence-region"):
            match line.split():
                case [_, contig, "1", length] if _POSITION.fullmatch(length):
                    found.lengths[unquote(contig)] = int(length)
        elif line.startswith(("#", '"#')):
            if code := _CODE.search(line):  # as Prodigal states it
                found = replace(found, code=int(code[1]))
        elif line and not line.startswith(("track ", "browser ")):
            _add_row(found, line, number)
    if not found.rows:
        raise InputError(
            f"{place}: it has no gene, CDS or RNA rows. Give a GFF3 or GTF file of genes."
        )
    return found


def _add_row(found: Annotation, line: str, number: int) -> None:
    cells = line.split("\t", 8)
    if len(cells) < 8:
        cells = line.split(None, 8)  # An editor has turned the tabs into spaces.
    cells = [cell.strip() for cell in cells]
    if len(cells) < 8 or not (_POSITION.fullmatch(cells[3]) and _POSITION.fullmatch(cells[4])):
        remedy = "Give GenBank to --reference." if line.startswith("LOCUS") else "Give GFF3 or GTF."
        raise InputError(
            f"{found.place}, line {number}: {quoted(line)} is not a GFF row, which has nine cells "
            f"between tabs, with start and end in the fourth and fifth. {remedy}"
        )
    contig, _, kind, first, last, _, strand, phase, cell, *_ = *cells, ""
    contig, start, end, kind = unquote(contig), int(first) - 1, int(last), kind.lower()
    if not GENIC.fullmatch(kind := _ACCESSIONS.get(kind, kind)):
        if _CIRCULAR.search(cell):
            found.circular.add(contig)
        return
    if not 0 <= start < end or strand not in ("+", "-", ".", "?"):
        raise InputError(
            f"{found.place}, line {number}: start {first}, end {last} and strand {quoted(strand)} "
            "do not make a place. Count from 1, put the smaller first, and give + or - as strand."
        )
    if cell.startswith('"') and cell.endswith('"'):  # as a spreadsheet saves it
        cell = cell[1:-1].replace('""', '"')
    # In GFF3 an exon only shapes its parent. In GTF it may be all there is.
    if kind == "exon" and (parents := _PARENTS.search(cell)):
        for parent in parents[1].split(","):
            found.exons.setdefault((contig, unquote(parent)), []).append((start, end))
        return
    shift = int(phase) if phase in ("1", "2") else 0
    attributes = _attributes(cell, kind)
    found.rows.append(Row(number, contig, kind, start, end, strand == "-", shift, attributes))


def _attributes(cell: str, kind: str) -> dict[str, str]:
    """Of a repeated key the first value counts, and a gene's further names become aliases."""
    if _GTF.match(cell):
        found = _GTF_PAIR.findall(cell)
        pairs = [(key, inner.replace('\\"', '"') or bare) for key, inner, bare in found]
    elif "=" not in cell:
        # AUGUSTUS and BRAKER give a gene or a transcript its bare name.
        key = "gene_id" if kind.endswith("gene") else "transcript_id"
        pairs = [(key, cell.rstrip(";"))] if cell != "." else []
    else:
        pairs = [(key, inner or bare) for key, inner, bare in _GFF3_PAIR.findall(cell)]
        if "%" in cell:
            pairs = [(key, unquote(value)) for key, value in pairs]
    attributes: dict[str, str] = {}
    for key, raw in pairs:
        if value := raw.strip():
            first = attributes.setdefault(name := key.strip().lower(), value)
            if first != value and name in (*SYMBOL_KEYS, *ALIAS_KEYS, "locus_tag"):
                attributes["alias"] = f"{attributes.get('alias', '')},{value}"
    return attributes

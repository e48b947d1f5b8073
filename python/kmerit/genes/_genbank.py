"""Reads the sequences and rows of a GenBank file."""

import re

from kmerit import _core
from kmerit._errors import InputError
from kmerit.files.text import quoted
from kmerit.genes._annotation import GENIC, Annotation, Row

_KEYS = (
    "gene locus_tag old_locus_tag gene_synonym product codon_start transl_table pseudo pseudogene"
)
_LOCUS = re.compile(r"\nLOCUS +(\S*)(.*)")


def is_genbank(data: bytes) -> bool:
    """A release's files have a few lines of title before their first record."""
    head = data[:2000].replace(b"\0", b"")
    return bool(re.search(rb"(?:^\W*|\n)LOCUS\s", head)) and not head.lstrip().startswith(b">")


def parse_genbank(text: str, place: str) -> Annotation:
    found = Annotation(place)
    text = "\n" + "\n".join(filter(None, map(str.rstrip, text.splitlines()))) + "\n"
    records, headings = _core.read_genbank(text, place, _KEYS.split()), _LOCUS.findall(text)
    if len(records) != len(headings):
        raise InputError(f"{place}: its last record is cut short. Get the file again.")
    number = 0
    for (name, version, letters, features), (word, rest) in zip(records, headings, strict=True):
        # Prokka runs a long name and the length together.
        name = name or word.removesuffix(str(len(letters)) * rest.lstrip().startswith("bp"))
        # A FASTA of the same record is named by its version.
        contig = (version or "").split()[0] if (version or "").strip(" .") else name
        if not letters:
            raise InputError(
                f"{place}: record {quoted(contig)} has no sequence. Get the full record, which "
                'NCBI calls "GenBank (full)".'
            )
        found.sequences.append((contig, letters))
        if "circular" in rest.split():
            found.circular.add(contig)
        for kind, parts, qualifiers in features:
            number += 1
            if GENIC.fullmatch(kind := kind.lower()) and kind != "exon" and parts:
                attributes = _attributes(qualifiers)
                found.rows.extend(_rows(number, contig, kind, parts, attributes))
    return found


def _attributes(qualifiers: list[tuple[str, str]]) -> dict[str, str]:
    attributes: dict[str, str] = {}
    for key, wrapped in qualifiers:
        # A line may break after a hyphen within a word.
        value = re.sub(r"(?<=\S-)\n", "", wrapped).replace("\n", " ").strip()
        if attributes.setdefault(key, value) != value and key != "product":
            attributes["alias"] = f"{attributes.get('alias', '')},{value}"
    return attributes


def _rows(
    number: int, contig: str, kind: str, parts: list[tuple[int, int, bool]], facts: dict[str, str]
) -> list[Row]:
    """The rows of a feature share its number. Parts on the other strand are left out."""
    phase = {"2": 1, "3": 2}.get(facts.get("codon_start", ""), 0)
    return [
        Row(number, contig, kind, start, end, reverse, 0 if at else phase, facts)
        for at, (start, end, reverse) in enumerate(parts)
        if reverse == parts[0][2] and 0 <= start < end
    ]

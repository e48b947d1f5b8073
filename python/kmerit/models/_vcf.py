"""The variants in a VCF file. Only its first five columns are read."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from kmerit._errors import InputError
from kmerit.files.text import decode, place_of, quoted, read_bytes
from kmerit.samples import is_path

_HEADER = ["CHROM", "POS", "ID", "REF", "ALT"]
_LONGEST_POSITION = 15


class Variant(NamedTuple):
    """One alternative allele of one row, as written there. `position` counts from 1."""

    line: int
    contig: str
    position: int
    id: str | None
    ref: str
    alt: str

    @property
    def is_spelled(self) -> bool:
        """Whether the alternative's bases are known, unlike those of ``<DEL>``, ``*`` or ``N``."""
        return not self.alt.strip("ACGT")

    def change(self) -> tuple[int, int, str]:
        """The bases to replace, from 0 and with the end just past, and those to put there.

        Bases that both alleles end or begin with are dropped, so that their padding is no matter.
        """
        ref, alt, start = self.ref, self.alt, self.position - 1
        if len(ref) == len(alt) == 1:
            return start, start + 1, alt
        ending = _shared(ref[::-1], alt[::-1])
        ref, alt = ref[: len(ref) - ending], alt[: len(alt) - ending]
        beginning = _shared(ref, alt)
        return start + beginning, start + len(ref), alt[beginning:]


@dataclass(frozen=True)
class Vcf:
    place: str
    variants: list[Variant]

    def where(self, row: int) -> str:
        return f"{self.place}, line {self.variants[row].line}"


def read_vcf(path: Any) -> Vcf:
    """Read a plain or compressed VCF. A row with several alternatives gives a variant for each."""
    if not is_path(path):
        raise InputError(f"vcf must be the path of a VCF file, got {type(path).__name__}.")
    place, data = place_of(path), read_bytes(path)
    if data.startswith(b"BCF\2"):
        raise InputError(f"{place}: this is BCF. Turn it into VCF with `bcftools view -G`.")
    text, variants, width = decode(data, place), list[Variant](), 0
    lines = text.replace("\r\n", "\n").split("\n" if "\n" in text else "\r")
    for number, line in enumerate(lines, 1):
        # Spreadsheets put quotes around a cell that has a comma.
        cells = [cell.strip(' "') for cell in line.split("\t" if "\t" in line else None, 5)]
        if not any(cell.strip() for cell in cells):
            continue
        try:
            if cells[0].lstrip("#").upper() == "CHROM":
                _check_header(cells)
            elif cells[0].startswith("#"):
                continue
            elif number == len(lines) and len(cells) < width:
                raise InputError("the last row is cut short. Check the step that wrote the file.")
            else:
                variants += _variants(number, cells)
        except InputError as error:
            raise InputError(f"{place}, line {number}: {error}") from None
        width = len(cells)
    return Vcf(place, variants)


def _check_header(cells: list[str]) -> None:
    if [cell.lstrip("#").upper() for cell in cells[:5]] != _HEADER:
        raise InputError(f"the columns must begin {', '.join(_HEADER)}. Put them in this order.")


def _variants(line: int, cells: list[str]) -> list[Variant]:
    if len(cells) < len(_HEADER):
        raise InputError(
            f"a row of a VCF begins {', '.join(_HEADER)}, with tabs between, but this one is "
            f"{quoted(' '.join(cells))}. Correct it, or begin it with # if it is a comment."
        )
    contig, position, name, ref, alts = cells[:5]
    if not (position.isdecimal() and len(position) <= _LONGEST_POSITION and int(position)):
        raise InputError(f"POS is {quoted(position)}. Write a plain whole number, from 1.")
    if not ref or ref.upper().strip("ACGTN"):
        raise InputError(
            f"REF is {quoted(ref)}. Write the genome's bases there; in an insertion, both REF and "
            "ALT begin with the base before it."
        )
    known = None if name in ("", ".") else name
    return [
        Variant(line, contig, int(position), known, ref.upper(), _allele(alt.strip()))
        for alt in alts.split(",")
    ]


def _allele(alt: str) -> str:
    """Bases in upper case. The other alleles that VCF allows stay as they are."""
    if alt and not alt.upper().strip("ACGTN"):
        return alt.upper()
    is_breakend = "[" in alt or "]" in alt or alt.startswith(".") or alt.endswith(".")
    if alt == "*" or is_breakend or (alt.startswith("<") and alt.endswith(">")):
        return alt
    raise InputError(
        f"ALT has {quoted(alt)}. Write bases, with commas between several alleles; in a deletion, "
        "both REF and ALT begin with the base before it."
    )


def _shared(first: str, second: str) -> int:
    """How many letters both begin with."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))

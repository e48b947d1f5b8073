"""Motifs as MEME and HOMER text, and their sites as BED."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from kmerit._core import Motif
from kmerit.files.writing import PathLike, replacing
from kmerit.motifs._matrix import consensus, frequencies
from kmerit.motifs.search import Findings

if TYPE_CHECKING:
    import polars as pl


def write_text(text: str, path: PathLike) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(text.encode())


def meme_text(found: Findings, *, stranded: bool) -> str:
    """MEME's minimal format. The E-value is the held-out p times the matrices tried."""
    background, tried = found.background, found.tried
    blocks = [
        "MEME version 4",
        "ALPHABET= ACGT",
        "strands: +" if stranded else "strands: + -",
        "Background letter frequencies\n"
        + " ".join(f"{base} {share:.6f}" for base, share in zip("ACGT", background, strict=True)),
    ]
    for name, each in found.motifs.items():
        motif = each.motif
        blocks.append(
            f"MOTIF {name} {consensus(motif.counts)}\n"
            f"letter-probability matrix: alength= 4 w= {len(motif.counts)} "
            f"nsites= {motif.cell[0]} E= {_power_of_ten(each.log10_p + math.log10(tried))}\n"
            + _rows(motif, " ")
        )
    return "\n\n".join(blocks) + "\n\n"


def homer_text(found: Findings, totals: Sequence[int]) -> str:
    blocks = []
    for name, each in found.motifs.items():
        motif = each.motif
        in_a, in_b = (
            f"{n:.1f}({n / total:.2%})" for n, total in zip(motif.cell, totals, strict=True)
        )
        header = [
            f">{consensus(motif.counts)}",
            name,
            f"{motif.homer_threshold:.6f}",
            f"{each.log10_p * math.log(10):.6f}",
            "0",
            f"T:{in_a},B:{in_b},P:1e{math.ceil(each.log10_p)}",
        ]
        blocks += ["\t".join(header), _rows(motif, "\t")]
    return "".join(f"{block}\n" for block in blocks)


def bed_text(sites: Mapping[str, pl.DataFrame]) -> str:
    """The sites in class A, once each: on the genome if they have a place there."""
    lines: list[str] = []
    for name, table in sites.items():
        own = [
            bed_line(
                row.get("contig") or row["sample"],
                row["start"],
                row["end"],
                name,
                row["log_odds"],
                row["strand"],
            )
            for row in table.iter_rows(named=True)
            if row["in_a"]
        ]
        lines += dict.fromkeys(own) if "contig" in table.columns else own
    return "".join(lines)


def bed_line(place: str, start: int, end: int, name: str, log_odds: float, strand: str) -> str:
    """BED6 from positions that count from 1. The score is ten times the log odds, up to 1000."""
    place, name = ("_".join(text.split()) or "unnamed" for text in (place, name))
    score = min(max(round(10 * log_odds), 0), 1000)
    return f"{place}\t{start - 1}\t{end}\t{name}\t{score}\t{strand}\n"


def _rows(motif: Motif, separator: str) -> str:
    # Enough digits that a reader who multiplies by the number of sites gets the counts back.
    digits = max(6, len(str(motif.cell[0])) + 1)
    return "\n".join(
        separator.join(f"{p:.{digits}f}" for p in row) for row in frequencies(motif.counts)
    )


def _power_of_ten(exponent: float) -> str:
    """Spell 10 ** `exponent`, even where a float would underflow."""
    whole = math.floor(exponent)
    mantissa, carry = f"{10 ** (exponent - whole):.1e}".split("e")
    return f"{mantissa}e{whole + int(carry):+03d}"

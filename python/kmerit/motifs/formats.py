"""Motifs as MEME and HOMER text, and their sites as BED."""

import math
from collections.abc import Mapping, Sequence

import polars as pl

from kmerit._core import Motif
from kmerit.motifs._matrix import consensus, frequencies

Named = Mapping[str, Motif]


def meme_text(motifs: Named, background: Sequence[float], tried: int, *, stranded: bool) -> str:
    """MEME's minimal format. The E-value is the held-out p times the matrices `tried`."""
    blocks = [
        "MEME version 4",
        "ALPHABET= ACGT",
        "strands: +" if stranded else "strands: + -",
        "Background letter frequencies\n"
        + " ".join(f"{base} {share:.6f}" for base, share in zip("ACGT", background, strict=True)),
    ]
    for name, motif in motifs.items():
        blocks.append(
            f"MOTIF {name} {consensus(motif.counts)}\n"
            f"letter-probability matrix: alength= 4 w= {len(motif.counts)} "
            f"nsites= {motif.cell[0]} E= {_power_of_ten(motif.log10_p + math.log10(tried))}\n"
            + _rows(motif, " ")
        )
    return "\n\n".join(blocks) + "\n\n"


def homer_text(motifs: Named, totals: Sequence[int]) -> str:
    blocks = []
    for name, motif in motifs.items():
        in_a, in_b = (
            f"{n:.1f}({n / total:.2%})" for n, total in zip(motif.cell, totals, strict=True)
        )
        header = [
            f">{consensus(motif.counts)}",
            name,
            f"{motif.homer_threshold:.6f}",
            f"{motif.log10_p * math.log(10):.6f}",
            "0",
            f"T:{in_a},B:{in_b},P:1e{math.ceil(motif.log10_p)}",
        ]
        blocks += ["\t".join(header), _rows(motif, "\t")]
    return "".join(f"{block}\n" for block in blocks)


def bed_text(sites: Mapping[str, pl.DataFrame]) -> str:
    """BED6 of the sites in class A. The score is ten times the log odds, from 0 to 1000."""
    return "".join(
        f"{'_'.join(sample.split()) or 'unnamed'}\t{start - 1}\t{end}\t{name}\t"
        f"{min(max(round(10 * log_odds), 0), 1000)}\t{strand}\n"
        for name, table in sites.items()
        for sample, in_a, _, start, end, strand, log_odds in table.iter_rows()
        if in_a
    )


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

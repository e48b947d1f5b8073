"""NCBI's genetic codes, in the form that the core takes."""

from functools import cache
from itertools import product

from kmerit._errors import InputError
from kmerit.files.text import quoted


@cache
def genetic_code(number: str) -> tuple[bytes, int]:
    """The residue of each codon from AAA to TTT, and a bit for each that can start a protein."""
    from Bio.Data import CodonTable

    tables = CodonTable.unambiguous_dna_by_id
    if (table := {str(key): own for key, own in tables.items()}.get(number)) is None:
        raise InputError(
            f"The annotation has transl_table {quoted(number)}, which is not one of NCBI's genetic "
            "codes. Correct it: bacteria use 11."
        )
    codons = ["".join(codon) for codon in product("ACGT", repeat=3)]
    residues = "".join(table.forward_table.get(codon, "*") for codon in codons)
    return residues.encode(), sum(1 << codons.index(codon) for codon in table.start_codons)

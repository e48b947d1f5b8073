"""Options that place features on a genome and name their genes."""

from dataclasses import dataclass
from typing import Any

from kmerit._options.checks import PathLike
from kmerit._options.declare import Group, option


@dataclass(frozen=True, eq=False)
class ReferenceOptions(Group):
    reference: Any = option(
        "GENOME",
        "A genome to place features on, as FASTA or as GenBank with its genes.",
        repeatable=True,
        file="read",
    )
    gff: Any = option("GFF", "The reference's genes, as GFF3 or GTF.", repeatable=True, file="read")


@dataclass(frozen=True, eq=False)
class NamingOptions(Group):
    known_changes: Any = option(
        "TABLE", "Known changes, in columns `gene` and `change`.", file="read"
    )
    known_genes: Any = option("FASTA", "Name hits by the record that they match.", file="read")


@dataclass(frozen=True, eq=False)
class GeneOutputOptions(Group):
    by_gene: PathLike | None = option("FILE", "Write one row per gene.", file="written")
    extended_fasta: PathLike | None = option(
        "FILE", "Write hits with the flanks that their carriers share.", file="written"
    )

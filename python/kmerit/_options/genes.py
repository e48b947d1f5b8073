"""Options that place features on a genome and name their genes."""

from dataclasses import dataclass
from typing import Any

from kmerit._options.declare import Group, option


@dataclass(frozen=True, eq=False)
class ReferenceOptions(Group):
    reference: Any = option("FASTA", "A genome to place features on.", repeatable=True, file="read")
    gff: Any = option("GFF", "The reference's genes, as GFF3 or GTF.", repeatable=True, file="read")

"""Options for short sequences and their motifs."""

from dataclasses import dataclass
from typing import Any

from kmerit._options.checks import PathLike, fraction
from kmerit._options.declare import Group, option, real, switch


@dataclass(frozen=True, eq=False)
class BackgroundOptions(Group):
    match_background: bool = switch(
        "Leave samples out until the classes agree in GC content and length."
    )


@dataclass(frozen=True, eq=False)
class MotifOptions(Group):
    max_p: float = real(
        "The largest held-out p-value that passes. 1 reports every matrix tried.", 0.01, fraction
    )
    details: bool = switch(
        "Add the nested columns `matrix` and `sites`, which TSV and CSV cannot hold.", flags=""
    )
    meme: PathLike | None = option("FILE", "Write the matrices in MEME format.", file="written")
    homer: PathLike | None = option("FILE", "Write the matrices in HOMER format.", file="written")


@dataclass(frozen=True, eq=False)
class PeakOptions(Group):
    genome: Any = option("FASTA", "The genome of inputs that are BED or narrowPeak.", file="read")


@dataclass(frozen=True, eq=False)
class SiteOptions(Group):
    site_p: float = real("The largest p-value of a site.", 1e-4, fraction)

"""Options for short sequences and their motifs."""

from dataclasses import dataclass
from typing import Any

from kmerit._options.checks import PathLike, fraction
from kmerit._options.declare import Group, choice, option, real, switch, whole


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
    known_motifs: PathLike | None = option(
        "FILE", "Name each motif by its best match in a MEME, JASPAR or HOMER file.", file="read"
    )


@dataclass(frozen=True, eq=False)
class PeakOptions(Group):
    genome: Any = option("FASTA", "The genome of inputs that are BED or narrowPeak.", file="read")
    window: int | None = whole(
        "Bases to read around each peak's summit, or else its middle: 100 by default. 0 keeps the "
        "intervals as they are.",
        None,
        most=100_000,
    )
    background: str | None = choice(
        ("shuffle", "genome"),
        "Class B for a lone input: its own shuffle, or windows outside its peaks that match them "
        "in GC content, which is the default for peaks.",
    )


@dataclass(frozen=True, eq=False)
class SiteOptions(Group):
    site_p: float = real("The largest p-value of a site.", 1e-4, fraction)
    enrichment: bool = switch(
        "Rank the motifs by how well their sites tell the classes apart, and list no sites."
    )

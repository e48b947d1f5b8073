"""Options that shape a ranking, and the files that a run writes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from kmerit._options.checks import PathLike, fraction, positive, probability
from kmerit._options.declare import Group, choice, option, real, switch, whole


@dataclass(frozen=True, eq=False)
class ScreenOptions(Group):
    min_frequency: float | None = real(
        "Leave out features that a smaller share of the samples have, or lack.",
        None,
        partial(fraction, most=0.5),
    )
    class_prior: float = real("P(A), the weight of class A in the figure of merit.", 0.5, fraction)
    sought: float = real(
        "How many causal features are expected. The prior that a feature is causal, Q0, is this "
        "divided by the number screened.",
        10,
        positive,
    )
    causal_prior: float | None = real("Q0 itself, in place of `sought`.", None, probability)


@dataclass(frozen=True, eq=False)
class RankingOptions(Group):
    top: int = whole("How many of the best to keep; 0 for all.", 1000)
    collapse: bool | None = switch(
        "Join overlapping k-mers that the same samples have. By default, for long samples.",
        None,
        flags="--collapse/--no-collapse",
    )
    prior: str = choice(
        ("uniform", "empirical"), "empirical estimates Q0 from all the features.", "uniform"
    )
    only: Any = option(
        "FILE", "Score just these features: a list, a FASTA or a ranking.", file="read"
    )


@dataclass(frozen=True, eq=False)
class RunOptions(Group):
    seed: int = whole("Fixes everything random.", 0, 0, 2**64 - 1)
    summary: PathLike | dict[str, Any] | None = option(
        "FILE.json",
        "Write the run's summary as JSON. In Python it may be a dict to fill.",
        file="written",
    )
    report: PathLike | None = option(
        "FILE.html", "Write a page of plots. It needs the extra `report`.", file="written"
    )


@dataclass(frozen=True, eq=False)
class OutputOptions(Group):
    tree: PathLike | None = option(
        "FILE.nwk", "Order the samples in figures by this Newick tree.", file="read"
    )
    fasta: PathLike | None = option("FILE", "Write the rows' sequences.", file="written")
    bed: PathLike | None = option("FILE", "Write positions as BED.", file="written")
    output: PathLike | None = option(
        "FILE",
        "Write here. A table's ending picks .tsv, .csv, .tsv.gz, .csv.gz or .parquet.",
        flags="-o --output",
        file="written",
    )
    quiet: bool = switch("Show no progress and no summary.", flags="-q --quiet")

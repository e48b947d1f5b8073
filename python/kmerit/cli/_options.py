"""Every option that two commands share, defined once so that it means the same in both."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def _check_lengths(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    if text is not None and not re.fullmatch(r"\s*\d+\s*([-–]\s*\d+\s*)?", text):
        raise click.BadParameter("give a number, or a range such as 6-10.")
    return int(text) if text and text.strip().isdigit() else text


def _split_numbers(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    try:
        return text and tuple(int(number) for number in text.split(","))
    except ValueError:
        raise click.BadParameter("give whole numbers with commas between.") from None


def _option(flags: str, metavar: str | None, help: str, **settings: Any) -> Callable[[F], F]:
    # Unset options are left out of the call, so that defaults live in the Python function alone.
    settings.setdefault("default", None)
    return click.option(*flags.split(), metavar=metavar, help=help, **settings)


def _flag(flags: str, help: str) -> Callable[[F], F]:
    return _option(flags, None, help, is_flag=True)


def _whole(flags: str, help: str) -> Callable[[F], F]:
    return _option(flags, "N", help, type=int)


def _real(flags: str, help: str) -> Callable[[F], F]:
    return _option(flags, "X", help, type=float)


def _choice(flags: str, choices: str, help: str) -> Callable[[F], F]:
    return _option(flags, None, help, type=click.Choice(choices.split(), case_sensitive=False))


_OPTIONS: dict[str, Callable[[Any], Any]] = {
    "samples": _option(
        "--samples", "TABLE", "Sample table: names, labels, and paths if no input is given."
    ),
    "label": _option("--label", "COLUMN", "The table's column of classes.", multiple=True),
    "positive": _option("--positive", "VALUE", "The label value of class A."),
    "negative": _option("--negative", "VALUE", "The label value of class B. [default: the rest]"),
    "match_background": _flag(
        "--match-background", "Compare samples of like GC content and length."
    ),
    "k": _option(
        "-k",
        "N[-M]",
        "Length of exact k-mers, 1 to 63. [default: 31 for samples of 5,000 bases or more, else 8]",
        callback=_check_lengths,
    ),
    "features": _option("--features", "FAMILIES", "Any of exact,gapped,iupac,anchored,pairs."),
    "stranded": _flag("--stranded", "Keep a word apart from its reverse complement."),
    "only": _option("--only", "FILE", "Score just these features."),
    "min_frequency": _real(
        "--min-frequency", "Hide features that a smaller share of samples have, or lack."
    ),
    "max_length": _whole("--max-length", "iupac: most letters. [default: 12]"),
    "max_degenerate": _whole("--max-degenerate", "iupac: most letters besides ACGT. [default: 1]"),
    "gapped_bases": _whole("--gapped-bases", "gapped: bases in a word. [default: 6]"),
    "gapped_span": _whole("--gapped-span", "gapped: letters that they lie within. [default: 10]"),
    "half_length": _whole("--half-length", "gapped: bases in each half of a dyad. [default: 3]"),
    "max_spacer": _whole("--max-spacer", "gapped: most letters between the halves. [default: 20]"),
    "anchored_length": _whole("--anchored-length", "anchored: most bases. [default: 6]"),
    "anchored_ranges": _option(
        "--anchored-ranges",
        "N,M",
        "anchored: starts in a range. [default: 1,3,7]",
        callback=_split_numbers,
    ),
    "budget": _whole("--budget", "Most features that the search of a family may visit."),
    "min_quality": _whole(
        "--min-quality", "Read sets: least Phred quality of a base. [default: 0]"
    ),
    "min_depth": _whole(
        "--min-depth",
        "Read sets: how often a k-mer must occur. [default: from each sample's spectrum]",
    ),
    "top": _whole("--top", "How many of the best features to keep; 0 for all."),
    "collapse": _option(
        "--collapse/--no-collapse", None, "Join overlapping k-mers that the same samples have."
    ),
    "class_prior": _real("--class-prior", "P(A) in the figure of merit. [default: 0.5]"),
    "sought": _real("--sought", "Causal features expected; Q0 is this / screened. [default: 10]"),
    "causal_prior": _real("--causal-prior", "Q0 itself: the prior that a feature is causal."),
    "prior": _choice(
        "--prior", "uniform empirical", "empirical estimates Q0 and the prior on rates."
    ),
    "adjust": _choice(
        "--adjust", "pcs lmm", "Allow for kinship by principal components or a mixed model."
    ),
    "components": _whole("--components", "Principal components. [default: 10]"),
    "strata": _option("--strata", "COLUMN", "Compare within these groups, such as lineages."),
    "covariate": _option(
        "--covariate", "COLUMN", "Adjust for this column; repeatable.", multiple=True
    ),
    "permutations": _whole("--permutations", "Permute the labels for a family-wise threshold."),
    "reference": _option(
        "--reference", "FASTA", "Place features on this genome; repeatable.", multiple=True
    ),
    "gff": _option("--gff", "GFF", "The reference's genes; repeatable.", multiple=True),
    "genes": _option("--genes", "FILE", "Gene names, one per line, to use as co-data."),
    "codata": _option("--codata", "TABLE", "Facts about features; its first column is `feature`."),
    "codata_column": _option(
        "--codata-column",
        "NAME[:TYPE]",
        "Use this co-data, as groups, increasing or decreasing; repeatable.",
        multiple=True,
    ),
    "output": _option(
        "-o --output",
        "FILE",
        "Write here. A table's ending picks .tsv, .csv, .tsv.gz, .csv.gz or .parquet.",
    ),
    "summary": _option("--summary", "FILE.json", "Write the run's summary as JSON."),
    "report": _option("--report", "FILE.html", "Write a page of plots. Needs the extra `report`."),
    "fasta": _option("--fasta", "FILE", "Write the rows' sequences."),
    "bed": _option("--bed", "FILE", "Write positions as BED."),
    "quiet": _flag("-q --quiet", "Show no progress and no summary."),
    "threads": _whole("--threads", "[default: the CPUs allotted]"),
    "memory": _option(
        "--memory", "SIZE", "Peak memory, such as 2G. [default: what the machine allows]"
    ),
    "temp_dir": _option("--temp-dir", "FOLDER", "Where to spill what does not fit in memory."),
    "scheduler": _option("--scheduler", "ADDRESS", "Run shards on this Dask scheduler."),
    "seed": _whole("--seed", "For everything random. [default: 0]"),
}

_GROUPS = {
    "CLASSES": "samples label positive negative",
    "EXTENTS": "max_length max_degenerate gapped_bases gapped_span half_length max_spacer "
    "anchored_length anchored_ranges budget",
    "READS": "min_quality min_depth",
    "SCALING": "threads memory temp_dir scheduler",
}


def options(*names: str) -> Callable[[F], F]:
    """Add options by name, or by group. One string may hold several, with spaces between."""
    given = " ".join(names).split()
    expanded = [name for item in given for name in _GROUPS.get(item, item).split()]

    def decorate(function: F) -> F:
        for name in reversed(expanded):
            function = _OPTIONS[name](function)
        return function

    return decorate

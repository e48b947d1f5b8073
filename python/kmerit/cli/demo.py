"""``kmerit demo``."""

import shlex
from typing import Any

import click

import kmerit
from kmerit.cli._common import Run
from kmerit.cli._demo_data import CAUSAL_GENE, MOTIF, PASSENGER_GENE, write_demo
from kmerit.cli._options import options

_COLUMNS = ("locus", "gene", "change", "n_a", "n_b", "effect", "adjusted_log10_p", "origins")


@click.command()
@click.argument("folder", default="kmerit-demo")
@options("threads")
def command(folder: str, **given: Any) -> None:
    """Make a small cohort, and find the variant planted in it.

    The files go in FOLDER, by default kmerit-demo. No file is ever overwritten.
    """
    run = Run(given)
    root = write_demo(folder)
    arguments: dict[str, Any] = {
        "samples": root / "samples.tsv",
        "label": "drug",
        "reference": root / "reference.fa",
        "gff": root / "reference.gff",
    }
    flags = " ".join(f"--{name} {shlex.quote(str(value))}" for name, value in arguments.items())
    click.echo(
        f"{root} holds made-up genomes of four lineages. A variant in {CAUSAL_GENE} makes them\n"
        f"resistant. Another, in {PASSENGER_GENE}, only marks the lineages where resistance is "
        f"common.\nThese are the main columns of:\n\n  kmerit loci {flags}\n",
        err=True,
    )
    run.finish(kmerit.find_loci(**arguments, **run.options, summary=run.summary).select(_COLUMNS))
    peaks = shlex.join([str(root / "peaks.fa"), str(root / "background.fa")])
    click.echo(
        "\nNext, add `--report loci.html` for the plots. Put `scan` in place of `loci` to rank\n"
        f"features one at a time, where {PASSENGER_GENE} looks like a cause too. Or find {MOTIF} "
        f"in short\nsequences:\n\n  kmerit motifs {peaks}",
        err=True,
    )

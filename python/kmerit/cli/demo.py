"""``kmerit demo``."""

import shlex
from typing import Any

import click

import kmerit
from kmerit.cli._common import Run
from kmerit.cli._demo_data import CAUSAL_GENE, MOTIF, PASSENGER_GENE, write_demo
from kmerit.cli._options import options

_COLUMNS = ("feature", "n_a", "n_b", "enriched", "score", "log10_p", "start", "gene", "product")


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
        "top": 6,
    }
    flags = " ".join(f"--{name} {shlex.quote(str(value))}" for name, value in arguments.items())
    click.echo(
        f"{root} holds made-up genomes of four lineages. A variant in {CAUSAL_GENE} makes them\n"
        f"resistant. Another, in {PASSENGER_GENE}, only marks the lineages where resistance is "
        f"common.\nThese are the main columns of:\n\n  kmerit scan {flags}\n",
        err=True,
    )
    run.finish(kmerit.scan(**arguments, **run.options, summary=run.summary).select(_COLUMNS))
    peaks = shlex.join([str(root / "peaks.fa"), str(root / "background.fa")])
    click.echo(
        "\nEach variant has two rows, one per allele. Next, add `--strata lineage` or "
        f"`--adjust lmm`\nto see {PASSENGER_GENE} drop out, or find {MOTIF} in short sequences:"
        f"\n\n  kmerit motifs {peaks}",
        err=True,
    )

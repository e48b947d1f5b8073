"""``kmerit export``."""

from typing import Any

import click

import kmerit
from kmerit.cli._common import Run
from kmerit.cli._options import options


@click.command()
@click.argument("index")
@click.option(
    "--format",
    required=True,
    type=click.Choice(["pyseer", "rtab", "kinship", "parquet"], case_sensitive=False),
    help="For pyseer's --kmers, --pres or --similarity, or a Parquet table.",
)
@click.option("-o", "--output", metavar="FILE", help="Write here. [default: standard output]")
@options("min_frequency collapse threads")
def command(index: str, **given: Any) -> None:
    """Write an index for pyseer or other tools.

    The kinship matrix uses --min-frequency 0.01 by default, and the other formats 0.
    """
    run = Run(given, table=False)
    kmerit.Index.open(index).export(None if run.output == "-" else run.output, **run.options)

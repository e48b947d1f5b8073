"""``kmerit query``."""

import os
import re
from typing import Any

import click

import kmerit
from kmerit.cli._common import Run
from kmerit.cli._options import options


@click.command()
@click.argument("index")
@click.argument("features", nargs=-1, required=True)
@click.option(
    "--min-share",
    type=float,
    metavar="X",
    help="This share of a sequence's k-mers is enough, such as 0.25 for a gene that may differ.",
)
@options("output threads")
def command(index: str, features: tuple[str, ...], **given: Any) -> None:
    """Say which samples of an index have these sequences.

    FEATURES is sequences, or one file of them: a ranking, a FASTA, or one per line. A sample has
    a sequence when it has all of its k-mers, or --min-share of them.
    `name` is the FASTA record's.
    """
    run = Run(given)
    first, *others = features
    typed = others or (re.fullmatch("(?i)[ACGTURYSWKMBDHVN]+", first) and not os.path.exists(first))
    run.finish(kmerit.Index.open(index).query(list(features) if typed else first, **run.options))

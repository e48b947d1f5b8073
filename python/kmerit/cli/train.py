"""``kmerit train``."""

from typing import Any

import click

import kmerit
from kmerit._options.commands import TRAIN
from kmerit.cli._common import Run, check_inputs, show
from kmerit.cli._options import options

_SHOWN_FEATURES = 30


@click.command()
@click.argument("inputs", nargs=-1)
@click.option("-o", "--output", metavar="MODEL.kmm", required=True, help="Save the model here.")
@options(TRAIN, "quiet")
def command(inputs: tuple[str, ...], **given: Any) -> None:
    """Fit a model of two classes, categories or a quantity, and save it.

    \b
    kmerit train A.fa B.fa --method ridge -o model.kmm
    kmerit train --samples S.tsv --label drug -o model.kmm
    kmerit train --matrix X.tsv --samples S.tsv --label y --codata C.tsv --method ridge -o model.kmm

    INPUTS is as for scan. It prints the multipliers learned from co-data, or else the model's
    first 30 features.
    """
    check_inputs(inputs, given)
    if given["output"] == "-":
        raise click.UsageError("A model is saved to a file. Name one with -o.")
    run = Run(given, table=False)
    model = kmerit.train(*inputs, **run.options, output=run.output, summary=run.summary)
    run.finish()
    show(model.features.head(_SHOWN_FEATURES) if model.multipliers is None else model.multipliers)

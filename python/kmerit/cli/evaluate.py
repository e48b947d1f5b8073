"""``kmerit evaluate``."""

from typing import Any

import click

import kmerit
from kmerit._options.commands import EVALUATE
from kmerit.cli._common import Run, check_inputs
from kmerit.cli._options import options


@click.command()
@click.argument("inputs", nargs=-1)
@options(EVALUATE, "output quiet")
def command(inputs: tuple[str, ...], **given: Any) -> None:
    """Measure how well a method predicts held-out samples.

    \b
    kmerit evaluate A.fa B.fa --method bayes --method ridge
    kmerit evaluate --samples S.tsv --label drug --groups lineage
    kmerit evaluate test_A.fa test_B.fa --model model.kmm

    INPUTS is as for scan. Screening and tuning are done afresh in each fold. With co-data, a method
    gets a row with it and a row without.
    """
    check_inputs(inputs, given)
    run = Run(given)
    run.finish(kmerit.evaluate(*inputs, **run.options, summary=run.summary))

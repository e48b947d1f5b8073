"""``kmerit evaluate``."""

from typing import Any

import click

import kmerit
from kmerit.cli._common import Run
from kmerit.cli._model_options import METHOD, check_training_inputs, training
from kmerit.cli._options import options


@click.command()
@click.argument("inputs", nargs=-1)
@click.option("--method", type=METHOD, multiple=True, help="Repeatable. [default: bayes]")
@click.option("--model", metavar="MODEL.kmm", help="Test this trained model instead.")
@click.option(
    "--folds", metavar="N|FILE", help="How many, or a table of sample and fold. [default: 5]"
)
@click.option("--groups", metavar="COLUMN", help="Keep each group, such as a lineage, in one fold.")
@click.option("--predictions", metavar="FILE", help="Write the held-out predictions.")
@training
@options("output summary report quiet SCALING seed")
def command(inputs: tuple[str, ...], **given: Any) -> None:
    """Measure how well a method predicts held-out samples.

    \b
    kmerit evaluate A.fa B.fa --method bayes --method ridge
    kmerit evaluate --samples S.tsv --label drug --groups lineage
    kmerit evaluate test_A.fa test_B.fa --model model.kmm

    INPUTS is as for scan. Screening and tuning are done afresh in each fold. With co-data, a method
    gets a row with it and a row without.
    """
    check_training_inputs(inputs, given)
    run = Run(given)
    run.finish(kmerit.evaluate(*inputs, **run.options, summary=run.summary))

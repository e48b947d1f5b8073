"""``kmerit scan``."""

import os
from contextlib import nullcontext
from typing import Any

import click

from kmerit._options.commands import SCAN
from kmerit.cli._common import Run, check_inputs, preloading_polars
from kmerit.cli._options import options


@click.command()
@click.argument("inputs", nargs=-1)
@options(SCAN, "output quiet")
def command(inputs: tuple[str, ...], **given: Any) -> None:
    """Rank features, one at a time, by their tie to a label.

    \b
    kmerit scan A.fa B.fa                  each record is a sample
    kmerit scan A.fa                       B is A, shuffled
    kmerit scan resistant/ susceptible/    each file is a sample
    kmerit scan --samples S.tsv --label drug          files from the `path` column
    kmerit scan INPUT --samples S.tsv --label drug    a FASTA, folder or index

    It shows the top 1,000 exact k-mers unless told otherwise. Samples of 5,000 bases or more are
    collapsed, and --min-frequency is 0.01 when adjusting. --label can be repeated.
    """
    check_inputs(inputs, given)
    run = Run(given)
    from kmerit.commands.scan import scan, scan_pages  # NumPy first: two imports only take turns.

    # Reading many files keeps every thread busy, and is when memory peaks.
    is_few_files = inputs and not any(map(os.path.isdir, inputs))
    with preloading_polars() if is_few_files else nullcontext():
        ranking = (scan_pages if given["memory"] else scan)(
            *inputs, **run.options, summary=run.summary
        )
        run.finish(ranking)

"""``kmerit loci``."""

from typing import Any

import click

from kmerit._options.commands import LOCI
from kmerit.cli._common import Run, check_inputs, preloading_polars
from kmerit.cli._options import options


@click.command()
@click.argument("inputs", nargs=-1)
@options(LOCI, "output quiet")
def command(inputs: tuple[str, ...], **given: Any) -> None:
    """Find the independent causes of a phenotype, one row each.

    \b
    kmerit loci --samples S.tsv --label drug          files from the `path` column
    kmerit loci INPUT --samples S.tsv --label drug    a folder, FASTA or index
    kmerit loci resistant/ susceptible/               each file is a sample
    kmerit loci --matrix genes.Rtab --samples S.tsv --label drug

    It allows for how the samples are related, with no method to choose. Add --reference and --gff
    to name genes and changes. --min-frequency is 0.01, and --label can be repeated.
    """
    check_inputs(inputs, given)
    run = Run(given)
    from kmerit.commands.loci import find_loci  # NumPy first: two imports only take turns.

    with preloading_polars():
        loci = find_loci(*inputs, **run.options, summary=run.summary)
    run.finish(loci)

"""``kmerit sites``."""

from typing import Any

import click

import kmerit
from kmerit._options.commands import SITES
from kmerit.cli._common import Run, check_inputs
from kmerit.cli._options import options


@click.command()
@click.argument("motifs")
@click.argument("inputs", nargs=-1)
@options(SITES, "output quiet")
def command(motifs: str, inputs: tuple[str, ...], **given: Any) -> None:
    """Find where known motifs occur, or rank them.

    \b
    kmerit sites jaspar.meme genome.fa -o sites.tsv
    kmerit sites jaspar.meme peaks.bed --genome genome.fa --enrichment

    MOTIFS is a MEME, JASPAR or HOMER file. INPUTS is sequences, a genome or peaks; with
    --enrichment, it is any input of `kmerit scan` except an index.
    """
    check_inputs(inputs, given)
    run = Run(given)
    run.finish(kmerit.find_sites(motifs, *inputs, **run.options, summary=run.summary))

"""``kmerit motifs``."""

from typing import Any

import click

from kmerit._options.commands import MOTIFS
from kmerit.cli._common import Run, check_inputs, preloading_polars
from kmerit.cli._options import options


@click.command()
@click.argument("inputs", nargs=-1)
@options(MOTIFS, "output quiet")
def command(inputs: tuple[str, ...], **given: Any) -> None:
    """Build motifs whose sites are commoner in class A.

    \b
    kmerit motifs peaks.fa background.fa --meme peaks.meme
    kmerit motifs peaks.fa                 B is A, shuffled
    kmerit motifs peaks.bed --genome genome.fa --known-motifs jaspar.meme

    It takes the inputs of `kmerit scan`, except an index, and shows up to 5 motifs unless told
    otherwise. Every sample tests a matrix that was built without it.
    """
    check_inputs(inputs, given)
    run = Run(given)
    from kmerit.commands.motifs import find_motifs  # NumPy first: two imports only take turns.

    with preloading_polars():
        run.finish(find_motifs(*inputs, **run.options, summary=run.summary))

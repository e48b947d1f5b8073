"""``kmerit merge``."""

from typing import Any

import click

import kmerit
from kmerit.cli._common import Run
from kmerit.cli._options import options


@click.command()
@click.argument("shards", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE.kmi", required=True, help="The manifest to write.")
@options("summary quiet")
def command(shards: tuple[str, ...], **given: Any) -> None:
    """Join the shards made by `kmerit index --shard I/N`.

    The result is a small manifest that works as an index. It refers to the shards, so keep them,
    and move them with it.
    """
    run = Run(given, table=False)
    run.require_file()
    kmerit.Index.merge(shards, given["output"], summary=run.summary)
    run.finish()

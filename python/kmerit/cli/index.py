"""``kmerit index``."""

from contextlib import nullcontext
from functools import partial
from typing import Any

import click

import kmerit
from kmerit._options.commands import INDEX
from kmerit.cli._common import Run
from kmerit.cli._options import options
from kmerit.files.locking import locked


@click.command()
@click.argument("inputs", nargs=-1)
@click.option("-o", "--output", metavar="FILE.kmi", required=True, help="The index to write.")
@click.option("--append", is_flag=True, help="Add the samples to the index that -o names.")
@options(INDEX, "quiet")
def command(inputs: tuple[str, ...], append: bool, **given: Any) -> None:
    """Index samples once, to scan them for any label.

    INPUTS is a folder or several files (each file is a sample) or one FASTA (each record is).
    Without INPUTS, the `path` column of --samples names the files. An index holds one k.
    """
    if not inputs and not given["samples"]:
        raise click.UsageError("Give inputs, or a table with --samples.")
    run, path = Run(given, table=False), given["output"]
    run.require_file()
    base = path if append else None
    waiting = partial(click.echo, f"Waiting for another run that is writing {path}.", err=True)
    with locked(path, waiting) if append else nullcontext():
        kmerit.Index.build(*inputs, append=base, **run.options, summary=run.summary).save(path)
    run.finish()

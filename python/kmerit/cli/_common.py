"""What every command does around its one call: pass options on, show progress, print results."""

from __future__ import annotations

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from kmerit._options import file_use
from kmerit.files.output import check_apart, check_output, write_frame
from kmerit.files.summary import Summary, deliver
from kmerit.resources.running import default_display, display, thread_count, unwatched

if TYPE_CHECKING:
    import polars as pl

_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS")
_WIDEST_CELL = 40


class Run:
    """One command's run. Create it before anything imports NumPy.

    Attributes
    ----------
    options : dict
        The options that the user set, less ``output``, ``summary`` and ``quiet``.
    summary : dict
        Pass it as ``summary=``; `finish` shows it and writes it.
    """

    def __init__(self, options: dict[str, Any], *, table: bool = True) -> None:
        self.options = {name: value for name, value in options.items() if value not in (None, ())}
        self.output: str | None = self.options.pop("output", None)
        self.summary: Summary = {}
        self._summary_path: str | None = self.options.pop("summary", None)
        self._quiet: bool = self.options.pop("quiet", False)
        check_output(self.output, table=table)
        check_output(self._summary_path, table=False)
        check_apart(_files("written"), _files("read"))
        threads = thread_count(self.options.get("threads"))
        # BLAS counts the machine's CPUs, whatever a container's quota.
        is_limited = threads < (os.cpu_count() or 1) and not os.environ.keys() & _THREAD_VARIABLES
        if "threads" in self.options or is_limited:
            os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
        # Idle BLAS threads otherwise spin for a while, on the cores that the scan needs.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
        # Imports make many objects and no garbage; looking for it takes a tenth of a short run.
        gc.set_threshold(200_000)
        display.set(unwatched if self._quiet else default_display(on_terminal=True))

    def require_file(self) -> None:
        """For a result that cannot go to standard output."""
        if self.output == "-":
            raise click.UsageError("An index is saved to a file. Name one with -o.")

    def finish(self, frame: pl.DataFrame | Iterator[pl.DataFrame] | None = None) -> None:
        """Write `frame` to ``-o`` or standard output, and the summary to standard error.

        Pieces of a frame are written first, since the summary is whole only once they end.
        """
        if isinstance(frame, Iterator) and self.output is None and sys.stdout.isatty():
            frame = import_module("polars").concat(frame)
        if frame is not None and (self.output is not None or isinstance(frame, Iterator)):
            write_frame(frame, self.output)
            frame = None
        deliver(self.summary, self._summary_path)
        for note in [] if self._quiet else self.summary.get("notes", []):
            click.echo(note, err=True)
        if frame is not None and not isinstance(frame, Iterator):
            show(frame)
        gc.freeze()  # Nor need the interpreter look for it on the way out.


@contextmanager
def preloading_polars() -> Iterator[None]:
    """Import Polars while the core reads, so that a short run does not wait for it at the end."""
    thread = threading.Thread(target=import_module, args=["polars"])
    thread.start()
    try:
        yield
    finally:
        thread.join()


def _files(use: str) -> Iterator[str]:
    """The running command's files that are ``read``, as all its arguments are, or ``written``."""
    context = click.get_current_context()
    for parameter in context.command.params:
        name = parameter.name or ""
        if use == ("read" if isinstance(parameter, click.Argument) else file_use(name)):
            value = context.params.get(name)
            yield from value if isinstance(value, tuple) else [value] if value else []


def check_inputs(inputs: tuple[str, ...], options: dict[str, Any]) -> None:
    """INPUTS is one or two paths, or a sample table."""
    if len(inputs) > 2:
        raise click.UsageError(
            f"Got {len(inputs)} inputs; give at most two. For many files, give their folder."
        )
    if not inputs and not options.get("samples") and not options.get("matrix"):
        raise click.UsageError("Give one or two inputs, or a table with --samples.")


def show(frame: pl.DataFrame) -> None:
    """Print TSV, or on a terminal an aligned table."""
    if not sys.stdout.isatty():
        write_frame(frame, None)
        return
    columns = []
    for column in frame:
        cells = [column.name, *map(_cell, column)]
        align, width = str.rjust if column.dtype.is_numeric() else str.ljust, max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    for row in zip(*columns, strict=True):
        click.echo("  ".join(row).rstrip())


def _cell(value: object) -> str:
    text = "" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)
    text = text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 1] + "…"
    return text if text.isprintable() else repr(text)

"""Threads and progress: how work runs, never what it returns."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

from kmerit import _core
from kmerit._options import checked
from kmerit.resources._board import Board
from kmerit.resources._displays import notebook, terminal

Progress = Callable[[int], None]
"""Takes the number of steps done so far."""

Display = Callable[[str, int | None], AbstractContextManager[Progress | None]]

display: ContextVar[Display | None] = ContextVar("display", default=None)
"""Shows progress. The command line sets it; otherwise the outermost step does, while it runs."""

T = TypeVar("T")


def thread_count(threads: int | None) -> int:
    """Resolve the ``threads`` option. None is the CPUs that affinity and any cgroup quota allow."""
    return _core.available_cpus() if threads is None else checked("threads", threads)


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Progress | None]:
    """Announce a step of `total` units, and yield its callback if anyone is watching."""
    outer = display.get()
    shown = outer or default_display()
    display.set(shown)
    try:
        with shown(title, total) as callback:
            yield callback
    finally:
        display.set(outer)


def counted(items: Iterable[T], title: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, as a step of one unit each. `total` is by default their length."""
    with progress(title, len(items) if isinstance(items, Sized) else total) as report:
        for done, item in enumerate(items, 1):
            yield item
            if report:
                report(done)


def default_display(*, on_terminal: bool = False) -> Display:
    """A notebook shows progress and a script does not, unless ``KMERIT_PROGRESS`` is 0 or 1."""
    wanted = os.environ.get("KMERIT_PROGRESS")
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if wanted != "0" and hasattr(shell, "kernel"):
        return Board(notebook)
    if (wanted == "1" or (on_terminal and wanted != "0")) and sys.stderr.isatty():
        return Board(terminal)
    return unwatched


def unwatched(title: str, total: int | None) -> AbstractContextManager[None]:
    return nullcontext()

"""Threads and progress: how work runs, never what it returns."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from kmerit._options import checked

Progress = Callable[[int], None]
"""Takes the number of steps done so far."""

Display = Callable[[str, int | None], AbstractContextManager[Progress | None]]

display: ContextVar[Display] = ContextVar("display", default=lambda title, total: nullcontext())
"""Shows progress. The command line sets it on a terminal."""


def thread_count(threads: int | None) -> int:
    """Resolve the ``threads`` option. None is the CPUs allotted to this process."""
    if threads is None:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    return checked("threads", threads)


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Progress | None]:
    """Announce a step of `total` units, and yield its callback if anyone is watching."""
    with display.get()(title, total) as callback:
        yield callback

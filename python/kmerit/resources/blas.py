"""Keeping BLAS to one thread for a while, and then giving the host its setting back."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Pin BLAS: its rounding depends on the thread count, and can steer a search.

    The setting belongs to the process. A thread that finds it pinned by another leaves it alone,
    since it would otherwise restore the pin after the other has lifted it. SciPy has a BLAS of
    its own, which is pinned only if it is already imported.
    """
    with ExitStack() as limits:
        with _lock:
            for library in _libraries(len(sys.modules)):
                if library.info()[0]["num_threads"] != 1:
                    limits.enter_context(library.limit(limits=1))
        yield


@lru_cache(maxsize=1)
def _libraries(_modules: int) -> list[Any]:
    """Finding them takes milliseconds, so it is repeated only after an import."""
    found = ThreadpoolController().select(user_api="blas")
    return [found.select(filepath=each["filepath"]) for each in found.info()]

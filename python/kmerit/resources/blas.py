"""Calling BLAS and LAPACK: on one thread for a while, and without going deaf to Ctrl-C."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
_CALL = "kmerit-lapack"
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


def interruptibly(work: Callable[..., T], *arguments: Any) -> T:
    """Wait here, where signals arrive, for one long call of LAPACK on another thread.

    The call itself cannot be stopped, so after an interrupt it runs out unheeded. Python waits for
    it on exit, since OpenBLAS can hang or crash if it is shut down during a call.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    with one_thread():
        threading.Thread(target=run, name=_CALL, daemon=False).start()
        # Polars handles SIGINT in a way that resumes a wait, so the waits must be short.
        while not wait([outcome], timeout=0.05).done:
            pass
        return outcome.result()


def is_busy() -> bool:
    """Whether a call made by `interruptibly` is still running."""
    return any(thread.name == _CALL for thread in threading.enumerate())


@lru_cache(maxsize=1)
def _libraries(_modules: int) -> list[Any]:
    """Finding them takes milliseconds, so it is repeated only after an import."""
    found = ThreadpoolController().select(user_api="blas")
    return [found.select(filepath=each["filepath"]) for each in found.info()]

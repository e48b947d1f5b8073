"""Long calls of LAPACK that Ctrl-C can cut short."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any, TypeVar

from kmerit.resources.blas import one_thread

T = TypeVar("T")


def interruptibly(work: Callable[..., T], *arguments: Any) -> T:
    """Wait here, where signals arrive, for one long call of LAPACK on another thread.

    The call itself cannot be stopped. After an interrupt it runs out unheeded, or ends with Python.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    with one_thread():
        Thread(target=run, daemon=True).start()
        # Polars handles SIGINT in a way that resumes a wait, so the waits must be short.
        while not wait([outcome], timeout=0.05).done:
            pass
        return outcome.result()

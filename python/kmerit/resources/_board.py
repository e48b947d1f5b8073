"""The steps that are running now, and the thread that draws them."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from dataclasses import dataclass

from kmerit.resources._displays import Draw, Line

_DELAY = 1.0
_INTERVAL = 0.25


@dataclass(eq=False)
class Step:
    title: str
    total: int | None
    started: float
    done: int = 0

    def advance(self, done: int) -> None:
        self.done = done

    def line(self, now: float) -> Line:
        """Such as ``Indexing: 400 of 1,000, 40 a second, 15 s left``."""
        seconds = now - self.started
        if not self.done or seconds <= 0:
            return f"{self.title}: {_duration(seconds)} so far", None
        rate = self.done / seconds
        pace = f"{rate:,.{int(rate < 10)}f} a second" if rate >= 1 else f"{1 / rate:.1f} s each"
        if not self.total:
            return f"{self.title}: {self.done:,}, {pace}, {_duration(seconds)} so far", None
        left = _duration(max(self.total - self.done, 0) / rate)
        text = f"{self.title}: {self.done:,} of {self.total:,}, {pace}, {left} left"
        return text, min(self.done / self.total, 1)


class Board:
    """Draws steps, one within another too. A quick one loads no library and draws nothing."""

    def __init__(self, canvas: Callable[[], AbstractContextManager[Draw]]) -> None:
        self._canvas = canvas
        self._steps: list[Step] = []

    @contextmanager
    def __call__(self, title: str, total: int | None) -> Iterator[Callable[[int], None]]:
        step, ended = Step(title, total, time.monotonic()), threading.Event()
        # The context tells a notebook which cell the drawing belongs to.
        painter = threading.Thread(
            target=copy_context().run, args=[self._paint, ended], daemon=True
        )
        is_outermost = not self._steps
        self._steps.append(step)
        try:
            if is_outermost:
                painter.start()
            yield step.advance
        finally:
            self._steps.remove(step)
            ended.set()
            if painter.is_alive():
                painter.join()

    def _paint(self, ended: threading.Event) -> None:
        if ended.wait(_DELAY):
            return
        with self._canvas() as draw:
            while not ended.is_set():
                now = time.monotonic()
                draw([step.line(now) for step in [*self._steps] if now - step.started >= _DELAY])
                ended.wait(_INTERVAL)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"

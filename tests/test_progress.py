"""What long steps show, and on how many threads they run."""

import io
import os
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from kmerit.resources import _board
from kmerit.resources._board import Board, Step
from kmerit.resources._displays import terminal
from kmerit.resources.running import counted, display, progress, thread_count


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(_board, "_DELAY", 0)
    monkeypatch.setattr(_board, "_INTERVAL", 0.001)
    monkeypatch.delenv("KMERIT_PROGRESS", raising=False)
    token = display.set(None)
    yield
    display.reset(token)


@pytest.mark.parametrize(
    ("done", "total", "text", "share"),
    [
        (400, 1000, "400 of 1,000, 40 a second, 15 s left", 0.4),
        (2, 50, "2 of 50, 5.0 s each, 4 min left", 0.04),
        (25, None, "25, 2.5 a second, 10 s so far", None),
        (0, 7, "10 s so far", None),
    ],
)
def test_a_step_gives_its_rate_and_the_time_left(done, total, text, share):
    assert Step("Reading", total, 5.0, done).line(15.0) == (f"Reading: {text}", share)


def test_a_script_shows_nothing():
    with progress("Reading", 3) as report:
        assert report is None
    assert list(counted("abc", "Reading")) == list("abc")


def test_steps_within_steps_share_one_drawing():
    seen, threads = threading.Event(), threading.active_count()

    @contextmanager
    def canvas():
        yield lambda lines: [share for _, share in lines] == [0.5, 0.25] and seen.set()

    display.set(Board(canvas))
    for fold in counted(range(2), "Folds"):
        with progress("Trees", 4) as report:
            report(1)
            assert not fold or seen.wait(20)
    assert threading.active_count() == threads


def test_a_terminal_shows_titles_as_text(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with terminal() as draw:
        draw([("class [bold]: 3 s left", 0.5), ("Ranking", None)])
    assert "class [bold]: 3 s left" in screen.getvalue()


def test_a_notebook_shows_steps_unasked(monkeypatch):
    seen, pages = threading.Event(), []

    def show(bundle, raw):
        pages.append(bundle.get("text/html"))
        if "1 of 2" in bundle["text/plain"]:
            seen.set()

    shell, handle = SimpleNamespace(kernel=None), SimpleNamespace(display=show, update=show)
    module = SimpleNamespace(get_ipython=lambda: shell, DisplayHandle=lambda: handle)
    for name in ("IPython", "IPython.display"):
        monkeypatch.setitem(sys.modules, name, module)
    with progress("<b>", 2) as report:
        report(1)
        assert seen.wait(20)
    assert '<progress value="0.500"></progress> &lt;b&gt;: 1 of 2' in pages[-2]
    assert pages[-1] == ""
    monkeypatch.setenv("KMERIT_PROGRESS", "0")
    with progress("Reading") as report:
        assert report is None


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_the_default_threads_are_those_allotted():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert thread_count(None) == 1
    finally:
        os.sched_setaffinity(0, allowed)

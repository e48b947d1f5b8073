"""Where running steps are drawn: on a terminal, or under a notebook's cell."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module

Line = tuple[str, float | None]
"""A step's text, and the share of it that is done if that is known."""

Draw = Callable[[list[Line]], None]


@contextmanager
def terminal() -> Iterator[Draw]:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def draw(lines: list[Line]) -> None:
        grid = Table.grid(padding=(0, 1))
        for text, share in lines:
            grid.add_row(ProgressBar(None if share is None else 1, share or 0, 12), Text(text))
        live.update(grid, refresh=True)

    console = Console(stderr=True)
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield draw


@contextmanager
def notebook() -> Iterator[Draw]:
    """Plain HTML, which needs no widget extension."""

    def draw(lines: list[Line]) -> None:
        bars = ("<progress>" if s is None else f'<progress value="{s:.3f}">' for _, s in lines)
        rows = (
            f"<div>{bar}</progress> {html.escape(text)}</div>"
            for bar, (text, _) in zip(bars, lines, strict=True)
        )
        plain = "\n".join(text for text, _ in lines)
        handle.update({"text/html": "".join(rows), "text/plain": plain}, raw=True)

    handle = import_module("IPython.display").DisplayHandle()
    handle.display({"text/plain": ""}, raw=True)
    try:
        yield draw
    finally:
        draw([])

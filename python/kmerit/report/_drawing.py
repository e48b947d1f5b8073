"""What the plots share: colours, axes, and making users' text safe to draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kmerit._bits import Floats

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOUR_A, COLOUR_B = "#D55E00", "#0072B2"
SERIES = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
GREY = "#777777"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--", "zorder": 1}

_NAME_SPACING = 0.035
_GRID = 400
_MOST_VECTOR_POINTS = 300


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def new_axes(figure: Figure, *place: Any, **options: Any) -> Axes:
    axes: Axes = figure.add_subplot(*place, **options)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def blank(message: str) -> Figure:
    """What a plot of no rows looks like."""
    figure = new_figure(6, 1)
    figure.text(0.5, 0.5, message, ha="center", va="center", color=GREY)
    return figure


def shortened(text: object, most: int) -> str:
    """At most `most` characters, all printable. The middle goes, as names differ at their ends."""
    whole = str(text)
    if len(whole) > most:
        whole = f"{whole[: most // 2]}…{whole[len(whole) - (most - 1) // 2 :]}"
    return "".join(letter if letter.isprintable() else " " for letter in whole)


def literal(text: object, most: int = 24) -> str:
    """Users' text for a plot: matplotlib would read what lies between two ``$`` as a formula."""
    return shortened(text, most).replace("$", r"\$")


def dots(axes: Axes, x: Floats, y: Floats, **style: Any) -> None:
    """Scatter points, less those that another would hide, so that millions cost little."""
    if len(x) > _MOST_VECTOR_POINTS:
        column, row = (np.round((v - v.min()) / (np.ptp(v) or 1) * _GRID) for v in (x, y))
        kept = np.unique(column * (_GRID + 1) + row, return_index=True)[1]
        x, y = x[kept], y[kept]
    style = {"s": 18, "linewidths": 0, "zorder": 3} | style
    axes.scatter(x, y, rasterized=len(x) > _MOST_VECTOR_POINTS, **style)


def name_points(axes: Axes, points: Mapping[str, tuple[float, float]], **style: Any) -> None:
    """Stand names in a row above a plot whose limits are set, each with a line to its point."""
    (low, high), names = axes.get_xlim(), sorted(points, key=points.__getitem__)
    places = np.array([(points[name][0] - low) / (high - low) for name in names])
    gaps = _NAME_SPACING * np.arange(len(names))
    pushed = np.minimum(np.maximum.accumulate(places - gaps), 1 - _NAME_SPACING * len(names))
    for name, place in zip(names, pushed + gaps, strict=True):
        axes.annotate(
            literal(name, 23),
            points[name],
            (place, 1.03),
            textcoords="axes fraction",
            rotation=50,
            rotation_mode="anchor",
            fontsize=9,
            arrowprops={"arrowstyle": "-", "color": "#BBBBBB", "lw": 0.6, "relpos": (0, 0)},
            zorder=2,
            **style,
        )

"""What a model learned from its co-data: a panel for each source."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from kmerit._errors import InputError
from kmerit.report._drawing import (
    COLOUR_A,
    COLOUR_B,
    GREY,
    GUIDE,
    blank,
    literal,
    new_axes,
    new_figure,
)
from kmerit.report._rows import Rows, TableLike

MOST_SOURCES = 12

_MOST_GROUPS = 20
_OBSERVED: dict[str, Any] = {
    "facecolors": "none",
    "edgecolors": GREY,
    "s": 22,
    "label": "observed",
    "zorder": 3,
}


def plot_multipliers(multipliers: TableLike) -> Figure:
    """Plot the penalty multiplier of each co-data group. Below 1, its features count for more.

    It draws the first 12 sources, and of each the 20 largest groups.

    Parameters
    ----------
    multipliers : polars.DataFrame
        A trained model's ``multipliers``, or an estimator's ``multipliers_``.

    Returns
    -------
    matplotlib.figure.Figure
    """
    rows = _table(multipliers, "multipliers", "ridge or the elastic net")
    if not len(rows):
        return blank("The model has no co-data.")
    figure = new_figure(10, 1)
    finite = rows["multiplier"][np.isfinite(rows["multiplier"]) & (rows["multiplier"] > 0)]
    low, high = finite.min(initial=1) / 2, finite.max(initial=1) * 2
    for axes, own in _panels(figure, rows):
        own = _list_groups(axes, own)
        values = own["multiplier"].clip(low, high)
        places, colours = np.arange(len(own)), np.where(values < 1, COLOUR_A, COLOUR_B)
        axes.hlines(places, 1, values, colors=colours.tolist())
        axes.scatter(values, places, c=colours, zorder=3, clip_on=False)
        axes.axvline(1, **GUIDE)
        axes.set(xscale="log", xlim=(low, high), xlabel="Penalty multiplier (lower: more weight)")
        axes.xaxis.set_major_locator(LogLocator(numticks=5))
        if high / low < 30:
            axes.set_xticks([tick for tick in (0.1, 0.2, 0.5, 1, 2, 5, 10) if low <= tick <= high])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    return figure


def plot_codata_curves(curves: TableLike) -> Figure:
    """Plot how often a forest splits on a feature against its co-data, observed and fitted.

    It draws the first 12 sources, and of each the 20 largest groups.

    Parameters
    ----------
    curves : polars.DataFrame
        A trained forest's ``codata_curves``, or the estimator's ``codata_curves_``.

    Returns
    -------
    matplotlib.figure.Figure
    """
    rows = _table(curves, "codata_curves", "a forest")
    if not len(rows):
        return blank("The model has no co-data.")
    figure, measure = new_figure(10, 1), "Splits per feature (average = 1)"
    for axes, own in _panels(figure, rows):
        valued = ~np.isnan(own["value"].astype(np.float64))
        if valued.any():
            curve = own.take(valued)
            axes.plot(curve["value"], curve["effect"], color=COLOUR_A, label="fitted")
            axes.scatter(curve["value"], curve["observed"], **_OBSERVED)
            for level in own["effect"][~valued]:
                axes.axhline(level, color=COLOUR_A, linestyle=":", label="fitted, with no value")
            axes.axhline(1, **GUIDE)
            axes.set(xlabel="Co-data value", ylabel=measure, ylim=(0, None))
        else:
            own = _list_groups(axes, own)
            axes.barh(range(len(own)), own["effect"], 0.5, color=COLOUR_A, label="fitted")
            axes.scatter(own["observed"], range(len(own)), **_OBSERVED)
            axes.axvline(1, **GUIDE)
            axes.set_xlabel(measure)
        axes.legend(frameon=False, fontsize=8)
    return figure


def _table(table: TableLike | None, attribute: str, method: str) -> Rows:
    remedy = f"Give model.{attribute}, which {method} has when trained with co-data."
    if table is None:
        raise InputError(f"There is nothing to plot. {remedy}")
    return Rows.of(table, remedy)


def _panels(figure: Figure, rows: Rows) -> Iterator[tuple[Axes, Rows]]:
    sources = list(rows.groups("source").items())[:MOST_SOURCES]
    columns = min(len(sources), 2)
    lines = math.ceil(len(sources) / columns)
    tallest = min(max(len(own) for _, own in sources), _MOST_GROUPS)
    figure.set_size_inches(6.5 if columns == 1 else 10, lines * max(2.6, 1 + 0.16 * tallest))
    for place, ((source,), own) in enumerate(sources, 1):
        axes = new_axes(figure, lines, columns, place)
        axes.set_title(literal(source, 32), loc="left", fontsize=11)
        yield axes, own


def _list_groups(axes: Axes, rows: Rows) -> Rows:
    """Name the largest groups down the side, with their sizes, and return them."""
    shown = rows.take(np.sort(np.argsort(-rows["size"], kind="stable")[:_MOST_GROUPS]))
    pairs = zip(shown["group"], shown["size"], strict=True)
    axes.set_yticks(range(len(shown)), [f"{literal(name)} (n = {size:,})" for name, size in pairs])
    axes.tick_params(axis="y", labelsize=8)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    if len(shown) < len(rows):
        note = f"largest {len(shown)} of {len(rows):,}"
        axes.set_title(note, loc="right", fontsize=8, color=GREY)
    return shown

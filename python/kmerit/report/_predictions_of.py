"""Held-out predictions of a quantity or of categories, against what is true."""

from collections import Counter

import numpy as np
from matplotlib.figure import Figure

from kmerit.report._drawing import GUIDE, SERIES, dots, literal, new_axes, new_figure
from kmerit.report._rows import Rows

MOST_CATEGORIES = 25

_COLUMNS = 3
_SPREAD = 0.25
"""How far apart, in doublings, the dots of one dilution are drawn."""


def draw_agreement(rows: Rows, label: str, *, is_log: bool, is_dilution: bool) -> Figure:
    """A panel per method. A censored value is a triangle at its bound, pointing into its range."""
    groups = rows.groups("method", "codata")
    across, down = min(len(groups), _COLUMNS), -(-len(groups) // _COLUMNS)
    figure = new_figure(1 + 3.8 * across, 4.2 * down)
    for number, ((method, codata), own) in enumerate(groups.items()):
        axes = new_axes(figure, down, across, number + 1)
        x, y = own["label"], own["prediction"]
        if is_log:
            x, y = np.log2(x), np.log2(y)
            if is_dilution:
                x = x + np.random.default_rng(0).uniform(-_SPREAD, _SPREAD, len(x))
                for step in (-1, 1):
                    axes.axline((x[0], x[0] + step), slope=1, **GUIDE).set_linestyle(":")
            for axis in (axes.xaxis, axes.yaxis):
                axis.get_major_locator().set_params(integer=True, nbins=6)  # type: ignore[call-arg]
                axis.set_major_formatter(lambda value, _: f"{2**value:,.{3 if value < 9 else 9}g}")
        axes.axline((x[0], x[0]), slope=1, **GUIDE)
        signs = np.array(own.cells("censored"), dtype=object)
        for sign, marker in ((None, "o"), ("below", "<"), ("above", ">")):
            shown = np.equal(signs, np.array(sign, dtype=object))
            dots(axes, x[shown], y[shown], color=SERIES[sign is not None], marker=marker, alpha=0.4)
        axes.set_title(literal(method) + " with co-data" * codata, fontsize=10)
        axes.set(xlabel=f"Measured {literal(label)}", ylabel="Predicted")
        axes.set_box_aspect(1)
    return figure


def draw_recall(rows: Rows) -> Figure:
    """For each of the largest categories and each method, the share that is predicted right."""
    groups = rows.groups("method", "codata")
    sizes = Counter(sorted(next(iter(groups.values()))["label"])).most_common(MOST_CATEGORIES)
    figure = new_figure(7.5, 1.3 + 0.24 * len(sizes))
    axes, places = new_axes(figure, xlim=(-2, 102)), np.arange(len(sizes))
    for number, ((method, codata), own) in enumerate(groups.items()):
        shares = [100 * np.mean(own["prediction"][own["label"] == n] == n) for n, _ in sizes]
        offset = 0.5 * (number - (len(groups) - 1) / 2) / len(groups)
        name = literal(method) + " with co-data" * codata
        axes.scatter(shares, places + offset, color=SERIES[number % len(SERIES)], label=name)
    axes.set_yticks(places, [f"{literal(name)} ({size:,})" for name, size in sizes])
    axes.set(xlabel="Samples predicted right (%)", ylim=(len(sizes) - 0.4, -0.6))
    axes.grid(axis="y", linewidth=0.3)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure

"""Each sample's log odds as the classifier takes in one feature after another."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from kmerit._options.models import StopAt
from kmerit.models.settings import decision
from kmerit.report._drawing import (
    COLOUR_A,
    COLOUR_B,
    GUIDE,
    blank,
    dots,
    literal,
    new_axes,
    new_figure,
)
from kmerit.report._rows import Rows, TableLike

Walk = tuple[float, ...]
"""A sample's log odds after 0, 1, ... features."""

_MOST_LINES = 400


def plot_log_odds(contributions: TableLike, *, stop_at: StopAt = None) -> Figure:
    """Plot how each sample's log odds accumulate, coloured by the call that they end in.

    Parameters
    ----------
    contributions : dict or polars.DataFrame
        The table that ``model.predict(contributions=...)`` fills or writes.
    stop_at : pair of float, optional
        The two probabilities at which predictions stopped, to draw as thresholds.

    Returns
    -------
    matplotlib.figure.Figure
    """
    rows = Rows.of(contributions, "Give the table of model.predict(contributions=...).")
    totals, terms = rows["log_odds"], rows["contribution"]
    # Samples are told apart by their first step, as their names need not differ.
    firsts = np.flatnonzero(rows["step"] == 1)
    walks = [
        (totals[first] - terms[first], *own)
        for first, own in zip(firsts, np.split(totals, firsts)[1:], strict=True)
    ]
    sides = [walk for walk in walks if walk[-1] > 0], [walk for walk in walks if walk[-1] <= 0]
    return draw_log_odds(sides, ("called A", "called B"), "A", decision(None, stop_at).stop_at)


def draw_log_odds(
    sides: Sequence[list[Walk]],
    names: Sequence[str],
    class_a: str,
    stop_at: tuple[float, float] | None,
) -> Figure:
    """`sides` holds the walks to draw in the colour of class A, then those for class B."""
    if not any(len(walk) > 1 for walks in sides for walk in walks):
        return blank("No feature was used.")
    figure = new_figure(8.5, 4.8)
    axes = new_axes(figure)
    keys, everyone = [], sum(map(len, sides))
    for walks, name, colour in zip(sides, names, (COLOUR_A, COLOUR_B), strict=True):
        if not walks:
            continue
        counts = Counter(walks)
        if len(counts) > _MOST_LINES:
            counts = Counter(walks[:: math.ceil(len(walks) / _MOST_LINES)])
        shares = np.array(list(counts.values())) / counts.total() * len(walks) / everyone
        lines = LineCollection(
            [list(enumerate(walk)) for walk in counts],
            colors=colour,
            linewidths=0.4 + 5 * np.sqrt(shares),
            alpha=max(0.12, min(0.6, 20 / len(counts))),
            rasterized=len(counts) > 50,
        )
        axes.add_collection(lines)
        steps, ends = np.array([(len(walk) - 1, walk[-1]) for walk in counts]).T
        dots(axes, steps, ends, color=colour, s=10)
        keys.append(Line2D([], [], color=colour, label=f"{len(walks):,} {literal(name)}"))
    axes.axhline(0, **GUIDE)
    for probability in stop_at or ():
        if 0 < probability < 1:
            level = math.log(probability / (1 - probability))
            axes.axhline(level, color="black", linewidth=0.8)
            text = f"stop at {probability:g}"
            axes.text(1.01, level, text, transform=axes.get_yaxis_transform(), va="center")
    axes.set(xlabel="Features used", ylabel=f"Log odds of class {literal(class_a)}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(handles=keys, loc="outside upper center", ncols=2, frameon=False)
    return figure

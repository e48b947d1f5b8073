"""Features by their rate in class A against that in class B, or by their effect on a quantity."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from kmerit._bits import Floats
from kmerit.association.cells import Histogram
from kmerit.association.classes import cell_counts
from kmerit.files.summary import Summary
from kmerit.report._drawing import (
    COLOUR_A,
    COLOUR_B,
    GREY,
    blank,
    dots,
    literal,
    new_axes,
    new_figure,
)
from kmerit.report._rows import Rows, TableLike, label_facts, ranked, row_names

_BINS = 80
_NAMED = 5
_SHADES = LinearSegmentedColormap.from_list("features", ["#F0F0F0", "#D8D8D8", "#555555"])


def plot_rates(ranking: TableLike, summary: Summary, *, label: str | None = None) -> Figure:
    """Plot each row of a ranking by its share of class A against its share of class B.

    For a quantity, plot the difference in its mean against the share of samples with the feature.

    Parameters
    ----------
    ranking : polars.DataFrame
        From `kmerit.scan`.
    summary : dict
        That scan's summary.
    label : str, optional
        Which label, if the scan had several.

    Returns
    -------
    matplotlib.figure.Figure
    """
    return draw_rates(ranked(ranking, label), label_facts(summary, label))


def draw_rates(rows: Rows, facts: Summary, cells: Histogram | None = None) -> Figure:
    """`cells` counts every feature, to be shaded behind the rows."""
    if not len(rows):
        return blank("The ranking has no rows.")
    if "difference" in rows:
        return _draw_differences(rows, facts)
    figure = new_figure(7, 5.8)
    axes = new_axes(figure, aspect="equal")
    name_a, name_b = literal(facts["class_a"], 16), literal(facts["class_b"], 16)
    x, y = rows["n_b"] / facts["total_b"], rows["n_a"] / facts["total_a"]
    reach = max(x.max(), y.max())
    if cells is not None:
        reach = max(reach, _shade(axes, cells, facts["total_a"], facts["total_b"]))
    reach = reach or 1.0
    for side, colour, name in (
        (y > x, COLOUR_A, f"commoner in {name_a}"),
        (y < x, COLOUR_B, f"commoner in {name_b}"),
        (y == x, GREY, "as common in both"),
    ):
        if side.any():
            dots(axes, x[side], y[side], color=colour, label=name)
    _name_best(axes, row_names(rows.take(slice(_NAMED))), x, y, reach, reach)
    axes.axline((0, 0), slope=1, color="black", linewidth=0.8, linestyle="--")
    axes.set(
        xlim=(-0.03 * reach, 1.03 * reach),
        ylim=(-0.03 * reach, 1.03 * reach),
        xlabel=f"Share of class {name_b} with the feature (of {facts['total_b']:,} samples)",
        ylabel=f"Share of class {name_a} with the feature (of {facts['total_a']:,} samples)",
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3, frameon=False, title="Top rows")
    return figure


def _draw_differences(rows: Rows, facts: Summary) -> Figure:
    figure = new_figure(7, 5)
    axes = new_axes(figure, xlim=(-0.03, 1.03))
    x, y = rows["n"] / facts["total"], np.nan_to_num(rows["difference"])
    for side, colour in ((y > 0, COLOUR_A), (y <= 0, COLOUR_B)):
        dots(axes, x[side], y[side], color=colour)
    _name_best(axes, row_names(rows.take(slice(_NAMED))), x, y, 1, np.ptp(y))
    axes.axhline(0, color="black", linewidth=0.8, linestyle="--")
    scale = "" if facts["transform"] == "none" else f" ({facts['transform']})"
    axes.set(
        xlabel=f"Share of the {facts['total']:,} samples with the feature",
        ylabel=f"Mean with it less mean without{scale}",
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _shade(axes: Axes, cells: Histogram, total_a: int, total_b: int) -> float:
    """Shade by the number of features, and return the highest rate."""
    n_a, n_b = cell_counts(cells.keys)
    # Each bin spans the same whole number of counts, or stripes would appear.
    steps = [int(n.max()) // _BINS + 1 for n in (n_a, n_b)]
    edges = [
        np.arange(-0.5, n.max() + step, step) for n, step in zip((n_a, n_b), steps, strict=True)
    ]
    counts = np.histogram2d(n_a, n_b, edges, weights=cells.weights)[0]
    mesh = axes.pcolormesh(
        edges[1] / total_b,
        edges[0] / total_a,
        np.ma.masked_equal(counts, 0),
        cmap=_SHADES,
        norm=LogNorm(1, max(counts.max(), 10)),
        rasterized=True,
    )
    bar = axes.figure.colorbar(mesh, shrink=0.6, format="{x:,.0f}", label="All features counted")
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    return float(max(n_a.max() / total_a, n_b.max() / total_b))


def _name_best(
    axes: Axes, names: list[str], x: Floats, y: Floats, reach: float, height: float
) -> None:
    """Name the first rows, but for any whose name would cover a better row's."""
    named: list[int] = []
    for row, name in enumerate(names):
        near = (abs(x[named] - x[row]) < 0.4 * reach) & (abs(y[named] - y[row]) < 0.05 * height)
        if near.any():
            continue
        named.append(row)
        on_left = x[row] < reach / 2
        axes.annotate(
            f"{row + 1}. {literal(name)}",
            (x[row], y[row]),
            (22 if on_left else -22, 0),
            textcoords="offset points",
            ha="left" if on_left else "right",
            va="center",
            fontsize=9,
            bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
            arrowprops={"arrowstyle": "-", "linewidth": 0.6},
            zorder=4,
        )

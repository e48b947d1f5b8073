"""Hits along the reference genome."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kmerit._bits import Floats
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
from kmerit.report._rows import Rows, TableLike, ranked, strength

_GENES = 12
_NAME_SPACING = 0.035
_NAMED_CONTIG = 0.12
"""The share of the axis that a contig needs for its name to fit."""


def plot_reference(ranking: TableLike, *, label: str | None = None) -> Figure:
    """Plot the rows of a ranking along the reference, and name the best genes.

    Contigs lie end to end, each as far as its last row.

    Parameters
    ----------
    ranking : polars.DataFrame
        From `kmerit.scan` with a reference, or from `kmerit.annotate`.
    label : str, optional
        Which label, if the scan had several.

    Returns
    -------
    matplotlib.figure.Figure
    """
    rows = replace(ranked(ranking, label), remedy="Give a ranking from scan(reference=...).")
    contigs = placed(rows).groups("contig")
    return draw_reference(rows, {name: own["end"].max() for (name,), own in contigs.items()})


def placed(rows: Rows) -> Rows:
    return rows.take(~np.isnan(rows["start"].astype(np.float64)))


def draw_reference(rows: Rows, lengths: Mapping[str, int], class_a: str | None = None) -> Figure:
    rows = placed(rows)
    if not len(rows):
        return blank("No row lies on the reference.")
    total = sum(lengths.values())
    unit, scale = ("Mb", 1e6) if total >= 1e6 else ("kb", 1e3) if total >= 1e3 else ("bases", 1)
    edges = np.cumsum([0, *lengths.values()]) / scale
    offsets = dict(zip(lengths, edges, strict=False))
    x = np.array([offsets[contig] for contig in rows["contig"]])
    x += (rows["start"] + rows["end"]) / 2 / scale
    y, measure = strength(rows)

    figure = new_figure(10, 4.8)
    axes = new_axes(figure)
    enriched = rows["enriched"]
    classes = sorted(set(enriched) - {None}, key=lambda name: (name != class_a, name))
    colours = [COLOUR_A, COLOUR_B] if class_a is None or class_a in classes else [COLOUR_B]
    for name, colour in [*zip(classes, colours, strict=False), (None, GREY)]:
        if (side := enriched == name).any():
            text = "as common in both" if name is None else f"commoner in {literal(name)}"
            # A variant's two alleles share a point, where both triangles show.
            marker = "^" if colour == COLOUR_A else "v"
            dots(axes, x[side], y[side], color=colour, label=text, marker=marker, s=36)
    axes.set(xlim=(0, edges[-1]), ylim=(0, 1.08 * max(y.max(), 1)), ylabel=measure)
    if len(lengths) == 1:
        axes.set_xlabel(f"Position on {literal(next(iter(lengths)), 50)} ({unit})")
    else:
        axes.set_xlabel(f"Position along {len(lengths):,} contigs, end to end ({unit})")
        _mark_contigs(axes, list(lengths), edges)
    if "gene" in rows:
        _name_genes(axes, rows, x, y, edges[-1])
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _mark_contigs(axes: Axes, names: list[str], edges: Floats) -> None:
    across, widths = axes.get_xaxis_transform(), np.diff(edges)
    stripes = list(zip(edges[1::2], widths[1::2], strict=False))
    axes.broken_barh(stripes, (0, 1), transform=across, color="#F0F0F0", rasterized=True)
    for contig in np.flatnonzero(widths >= _NAMED_CONTIG * edges[-1]):
        middle, name = edges[contig] + widths[contig] / 2, literal(names[contig], 16)
        axes.text(middle, 0.01, name, transform=across, ha="center", fontsize=8, color=GREY)


def _name_genes(axes: Axes, rows: Rows, x: Floats, y: Floats, width: float) -> None:
    """Names stand in a row above the plot, each with a line to its gene's highest point."""
    genes, inside = rows["gene"], rows["distance"] == 0
    best: dict[str, int] = {}
    for row in np.argsort(-y, kind="stable").tolist():
        if genes[row] and len(best) < _GENES:
            best.setdefault(genes[row], row)
    order = sorted(best.values(), key=lambda row: x[row])
    for row, place in zip(order, _spread(x[order] / width), strict=True):
        name = literal(genes[row], 18)
        axes.annotate(
            name if inside[row] else f"near {name}",
            (x[row], y[row]),
            (place, 1.03),
            textcoords="axes fraction",
            rotation=50,
            rotation_mode="anchor",
            fontsize=9,
            fontstyle="italic",
            arrowprops={"arrowstyle": "-", "color": "#BBBBBB", "lw": 0.6, "relpos": (0, 0)},
            zorder=2,
        )


def _spread(places: Floats) -> Floats:
    """Move increasing places in [0, 1] just far enough apart."""
    gaps = _NAME_SPACING * np.arange(len(places))
    pushed = np.maximum.accumulate(places - gaps)
    return np.asarray(np.minimum(pushed, 1 - _NAME_SPACING * len(places)) + gaps)

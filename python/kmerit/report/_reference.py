"""Hits along the reference genome."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kmerit._bits import Floats, Mask
from kmerit.report._drawing import (
    COLOUR_A,
    COLOUR_B,
    GREY,
    blank,
    dots,
    literal,
    name_points,
    new_axes,
    new_figure,
)
from kmerit.report._rows import Rows, TableLike, gene_titles, ranked, strength

_GENES = 12
_LANE = (1.02, 1.08)
"""Where unplaced rows stand, as shares of the reference."""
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
    if not len(placed(rows)):
        return blank("No row lies on the reference.")
    total = sum(lengths.values())
    unit, scale = ("Mb", 1e6) if total >= 1e6 else ("kb", 1e3) if total >= 1e3 else ("bases", 1)
    edges = np.cumsum([0, *lengths.values()]) / scale
    offsets = dict(zip(lengths, edges, strict=False))
    x = np.array([offsets.get(contig, np.nan) for contig in rows["contig"]])
    x += (rows["start"] + rows["end"]) / 2 / scale
    lost = np.isnan(x)
    x[lost] = edges[-1] * np.linspace(*_LANE, np.count_nonzero(lost) + 2)[1:-1]
    y, measure = strength(rows)

    figure = new_figure(10, 4.8)
    axes = new_axes(figure)
    for side, colour, text in _sides(rows, class_a):
        if side.any():
            # A variant's two alleles share a point, where both triangles show.
            marker = "^" if colour == COLOUR_A else "v"
            dots(axes, x[side], y[side], color=colour, label=text, marker=marker, s=36)
    axes.set(xlim=(0, edges[-1]), ylim=(0, 1.08 * max(y.max(), 1)), ylabel=measure)
    if lost.any():
        axes.set_xticks([tick for tick in axes.get_xticks() if tick <= edges[-1]])
        axes.axvspan(_LANE[0] * edges[-1], _LANE[1] * edges[-1], color="#F0F0F0", linewidth=0)
        axes.set_xticks([edges[-1] * sum(_LANE) / 2], ["unplaced"], minor=True, fontsize=8)
        axes.set_xlim(0, _LANE[1] * edges[-1])
    if len(lengths) == 1:
        axes.set_xlabel(f"Position on {literal(next(iter(lengths)), 50)} ({unit})")
    else:
        axes.set_xlabel(f"Position along {len(lengths):,} contigs, end to end ({unit})")
        _mark_contigs(axes, list(lengths), edges)
    if "gene" in rows:
        _name_genes(axes, rows, x, y)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _sides(rows: Rows, class_a: str | None) -> list[tuple[Mask, str, str]]:
    """The rows that lean each way, with a colour and a legend."""
    if "difference" in rows:
        sign = np.sign(np.nan_to_num(rows["difference"]))
        return [
            (sign > 0, COLOUR_A, "higher with it"),
            (sign < 0, COLOUR_B, "lower with it"),
            (sign == 0, GREY, "no difference"),
        ]
    enriched = rows["enriched"]
    classes = sorted(set(enriched) - {None}, key=lambda name: (name != class_a, name))
    colours = [COLOUR_A, COLOUR_B] if class_a is None or class_a in classes else [COLOUR_B]
    pairs = zip(classes, colours, strict=False)
    sides = [(enriched == name, colour, f"commoner in {literal(name)}") for name, colour in pairs]
    return [*sides, (~enriched.astype(np.bool_), GREY, "as common in both")]


def _mark_contigs(axes: Axes, names: list[str], edges: Floats) -> None:
    across, widths = axes.get_xaxis_transform(), np.diff(edges)
    stripes = list(zip(edges[1::2], widths[1::2], strict=False))
    axes.broken_barh(stripes, (0, 1), transform=across, color="#F0F0F0", rasterized=True)
    for contig in np.flatnonzero(widths >= _NAMED_CONTIG * edges[-1]):
        middle, name = edges[contig] + widths[contig] / 2, literal(names[contig], 16)
        axes.text(middle, 0.01, name, transform=across, ha="center", fontsize=8, color=GREY)


def _name_genes(axes: Axes, rows: Rows, x: Floats, y: Floats) -> None:
    genes, inside = gene_titles(rows), rows["distance"] == 0
    best: dict[str, int] = {}
    for row in np.argsort(-y, kind="stable").tolist():
        if (gene := genes[row]) and len(best) < _GENES:
            best.setdefault(gene, row)
    names = {
        gene if inside[row] else f"near {gene}": (x[row], y[row]) for gene, row in best.items()
    }
    name_points(axes, names, fontstyle="italic")

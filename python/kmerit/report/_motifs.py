"""Motifs: their logos, and where their sites lie."""

from collections.abc import Sequence
from typing import Any

import logomaker
import numpy as np
import pandas as pd
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from kmerit._bits import Floats
from kmerit.motifs.matching import Match
from kmerit.report._drawing import COLOUR_A, COLOUR_B, blank, literal, new_axes, new_figure
from kmerit.report._rows import Rows

MOST_MOTIFS = 20

_BASES = {"A": "#109648", "C": "#255C99", "G": "#F7B32B", "T": "#D62839"}
_BINS = 25


def plot_motifs(motifs: pl.DataFrame) -> Figure:
    """Plot each motif's logo beside the positions of its sites in both classes.

    Parameters
    ----------
    motifs : polars.DataFrame
        From `kmerit.find_motifs` with ``details=True``. The first 20 rows are drawn.

    Returns
    -------
    matplotlib.figure.Figure
    """
    rows = Rows.of(motifs, "Give the result of find_motifs(details=True).")
    return draw_motifs(rows, ("A", "B"))


def draw_motifs(rows: Rows, classes: tuple[str, str]) -> Figure:
    rows = rows.take(slice(MOST_MOTIFS))
    matrices, sites = rows.cells("matrix"), rows.cells("sites")
    if not len(rows):
        return blank("There are no motifs.")
    figure = new_figure(10, 2.1 * len(rows))
    grid = figure.add_gridspec(len(rows), 2, width_ratios=(3, 2))
    for row, (name, log10_p) in enumerate(zip(rows["motif"], rows["log10_p"], strict=True)):
        axes = new_axes(figure, grid[row, 0])
        _logo(axes, np.array(matrices[row].to_list()), max(map(len, matrices)))
        axes.set_title(f"{literal(name)}: held-out {_p_value(log10_p)}", loc="left", fontsize=11)
        _positions(new_axes(figure, grid[row, 1]), sites[row], classes)
    return figure


def _p_value(log10_p: float) -> str:
    return f"p = {10**log10_p:.2g}" if log10_p > -300 else "p < 1e-300"


def site_fields(sites: pl.Series, *names: str) -> list[NDArray[Any]]:
    """Fields of a motif's sites, with positions and strands that are the samples' own."""
    fields = {name: sites.struct.field(name).to_numpy() for name in sites.struct.fields}
    if "contig" in fields:
        fields["end"] = fields["end"] - fields["start"] + fields["start_in_sample"]
        fields["start"], fields["strand"] = fields["start_in_sample"], fields["strand_in_sample"]
    return [fields[name] for name in names]


def draw_matches(rows: Rows, matches: Sequence[Match]) -> Figure:
    """Each motif above its best known match, with like positions in line."""
    rows = rows.take(slice(MOST_MOTIFS))
    figure = new_figure(10, 3.2 * len(rows))
    grid = figure.add_gridspec(2 * len(rows), 1)
    pairs = list(zip(rows["motif"], rows.cells("matrix"), matches, strict=False))
    room = max(
        max(len(matrix), m.offset + len(m.aligned)) - min(m.offset, 0) for _, matrix, m in pairs
    )
    for row, (name, matrix, match) in enumerate(pairs):
        known, shift = match.known, max(-match.offset, 0)
        flipped = ", reverse complement" * (match.aligned is not known.frequencies)
        about = f"{literal(known.name)} ({literal(known.id)}{flipped}): {_p_value(match.log10_p)}"
        logos = (literal(name), np.array(matrix.to_list()), 0), (about, match.aligned, match.offset)
        for place, (title, frequencies, offset) in enumerate(logos, 2 * row):
            axes = new_axes(figure, grid[place, 0])
            _logo(axes, frequencies, room, shift + offset)
            axes.set_title(title, loc="left", fontsize=11)
    return figure


def _logo(axes: Axes, frequencies: Floats, room: int, shift: int = 0) -> None:
    """A letter's height is its frequency times the position's information."""
    entropy = -(frequencies * np.log2(np.where(frequencies > 0, frequencies, 1))).sum(axis=1)
    heights = frequencies * np.maximum(2 - entropy, 0)[:, np.newaxis]
    positions = range(1, len(heights) + 1)
    logomaker.Logo(
        pd.DataFrame(heights, positions, list(_BASES)),
        ax=axes,
        color_scheme=_BASES,
        font_name="DejaVu Sans",
    )
    axes.set(xlim=(0.5 - shift, room + 0.5 - shift), ylim=(0, 2), yticks=(0, 1, 2), ylabel="bits")
    axes.set_xticks(positions)
    axes.tick_params(axis="x", labelsize=8, length=0)


def _positions(axes: Axes, sites: pl.Series, classes: tuple[str, str]) -> None:
    start, end, length, in_a = site_fields(sites, "start", "end", "length", "in_a")
    offsets = (start + end - length - 1) / 2
    reach = (length - (end - start + 1)).max(initial=0) / 2
    # Each bin spans the same whole number of positions, or a comb would appear.
    step = int(2 * reach) // _BINS + 1
    edges = np.arange(-reach - 0.5, reach + step, step)
    for name, own, colour, fill in zip(
        classes, (in_a, ~in_a), (COLOUR_A, COLOUR_B), (True, False), strict=True
    ):
        label = f"{np.count_nonzero(own):,} in {literal(name, 14)}"
        counts = np.histogram(offsets[own], edges)[0]
        axes.stairs(counts, edges, color=colour, fill=fill, label=label, linewidth=1.5 * (not fill))
    axes.set(xlabel="Bases from the middle of the sequence", ylabel="Sites")
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2, frameon=False, fontsize=9)

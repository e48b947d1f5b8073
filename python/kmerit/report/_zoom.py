"""A close look at one stretch of the reference: its hits, its genes and their changes."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kmerit._bits import Floats
from kmerit.features.naming import Places
from kmerit.genes.genome import Gene, Genome
from kmerit.report._drawing import COLOUR_A, GREY, dots, literal, name_points, new_axes, new_figure

_FLANK = 1500
_WIDEST = 40_000
_CHANGES = 8
_LANES = 3
_LETTERS_ACROSS = 150


def zooms(
    genome: Genome, places: Places, heights: Floats, measure: str, leads: Sequence[int]
) -> Iterator[tuple[int, Figure]]:
    """A figure around each of the rows `leads`, unless it is unplaced or in an earlier figure.

    `heights` has a number for each row of `places`, and `measure` says what it is.
    """
    contigs = np.array(places.columns["contig"], dtype=object)
    starts, ends = (np.array(places.columns[name], dtype=np.float64) for name in ("start", "end"))
    middles, drawn = (starts + ends) / 2, np.isnan(starts)
    for lead in leads:
        if drawn[lead]:
            continue
        low, high, gene = starts[lead], ends[lead], places.genes[lead]
        if gene is not None and max(high, gene.end) - min(low, gene.start) < _WIDEST:
            low, high = min(low, gene.start), max(high, gene.end)
        low, high = max(low - _FLANK, 0), high + _FLANK
        rows = np.flatnonzero((contigs == contigs[lead]) & (middles >= low) & (middles <= high))
        rows = rows[np.argsort(-heights[rows], kind="stable")]
        drawn[rows] = True

        figure = new_figure(9, 4)
        grid = figure.add_gridspec(2, height_ratios=[3, 1.1])
        axes = new_axes(figure, grid[0], xlim=(low, high), ylabel=measure)
        axes.hlines(heights[rows], starts[rows], ends[rows], color=GREY, linewidth=1)
        dots(axes, middles[rows], heights[rows], color=GREY, s=14)
        dots(axes, middles[[lead]], heights[[lead]], color=COLOUR_A, marker="D", s=40, zorder=4)
        axes.set_ylim(0, 1.08 * heights[rows].max() or 1)
        axes.tick_params(labelbottom=False)
        changes: dict[str, tuple[int, float]] = {}
        for row in [lead, *rows.tolist()]:
            for _, position, name in places.sites[row][: _CHANGES - len(changes)]:
                changes.setdefault(name, (position, heights[row]))
        name_points(axes, changes)

        track = new_axes(figure, grid[1], sharex=axes)
        own = (genome.genes or {}).get(contigs[lead], [])
        _genes(track, [each for each in own if each.end > low and each.start < high], gene)
        track.xaxis.set_major_locator(MaxNLocator(6))
        track.xaxis.set_major_formatter("{x:,.0f}")
        track.set_xlabel(f"Position on {literal(contigs[lead], 50)}")
        yield lead, figure


def _genes(axes: Axes, genes: list[Gene], chosen: Gene | None) -> None:
    """Arrows, each with its name below. One that would touch the last goes down a lane."""
    low, high = axes.get_xlim()
    letter, free = (high - low) / _LETTERS_ACROSS, np.full(_LANES, -np.inf)
    for gene in genes:
        start, end = max(gene.start, low), min(gene.end, high)
        name = literal(gene.title or "", 32)
        half = max(end - start, len(name) * letter) / 2
        middle = float(np.clip((start + end) / 2, low + half, high - half))
        lane = int(np.argmax(free <= middle - half + letter / 2))
        free[lane] = middle + half
        tail, tip = (end, start) if gene.reverse else (start, end)
        neck = tip + np.clip(tail - tip, -2 * letter, 2 * letter)
        edge = -lane + np.array([0.2, 0.2, 0, -0.2, -0.2])
        colour = COLOUR_A if gene is chosen else "#BBBBBB"
        axes.fill([tail, neck, tip, neck, tail], edge, color=colour, linewidth=0)
        axes.text(middle, -lane - 0.27, name, ha="center", va="top", fontsize=8, style="italic")
    axes.set(ylim=(-max(np.isfinite(free).sum(), 2) + 0.2, 0.3), yticks=[])
    axes.spines["left"].set_visible(False)

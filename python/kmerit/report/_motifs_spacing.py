"""How far apart the sites of the leading motifs lie."""

from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kmerit.report._drawing import COLOUR_A, COLOUR_B, literal, new_axes, new_figure
from kmerit.report._motifs import site_fields
from kmerit.report._rows import Rows

LEADING = 3
REACH = 50

Site = tuple[int, int, str]


def draw_spacing(rows: Rows) -> Figure:
    """A panel for each pair of the leading motifs. Touching sites are 1 apart."""
    rows = rows.take(slice(LEADING))
    pairs = list(combinations(zip(rows["motif"], map(_best, rows.cells("sites")), strict=True), 2))
    figure = new_figure(10, 2.2 * len(pairs))
    grid = figure.add_gridspec(len(pairs), 1)
    for row, ((first, anchors), (second, others)) in enumerate(pairs):
        gaps = Counter(_gap(site, others[key]) for key, site in anchors.items() if key in others)
        axes, distances = new_axes(figure, grid[row, 0]), np.arange(-REACH, REACH + 1)
        below = np.zeros(len(distances))
        for same, colour in ((True, COLOUR_A), (False, COLOUR_B)):
            above = below + [gaps[distance, same] for distance in distances.tolist()]
            label = "same strand" if same else "opposite strands"
            edges = np.append(distances, REACH + 1) - 0.5
            axes.stairs(above, edges, baseline=below, fill=True, color=colour, label=label)
            below = above
        title = f"{literal(second)} from {literal(first)}: {gaps.total():,} samples have both"
        axes.set_title(title, loc="left", fontsize=11)
        axes.set(xlabel="Bases before (−) or after (+) the first motif", ylabel="Samples")
        axes.set_ylim(0, 1.1 * max(below.max(), 1))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2, frameon=False, fontsize=9)
    return figure


def _best(sites: pl.Series) -> dict[object, Site]:
    """The best site of each sample of A, by the sample's name and place."""
    sample, in_a, start, end, strand, log_odds = site_fields(
        sites, "sample", "in_a", "start", "end", "strand", "log_odds"
    )
    keys = sample.tolist()
    if "contig" in sites.struct.fields:  # Peaks often share a name.
        contig, first, last, own = (
            sites.struct.field(name).to_numpy() for name in ("contig", "start", "end", "strand")
        )
        keys = list(
            zip(keys, contig, np.where(own == strand, first - start, last + start), strict=True)
        )
    order = np.argsort(log_odds, kind="stable")
    return {keys[at]: (int(start[at]), int(end[at]), strand[at]) for at in order[in_a[order]]}


def _gap(anchor: Site, other: Site) -> tuple[int, bool]:
    ahead = other[0] - anchor[1] if other[0] > anchor[0] else other[1] - anchor[0]
    return ahead if anchor[2] == "+" else -ahead, anchor[2] == other[2]

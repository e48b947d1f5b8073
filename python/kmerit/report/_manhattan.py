"""Tests along the reference, before and after allowing for the signals."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from kmerit._bits import Floats
from kmerit.features.naming import Places
from kmerit.loci.answer import Answer
from kmerit.loci.landscape import Landscape
from kmerit.report._drawing import (
    COLOUR_A,
    GREY,
    GUIDE,
    dots,
    literal,
    name_points,
    new_axes,
    new_figure,
)

_LANE = (1.02, 1.1)
"""Where unplaced features stand, as shares of the reference."""
_NAMED = 12


def draw_manhattan(answer: Answer, tests: Landscape, lengths: Mapping[str, int]) -> Figure:
    total, threshold = sum(lengths.values()), -answer.model.study.threshold
    unit, scale = ("Mb", 1e6) if total >= 1e6 else ("kb", 1e3)
    edges = np.cumsum([0, *lengths.values()]) / scale
    offsets = dict(zip(lengths, edges.tolist(), strict=False))

    def along(places: Places) -> Floats:
        x = np.array(
            [
                offsets[row.contig] + row.start / scale if row.contig and row.start else np.nan
                for row in places.rows
            ]
        )
        x[np.isnan(x)] = edges[-1] * np.linspace(*_LANE, np.isnan(x).sum() + 2)[1:-1]
        return x

    x, leads = along(tests.places), along(answer.places)
    panels = ["Each alone", "Given the signals"][: 1 + bool(answer.model.signals)]
    figure = new_figure(10, 1.6 + 2.4 * len(panels))
    for panel, title in enumerate(panels):
        axes, y = new_axes(figure, len(panels), 1, 1 + panel), -tests.tests[panel, tests.patterns]
        heights = -answer.columns["adjusted_log10_p"]
        top = 1.08 * max(threshold, y.max(initial=0), 0 if panel else heights.max(initial=0))
        axes.set(xlim=(0, edges[-1] * 1.11), ylim=(0, top), ylabel=f"{title}\n−log₁₀ p")
        axes.axvspan(*(edges[-1] * np.array([1.01, 1.11])), color="#F0F0F0", linewidth=0)
        axes.text(edges[-1] * 1.06, top, "unplaced", ha="center", va="top", fontsize=8, color=GREY)
        axes.vlines(edges[1:-1][:200], 0, top, color="#E4E4E4", linewidth=0.6, zorder=0)
        axes.axhline(threshold, **GUIDE)
        axes.set_xticks([tick for tick in axes.get_xticks() if 0 <= tick <= edges[-1]])
        dots(axes, x, y, color=GREY, s=10)
        if not panel:
            dots(axes, leads, heights, color=COLOUR_A, marker="D", s=40, zorder=4)
            names = [f"{number}: {name}" for number, name in enumerate(answer.titles[:_NAMED], 1)]
            name_points(axes, dict(zip(names, zip(leads, heights, strict=True), strict=False)))
    where = literal(next(iter(lengths)), 50) if len(lengths) == 1 else "the contigs, end to end"
    axes.set_xlabel(f"Position on {where} ({unit})")
    return figure

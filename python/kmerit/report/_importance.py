"""Which bases of a sequence a model's prediction rests on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import logomaker
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit.files.text import quoted
from kmerit.models.edits import BASES, Editor
from kmerit.models.model import Model
from kmerit.report._drawing import GREY, blank, literal, new_axes, new_figure

MOST_DRAWN = 120
"""The most bases that are drawn of one sequence."""
LONGEST = 10_000

_MOST_PANELS = 20
_COLOURS = {"A": "#109648", "C": "#255C99", "G": "#F7B32B", "T": "#D62839"}


class Panel(NamedTuple):
    """A sequence to draw. Its first base has the number `first`, and `marked` is shaded."""

    title: str
    sequence: str
    first: int = 1
    marked: range | None = None


def plot_importance(model: Model, sequences: Mapping[str, str] | str) -> Figure:
    """Draw each base as tall as the prediction would fall if another base stood there.

    Parameters
    ----------
    model : kmerit.models.Model
        Trained on short sequences, of two classes or a quantity.
    sequences : str, or dict from name to str
        At most 20. Of a long one, the stretch of 120 bases that matters most is shown.

    Returns
    -------
    matplotlib.figure.Figure
    """
    named = {"sequence": sequences} if isinstance(sequences, str) else sequences
    if not isinstance(named, Mapping) or not all(isinstance(s, str) for s in named.values()):
        raise InputError("Give one sequence as text, or a dict from names to sequences.")
    if len(named) > _MOST_PANELS:
        raise InputError(
            f"At most {_MOST_PANELS} sequences are drawn, got {len(named):,}. Pick some."
        )
    panels = [Panel(name, text) for name, text in named.items()]
    return draw_importance(model._editor(Options()), panels)


def importance(editor: Editor, sequence: str) -> Floats:
    """For each base, the prediction less its mean over the three other bases. 0 for an N."""
    known = np.array([base in BASES for base in sequence], dtype=np.bool_)
    return np.where(known, -editor.substitutions(sequence).sum(axis=1) / 3, 0.0)


def draw_importance(editor: Editor, panels: Sequence[Panel]) -> Figure:
    if not panels:
        return blank("There are no sequences.")
    figure, shared = new_figure(11, 0.4 + 1.4 * len(panels)), None
    reach = [0.0, 0.0]
    for row, panel in enumerate(panels, 1):
        sequence = panel.sequence.upper().replace("U", "T")
        if not 0 < len(sequence) <= LONGEST:
            raise InputError(
                f"Sequence {quoted(panel.title)} has {len(sequence):,} bases. Importance is drawn "
                f"for 1 to {LONGEST:,}; give the part of interest."
            )
        heights = importance(editor, sequence)
        reach = [min(reach[0], heights.min()), max(reach[1], heights.max())]
        shared = new_axes(figure, len(panels), 1, row, sharey=shared)
        _letters(shared, panel._replace(sequence=sequence), heights)
    assert shared is not None
    shared.set_ylim(1.05 * reach[0], 1.05 * reach[1] or 1)
    shared.set_xlabel("Position")
    figure.supylabel(f"Share in {literal(editor.measure, 50)}", fontsize=10)
    return figure


def _letters(axes: Axes, panel: Panel, heights: Floats) -> None:
    count = min(len(heights), MOST_DRAWN)
    if panel.marked is None:
        start = int(np.convolve(np.abs(heights), np.hanning(count + 2)[1:-1], "valid").argmax())
    else:
        start = int(np.clip(panel.marked.start - count // 2, 0, len(heights) - count))
        left, right = panel.first + panel.marked.start, panel.first + panel.marked.stop
        axes.axvspan(left - 0.55, right - 0.45, color=GREY, alpha=0.25, linewidth=0, zorder=0)
    shown = slice(start, start + count)
    is_base = np.array(list(panel.sequence[shown]))[:, None] == np.array(list(BASES))
    table = pd.DataFrame(is_base * heights[shown, None], columns=list(BASES))
    table.index += panel.first + start
    logomaker.Logo(table, ax=axes, color_scheme=_COLOURS, font_name="DejaVu Sans", flip_below=False)
    axes.set_title(literal(panel.title, 90), loc="left", fontsize=10)
    axes.ticklabel_format(axis="x", style="plain", useOffset=False)

"""Which samples have the top features."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from kmerit._bits import Bits, Floats, Mask, unpack
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit.files.writing import PathLike
from kmerit.index.inputs import open_cohort
from kmerit.index.lookup import look_up
from kmerit.report._drawing import COLOUR_A, COLOUR_B, blank, literal, new_figure
from kmerit.report._rows import Rows, TableLike, ranked, row_names
from kmerit.samples import Classes

if TYPE_CHECKING:
    from kmerit.index.public import Index

SEARCHED_ROWS = 300
"""How far down a ranking to look for distinct patterns."""

_PATTERNS = 25
_COLUMNS = 600
_NAMED_SAMPLES = 60


def plot_patterns(
    ranking: TableLike,
    index: "Index | PathLike",
    *,
    samples: Any,
    label: str | None = None,
    positive: object = None,
    negative: object = None,
) -> Figure:
    """Plot the first 25 distinct patterns of a ranking against the samples.

    Parameters
    ----------
    ranking : polars.DataFrame
        From `kmerit.scan`, of exact k-mers.
    index : Index or path
        An index of the samples, with the ranking's k.
    samples, label, positive, negative
        The sample table and its classes, as in `kmerit.scan`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    inputs = open_cohort(index, None, Options(samples=samples))
    if inputs.saved is None:
        raise InputError("Patterns are read from an index. Make one with kmerit.Index.build.")
    classes = inputs.cohort.classes(label, positive, negative)
    rows = ranked(ranking, classes.label).take(slice(SEARCHED_ROWS))
    if not len(rows):
        return blank("The ranking has no rows.")
    bits = look_up(inputs.saved, rows.cells("feature"), inputs.resources.n_threads)
    return draw_patterns(rows, bits, classes, inputs.cohort.names)


def draw_patterns(rows: Rows, bits: Bits, classes: Classes, names: Sequence[str]) -> Figure:
    """`bits` has a row for each of `rows`, over the samples `names`."""
    firsts: dict[bytes, int] = {}
    for row, pattern in enumerate(bits):
        if len(firsts) < _PATTERNS:
            labelled = unpack(pattern, len(names))[classes.in_a | classes.in_b]
            firsts.setdefault(labelled.tobytes(), row)
    shown = list(firsts.values())
    present = unpack(bits[shown], len(names))
    totals = classes.total_a, classes.total_b
    named = sum(totals) <= _NAMED_SAMPLES

    figure = new_figure(10, 0.9 + 0.21 * len(shown) + 1.2 * named)
    widths = [max(total, sum(totals) / 3) for total in totals]
    panels = figure.subplots(1, 2, sharey=True, width_ratios=widths)
    sides = (classes.name_a, classes.in_a, COLOUR_A), (classes.name_b, classes.in_b, COLOUR_B)
    for axes, (name, members, colour) in zip(panels, sides, strict=True):
        own = np.flatnonzero(members)
        own = own[np.lexsort(~present[::-1, own])]
        axes.imshow(
            _narrowed(present[:, own]),
            cmap=LinearSegmentedColormap.from_list("present", ["#F2F2F2", colour]),
            vmin=0,
            vmax=1,
            aspect="auto",
            interpolation="nearest",
        )
        axes.hlines(np.arange(0.5, len(shown) - 1), *axes.get_xlim(), color="white", linewidth=1)
        axes.set_title(f"Class {literal(name, 12)}: {len(own):,} samples", fontsize=10)
        ticks = [literal(names[sample], 18) for sample in own.tolist()] if named else []
        axes.set_xticks(range(len(ticks)), ticks, rotation=90, fontsize=8)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    titles = zip(shown, row_names(rows.take(shown)), strict=True)
    panels[0].set_yticks(range(len(shown)), [f"{row + 1}. {literal(name)}" for row, name in titles])
    panels[0].tick_params(axis="y", labelsize=9)
    return figure


def _narrowed(present: Mask) -> Floats:
    """Average neighbouring samples where there are more than pixels."""
    groups = np.array_split(present, min(present.shape[1], _COLUMNS), axis=1)
    return np.column_stack([group.mean(axis=1) for group in groups])

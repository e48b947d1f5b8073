"""Which samples have the top features."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from kmerit._bits import Bits, Floats, Mask, pack, unpack
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit.files.writing import PathLike
from kmerit.index.inputs import open_cohort
from kmerit.index.lookup import look_up
from kmerit.report._drawing import COLOUR_A, COLOUR_B, blank, literal, new_figure
from kmerit.report._rows import Rows, TableLike, ranked, row_names
from kmerit.samples import Categories, Classes, Quantity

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
    [classes] = inputs.cohort.phenotypes(Options(label=label, positive=positive, negative=negative))
    assert not isinstance(classes, Categories)
    rows = ranked(ranking, classes.label).take(slice(SEARCHED_ROWS))
    if not len(rows):
        return blank("The ranking has no rows.")
    bits = look_up(inputs.saved, rows.cells("feature"), inputs.resources.n_threads)
    return draw_patterns(rows, bits, classes, inputs.cohort.names)


def distinct_rows(bits: Bits, analysed: Mask, most: int = _PATTERNS) -> list[int]:
    """The first rows that differ among the analysed samples."""
    firsts: dict[bytes, int] = {}
    for row, pattern in enumerate(bits & pack(analysed)):
        firsts.setdefault(pattern.tobytes(), row)
    return list(firsts.values())[:most]


def draw_patterns(
    rows: Rows, bits: Bits, phenotype: Classes | Quantity, names: Sequence[str]
) -> Figure:
    """`bits` has a row for each of `rows`, over the samples `names`."""
    shown = distinct_rows(bits, phenotype.analysed)
    titles = zip(shown, row_names(rows.take(shown)), strict=True)
    labels = [f"{row + 1}. {name}" for row, name in titles]
    return draw_presence(unpack(bits[shown], len(names)), labels, phenotype, names)


def draw_presence(
    present: Mask, titles: Sequence[str], phenotype: Classes | Quantity, names: Sequence[str]
) -> Figure:
    """`present` has a row for each of `titles`, over the samples `names`."""
    if isinstance(phenotype, Quantity):
        figure, first = _by_value(present, phenotype)
    else:
        figure, first = _by_class(present, phenotype, names)
    first.set_yticks(range(len(titles)), [literal(title, 28) for title in titles], fontsize=9)
    return figure


def _by_value(present: Mask, quantity: Quantity) -> tuple[Figure, Axes]:
    own = np.flatnonzero(quantity.analysed)
    own = own[np.lexsort([*~present[::-1, own], quantity.open_end[own], quantity.values[own]])]
    figure = new_figure(10, 2 + 0.21 * len(present))
    above, axes = figure.subplots(2, height_ratios=[1.3, 0.2 + 0.21 * len(present)])
    above.stairs(quantity.values[own], baseline=None, color="black")
    scale = "" if quantity.transform == "none" else f"\n({quantity.transform})"
    above.set(xlim=(0, len(own)), xticks=[], ylabel=literal(quantity.label, 18) + scale)
    above.spines[["top", "right", "bottom"]].set_visible(False)
    _grid(axes, present[:, own], COLOUR_A)
    axes.set(xticks=[], xlabel=f"{len(own):,} samples, from the lowest value to the highest")
    return figure, axes


def _by_class(present: Mask, classes: Classes, names: Sequence[str]) -> tuple[Figure, Axes]:
    totals = classes.total_a, classes.total_b
    named = sum(totals) <= _NAMED_SAMPLES

    figure = new_figure(10, 0.9 + 0.21 * len(present) + 1.2 * named)
    widths = [max(total, sum(totals) / 3) for total in totals]
    panels = figure.subplots(1, 2, sharey=True, width_ratios=widths)
    sides = (classes.name_a, classes.in_a, COLOUR_A), (classes.name_b, classes.in_b, COLOUR_B)
    for axes, (name, members, colour) in zip(panels, sides, strict=True):
        own = np.flatnonzero(members)
        own = own[np.lexsort(~present[::-1, own])]
        _grid(axes, present[:, own], colour)
        axes.set_title(f"Class {literal(name, 12)}: {len(own):,} samples", fontsize=10)
        ticks = [literal(names[sample], 18) for sample in own.tolist()] if named else []
        axes.set_xticks(range(len(ticks)), ticks, rotation=90, fontsize=8)
    return figure, panels[0]


def _grid(axes: Axes, present: Mask, colour: str) -> None:
    axes.imshow(
        _narrowed(present),
        cmap=LinearSegmentedColormap.from_list("present", ["#F2F2F2", colour]),
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="nearest",
    )
    axes.hlines(np.arange(0.5, len(present) - 1), *axes.get_xlim(), color="white", linewidth=1)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _narrowed(present: Mask) -> Floats:
    """Average neighbouring samples where there are more than pixels."""
    groups = np.array_split(present, min(present.shape[1], _COLUMNS), axis=1)
    return np.column_stack([group.mean(axis=1) for group in groups])

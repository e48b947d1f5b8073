"""Observed p-values against those that chance would give."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit.association.cells import Histogram
from kmerit.files.summary import Summary
from kmerit.report._drawing import GREY, GUIDE, blank, dots, new_axes, new_figure
from kmerit.report._rows import TableLike, label_facts, ranked

_LINE_COLOUR = "#009E73"


class Tests(NamedTuple):
    """How many tests had each log10 p, among `total` in all."""

    name: str
    log10_p: Histogram
    total: float

    def points(self) -> tuple[Floats, Floats]:
        """Expected and observed −log10 p. Tied tests are one point, at their last rank."""
        return -np.log10(np.cumsum(self.log10_p.weights) / self.total), -self.log10_p.keys


def plot_qq(ranking: TableLike, summary: Summary, *, label: str | None = None) -> Figure:
    """Plot the p-values of a ranking against those expected by chance, adjusted if the scan was.

    Each row is ranked among the rows given, so scan with ``top=0`` to draw the whole curve.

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
    rows, facts = ranked(ranking, label), label_facts(summary, label)
    name, column, count = (plain_test(facts), "log10_p", "screened")
    if "test" in facts:
        name, column, count = ("Adjusted", "adjusted_log10_p", "adjusted_tested")
    weights = rows["n_kmers"] if "n_kmers" in rows else np.ones(len(rows))
    total = sum(float(screen[count]) for screen in facts["screens"])
    if not len(rows):
        return blank("The ranking has no rows.")
    # A listed sequence is one test, however many k-mers it has.
    if weights.sum() > total:
        weights = np.ones(len(rows))
    if len(rows) > total:
        raise InputError("The ranking has more rows than the summary has tests. Give one scan's.")
    return draw_qq([Tests(name, Histogram.of(rows[column], weights), total)], facts)


def plain_test(facts: Summary) -> str:
    return "t test" if facts.get("label_type") == "quantity" else "Fisher's test"


def draw_qq(series: list[Tests], facts: Summary) -> Figure:
    """The last of `series` is the test that the rows are judged by."""
    points = [tests.points() for tests in series]
    reach = 1.1 * max(1.0, *(x.max() for x, _ in points))
    highest = max(y.max() for _, y in points)
    # Strong hits flatten the diagonal, and hide whether the bulk of the tests follows it.
    magnified = bool(highest > 3 * reach and points[-1][1].min() < reach)
    figure = new_figure(9 if magnified else 5.5, 4.6)
    for panel in range(1 + magnified):
        axes = new_axes(figure, 1, 1 + magnified, 1 + panel)
        colours = ["#BBBBBB", "#222222"][-len(series) :]
        for tests, (x, y), colour in zip(series, points, colours, strict=True):
            seen = y <= (reach if panel else np.inf)
            dots(axes, x[seen], y[seen], color=colour, label=tests.name, s=12)
        axes.axline((0, 0), slope=1, label="Chance", **GUIDE)
        if (threshold := facts.get("family_wise_log10_p")) is not None:
            axes.axhline(-threshold, color=_LINE_COLOUR, linewidth=1, label="Family-wise 5%")
        top = reach if panel else 1.05 * max(reach, highest, -(threshold or 0))
        axes.set(xlim=(0, reach), ylim=(0, top))
        axes.set(xlabel="Expected −log₁₀ p", ylabel="Observed −log₁₀ p")
        if not panel and facts.get("inflation") is not None:
            axes.text(0.05, 0.93, f"λ = {facts['inflation']:.2f}", transform=axes.transAxes)
        if panel:
            axes.set_title("The lower part, magnified", fontsize=10, color=GREY)
        else:
            figure.legend(loc="outside upper center", ncols=4, frameon=False, columnspacing=1)
    return figure

"""How well held-out predictions rank samples, and how true their probabilities are."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from kmerit._bits import Floats, Mask
from kmerit._errors import InputError
from kmerit._options.models import METHODS
from kmerit.models.metrics import auroc
from kmerit.report._drawing import GUIDE, SERIES, literal, new_axes, new_figure
from kmerit.report._rows import Rows, TableLike

_REMEDY = "Give the table that evaluate(predictions=...) fills or writes."
_FEWEST_RANGES, _MOST_RANGES, _SAMPLES_PER_RANGE = 3, 10, 20
_Z_95 = 1.959963984540054


def plot_roc(predictions: TableLike) -> Figure:
    """Plot a ROC curve for each method.

    Parameters
    ----------
    predictions : dict or polars.DataFrame
        The held-out predictions of `kmerit.evaluate`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    rows = Rows.of(predictions, _REMEDY)
    name_a, name_b = _classes(rows)
    axes = _unit_square()
    for name, own, style in _methods(rows):
        log_odds, is_a = own["log_odds"], own["positive"]
        label = f"{name}: area {auroc(log_odds, is_a)['auroc']:.3f}"
        axes.plot(*_roc_points(log_odds, is_a), label=label, clip_on=False, **style)
    axes.set_xlabel(f"Share of class {name_b} called wrongly (1 − specificity)")
    axes.set_ylabel(f"Share of class {name_a} found (sensitivity)")
    return _with_legend(axes)


def plot_calibration(predictions: TableLike) -> Figure:
    """Plot the share of class A against the predicted probability.

    Probabilities fall into 3 to 10 equal ranges, one for every 20 samples. Bars are Wilson's 95%
    intervals.

    Parameters
    ----------
    predictions : dict or polars.DataFrame
        The held-out predictions of `kmerit.evaluate`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    rows = Rows.of(predictions, _REMEDY)
    name_a, _ = _classes(rows)
    axes = _unit_square()
    for name, own, style in _methods(rows):
        probability = own["probability"]
        count = np.clip(len(own) // _SAMPLES_PER_RANGE, _FEWEST_RANGES, _MOST_RANGES)
        ranges = np.minimum((probability * count).astype(np.intp), count - 1)
        _, bins, sizes = np.unique(ranges, return_inverse=True, return_counts=True)
        x, y = (np.bincount(bins, values) / sizes for values in (probability, own["positive"]))
        axes.plot(x, y, label=name, linewidth=1, **style)
        axes.vlines(x, *_wilson(y, sizes), color=style["color"], linewidth=0.8, alpha=0.35)
        areas = 8 + 250 * sizes / len(own)
        axes.scatter(x, y, areas, color=style["color"], linewidths=0, alpha=0.8, clip_on=False)
    axes.set_xlabel(f"Predicted probability of class {name_a}")
    axes.set_ylabel(f"Share that really is class {name_a}")
    return _with_legend(axes)


def _classes(rows: Rows) -> list[str]:
    is_a = rows["positive"]
    if is_a.dtype != bool or is_a.all() or not is_a.any():
        raise InputError(f"The column 'positive' must hold both true and false. {_REMEDY}")
    return [literal(rows["label"][side.argmax()], 16) for side in (is_a, ~is_a)]


def _methods(rows: Rows) -> Iterator[tuple[str, Rows, dict[str, Any]]]:
    """A method keeps its colour from plot to plot. Beside its co-data line, its own is dotted."""
    groups = rows.groups("method", "codata")
    known = list(dict.fromkeys([*METHODS, *(method for method, _ in groups)]))
    for (method, codata), own in groups.items():
        style = {
            "color": SERIES[known.index(method) % len(SERIES)],
            "linestyle": ":" if not codata and (method, True) in groups else "-",
        }
        yield literal(method) + (" with co-data" if codata else ""), own, style


def _roc_points(scores: Floats, is_a: Mask) -> tuple[Floats, Floats]:
    """False and true positive rates at each distinct score, so that ties make a slope."""
    levels = np.unique(-scores, return_inverse=True)[1]
    false, true = (np.cumsum(np.append(0, np.bincount(levels, side))) for side in (~is_a, is_a))
    return false / false[-1], true / true[-1]


def _wilson(share: Floats, n: Any) -> tuple[Floats, Floats]:
    pull = _Z_95**2 / n
    middle, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (middle - reach) / (1 + pull), (middle + reach) / (1 + pull)


def _unit_square() -> Axes:
    axes = new_axes(new_figure(7.5, 4.8), xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.axline((0, 0), slope=1, **GUIDE)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.set_box_aspect(1)
    axes.set_anchor("W")
    return axes


def _with_legend(axes: Axes) -> Figure:
    axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False, fontsize=9)
    assert isinstance(axes.figure, Figure)
    return axes.figure

"""The pages of a training run and of an evaluation."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kmerit.files.summary import Summary
from kmerit.models.fitting import Fitted
from kmerit.models.model import Model
from kmerit.models.problem import Problem
from kmerit.report._codata import MOST_SOURCES, plot_codata_curves, plot_multipliers
from kmerit.report._log_odds import draw_log_odds
from kmerit.report._page import Page, Plot, Section, page_style
from kmerit.report._predictions import plot_calibration, plot_roc
from kmerit.report._rows import Rows
from kmerit.report._tables import Table

_WRONG_ROWS = 15


class TrainingPage(Page):
    @page_style()
    def write(self, model: Model, fitted: Fitted, problem: Problem) -> None:
        section = Section(parts=[*_codata(model)])
        if len(features := Rows.of(model.features)):
            section.parts.append(Table.of("The model's features", features, most=30))
            if model.method == "bayes":
                section.parts.append(_walks(fitted, problem))
        section.parts.append(
            "How well the model predicts new samples cannot be told from those it was trained on. "
            "kmerit evaluate measures that, and its report has the ROC and calibration curves."
        )
        self._write("train", model.label, model.summary["notes"], [section])


class EvaluationPage(Page):
    @page_style()
    def write(self, results: pl.DataFrame, predictions: pl.DataFrame, summary: Summary) -> None:
        roc = Plot.of(
            "ROC curve",
            plot_roc(predictions),
            "Each point of a curve is one choice of threshold, on samples that the model was not "
            "trained on. The top left corner is perfect, and the dashed line is guessing.",
        )
        calibration = Plot.of(
            "Calibration",
            plot_calibration(predictions),
            "Samples are grouped by their predicted probability. If it can be taken at its word, "
            "the groups lie on the dashed line. Larger dots hold more samples, and bars are 95% "
            "intervals.",
        )
        table = Table.of("Results", Rows.of(results))
        section = Section(parts=[table, roc, calibration, _worst(predictions)])
        notes = list(summary["notes"])
        if strangers := summary.get("unfamiliar"):
            notes.append(f"Samples that look nothing like the training set: {strangers:,}.")
        self._write("evaluate", summary["label"], notes, [section])


def _walks(fitted: Fitted, problem: Problem) -> Plot:
    classes, how = problem.classes, problem.decision
    samples = np.flatnonzero(problem.labelled)
    shift = how.shift(classes.total_a / (classes.total_a + classes.total_b))
    walks = fitted.walks(samples, shift, how.stop_at)
    sides = [
        [walks[row] for row in np.flatnonzero(members[samples])]
        for members in (classes.in_a, classes.in_b)
    ]
    names = [f"in class {classes.name_a}", f"in class {classes.name_b}"]
    return Plot.of(
        "Log odds, feature by feature",
        draw_log_odds(sides, names, classes.name_a, how.stop_at),
        "Training samples start at the prior and take a step for each row of the table. Those "
        f"that end above the dashed line are called {classes.name_a}. A thicker line is more "
        "samples; if paths are many, an even selection is drawn. New samples will part less "
        "cleanly than these.",
    )


def _codata(model: Model) -> Iterator[Plot]:
    multipliers = (
        "Features of a group below 1 are shrunk less, so the model leans on them. A source whose "
        "groups all lie near 1 told it little. n is the number of features."
    )
    curves = (
        "How often an ordinary forest split on a feature, by its co-data. The co-data forest tries "
        "features in proportion to the fitted values. A flat fit means that the source told it "
        "little."
    )
    for title, table, plot, caption in (
        ("Co-data multipliers", model.multipliers, plot_multipliers, multipliers),
        ("Co-data curves", model.codata_curves, plot_codata_curves, curves),
    ):
        if table is not None and table.height:
            if len(set(table["source"])) > MOST_SOURCES:
                caption += f" The first {MOST_SOURCES} sources are drawn."
            yield Plot.of(title, plot(table), caption)


def _worst(predictions: pl.DataFrame) -> Table | str:
    """The surest wrong calls, which are often wrong labels."""
    rows = Rows.of(predictions)
    rows = rows.take(rows["prediction"] != rows["label"])
    if not len(rows):
        return "Every sample was called right."
    rows = rows.take(np.argsort(-np.abs(rows["log_odds"]), kind="stable"))
    columns = ("sample", "method", "codata", "label", "prediction", "probability")
    return Table.of("The surest wrong calls", rows, columns, most=_WRONG_ROWS)

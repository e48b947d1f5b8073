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
from kmerit.report._predictions_of import MOST_CATEGORIES, draw_agreement, draw_recall
from kmerit.report._rows import Rows
from kmerit.report._tables import Table
from kmerit.samples import Categories, Classes

_WRONG_ROWS = 15


class TrainingPage(Page):
    @page_style()
    def write(self, model: Model, fitted: Fitted, problem: Problem) -> None:
        phenotype = problem.phenotype
        section = Section(parts=[] if isinstance(phenotype, Categories) else [*_codata(model)])
        if len(features := Rows.of(model.features)):
            section.parts.append(Table.of("The model's features", features, most=30))
            if model.method == "bayes" and isinstance(phenotype, Classes):
                section.parts.append(_walks(fitted, phenotype, problem))
        section.parts.append(
            "How well the model predicts new samples cannot be told from those it was trained on. "
            "kmerit evaluate measures that, and its report plots the predictions."
        )
        self._write("train", model.label, model.summary["notes"], [section])


class EvaluationPage(Page):
    @page_style()
    def write(self, results: pl.DataFrame, predictions: pl.DataFrame, summary: Summary) -> None:
        kinds = {"classes": _of_classes, "quantity": _of_quantity, "categories": _of_categories}
        parts = kinds[summary["label_type"]](predictions, summary)
        section = Section(parts=[Table.of("Results", Rows.of(results)), *parts])
        notes = list(summary["notes"])
        if strangers := summary.get("unfamiliar"):
            notes.append(f"Samples that look nothing like the training set: {strangers:,}.")
        if uncalled := summary.get("uncalled"):
            notes.append(f"Samples that lack the data for a feature: {uncalled:,}.")
        self._write("evaluate", summary["label"], notes, [section])


def _of_classes(predictions: pl.DataFrame, summary: Summary) -> list[Plot | Table | str]:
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
    return [roc, calibration, _worst(predictions)]


def _of_categories(predictions: pl.DataFrame, summary: Summary) -> list[Plot | Table | str]:
    caption = (
        f"Up to {MOST_CATEGORIES} of the largest categories, with their numbers of samples. Each "
        "sample was predicted by a model that was not trained on it."
    )
    return [Plot.of("By category", draw_recall(Rows.of(predictions)), caption), _worst(predictions)]


def _of_quantity(predictions: pl.DataFrame, summary: Summary) -> list[Plot | Table | str]:
    rows, is_log = Rows.of(predictions), summary["transform"] == "log2"
    steps = is_log and summary["dilution_series"]
    caption = (
        "Each sample was predicted by a model that was not trained on it. The dashed line is "
        "perfect. A triangle is a censored value, drawn at its bound."
    ) + " The dotted lines are one doubling off. Each dilution's dots are spread sideways." * steps
    figure = draw_agreement(rows, summary["label"], is_log=is_log, is_dilution=steps)
    signs = np.array(rows.cells("censored"), dtype=object)
    scale = np.log2 if is_log else np.asarray
    errors = scale(rows["prediction"]) - scale(rows["label"])
    errors[((signs == "below") & (errors < 0)) | ((signs == "above") & (errors > 0))] = 0
    worst = rows.take(np.argsort(-np.abs(errors), kind="stable"))
    columns = ("sample", "method", "codata", "label", "censored", "prediction", "low", "high")
    return [
        Plot.of("Predicted against measured", figure, caption),
        Table.of("The largest errors", worst, columns, most=_WRONG_ROWS),
    ]


def _walks(fitted: Fitted, classes: Classes, problem: Problem) -> Plot:
    how, samples = problem.decision, np.flatnonzero(classes.analysed)
    walks = fitted.walks(samples, how.shift(classes.total_a / classes.total), how.stop_at)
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
    sureness = np.abs(rows["log_odds"]) if "log_odds" in rows else rows["probability"]
    rows = rows.take(np.argsort(-sureness, kind="stable"))
    columns = ("sample", "method", "codata", "label", "prediction", "probability")
    return Table.of("The surest wrong calls", rows, columns, most=_WRONG_ROWS)

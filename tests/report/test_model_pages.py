"""The pages of `train` and `evaluate`."""

import numpy as np
import polars as pl
import pytest

import kmerit
from support import cli

WALKS = "Log odds, feature by feature"


@pytest.fixture(scope="module")
def study():
    """A matrix whose first ten columns matter, and co-data that says so."""
    rng = np.random.default_rng(0)
    values, names = rng.normal(size=(60, 40)), [f"x{column}" for column in range(40)]
    samples = pl.Series("sample", [f"s{row}" for row in range(60)])
    return {
        "matrix": pl.DataFrame(values, names).insert_column(0, samples),
        "samples": pl.DataFrame({"sample": samples, "y": values[:, :10].sum(axis=1) > 0}),
        "label": "y",
        "codata": pl.DataFrame({"feature": names, "known": ["yes"] * 10 + ["no"] * 30}),
    }


def test_the_log_odds_classifier_walks_to_its_thresholds(demo, page_of):
    page = page_of(kmerit.train, demo.index, **demo.classes, stop_at=(0.01, 0.99))
    expected = {"74 in class R", "86 in class S", "stop at 0.01", "stop at 0.99"}
    assert expected <= set(dict(page.plots)[WALKS])
    assert ["stop-at", "0.01, 0.99"] in page.rows


@pytest.mark.parametrize(
    ("method", "title"), [("ridge", "Co-data multipliers"), ("forest", "Co-data curves")]
)
def test_what_was_learned_from_codata(study, page_of, method, title):
    page = page_of(kmerit.train, **study, method=method)
    assert page.titles == [title]
    assert {"known", "yes (n = 10)", "no (n = 30)"} <= set(page.plots[0][1])


def test_a_model_of_no_features(page_of):
    with pytest.warns(UserWarning, match="No feature varies"):
        page = page_of(kmerit.train, ["ACGTACGTAC"] * 5, ["ACGTACGTAC"] * 5)
    assert not page.plots
    assert "with 0 feature" in page.text


def test_cross_validation_with_and_without_codata(study, page_of):
    summary = {}
    page = page_of(kmerit.evaluate, **study, method="ridge", folds=2, summary=summary)
    assert page.titles == ["ROC curve", "Calibration"]
    helped, plain = (result["auroc"] for result in summary["results"])
    legend = {f"ridge with co-data: area {helped:.3f}", f"ridge: area {plain:.3f}"}
    assert legend <= set(page.plots[0][1])


def test_the_commands_train_and_test_a_model(demo, tmp_path, parse):
    inputs = demo.folder / "peaks.fa", demo.folder / "background.fa", "--threads", 1
    model, trained, tested = (tmp_path / name for name in ("m.kmm", "a.html", "b.html"))
    cli("train", *inputs, "-k", 8, "-o", model, "--report", trained)
    cli("evaluate", *inputs, "--model", model, "--report", tested)
    assert parse(trained.read_text(encoding="utf-8")).titles == [WALKS]
    assert parse(tested.read_text(encoding="utf-8")).titles == ["ROC curve", "Calibration"]

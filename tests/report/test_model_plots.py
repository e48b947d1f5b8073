"""What the models' plots draw, against scikit-learn and SciPy."""

import io

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score, roc_curve

import kmerit
from kmerit import report


@pytest.fixture(scope="module")
def predictions():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0.03, 2, 400).round(1) + 0.01
    positive = rng.random(400) < expit(log_odds)
    columns = {"positive": positive, "log_odds": log_odds, "probability": expit(log_odds)}
    label = np.where(positive, "R", "S")
    return pl.DataFrame({"method": "ridge", "codata": True, "label": label, **columns})


def line(axes, start):
    (found,) = (each for each in axes.lines if each.get_label().startswith(start))
    return found


def test_roc_curve_with_ties(predictions):
    truth = predictions["positive"], predictions["log_odds"]
    curve = line(report.plot_roc(predictions).axes[0], "ridge")
    np.testing.assert_allclose(curve.get_data(), roc_curve(*truth, drop_intermediate=False)[:2])
    assert curve.get_label() == f"ridge with co-data: area {roc_auc_score(*truth):.3f}"


def test_calibration_and_its_intervals(predictions):
    axes = report.plot_calibration(predictions).axes[0]
    shares, means = calibration_curve(*predictions["positive", "probability"], n_bins=10)
    np.testing.assert_allclose(line(axes, "ridge").get_data(), (means, shares))
    lowest = predictions.filter(pl.col("probability") < 0.1)["positive"]
    interval = binomtest(lowest.sum(), len(lowest)).proportion_ci(method="wilson")
    np.testing.assert_allclose(axes.collections[0].get_segments()[0][:, 1], interval, atol=1e-12)


def test_predictions_of_one_class_are_refused(predictions):
    with pytest.raises(kmerit.InputError, match="both true and false"):
        report.plot_roc(predictions.filter("positive"))


def test_walks_end_at_the_predictions(demo):
    model, steps = kmerit.train(demo.index, **demo.classes, plain_sum=True, select=6), {}
    calls = model.predict(demo.index, stop_at=(0.001, 0.999), contributions=steps)
    axes = report.plot_log_odds(steps, stop_at="0.001,0.999").axes[0]
    walks = [walk for lines in axes.collections[::2] for walk in lines.get_segments()]
    assert {tuple(walk[-1]) for walk in walks} == set(calls["features_used", "log_odds"].rows())
    facts = model.summary
    starts = [walk[0, 1] for walk in walks]
    np.testing.assert_allclose(starts, np.log(facts["total_a"] / facts["total_b"]))
    levels = [each.get_ydata()[0] for each in axes.lines]
    np.testing.assert_allclose(levels, logit([0.5, 0.001, 0.999]))


def test_multipliers_of_the_largest_groups_keep_their_order():
    groups = {"group": [f"$\\g{n}$" for n in range(30)], "size": range(1, 31)}
    table = pl.DataFrame({"source": "$\\x$", **groups, "multiplier": np.geomspace(0.1, 50, 30)})
    figure = report.plot_multipliers(table)
    figure.savefig(io.BytesIO())
    (axes,) = figure.axes
    np.testing.assert_allclose(axes.collections[1].get_offsets()[:, 0], table["multiplier"][10:])
    assert axes.get_yticklabels()[0].get_text().endswith("(n = 11)")
    assert axes.get_title("right") == "largest 20 of 30"


def test_curves_for_numbers_and_bars_for_groups():
    table = pl.DataFrame(
        [
            ("p", None, 0.1, 5, 2.0, 1.8),
            ("p", None, 0.9, 5, 0.4, 0.5),
            ("p", "missing", None, 2, 0.6, 0.7),
            ("kind", "coding", None, 8, 1.2, 1.1),
            ("kind", "other", None, 4, 0.6, 0.8),
        ],
        schema=["source", "group", "value", "size", "observed", "effect"],
        orient="row",
    )
    numbers, groups = report.plot_codata_curves(table).axes
    assert numbers.lines[0].get_xydata().tolist() == [[0.1, 1.8], [0.9, 0.5]]
    assert line(numbers, "fitted, with no value").get_ydata()[0] == 0.7
    assert [bar.get_width() for bar in groups.patches] == [1.1, 0.8]


def test_a_model_without_codata_is_refused():
    with pytest.raises(kmerit.InputError, match="trained with co-data"):
        report.plot_multipliers(None)

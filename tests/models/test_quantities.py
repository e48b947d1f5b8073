"""Models of a quantity."""

import random

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import kmerit
from kmerit.models import KmerScreen
from kmerit.models._intervals import calibrate
from support import random_dna, reverse_complement

METHODS = ["bayes", "ridge", "enet", "forest"]


def study(n, seed, noise=0.5):
    """Two causes among 12 columns, and the log2 of what they do."""
    rng = np.random.default_rng(seed)
    X = (rng.random((n, 12)) < 0.4).astype(int)
    names = [f"s{i:04}" for i in range(n)]
    matrix = pl.DataFrame({"sample": names} | {f"x{j}": X[:, j] for j in range(12)})
    return matrix, -3 + 4 * X[:, 0] - 2 * X[:, 1] + noise * rng.normal(size=n)


def given(matrix, cells, **more):
    return {"matrix": matrix, "samples": {"sample": matrix["sample"], "mic": cells}, **more}


def as_typed(logs, low=-3, high=2):
    steps = np.round(logs)
    return [f"<={2**low}" if s <= low else f">{2**high}" if s > high else f"{2**s}" for s in steps]


@pytest.mark.parametrize("method", METHODS)
def test_predictions_are_in_the_users_units_and_intervals_cover(method, tmp_path):
    (matrix, y), (new, truth) = study(400, 0), study(2000, 1)
    model = kmerit.train(**given(matrix, 2**y, transform="log2", method=method))
    model.save(tmp_path / "m.kmm")
    rows = kmerit.load(tmp_path / "m.kmm").predict(matrix=new)
    assert rows.equals(model.predict(matrix=new))
    assert rows.columns == ["sample", "prediction", "low", "high", "familiar", "uncalled"]
    assert np.std(np.log2(rows["prediction"].to_numpy()) - truth) < 0.6
    assert 0.92 < ((rows["low"] <= 2**truth) & (rows["high"] >= 2**truth)).mean() < 0.98


def test_bayes_is_the_least_squares_fit_of_the_causes_alone():
    matrix, y = study(400, 0)
    y[7] += 25
    rare = matrix.with_columns(rare=(pl.int_range(pl.len()) == 7).cast(int))
    model, steps = kmerit.train(**given(rare, y, causal_prior=1e-4)), {}
    features = model.features
    assert features["feature"].to_list() == ["x0", "x1"]
    design = np.column_stack([np.ones(400), matrix["x0"], matrix["x1"]])
    slopes = np.linalg.lstsq(design, y)[0][1:]
    assert (features["if_present"] - features["if_absent"]).to_numpy() == pytest.approx(
        slopes, 0.01
    )
    rows = model.predict(matrix=rare, contributions=steps)
    assert steps["total"][1::2] == pytest.approx(rows["prediction"].to_numpy())


def test_bayes_learns_nothing_from_a_skewed_quantity_of_noise():
    matrix, _ = study(200, 0)
    y = np.exp(2 * np.random.default_rng(3).normal(size=200))
    with pytest.warns(UserWarning, match="more likely causal"):
        model = kmerit.train(**given(matrix, y, causal_prior=1e-4))
    assert np.ptp(model.predict(matrix=matrix)["prediction"].to_numpy()) < 0.01 * y.std()


def test_a_censored_value_is_not_taken_for_its_bound():
    matrix, y = study(1500, 2, noise=1)
    typed = [f"<{0.25}" if v < -2 else f"{2**v:.5f}" for v in y]
    bounds = [cell.lstrip("<") for cell in typed]
    effects = []
    for cells in (typed, bounds):
        features = kmerit.train(**given(matrix, cells, transform="log2")).features
        effects.append(features["if_present"][0] - features["if_absent"][0])
    assert abs(effects[0] - 4) < 0.5 < 1 < abs(effects[1] - 4)


def test_measures_agree_with_their_definitions():
    matrix, y = study(300, 4, noise=0.9)
    held = {}
    [result] = kmerit.evaluate(**given(matrix, as_typed(y)), predictions=held).to_dicts()
    signs, steps = np.array(held["censored"]), np.log2(held["label"])
    lower = np.where(signs == "below", -np.inf, steps)
    upper = np.where(signs == "above", np.inf, steps)
    predicted, low, high = (np.log2(held[name]) for name in ("prediction", "low", "high"))
    near = (np.abs(predicted.round() - steps) <= 1) | ((lower <= predicted) & (predicted <= upper))
    errors = np.maximum(lower - predicted, 0) + np.maximum(predicted - upper, 0)
    assert result["within_one"] == pytest.approx(near.mean()) and 0.8 < near.mean() < 1
    assert result["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert result["coverage"] == pytest.approx(np.mean((low <= upper) & (high >= lower)), abs=0.01)
    [exact] = kmerit.evaluate(**given(matrix, y), predictions=held).to_dicts()
    assert exact["pearson"] == pytest.approx(stats.pearsonr(held["prediction"], y)[0])
    assert exact["spearman"] == pytest.approx(stats.spearmanr(held["prediction"], y)[0])
    assert "within_one" not in exact


@pytest.mark.parametrize("transform", ["log2", "rank"])
def test_a_fold_is_predicted_as_by_a_model_that_never_saw_it(transform):
    matrix, y = study(120, 5)
    table = pl.DataFrame({"sample": matrix["sample"], "mic": as_typed(y), "fold": [0, 1] * 60})
    held, options = {}, {"matrix": matrix, "label": "mic", "transform": transform}
    kmerit.evaluate(samples=table, folds=table, predictions=held, **options)
    model = kmerit.train(samples=table.filter(fold=0), **options)
    alone = model.predict(matrix=matrix, samples=table.filter(fold=1))
    for name in ("prediction", "low", "high"):
        assert held[name][1::2] == pytest.approx(alone[name].to_numpy())
    tested = kmerit.evaluate(matrix=matrix, samples=table.filter(fold=1), model=model)
    assert tested["spearman"].item() > 0.7


def test_intervals_see_through_censoring_and_widen_with_the_errors():
    rng = np.random.default_rng(0)
    predicted = rng.uniform(0, 4, 6000)
    y = predicted + rng.normal(size=6000) * np.where(predicted > 2, 2, 1)
    open_below = rng.random(6000) < 0.5
    open_below &= y < predicted + 0.5
    upper = np.where(open_below, predicted + 0.5, y)
    knots, below, above = calibrate(predicted, np.where(open_below, -np.inf, y), upper)
    for reach in (below, above):
        assert np.interp([0.8, 3.2], knots, reach) == pytest.approx([1.96, 3.92], rel=0.15)


def probes(effect):
    rng = random.Random(0)
    X = [random_dna(rng, 8) + rng.choice(["GATTAC", random_dna(rng, 6)]) for _ in range(400)]
    return X, [2 * ("GATTAC" in x) + effect * (x[0] == "G") + rng.gauss(0, 0.3) for x in X]


def test_positions_are_used_only_if_the_direction_tells():
    X, y = probes(0)
    model = kmerit.train(samples={"sequence": X, "y": y})
    turned = model.predict([reverse_complement(x) for x in X])
    assert turned.equals(model.predict(X)) and "anchored" not in model.summary["families"]
    X, y = probes(2)
    summary = kmerit.train(samples={"sequence": X, "y": y}).summary
    assert "anchored" in summary["families"] and "same direction" in " ".join(summary["notes"])


def test_the_screen_takes_a_quantity():
    X, y = probes(0)
    pipeline = make_pipeline(KmerScreen(k=6, top=5), Ridge()).fit(X[:300], y[:300])
    assert pipeline[0].features_["feature"][0] == "GATTAC"
    assert pipeline.score(X[300:], y[300:]) > 0.85
    whole = KmerScreen(k=6, top=5, label_type="quantity").fit(X, np.round(y).astype(int))
    assert whole.features_["difference"][0] == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (30, {"prevalence": 0.1}, "for two classes"),
        (30, {"plain_sum": True}, "not for a quantity"),
        (4, {}, "fewer than 5 samples"),
        (5, {}, "Give more samples"),
    ],
)
def test_refusals(n, options, message):
    with pytest.raises(kmerit.InputError, match=message):
        kmerit.train(**given(*study(n, 0)), **options)


def test_a_threshold_is_kept_for_testing():
    matrix, y = study(200, 0)
    model = kmerit.train(**given(matrix, 2**y, threshold=0.25))
    assert kmerit.evaluate(**given(matrix, 2**y), model=model)["auroc"].item() > 0.9

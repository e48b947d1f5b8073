"""Models of several categories."""

import random

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.pipeline import make_pipeline

import kmerit
from kmerit.models import KmerScreen, LogOddsClassifier
from support import random_dna

WORDS = {"6B": "GATTACAG", "19A": "CCGTAGGT", "23F": "TTGACCAC"}


def typed(n, seed):
    rng = random.Random(seed)
    types = [rng.choice(list(WORDS)) for _ in range(n)]
    sequences = [random_dna(rng, 10) + WORDS[each] + random_dna(rng, 9) for each in types]
    return pl.DataFrame({"sequence": sequences, "type": types})


@pytest.mark.parametrize(
    ("method", "k"), [("bayes", 6), ("bayes", "5-6"), ("ridge", 5), ("forest", 5)]
)
def test_each_type_is_told_from_the_rest(method, k, tmp_path):
    table, new = typed(60, 0), typed(40, 1)
    model = kmerit.train(samples=table, label_type="categories", method=method, k=k)
    model.save(tmp_path / "m.kmm")
    loaded = kmerit.load(tmp_path / "m.kmm")
    rows = loaded.predict(new["sequence"].to_list())
    assert rows.columns[:4] == ["sample", "prediction", "probability", "runner_up"]
    assert (rows["prediction"] == new["type"]).mean() > 0.9
    assert (rows["prediction"] != rows["runner_up"]).all()
    assert loaded.features.equals(model.features)
    assert set(model.features["category"]) == set(model.classes) == set(WORDS)


def test_a_type_never_seen_gets_a_low_probability_and_steps_add_up():
    model, steps = kmerit.train(samples=typed(90, 0), label_type="categories", k=8), {}
    rows = model.predict(
        ["A" * 10 + word + "A" * 9 for word in (WORDS["19A"], "ACACACAC")], contributions=steps
    )
    assert rows["prediction"][0] == steps["category"][0] == "19A"
    assert rows["probability"][0] > 0.9 and rows["probability"][1] < 0.1
    assert rows["probability"][1] == pytest.approx(1 / (1 + np.exp(-steps["log_odds"][-1])))


def test_measures_agree_with_scikit_learn():
    table = typed(90, 2)
    table = table.with_columns(type=pl.Series(["lone", *table["type"][1:80], *["6B"] * 10]))
    held, summary = {}, {}
    options = {"label_type": "categories", "k": 8, "predictions": held, "summary": summary}
    [result] = kmerit.evaluate(samples=table, folds=3, **options).to_dicts()
    pair = held["label"], held["prediction"]
    assert result["accuracy"] == pytest.approx(metrics.accuracy_score(*pair))
    assert result["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(*pair))
    right = np.equal(*pair)
    assert held["label_probability"][right] == pytest.approx(held["probability"][right])
    assert 0 < result["log_loss"] < 0.8 and "'lone'" in " ".join(summary["notes"]).replace('"', "'")


def test_a_trained_model_matches_other_spellings():
    model = kmerit.train(samples=typed(60, 0), label_type="categories", k=8)
    test = typed(30, 1).with_columns(pl.col("type").str.to_lowercase())
    assert kmerit.evaluate(samples=test, model=model)["accuracy"].item() == 1


def test_the_estimators_take_several_classes():
    (X, y), (new_X, new_y) = (typed(n, n).to_dict(as_series=False).values() for n in (90, 30))
    classifier = LogOddsClassifier(random_state=None)
    pipeline = make_pipeline(KmerScreen(k=8, top=3), classifier).fit(X, y)
    assert sorted(pipeline[0].features_["category"]) == sorted(WORDS)
    assert pipeline.predict(new_X).tolist() == new_y
    assert pipeline.predict_proba(new_X).sum(axis=1) == pytest.approx(1)
    with pytest.raises(kmerit.InputError, match="two classes"):
        pipeline.set_params(logoddsclassifier__prevalence=0.1).fit(X, y)

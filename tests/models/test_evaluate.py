"""Metrics, folds, and that nothing leaks."""

import random

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import kmerit
from kmerit.models._folds import deal
from kmerit.models.metrics import measure
from support import random_dna


def held_out(*inputs, **options):
    columns = {}
    result = kmerit.evaluate(*inputs, predictions=columns, **options)
    return result, pl.DataFrame(columns)


def test_metrics_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.random(200) < 0.3
    scores = np.round(rng.normal(size=200) + y - 0.5, 1)
    p, got = 1 / (1 + np.exp(-scores)), measure(scores, y)
    wins = np.sign(scores[y][:, None] - scores[~y]) / 2 + 0.5
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    area = metrics.roc_auc_score(y, scores)
    ratio = np.exp(1.959964 * np.sqrt(variance) / area / (1 - area))
    assert got == pytest.approx(
        {
            "auroc": area,
            "auroc_low": 1 / (1 + (1 - area) / area * ratio),
            "auroc_high": 1 / (1 + (1 - area) / area / ratio),
            "auprc": metrics.average_precision_score(y, scores),
            "log_loss": metrics.log_loss(y, p),
            "brier": metrics.brier_score_loss(y, p),
            "sensitivity": metrics.recall_score(y, scores > 0),
            "specificity": metrics.recall_score(~y, scores <= 0),
            "ppv": metrics.precision_score(y, scores > 0),
            "npv": metrics.precision_score(~y, scores <= 0),
        }
    )
    assert measure(-np.ones(200), y)["ppv"] is None


def test_folds_are_stratified():
    is_a = np.arange(103) < 12
    folds = deal(is_a, np.arange(103), 5, 0)
    assert np.ptp(np.bincount(folds)) == np.ptp(np.bincount(folds[is_a])) == 1


def test_groups_stay_together(cohort, table):
    result, rows = held_out(**cohort, groups="lineage")
    pairs = rows.join(table, on="sample").select("lineage", "fold").unique()
    assert len(pairs) == pairs["fold"].n_unique() == 4
    assert result["auroc"].item() > 0.9


def test_a_shuffle_stays_with_its_source(peaks):
    folds = held_out(peaks[0], k=5)[1]["fold"].to_list()
    assert folds[:150] == folds[150:] and len(set(folds)) == 5


@pytest.mark.parametrize("method", ["bayes", "ridge", "enet", "forest"])
def test_a_fold_is_predicted_as_by_a_model_that_never_saw_it(table, method):
    table = table.gather_every(2).with_columns(fold=pl.int_range(pl.len()) % 2)
    options = {"label": "drug", "method": method}
    rows = held_out(samples=table, folds=table, **options)[1].filter(fold="1")
    model = kmerit.train(samples=table.filter(fold=0), **options)
    alone = model.predict(samples=table.filter(fold=1))
    assert rows["log_odds"].to_list() == pytest.approx(alone["log_odds"].to_list(), abs=1e-6)


@pytest.mark.parametrize("method", ["bayes", "ridge"])
def test_random_labels_are_not_learned(method):
    rng = random.Random(2)
    a, b = ([random_dna(rng, 60) for _ in range(150)] for _ in "ab")
    result = kmerit.evaluate(a, b, k="5-6", method=method, folds=3).row(0, named=True)
    assert 0.4 < result["auroc"] < 0.6 and result["log_loss"] < 0.72


def test_threads_change_nothing(peaks):
    options = {"method": ["bayes", "ridge"], "folds": 2, "k": "3-4"}
    assert held_out(*peaks, threads=1, **options)[1].equals(
        held_out(*peaks, threads=3, **options)[1]
    )


def test_a_trained_model_keeps_its_classes(table):
    table = table.with_columns(pl.col("drug").replace({"R": "grows", "S": "dies"}))
    model = kmerit.train(samples=table.gather_every(2), label="drug", positive="grows")
    test = table.gather_every(2, 1)
    same, swapped = (kmerit.evaluate(samples=test, model=model, positive=p) for p in (None, "dies"))
    assert same["auroc"].item() == pytest.approx(swapped["auroc"].item())
    assert same["sensitivity"].item() == swapped["specificity"].item() > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "2 or more"),
        ({"groups": "drug"}, "fewer than 2 samples of a class"),
        ({"folds": {"sample": ["x"], "fold": [1]}}, "have no fold"),
        ({"method": "svm"}, "one of bayes"),
        ({"method": "ridge", "stop_at": "0.1,0.9"}, "--stop-at is for --method bayes"),
        ({"codata_column": "gc"}, "--codata-column is for"),
        ({"method": "ridge", "covariate": "drug"}, "is the label"),
        ({"model": "m.kmm", "folds": 3}, "tested as it is"),
    ],
)
def test_refusals(cohort, options, message):
    with pytest.raises(kmerit.InputError, match=message):
        kmerit.evaluate(**cohort, **options)

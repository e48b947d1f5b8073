"""The co-data forest as a user meets it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

from kmerit import InputError
from kmerit.codata import CoDataForestClassifier, CoDataForestRegressor
from support import shared


def forest(codata=None, **options):
    return CoDataForestClassifier(codata, **{"n_estimators": 200, "n_jobs": 1, **options})


def study(n=60, p=400, seed=0, shift=0.7):
    """The first 20 features carry the signal, and the co-data lists the first 40."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = rng.normal(size=(n, p))
    X[:, :20] += shift * y[:, None]
    return X, y, {"listed": np.arange(p) < 40}


def auroc(model, X, y):
    return roc_auc_score(y, model.predict_proba(X)[:, 1])


@parametrize_with_checks(
    [forest(n_estimators=20), CoDataForestRegressor(n_estimators=20, n_jobs=1)]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("binary", [False, True])
def test_equal_weights_predict_as_scikit_learn_does(binary):
    X, y, _ = study(n=1100, p=49, shift=0.4)
    X = X > 0.5 if binary else X
    peer = RandomForestClassifier(400, min_samples_split=3, random_state=0).fit(X[:100], y[:100])
    model = forest(n_estimators=400).fit(X[:100], y[:100])
    assert auroc(model, X[100:], y[100:]) == pytest.approx(auroc(peer, X[100:], y[100:]), abs=0.02)
    assert np.abs(model.predict_proba(X) - peer.predict_proba(X)).mean() < 0.035
    assert np.corrcoef(model.feature_importances_, peer.feature_importances_)[0, 1] > 0.9


def test_useful_codata_raises_held_out_auroc():
    X, y, codata = study(n=1040, shift=0.5)
    plain, guided = (forest(each).fit(X[:40], y[:40]) for each in (None, codata))
    assert auroc(guided, X[40:], y[40:]) > auroc(plain, X[40:], y[40:]) + 0.04
    assert_array_equal(np.flatnonzero(guided.feature_weights_), np.arange(40))
    assert not guided.feature_importances_[40:].any()
    assert guided.feature_importances_.sum() == pytest.approx(1)
    assert_array_equal(guided.split_counts_, plain.trees_.split_counts(400))


def test_permuted_labels_give_chance_in_outer_folds():
    aurocs = []
    for seed in range(12):
        X, y, codata = study(seed=seed)
        y = np.random.default_rng(seed).permutation(y)
        model = forest(codata, n_estimators=50, fallback=False)
        aurocs.append(
            roc_auc_score(y, cross_val_predict(model, X, y, method="predict_proba")[:, 1])
        )
    assert np.mean(aurocs) == pytest.approx(0.5, abs=0.07)


def test_the_ordinary_forest_is_kept_when_a_list_drops_what_matters():
    X, y, _ = study(shift=1.0)
    counts = forest().fit(X, y).split_counts_
    lucky_noise = {"listed": (np.arange(400) >= 20) & (counts > counts.mean())}
    careful, careless = (forest(lucky_noise, fallback=flag).fit(X, y) for flag in (True, False))
    assert careful.gamma_ is None
    assert careful.feature_weights_.all()
    assert careless.gamma_ == 1
    assert not careless.feature_weights_[:20].any()


@pytest.mark.parametrize("codata", [{"same": ["a"] * 400}, {"same": [2.5] * 400}])
def test_constant_codata_keeps_the_ordinary_forest(codata):
    X, y, _ = study()
    model = forest(codata, fallback=False).fit(X, y)
    assert model.gamma_ is None
    assert_array_equal(model.predict_proba(X), forest().fit(X, y).predict_proba(X))


def test_weights_are_the_shares_less_gamma_times_their_mean():
    X, y, _ = study()
    group = np.repeat([0, 1, 2], [20, 80, 300])
    options = {"codata_columns": "kind:groups", "gamma": 0.5, "fallback": False}
    model = forest({"kind": group}, **options).fit(X, y)
    means = np.bincount(group, model.split_counts_) / np.bincount(group)
    expected = np.maximum(means[group] - 0.5 * model.split_counts_.mean(), 0)
    assert_allclose(model.feature_weights_, expected / expected.sum(), rtol=1e-5)


@pytest.mark.parametrize(("score", "pick"), [("brier", np.argmin), ("auroc", np.argmax)])
def test_gamma_is_chosen_out_of_bag(score, pick):
    X, y, _ = study()
    codata = {"rank": np.arange(400)}
    model = forest(codata, gamma="oob", gamma_score=score).fit(X, y)
    scores = model.oob_scores_
    assert scores["gamma"].to_list() == [None, 1 / 3, 2 / 3, 0.9, 1, 1.1, 1.2, 1.3]
    assert scores["n_features"].is_sorted(descending=True)
    best = scores.row(int(pick(scores[score].to_numpy())), named=True)
    assert model.gamma_ == best["gamma"]
    out_of_bag = model.oob_decision_function_[:, 1]
    assert best["brier"] == pytest.approx(brier_score_loss(y, out_of_bag))
    assert model.oob_score_ == np.mean((out_of_bag > 0.5) == y)
    fixed = forest(codata, gamma=model.gamma_).fit(X, y)
    assert_array_equal(model.predict_proba(X), fixed.predict_proba(X))


def test_a_gamma_that_leaves_nothing_is_skipped():
    X, y, codata = study()
    assert forest(codata, gamma=[50, 1]).fit(X, y).oob_scores_["gamma"].to_list() == [None, 1]
    assert forest(codata, gamma=50, fallback=False).fit(X, y).gamma_ is None


def test_capping_tames_one_strong_feature():
    X, y, _ = study(shift=0)
    X[:, 0] = y
    codata = {"listed": np.arange(400) < 25}
    raw, capped = (forest(codata, cap_counts=cap).fit(X, y) for cap in (False, True))
    counts = raw.split_counts_
    counts = np.minimum(counts, np.percentile(counts[counts > 0], 99))
    effects = [each.codata_curves_.filter(group="true")["effect"].item() for each in (raw, capped)]
    assert effects[1] == pytest.approx(counts[:25].mean() / counts.mean(), rel=1e-4)
    assert effects[1] < effects[0]


@pytest.mark.parametrize("binary", [False, True])
def test_every_form_of_x_gives_the_same_forest(binary):
    X, y, codata = study(n=70, p=100)
    X = np.where(X > 0.5, 1 if binary else np.round(4 * X), 0)
    expected = forest(codata, n_estimators=30).fit(X, y).predict_proba(X)
    forms = [np.asfortranarray, sparse.csr_matrix, sparse.csc_array, sparse.coo_array]
    forms += [pl.DataFrame, pd.DataFrame, np.ndarray.tolist, lambda X: X.astype(">f4")]
    forms += [lambda X: X.astype(bool if binary else np.uint8)]
    for form in forms:
        model = forest(codata, n_estimators=30).fit(form(X), y)
        assert_array_equal(model.predict_proba(form(X)), expected)


def test_codata_rows_are_matched_by_name():
    X, y, codata = study()
    frame = pl.DataFrame(X)
    shuffled = pl.DataFrame({"feature": frame.columns, **codata}).reverse()
    assert_array_equal(
        forest(shuffled).fit(frame, y).feature_weights_, forest(codata).fit(X, y).feature_weights_
    )


def test_results_depend_on_the_seed_and_survive_threads_and_pickling():
    X, y, _ = study(n=200, p=100)
    codata = {"rank": np.arange(100)}
    one, three, other = (
        forest(codata, n_estimators=120, **options).fit(X, y)
        for options in ({}, {"n_jobs": 3}, {"random_state": 1})
    )
    three = pickle.loads(pickle.dumps(three))
    assert_array_equal(one.predict_proba(X), three.predict_proba(X))
    assert_array_equal(one.feature_importances_, three.feature_importances_)
    assert_array_equal(one.oob_decision_function_, three.oob_decision_function_)
    assert (one.predict_proba(X) != other.predict_proba(X)).any()


def test_features_that_never_vary_give_the_class_rates():
    y = ["R"] * 10 + ["S"] * 30
    model = forest({"rank": [1, 2, 3]}).fit(np.ones((40, 3)), y)
    assert_allclose(model.predict_proba([[0, 5, 1]]), [[0.25, 0.75]], atol=0.02)
    assert model.predict([[0, 5, 1]]) == ["S"]
    assert not model.feature_importances_.any()


@pytest.mark.parametrize(
    "option",
    [
        {"n_estimators": 0},
        {"n_estimators": 10**9},
        {"max_features": 0.5},
        {"node_size": 0},
        {"gamma": -1},
        {"gamma": "auto"},
        {"gamma": []},
        {"gamma": np.nan},
        {"gamma_score": "accuracy"},
        {"continuous": "log"},
        {"fallback": "no"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_bad_options_are_named(option):
    X, y, _ = study(n=10, p=20)
    with pytest.raises(InputError, match=f"{next(iter(option))} must be"):
        forest(**option).fit(X, y)


@pytest.mark.parametrize(("value", "message"), [(np.nan, "row index 3"), (1e39, "rescale")])
def test_unusable_values_are_refused(value, message):
    X, y, _ = study(n=10, p=20)
    X[3, 4] = value
    with pytest.raises(InputError, match=message):
        forest().fit(X, y)


@pytest.mark.filterwarnings("ignore:The co-data names its features")
def test_codata_helps_on_colon():
    folder = shared("codata", "colon_mirna")
    X = pl.read_parquet(folder / "X.parquet").drop("sample").to_numpy()
    y, folds, codata = (
        pl.read_csv(folder / f"{name}.tsv", separator="\t") for name in ("y", "folds", "codata")
    )
    y, folds = y["label"].to_numpy(), folds["fold"].to_numpy()
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(1, 11)]
    plain, guided = (
        cross_val_predict(forest(each, n_estimators=1000), X, y, cv=splits, method="predict_proba")
        for each in (None, codata)
    )
    assert roc_auc_score(y, guided[:, 1]) > roc_auc_score(y, plain[:, 1]) + 0.04

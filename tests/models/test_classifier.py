"""The log-odds classifier and the screen as estimators."""

import math
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import kmerit
from kmerit.models import KmerScreen, LogOddsClassifier
from support import reverse_complement


def harmonic(n):
    return sum(1 / i for i in range(1, n + 1))


def by_hand(n, big_n, m, big_m, q0):
    """Q from equations 22 and 23, times each half of equation 21."""

    def beta(j, total):
        return math.factorial(j) * math.factorial(total - j) / math.factorial(total + 1)

    odds = q0 / (1 - q0) * beta(n, big_n) * beta(m, big_m) / beta(n + m, big_n + big_m)
    shift = harmonic(big_m + 1) - harmonic(big_n + 1)
    terms = harmonic(n) - harmonic(m) + shift, harmonic(big_n - n) - harmonic(big_m - m) + shift
    return [odds / (1 + odds) * term for term in terms]


def with_counts(cells, big_n, big_m):
    columns = [np.r_[np.arange(big_n) < n, np.arange(big_m) < m] for n, m in cells]
    return np.column_stack(columns), np.arange(big_n + big_m) < big_n


def test_plain_sum_is_equations_5_and_21():
    cells = [(9, 1), (0, 8), (4, 0)]
    X, y = with_counts(cells, 10, 15)
    model = LogOddsClassifier(plain_sum=True, causal_prior=0.2).fit(X, y)
    terms = [by_hand(n, 10, m, 15, 0.2) for n, m in cells]
    for row in np.ndindex(2, 2, 2):
        total = sum(term[1 - has] for term, has in zip(terms, row, strict=True))
        assert model.decision_function([row])[0] == pytest.approx(math.log(10 / 15) + total)
        rare = clone(model).set_params(prevalence=0.01).fit(X, y)
        assert rare.decision_function([row])[0] == pytest.approx(math.log(1 / 99) + total)


def test_a_lone_feature_has_the_papers_log_odds():
    model = LogOddsClassifier().fit(*with_counts([(0, 12)], 10, 15))
    assert [*model.if_present_, *model.if_absent_] == pytest.approx(by_hand(0, 10, 12, 15, 0.5))


def test_stops_at_either_threshold():
    X, y = with_counts([(38, 2), (36, 4), (30, 10)], 40, 40)
    model = LogOddsClassifier(plain_sum=True, stop_at=(0.01, 0.99)).fit(X, y)
    first, second, third = (by_hand(n, 40, 40 - n, 40, 0.5)[0] for n in (38, 36, 30))
    assert first < math.log(99) < first + second
    rows = [[1, 1, 0], [0, 0, 1], [1, 0, 1]]
    assert model.features_used(rows).tolist() == [2, 2, 3]
    terms = [[first, second, 0], [-first, -second, 0], [first, -second, third]]
    assert model.contributions(rows) == pytest.approx(np.array(terms))
    assert model.decision_function(rows) == pytest.approx(np.sum(terms, axis=1))


def linked(rng, n):
    """Two causes, each with 40 near copies, among noise."""
    causes = rng.random((n, 2)) < 0.4
    copies = np.repeat(causes, 40, axis=1) ^ (rng.random((n, 80)) < 0.05)
    y = rng.random(n) < 1 / (1 + np.exp(2.5 - causes @ [3.5, 2.5]))
    return np.hstack([causes, copies, rng.random((n, 200)) < 0.3]), y


def test_dependent_features_count_once():
    rng = np.random.default_rng(0)
    (X, y), (new_X, new_y) = linked(rng, 1500), linked(rng, 3000)
    model = LogOddsClassifier().fit(X, y)
    assert sorted(model.selected_[:2]) == [0, 1]
    assert (model.if_present_ - model.if_absent_)[:2] == pytest.approx([3.5, 2.5], abs=0.5)
    plain = LogOddsClassifier(plain_sum=True).fit(X, y)
    losses = [log_loss(new_y, each.predict_proba(new_X)) for each in (model, plain)]
    assert losses[0] < 0.45 < 1 < losses[1]
    assert np.array_equal(clone(model).fit(sparse.csr_array(X), y).if_absent_, model.if_absent_)


def test_weak_features_join_only_if_they_help():
    rng = np.random.default_rng(1)
    X = rng.random((600, 60)) < 0.5
    y = rng.random(600) < 1 / (1 + np.exp(-0.5 * (X[:, :20] - 0.5).sum(axis=1)))
    model = LogOddsClassifier(causal_prior=1e-9).fit(X, y)
    assert len(model.selected_) > 8 and np.mean(model.selected_[:8] < 20) > 0.8
    null = clone(model).fit(X, rng.permutation(y))
    assert np.ptp(null.decision_function(X)) < 1e-3


@pytest.mark.parametrize(
    ("options", "value", "message"),
    [({}, 2, "only 0 and 1"), ({"stop_at": 0.9}, 1, "stop_at"), ({"prevalence": 1}, 1, "preval")],
)
def test_refusals(options, value, message):
    with pytest.raises(kmerit.InputError, match=message):
        LogOddsClassifier(**options).fit([[0], [value], [1], [0]], [0, 1, 1, 0])


@pytest.mark.parametrize("features", ["exact", "gapped"])
def test_screen_agrees_with_scan(peaks, features):
    X, y = [*peaks[0], *peaks[1]], [1] * 150 + [0] * 150
    screen = KmerScreen(k=5, features=features, top=20).fit(X, y)
    ranking = kmerit.scan(*peaks, k=5, features=features, top=20)
    assert screen.features_["score"].to_list() == pytest.approx(ranking["score"].to_list())
    matrix = screen.transform(np.array(X))
    assert matrix[:150].sum(axis=0).tolist() == screen.features_["n_a"].to_list()
    assert (screen.transform([reverse_complement(x) for x in X]) != matrix).nnz == 0


def test_pipeline_cross_validates_and_pickles(peaks):
    X, y = [*peaks[0], *peaks[1]], np.repeat(["bound", "free"], 150)
    pipeline = make_pipeline(KmerScreen(features="gapped", top=50), LogOddsClassifier())
    assert cross_val_score(pipeline, X, y, cv=3, scoring="roc_auc").mean() > 0.9
    pipeline.set_params(kmerscreen__features="exact", kmerscreen__k=4).fit(X, y)
    before = pipeline.predict_proba(X)
    assert np.array_equal(pickle.loads(pickle.dumps(pipeline)).predict_proba(X), before)

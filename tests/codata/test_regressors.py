"""The estimators for a quantity, against scikit-learn and against plain solves."""

from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import ElasticNet, Ridge

from kmerit.codata import (
    CoDataForestRegressor,
    GroupElasticNetRegressor,
    GroupRidgeRegressor,
    _gren,
    _spaces,
)
from kmerit.codata._lanczos import RidgePath
from kmerit.codata._study import Folds
from kmerit.resources.running import display


def forest(codata=None, **options):
    return CoDataForestRegressor(codata, **{"n_estimators": 100, "n_jobs": 1} | options)


@pytest.mark.parametrize("shape", [(60, 5), (60, 40), (40, 120)])
def test_one_path_gives_the_held_out_residuals_of_every_penalty(make_study, shape, monkeypatch):
    monkeypatch.setattr("kmerit.codata._lanczos._TOLERANCE", 1e-14)
    study, X = make_study(*shape, logistic=False)
    multipliers, folds = np.resize([0.5, 2.0], shape[1]), Folds.stratified(study.y, 3, 0)
    path, both = RidgePath(study, multipliers, folds), np.hstack([study.unpenalised, X])
    for penalty in (300.0, 2.0, 30.0):
        for found, train in zip(path.residuals(penalty), folds.train.T > 0, strict=True):
            system = both[train].T @ both[train] + np.diag(np.r_[0, 0, penalty * multipliers])
            solution = np.linalg.solve(system, both[train].T @ study.y[train])
            assert_allclose(found, (study.y - both @ solution)[~train], atol=1e-5)


def test_a_large_sparse_ridge_is_scikit_learns_and_shows_progress(monkeypatch):
    monkeypatch.setattr(_spaces, "MAX_DIRECT", 100)
    rng, seen = np.random.default_rng(0), []
    X = sparse.random_array((600, 700), density=0.03, rng=rng, format="csr")
    y = X @ rng.normal(size=700) + rng.normal(size=600)

    @contextmanager
    def watch(title, total):
        yield seen.append

    token = display.set(watch)
    model = GroupRidgeRegressor(standardize=False).fit(X, y)
    display.reset(token)
    assert seen[:3] == [1, 2, 3]
    assert 0.4 < model.penalty_ < 2.5  # The noise and the coefficients both have variance 1.
    peer = Ridge(model.penalty_, tol=1e-10).fit(X, y)
    assert_allclose(model.predict(X), peer.predict(X), atol=2e-3)


def test_the_elastic_net_is_scikit_learns_on_a_standardised_response(simulate):
    X, y, _ = simulate(50, 80, logistic=False)
    y = 1000 * y + 5e4
    model = GroupElasticNetRegressor(penalty=0.1, standardize=False).fit(X, y)
    peer = ElasticNet(alpha=0.1, tol=1e-12).fit(X, stats.zscore(y))
    assert_allclose(model.coef_ / y.std(), peer.coef_, atol=1e-6)
    assert_allclose(model.predict(X), peer.predict(X) * y.std() + y.mean(), rtol=1e-6)


@pytest.mark.parametrize("shape", [(30, 8), (12, 40)])
def test_the_elastic_nets_posterior_is_the_normal_one(make_study, shape):
    study, X = make_study(*shape, logistic=False)
    precisions, both = np.linspace(2, 9, shape[1]), np.hstack([study.unpenalised, X])
    covariance = np.linalg.inv(both.T @ both + np.diag(np.r_[0, 0, precisions]))
    mean = covariance @ both.T @ study.y
    noise = (np.sum((study.y - both @ mean) ** 2) + precisions @ mean[2:] ** 2) / (shape[0] - 2)
    moments = _gren.posterior(study, X, precisions, np.ones(shape[0]), 1)
    assert moments.noise == pytest.approx(noise)
    assert_allclose(moments.signal, precisions * mean[2:] ** 2 / noise, rtol=1e-5)
    assert_allclose(moments.learned, 1 - precisions * covariance.diagonal()[2:], rtol=1e-5)


@pytest.mark.parametrize("make", [lambda c: GroupElasticNetRegressor(c, cv=3), forest])
def test_codata_lowers_the_error_on_new_samples(simulate, make):
    X, y, codata = simulate(600, 80, logistic=False)
    plain, guided = (make(c).fit(X[:70], y[:70]).score(X[70:], y[70:]) for c in (None, codata))
    assert guided > plain + 0.03


@pytest.mark.parametrize("binary", [False, True])
def test_the_forest_predicts_as_scikit_learns_does(binary):
    rng = np.random.default_rng(0)
    X = rng.random((500, 12))
    X = X > 0.6 if binary else X
    y = np.exp(2 * X[:, 0] * X[:, 1] + X[:, 2]) + rng.normal(size=500) / 3
    model = forest(n_estimators=500).fit(X[:300], y[:300])
    peer = RandomForestRegressor(
        max_features=4, min_samples_split=4, oob_score=True, random_state=0
    )
    peer.fit(X[:300], y[:300])
    assert np.abs(model.predict(X[300:]) - peer.predict(X[300:])).mean() < 0.08 * y.std()
    assert model.oob_score_ == pytest.approx(peer.oob_score_, abs=0.04)
    assert_allclose(model.feature_importances_, peer.feature_importances_, atol=0.06)
    errors = model.oob_prediction_ - y[:300]
    assert model.oob_scores_["rmse"].item() == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_an_outlier_does_not_hide_small_effects_from_the_forest():
    X = np.random.default_rng(0).random((200, 6)) < 0.5
    X[:, 5] = np.arange(200) == 0
    y = np.where(X[:, 5], 1e6, X[:, 0])
    assert_allclose(forest(max_features=6).fit(X, y).predict(X[1:]), y[1:], atol=1e-3)


def test_a_constant_response_is_predicted():
    X = np.random.default_rng(0).normal(size=(20, 3))
    assert_array_equal(forest().fit(X, np.full(20, 7.5)).predict(X), 7.5)

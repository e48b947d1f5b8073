"""Selection of k features, and the group elastic net."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from kmerit.codata import (
    GroupElasticNetClassifier,
    GroupRidgeClassifier,
    GroupRidgeRegressor,
    _gren,
)
from kmerit.codata._latent import mean_weights
from kmerit.codata._sparsity import with_support

ESTIMATORS = [GroupRidgeClassifier, GroupRidgeRegressor, GroupElasticNetClassifier]


def assert_optimal(X, residuals, beta, l1, l2):
    slack, inside = (X.T @ residuals - l2 * beta) / l1, beta != 0
    np.testing.assert_allclose(slack[inside], np.sign(beta[inside]), atol=1e-5)
    assert np.abs(slack[~inside]).max() <= 1 + 1e-5


@pytest.mark.parametrize("logistic", [True, False])
@pytest.mark.parametrize("k", [1, 7, 45])
def test_the_search_ends_at_an_optimum_with_k_features(make_study, k, logistic):
    study, X = make_study(30, 60, logistic=logistic)
    multipliers = np.linspace(0.5, 2, 60)
    scale, fit = with_support(study, k, np.sqrt(multipliers), 5 * multipliers, scale_both=False)
    eta = study.unpenalised @ fit.alpha + X @ fit.beta
    residuals = study.y - (expit(eta) if logistic else eta)
    assert np.count_nonzero(fit.beta) == k
    np.testing.assert_allclose(study.unpenalised.T @ residuals, 0, atol=1e-4)
    assert_optimal(X, residuals, fit.beta, scale * np.sqrt(multipliers), 5 * multipliers)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("k", [1, 2, 4])
def test_duplicates_are_split_in_favour_of_the_first(simulate, estimator, k):
    X, y, _ = simulate(30, 10)
    X[:, [3, 5, 8]] = (y + 0.1 * X[:, 0])[:, None]
    model = estimator(select=k, penalty=5).fit(X, y)
    assert np.flatnonzero(model.coef_).tolist() == model.selected_.tolist()
    assert len(model.selected_) == k
    assert set([3, 5, 8][:k]) <= set(model.selected_)


def test_selected_features_are_refitted_with_their_own_penalties(simulate):
    X, y, codata = simulate(20, 80)
    X = stats.zscore(X, ddof=1)
    model = GroupRidgeClassifier(codata, select=30, penalty=10).fit(X, y)
    kept, residuals = model.selected_, y - model.predict_proba(X)[:, 1]
    penalties = 10 * model.feature_multipliers_[kept]
    assert np.ptp(penalties) > 1
    np.testing.assert_allclose(X[:, kept].T @ residuals, penalties * model.coef_[0, kept])


@pytest.mark.parametrize("k", [5, 10, 25])
def test_cervical_panels(real_study, k):
    study = real_study("cervical_mirna")
    model = GroupRidgeClassifier(**study.options, select=k).fit(study.X, study.y)
    wanted = study.reference["selection"][str(k)]["features"]
    assert model.feature_names_in_[model.selected_].tolist() == wanted


@pytest.mark.parametrize("penalty", [0.08206, "cv"])
def test_cervical_elastic_net(real_study, penalty):
    study = real_study("cervical_mirna")
    options = study.options | {"codata_columns": "conservation", "penalty": penalty}
    model = GroupElasticNetClassifier(**options).fit(study.X, study.y)
    np.testing.assert_allclose(model.multipliers_["multiplier"], [0.753, 1.326, 0.400], atol=0.02)


@pytest.mark.parametrize("l1_ratio", [0.3, 1])
def test_the_elastic_net_minimises_its_stated_objective(simulate, l1_ratio):
    X, y, codata = simulate(60, 40)
    X = stats.zscore(X, ddof=1)
    model = GroupElasticNetClassifier(codata, penalty=0.05, l1_ratio=l1_ratio).fit(X, y)
    weights = 60 * 0.05 * model.feature_multipliers_ / model.feature_multipliers_.mean()
    residuals = y - model.predict_proba(X)[:, 1]
    assert_optimal(X, residuals, model.coef_[0], l1_ratio * weights, (1 - l1_ratio) * weights)


@pytest.mark.parametrize("shape", [(30, 8), (12, 40)])
def test_the_variational_posterior_is_that_of_the_full_matrix(make_study, shape):
    (n, p), (study, X) = shape, make_study(*shape)
    precisions, xi = np.linspace(1, 5, p), np.linspace(0.5, 3, n)
    both = np.hstack([study.unpenalised, X])
    covariance = np.linalg.inv(both.T * mean_weights(xi) @ both + np.diag(np.r_[0, 0, precisions]))
    mean = covariance @ both.T @ (study.y - 0.5)
    moments = _gren.posterior(study, X, precisions, xi, 1)
    np.testing.assert_allclose(moments.signal, mean[2:] ** 2 * precisions, atol=1e-8)
    np.testing.assert_allclose(1 - moments.learned, covariance.diagonal()[2:] * precisions)
    np.testing.assert_allclose(
        moments.xi**2, (both @ mean) ** 2 + np.diag(both @ covariance @ both.T)
    )


def test_several_sources_end_where_plain_em_does(make_study, monkeypatch):
    codata = {"a": np.arange(24) // 6 > 0, "b": np.arange(24) % 3}
    study, X = make_study(40, 24, codata=codata)
    m, e, xi = np.ones(24), np.ones(24), np.ones(40)
    for turn in range(4000):
        h = 3 * m + 3 * np.sqrt(m / e)
        moments = _gren.posterior(study, X, h, xi, 1)
        e, xi = (moments.signal + 1 - moments.learned) / h, moments.xi
        codes = np.asarray(codata["ab"[turn % 2]], dtype=int)
        m *= (np.bincount(codes) / np.bincount(codes, h * e))[codes]
        m /= stats.gmean(m)
    monkeypatch.setattr(_gren, "_TOLERANCE", 1e-6)
    np.testing.assert_allclose(_gren.estimate(study, 3, 3, 500)[0], m, rtol=1e-3)


def test_multipliers_move_when_features_far_outnumber_samples():
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    X = rng.normal(size=(30, 6000))
    X[:, :3000] += 0.25 * y[:, None]
    codata = {"rank": np.arange(6000) // 1500}
    model = GroupElasticNetClassifier(codata, codata_columns="rank:decreasing", penalty=0.3)
    multipliers = model.fit(X, y).multipliers_["multiplier"]
    assert multipliers.is_sorted()
    assert multipliers[-1] > 1.05 * multipliers[0]
    assert stats.gmean(multipliers) == pytest.approx(1)


def test_unsettled_multipliers_are_reported(simulate):
    X, y, codata = simulate(60, 40)
    with pytest.warns(ConvergenceWarning, match="Raise max_rounds"):
        GroupElasticNetClassifier(codata, penalty=0.05, max_rounds=2).fit(X, y)

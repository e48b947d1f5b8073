"""The linear estimators as users meet them."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold
from sklearn.utils.estimator_checks import check_estimator

from kmerit import InputError
from kmerit.codata import (
    GroupElasticNetClassifier,
    GroupElasticNetRegressor,
    GroupRidgeClassifier,
    GroupRidgeRegressor,
)

pytestmark = pytest.mark.filterwarnings("ignore:Cross-validation chose")

ESTIMATORS = [GroupRidgeClassifier, GroupRidgeRegressor, GroupElasticNetClassifier]
NAMES = [f"f{j}" for j in range(40)]


def quick(estimator, codata=None, **options):
    penalty = 0.05 if estimator is GroupElasticNetClassifier else 8
    return estimator(codata, **{"penalty": penalty} | options)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        GroupRidgeClassifier(),
        GroupRidgeRegressor(),
        quick(GroupElasticNetClassifier),
        GroupElasticNetRegressor(penalty=0.05),
    ],
)
def test_scikit_learn_conventions(model):
    statuses = [result["status"] for result in check_estimator(model)]
    assert statuses.count("passed") > 40


def test_without_codata_they_are_scikit_learns_ridge(simulate):
    X, y, _ = simulate(50, 40)
    X = 3 * X + 10
    peers = {
        GroupRidgeClassifier: LogisticRegression(C=1 / 8, solver="newton-cholesky", tol=1e-12),
        GroupRidgeRegressor: Ridge(alpha=8),
    }
    for estimator, peer in peers.items():
        ours = quick(estimator, standardize=False).fit(X, y)
        np.testing.assert_allclose(ours.coef_, peer.fit(X, y).coef_, atol=1e-8)
        np.testing.assert_allclose(ours.intercept_, peer.intercept_, atol=1e-6)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_container_gives_the_same_model(simulate, estimator):
    X, y, codata = simulate(50, 40)
    X = np.where(X > 0, X, 0).astype(np.float32)
    wanted = quick(estimator, codata).fit(X.astype(float), y)
    shuffled = pl.DataFrame({"feature": NAMES} | codata).sample(40, shuffle=True, seed=0)
    for features, table in [
        (X, codata),
        (sparse.csr_matrix(X), codata),
        (pd.DataFrame(X), codata),
        (pl.DataFrame(X, NAMES), shuffled),
        (pd.DataFrame(X, columns=NAMES), shuffled.to_pandas()),
    ]:
        model = pickle.loads(pickle.dumps(clone(quick(estimator, table)).fit(features, y)))
        np.testing.assert_allclose(model.coef_, wanted.coef_, atol=1e-5)
        np.testing.assert_allclose(model.predict(features), wanted.predict(X), atol=1e-5)
        assert model.multipliers_.drop("multiplier").rows() == [
            ("prior", "high", 10),
            ("prior", "low", 30),
        ]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_units_and_constant_columns_change_nothing(simulate, estimator):
    X, y, codata = simulate(50, 40)
    wanted = quick(estimator, codata).fit(X, y)
    units = np.geomspace(1e-9, 1e9, 40)
    wider = np.hstack([(X + 1000) * units, np.tile([0, 0.1, 1e9 / 3], (50, 1))])
    model = quick(estimator, {"prior": [*codata["prior"], "high", "high", "alone"]}).fit(wider, y)
    np.testing.assert_allclose(model.coef_[..., :40] * units, wanted.coef_, atol=1e-5)
    assert not model.coef_[..., 40:].any()
    np.testing.assert_allclose(model.predict(wider), wanted.predict(X), atol=1e-5)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_covariates_are_not_penalised(simulate, estimator):
    X, y, codata = simulate(50, 40)
    age = 50 + 5 * y + 10 * np.cos(np.arange(50))
    frame = pl.DataFrame(X, NAMES).with_columns(age=age, months=12 * age, site=1)
    model = quick(estimator, {"feature": NAMES} | codata, covariates=["age", "months", "site"])
    model.set_params(select=3).fit(frame, y)
    mean = model.predict_proba(frame)[:, 1] if hasattr(model, "classes_") else model.predict(frame)
    assert age @ (y - mean) == pytest.approx(0, abs=1e-3)
    assert np.flatnonzero(model.coef_).tolist() == [*model.selected_, 40]


@pytest.mark.parametrize("method", ["moments", "laplace", "variational"])
@pytest.mark.filterwarnings("ignore:The prior variance")
def test_a_group_of_one_feature(simulate, method):
    X, y, _ = simulate(50, 40)
    X[:, 7] += 2 * y
    model = GroupRidgeClassifier({"star": np.arange(40) == 7}, eb_method=method).fit(X, y)
    rest, star = model.multipliers_["multiplier"]
    assert star < 0.5 < 1 < rest


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", [GroupRidgeClassifier, GroupElasticNetClassifier])
def test_a_covariate_that_separates_the_classes_stays_finite(simulate, estimator):
    X, y, codata = simulate(40, 20)
    X = np.column_stack([X, y * (np.arange(40) < 10)])
    model = estimator(codata, covariates=[-1], cv=4).fit(X, y)
    assert 10 < model.coef_[0, -1] < 100


def test_the_exponent_tempers_and_is_tuned_on_held_out_samples(simulate):
    X, y, codata = simulate(100, 120, logistic=False)
    full = GroupRidgeRegressor(codata).fit(X, y)
    half = GroupRidgeRegressor(codata, exponent=0.5).fit(X, y)
    variances = full.feature_multipliers_**-0.5
    np.testing.assert_allclose(1 / half.feature_multipliers_, variances / variances.mean())
    np.testing.assert_allclose(half.multipliers_["multiplier"], half.feature_multipliers_[[0, -1]])
    assert GroupRidgeRegressor(codata, exponent="cv").fit(X, y).exponent_ >= 0.8
    noise = {"noise": np.arange(120) % 30}
    model = GroupRidgeRegressor(noise, codata_columns="noise:groups", exponent="cv")
    assert model.fit(X, y).exponent_ <= 0.3


def test_retuning_is_tuning_on_the_rescaled_features(simulate):
    X, y, codata = simulate(60, 40)
    model = GroupRidgeClassifier(codata, penalty="retune").fit(X, y)
    scaled = X / X.std(axis=0, ddof=1) / np.sqrt(model.feature_multipliers_)
    wanted = GroupRidgeClassifier(standardize=False).fit(scaled, y).penalty_
    assert model.penalty_ == pytest.approx(wanted, rel=1e-3)
    assert model.penalty_ != pytest.approx(GroupRidgeClassifier().fit(X, y).penalty_, rel=0.05)


def test_given_folds_are_used(simulate):
    X, y, _ = simulate(30, 20)
    X, y = np.repeat(X, 2, axis=0), np.repeat(y, 2)
    twins_apart = GroupRidgeClassifier().fit(X, y)
    splits = list(GroupKFold(5).split(X, groups=np.arange(60) // 2))
    for cv in [splits, KFold(5)]:
        assert GroupRidgeClassifier(cv=cv).fit(X, y).penalty_ > 10 * twins_apart.penalty_


def test_a_penalty_at_the_end_of_the_scan_is_reported(simulate):
    X, _, _ = simulate(30, 3)
    with pytest.warns(UserWarning, match="smallest penalty"):
        GroupRidgeRegressor().fit(X, X[:, 0])
    with pytest.warns(UserWarning, match="largest penalty"):
        GroupRidgeClassifier().fit(np.repeat(X, 2, axis=0), [0, 1] * 30)


def test_a_wide_matrix_is_not_copied():
    X = np.random.default_rng(0).standard_normal((100, 60_000))
    model = GroupRidgeRegressor({"half": np.arange(60_000) % 2}, penalty=1e4, max_rounds=1)
    tracemalloc.start()
    model.fit(X, X[:, :100].sum(axis=1))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.7 * X.nbytes


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_bad_data_is_refused(simulate, estimator):
    X, y, _ = simulate(20, 40)
    holed = X.copy()
    holed[4, 2] = np.nan
    for features, labels, message in [
        (holed, y, "row index 4, column index 2"),
        (sparse.csr_array(holed), y, "row index 4, column index 2"),
        (pl.DataFrame(holed, NAMES).fill_nan(None), y, "row index 4, column 'f2'"),
        (pl.DataFrame(X, NAMES).with_columns(sample=pl.lit("7")), y, "'sample' of X holds String"),
        (np.ones((20, 3)), y, "No penalised feature varies"),
        (X, y[1:], "20 samples, but y has 19"),
        (X, np.r_[np.nan, y[1:]], "NaN"),
    ]:
        with pytest.raises(InputError, match=message):
            estimator().fit(features, labels)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["R"] * 6, "only one class, 'R'"),
        (list("RSIRSI"), "3 classes"),
        ([*"RSRSR", None], "missing"),
    ],
)
def test_bad_classes_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        GroupRidgeClassifier().fit(np.eye(6), labels)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GroupRidgeClassifier(eb_method="mom"), "'moments' or 'laplace'"),
        (GroupRidgeRegressor(eb_method="gibbs"), "'moments' or 'laplace', got"),
        (GroupRidgeClassifier(penalty=-1), "or a positive number"),
        (GroupRidgeClassifier(penalty="marginal"), "such as 'laplace'"),
        (GroupRidgeClassifier(exponent=2), "from 0 to 1"),
        (GroupRidgeClassifier(select=5), "from 1 to 4"),
        (GroupRidgeClassifier(select=2, penalty="bayes"), "cannot be combined"),
        (GroupRidgeClassifier(covariates=["age"]), "'age' is not a column"),
        (GroupRidgeClassifier(cv=1), "at least 2"),
        (GroupRidgeClassifier(eb_method="gibbs"), "at most 500 samples"),
        (GroupElasticNetClassifier(l1_ratio=0), "above 0"),
    ],
)
def test_bad_settings_are_refused(simulate, model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*simulate(501 if "500" in message else 20, 4)[:2])


def test_the_elastic_net_refuses_what_would_take_too_long():
    X = sparse.random_array((2000, 5000), density=0.01, rng=0)
    with pytest.raises(InputError, match="at most 2500 features"):
        GroupElasticNetClassifier({"g": np.arange(5000) % 2}).fit(X, np.arange(2000) % 2)


def test_refitting_forgets_the_posterior(simulate):
    X, y, _ = simulate(20, 4)
    model = GroupRidgeClassifier(penalty="bayes", n_draws=5).fit(X, y)
    assert model.coef_interval().shape == (4, 2)
    with pytest.raises(InputError, match="penalty='bayes'"):
        model.set_params(penalty=1).fit(X, y).coef_interval()

"""Every co-data estimator as a part of someone else's program."""

import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from kmerit import InputError, codata
from kmerit.codata._sources import read_sources
from kmerit.resources.blas import one_thread

pytestmark = pytest.mark.filterwarnings("ignore:Cross-validation chose")

FOREST = {"n_estimators": 30, "n_jobs": 1, "fallback": False}
MODELS = [
    codata.GroupRidgeClassifier(cv=3),
    codata.GroupRidgeRegressor(cv=3),
    codata.GroupElasticNetClassifier(cv=2),
    codata.GroupElasticNetRegressor(cv=2),
    codata.CoDataForestClassifier(**FOREST),
    codata.CoDataForestRegressor(**FOREST),
]
NAMES = [f"gene{j}" for j in range(12)]
TABLE = pl.DataFrame({"feature": NAMES, "rank": np.arange(12) // 4})


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def case(request, simulate):
    X, y, _ = simulate(40, 12, logistic=is_classifier(request.param))
    return clone(request.param), pl.DataFrame(X, NAMES), y


def scores(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def test_a_pipeline_matches_codata_by_name_or_warns(case):
    model, X, y = case
    pipeline = make_pipeline(StandardScaler(), clone(model).set_params(codata=TABLE.reverse()))
    with pytest.warns(UserWarning, match=r"'gene11'.*by position.*set_output"):
        pipeline.fit(X, y)
    pipeline.set_output(transform="polars").fit(X, y)
    in_order = make_pipeline(StandardScaler(), model.set_params(codata=TABLE.drop("feature")))
    assert_allclose(scores(pipeline, X), scores(in_order.fit(X, y), X))


@pytest.mark.parametrize("form", ["x{}", "{}"])
def test_an_arrays_columns_go_by_their_usual_names(simulate, form):
    X, y, _ = simulate(40, 12, logistic=False)
    named = TABLE.with_columns(feature=pl.Series(map(form.format, range(12)))).reverse()
    fits = [codata.GroupRidgeRegressor(t).fit(X, y) for t in (named, TABLE.drop("feature"))]
    assert_allclose(fits[0].coef_, fits[1].coef_)


@pytest.mark.parametrize("binary", [False, True])
def test_the_order_of_the_samples_changes_nothing(case, binary):
    model, X, y = case
    X = X.select(pl.all() > 0.5) if binary else X
    order = np.random.default_rng(1).permutation(len(y))
    shuffled = clone(model).fit(X[order], y[order])
    assert_allclose(scores(shuffled, X), scores(model.fit(X, y), X), atol=1e-6)


def test_given_splits_follow_their_samples(simulate):
    X, y, _ = simulate(30, 40, logistic=False)
    order, splits = np.random.default_rng(1).permutation(30), list(KFold(3).split(X))
    moved = [(np.argsort(order)[train], np.argsort(order)[test]) for train, test in splits]
    first = codata.GroupRidgeRegressor(cv=splits).fit(X, y)
    second = codata.GroupRidgeRegressor(cv=moved).fit(X[order], y[order])
    assert first.penalty_ == pytest.approx(second.penalty_)


def test_a_grid_search_may_try_no_codata_and_no_seed(case):
    model, X, y = case
    model.set_params(codata_columns=["rank:decreasing"], random_state=None)
    if "penalty" in model.get_params():
        model.set_params(penalty=0.1)
    search = GridSearchCV(model, {"codata": [None, TABLE]}, cv=2, error_score="raise").fit(X, y)
    assert np.isfinite(search.cv_results_["mean_test_score"]).sum() == 2


def test_spellings_of_one_group_are_one_group():
    cells = ["Oslo", "oslo", "OSLO;1", "Oslo ", "1.0", "01", "4.10", "4.1"]
    (groups,) = read_sources({"site": cells}, "site:groups", None, 8)
    sizes = dict(zip(groups.labels, groups.sizes, strict=True))
    assert sizes == {"1": 3, "4.1": 1, "4.10": 1, "Oslo": 4}


@pytest.mark.parametrize("kind", [object, "category", "string"])
def test_a_covariate_of_words_is_refused_by_name(simulate, kind):
    X, y, _ = simulate(20, 12)
    X = pd.DataFrame(X, columns=NAMES).assign(site=pd.Series(["Oslo", "Bergen"] * 10, dtype=kind))
    with pytest.raises(InputError, match="Column 'site' of X holds text"):
        codata.GroupRidgeClassifier(covariates=["site"]).fit(X, y)


def test_only_sampling_needs_polyagamma(simulate, monkeypatch):
    monkeypatch.setitem(sys.modules, "polyagamma", None)
    X, y, table = simulate(30, 12)
    codata.GroupRidgeClassifier(table, penalty=5).fit(X, y)
    for options in ({"eb_method": "gibbs", "penalty": 5}, {"penalty": "bayes", "cv": 2}):
        with pytest.raises(InputError, match="pip install polyagamma"):
            codata.GroupRidgeClassifier(table, **options).fit(X, y)


def test_fits_that_overlap_give_blas_its_threads_back():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    entered, may_leave = threading.Event(), threading.Event()

    def other():
        with one_thread():
            entered.set()
            may_leave.wait()

    host = threadpool_limits(2, "blas")
    before, thread = counts(), threading.Thread(target=other)
    with one_thread():
        thread.start()
        entered.wait()
        during = counts()
    may_leave.set()
    thread.join()
    after = counts()
    host.restore_original_limits()
    assert (during, after) == ({1}, before)

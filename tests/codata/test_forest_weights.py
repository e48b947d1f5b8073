"""The regression of split counts on co-data."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.interpolate import BSpline
from scipy.special import expit

from kmerit import InputError
from kmerit.codata import _forest_weights
from kmerit.codata._forest_terms import as_term
from kmerit.codata._forest_weights import check_size, fit_split_rates
from kmerit.codata._sources import read_sources

P = 2000
GRID = np.linspace(0, 1, P)


def terms(codata, columns=None, linear=False):
    size = len(next(iter(codata.values())))
    return [as_term(each, linear) for each in read_sources(codata, columns, None, size)]


def fit(counts, codata, columns=None, linear=False):
    return fit_split_rates(np.asarray(counts, dtype=float), terms(codata, columns, linear), 0)


def overdispersed(means, seed=0):
    rng = np.random.default_rng(seed)
    return rng.poisson(means * rng.gamma(2, 0.5, len(means)))


@pytest.mark.parametrize("n_groups", [3, 70], ids=["dense", "sparse"])
@pytest.mark.parametrize("n_missing", [0, 9, 10])
def test_agrees_with_a_quasi_binomial_glm(n_groups, n_missing):
    x, group = np.random.default_rng(1).normal(size=P), np.arange(P) % n_groups
    counts = overdispersed(np.exp(1 + 0.5 * x + 0.3 * (group % 3)))
    missing = np.arange(P) < n_missing
    codata = {"x": np.where(missing, np.nan, x), "group": group}
    rates = fit(counts, codata, ["x", "group:groups"], linear=True)

    design = [np.eye(n_groups)[group], np.where(missing, x[~missing].mean(), x)]
    design = np.column_stack([*design, missing] if n_missing >= 10 else design)
    outcomes = np.column_stack([counts, counts.sum() - counts])
    glm = sm.GLM(outcomes, design, family=sm.families.Binomial()).fit()
    assert_allclose(rates.shares, glm.fittedvalues, rtol=1e-4)
    assert rates.dispersion == pytest.approx(glm.pearson_chi2 / glm.df_resid, rel=1e-4)


def test_the_monotone_spline_agrees_with_a_general_optimiser(monkeypatch):
    smoothing = 1e-3
    monkeypatch.setattr(_forest_weights, "_SMOOTHINGS", np.array([smoothing]))
    counts = overdispersed(5 * np.exp(GRID + 0.6 * np.sin(9 * GRID)))
    basis = BSpline.design_matrix(GRID, np.arange(-3, 11) / 7, 3).toarray()
    y = counts / counts.sum()

    def mean(theta):
        return expit(theta[0] + basis @ np.cumsum([0, *theta[1:]]))

    def loss(theta):
        deviance = -2 * (y @ np.log(mean(theta)) + (1 - y) @ np.log1p(-mean(theta)))
        return deviance + smoothing * np.sum(np.diff(theta[1:]) ** 2)

    start, bounds = [-np.log(P), *[0.1] * 9], [(None, None), *[(0, None)] * 9]
    best = optimize.minimize(loss, start, method="SLSQP", bounds=bounds, tol=1e-14).x
    assert (best[1:] < 1e-9).any()
    assert_allclose(fit(counts, {"x": GRID}, ["x:increasing"]).shares, mean(best), rtol=2e-3)


@pytest.mark.parametrize("values", [GRID, np.floor(5 * GRID)], ids=["continuous", "ordinal"])
@pytest.mark.parametrize(("kind", "sign"), [("increasing", 1), ("decreasing", -1)])
@pytest.mark.parametrize("linear", [False, True])
def test_curves_are_monotone_whatever_the_counts(values, kind, sign, linear):
    for seed, means in enumerate([np.exp(3 * GRID), np.exp(-3 * GRID), 4 + 3 * np.sin(12 * GRID)]):
        rates = fit(overdispersed(means, seed), {"x": values}, [f"x:{kind}"], linear)
        assert (sign * np.diff(rates.shares) >= -1e-15).all()
        assert (sign * np.diff(rates.curves["effect"]) >= -1e-12).all()


def test_an_effect_against_the_stated_direction_is_flat():
    rates = fit(overdispersed(np.exp(3 * GRID)), {"x": GRID}, ["x:decreasing"])
    assert_allclose(rates.shares, 1 / P, rtol=1e-9)


def test_cross_validation_follows_a_bend_and_not_noise():
    hump = 2 + 20 * np.exp(-(((GRID - 0.5) / 0.15) ** 2))
    assert_allclose(fit(overdispersed(hump), {"x": GRID}).shares, hump / hump.sum(), rtol=0.25)
    flat = [fit(overdispersed(np.full(P, 5), seed), {"x": GRID}).shares for seed in range(5)]
    assert np.median(P * np.std(flat, axis=1)) < 0.04


def test_splines_see_only_ranks():
    counts = overdispersed(np.exp(3 * GRID))
    small_p_values = fit(counts, {"p": 10 ** (-200 * GRID)}, ["p:decreasing"])
    assert_allclose(small_p_values.shares, fit(counts, {"x": GRID}, ["x:increasing"]).shares, 1e-5)


def test_ordinal_levels_follow_the_isotonic_fit():
    level = np.repeat([1, 2, 3, 4], [100, 300, 100, 50])
    rates = fit(np.array([0, 1, 6, 2, 9])[level], {"level": level}, ["level:increasing"])
    expected = np.array([0, 1, 5, 5, 9])[level]
    assert_allclose(rates.shares, expected / expected.sum(), rtol=1e-5)


def test_small_groups_are_pooled():
    kind = np.repeat(["a", "b", "c", "d"], [100, 25, 24, 1])
    curves = fit(np.repeat([1, 2, 3, 28], [100, 25, 24, 1]), {"kind": kind}).curves
    assert curves.select("group", "size").rows() == [("a", 100), ("b", 25), ("(pooled)", 25)]
    assert_allclose(curves["observed"], [0.6, 1.2, 2.4])
    assert_allclose(curves["effect"], [0.6, 1.2, 2.4], rtol=1e-5)


@pytest.mark.parametrize(("inside", "outside"), [(0, 3), (10**6, 0), (10**5, 1)])
@pytest.mark.parametrize("size", [1, 30])
def test_a_group_with_all_the_splits_or_none_converges(inside, outside, size):
    listed = np.arange(P) < size
    counts = np.where(listed, inside, outside)
    rates = fit(counts, {"listed": listed, "again": listed})
    assert_allclose(rates.shares, counts / counts.sum(), atol=1e-6)


def test_curves_cover_every_feature_and_show_missing_values():
    x = np.where(np.arange(P) % 10 == 0, np.nan, GRID)
    curves = fit(overdispersed(np.where(np.isnan(x), 30, 3)), {"x": x}).curves
    assert curves.columns == ["source", "group", "value", "size", "observed", "effect"]
    assert curves["value"].count() == 50
    assert curves["size"].sum() == P
    assert (curves["size"] * curves["effect"]).sum() == pytest.approx(P)
    missing = curves.filter(pl.col("value").is_null()).row(0, named=True)
    assert (missing["group"], missing["size"]) == ("(missing)", P // 10)
    assert missing["effect"] == pytest.approx(missing["observed"], rel=1e-3)


@pytest.mark.parametrize("counts", [[7], [7, 0], [3, 4, 0]])
@pytest.mark.parametrize("linear", [False, True])
def test_very_few_features(counts, linear):
    shares = fit(counts, {"x": np.arange(len(counts))}, linear=linear).shares
    assert shares.sum() == pytest.approx(1)
    assert shares[0] >= shares[-1]


def test_too_many_groups_are_refused():
    with pytest.raises(InputError, match="1001 of them for 'gene'"):
        check_size(terms({"gene": np.arange(25 * 1001) // 25}, ["gene:groups"]))

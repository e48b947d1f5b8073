"""Adjusted tests of a quantity, against statsmodels, dense NumPy and lifelines."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

import kmerit
from kmerit.association._shuffles import Shuffles
from lineages import Lineages

N = 200


@pytest.fixture(scope="module")
def cohort():
    return Lineages(N)


def common(cohort, frame):
    """Some rows whose features are too common for their tails to need correcting."""
    x = cohort.columns(frame)
    rows = [row for row in range(len(frame)) if cohort.kmers.index(frame["feature"][row]) < 30]
    return frame[rows], x[:, rows]


def indicators(cohort):
    return 1.0 * (cohort.lineage[:, np.newaxis] == np.arange(1, 6))


def test_pcs_match_least_squares(cohort):
    y = cohort.trait()
    frame, x = common(cohort, cohort.scan(y, adjust="pcs", components=4, covariate="age"))
    base = np.column_stack([np.ones(N), cohort.age, np.linalg.eigh(cohort.kinship())[1][:, -4:]])
    null = sm.OLS(y, base).fit()
    for column, row in zip(x.T, frame.rows(named=True), strict=True):
        full = sm.OLS(y, np.column_stack([base, column])).fit()
        chi_square = full.compare_lm_test(null)[0] * null.df_resid / N
        assert row["effect"] == pytest.approx(full.params[-1])
        assert 10 ** row["adjusted_log10_p"] == pytest.approx(stats.chi2.sf(chi_square, 1))


def test_lmm_matches_a_dense_reml_fit(cohort):
    y, summary, kinship = cohort.trait(), {}, cohort.kinship()
    frame, x = common(cohort, cohort.scan(y, adjust="lmm", strata="lineage", summary=summary))
    base = np.column_stack([np.ones(N), indicators(cohort)])

    def fit(h):
        inverse = np.linalg.inv(h * kinship + (1 - h) * np.eye(N))
        gram = base.T @ inverse @ base
        p = inverse - inverse @ base @ np.linalg.solve(gram, base.T @ inverse)
        determinants = np.linalg.slogdet(gram)[1] - np.linalg.slogdet(inverse)[1]
        return (N - 6) * np.log(y @ p @ y) + determinants, p

    h = optimize.minimize_scalar(lambda h: fit(h)[0], bounds=(0, 0.99)).x
    assert 0.1 < h < 0.9
    assert summary["labels"][0]["heritability"] == pytest.approx(h, abs=1e-4)
    p = fit(h)[1]
    information = np.einsum("ij,ij->j", x, p @ x)
    chi_square = (x.T @ p @ y) ** 2 / information / (y @ p @ y / (N - 6))
    np.testing.assert_allclose(frame["effect"], x.T @ p @ y / information, 1e-3, 1e-5)
    np.testing.assert_allclose(10 ** frame["adjusted_log10_p"], stats.chi2.sf(chi_square, 1), 2e-3)


def test_strata_give_the_slope_within_them_and_the_variance_of_permuting(cohort):
    y, rng = cohort.trait() * (1 + cohort.lineage), np.random.default_rng(0)
    frame, x = common(cohort, cohort.scan(y, strata="lineage"))
    base = np.column_stack([np.ones(N), indicators(cohort)])
    slopes = [sm.OLS(y, np.column_stack([base, column])).fit().params[-1] for column in x.T]
    np.testing.assert_allclose(frame["effect"], slopes)
    residual = sm.OLS(y, base).fit().resid
    permuted = np.tile(residual, (20_000, 1))
    for members in cohort.lineage == np.arange(6)[:, np.newaxis]:
        permuted[:, members] = rng.permuted(permuted[:, members], axis=1)
    chi_square = (residual @ x) ** 2 / (permuted @ x).var(axis=0)
    np.testing.assert_allclose(stats.chi2.isf(10 ** frame["adjusted_log10_p"], 1), chi_square, 0.04)


def censor(y, low=0.0, high=2.5):
    return [f"<={low}" if v <= low else f">{high}" if v > high else repr(float(v)) for v in y]


@pytest.mark.parametrize("options", [{"covariate": "lineage"}, {"strata": "lineage"}])
def test_censored_effects_match_an_interval_regression(cohort, options):
    from lifelines import LogNormalAFTFitter

    y = cohort.trait()
    frame = cohort.scan(censor(y), **options, top=2)
    assert frame["feature"][0] == cohort.kmers[3]
    lower = np.where(y <= 0, 1e-30, np.exp(np.minimum(y, 2.5)))
    upper = np.where(y > 2.5, np.inf, np.exp(np.maximum(y, 0)))
    for x, effect in zip(cohort.columns(frame).T, frame["effect"], strict=True):
        table = pd.DataFrame(indicators(cohort), columns=list("abcde"))
        table = table.assign(x=x, lower=lower, upper=upper)
        peer = LogNormalAFTFitter().fit_interval_censoring(table, "lower", "upper")
        assert effect == pytest.approx(peer.params_["mu_", "x"], rel=2e-3)


def test_censoring_does_not_shrink_the_mixed_models_effect_as_its_bounds_would(cohort):
    y = cohort.trait()
    whole, cut, bounds = (
        cohort.scan(values, adjust="lmm", top=1)["effect"][0]
        for values in (y, censor(y), np.clip(y, 0, 2.5))
    )
    assert cut == pytest.approx(whole, rel=0.15)
    assert bounds < 0.7 * whole


@pytest.mark.parametrize("options", [{}, {"strata": "lineage"}])
def test_the_family_wise_threshold_is_that_of_scanning_each_permutation(cohort, options):
    column, summary = "adjusted_log10_p" if options else "log10_p", {}
    y, by_name = np.exp(cohort.trait() / 2), np.argsort(cohort.names)
    cohort.scan(y, **options, permutations=19, seed=5, summary=summary)
    [orders] = Shuffles(cohort.lineage[by_name] * bool(options), 19, 5)
    permuted = y[by_name][orders][:, np.argsort(by_name)]
    smallest = min(cohort.scan(values, **options)[column].min() for values in permuted)
    assert summary["labels"][0]["family_wise_log10_p"] == pytest.approx(smallest, rel=1e-4)


def test_strata_that_each_hold_one_value_are_refused(cohort):
    with pytest.raises(kmerit.InputError, match="holds two values"):
        cohort.scan(cohort.lineage + 0.1, strata="lineage")


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_units_do_not_matter(cohort, unit):
    y = cohort.trait()
    plain, scaled = (cohort.scan(v, adjust="lmm").sort("feature") for v in (y, (y + 1e3) * unit))
    np.testing.assert_allclose(scaled["adjusted_log10_p"], plain["adjusted_log10_p"], atol=1e-3)


def test_a_condition_is_a_covariate(cohort):
    y = cohort.trait()
    table = cohort.table(y).with_columns(cause=cohort.x[:, 3])
    given = cohort.scan(y, adjust="lmm", condition=[cohort.kmers[3]])
    assert given.equals(cohort.scan(y, adjust="lmm", covariate="cause", samples=table))
    assert given.filter(feature=cohort.kmers[3])["effect", "adjusted_log10_p"].row(0) == (None, 0)

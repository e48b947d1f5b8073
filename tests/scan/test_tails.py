"""Corrected tails against exact distributions and simulation."""

import numpy as np
import pytest
from scipy import stats

from kmerit import _core
from kmerit.association import tails
from lineages import Lineages


@pytest.fixture(scope="module")
def cohort():
    return Lineages(400)


def cases(count, seed=0, n=400):
    return (np.random.default_rng(seed).permutation(n) < count).astype(int)


def simulated_tail(draws, weights, score):
    return np.log10(np.mean(np.abs(draws @ weights) >= score))


def test_the_saddlepoint_matches_simulation_where_the_normal_does_not():
    rng = np.random.default_rng(0)
    residuals = rng.exponential(size=60) ** 1.5
    residuals -= residuals.mean()
    weights = (np.arange(60) < 6) + rng.normal(0, 0.05, 60)
    weights -= weights.mean()
    z = np.array([3.5, 4.5])
    draws, spread = rng.choice(residuals, (100_000, 60)), np.linalg.norm(weights) * residuals.std()
    expected = np.array([simulated_tail(draws, weights, each * spread) for each in z])
    # A pattern of one sample takes that sample's row of the root as its weights.
    first = _core.Patterns.from_rows(np.ones((1, 1), np.uint64), 60)
    root, table = np.tile(weights, (60, 1)).astype(np.float32), tails.cumulants(residuals)
    found = tails.from_deviates(first.linear_tails(np.zeros(2, "u4"), z, (True, root), table, 1))
    np.testing.assert_allclose(found, expected, atol=0.15)
    assert (tails.log10_tail(z**2) < expected - 0.8).all()


def test_bernoulli_tails_match_the_binomial():
    counts, chances = np.array([5, 8, 20]), np.full(40, 0.02)
    found = tails.bernoulli_tails(np.ones((40, 3)), chances, counts - 0.8)
    # On a lattice the saddlepoint lies between the tails with and without the count itself.
    assert (found < np.log10(stats.binom.sf(counts - 1, 40, 0.02))).all()
    assert (found > np.log10(stats.binom.sf(counts - 1, 40, 0.02)) - 0.7).all()
    whole = tails.bernoulli_tails(np.ones((40, 2)) * [1, 0], chances, np.array([39.2, 0]))
    np.testing.assert_allclose(whole, [40 * np.log10(0.02), 0], atol=0.5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_strata_give_the_exact_mid_p_for_a_rare_class(cohort):
    y = cases(8) | (cohort.x[:, 110] * cases(250, 1)).astype(int)
    frame = cohort.scan(y, strata="lineage").head(12)
    corrected = 0
    for x, found in zip(cohort.columns(frame).T, frame["adjusted_log10_p"], strict=True):
        chances, mean, variance = np.ones(1), 0, 0
        for members in cohort.lineage == np.arange(6)[:, np.newaxis]:
            counts = stats.hypergeom(members.sum(), y[members].sum(), int(x[members].sum()))
            chances = np.convolve(chances, counts.pmf(np.arange(y.sum() + 1)))
            mean, variance = mean + counts.mean(), variance + counts.var()
        beyond = np.abs(np.arange(len(chances)) - mean) - abs(x @ y - mean)
        exact = chances[beyond > 1e-9].sum() + chances[np.abs(beyond) <= 1e-9].sum() / 2
        normal = stats.chi2.sf((x @ y - mean) ** 2 / variance, 1)
        differs = normal < 0.0455 and exact > 1.5 * normal
        assert 10**found == pytest.approx(exact if differs else normal, rel=1e-6)
        corrected += differs
    assert corrected >= 3


ADJUSTED = [{"adjust": "pcs"}, {"adjust": "lmm"}, {"strata": "lineage"}, {"covariate": "age"}]


@pytest.mark.parametrize("options", ADJUSTED)
@pytest.mark.parametrize("kind", ["rare class", "skewed"])
def test_null_phenotypes_seldom_give_a_hit(cohort, kind, options):
    hits = 0
    for seed in range(8):
        skewed = np.random.default_rng(seed).lognormal(0, 1.5, 400)
        frame = cohort.scan(skewed if kind == "skewed" else cases(8, seed), **options, top=1)
        hits += frame["adjusted_fdr"][0] <= 0.05
    assert hits <= 1


@pytest.mark.parametrize("options", ADJUSTED)
def test_a_perfect_feature_of_a_rare_class_is_first_but_not_absurd(cohort, options):
    y = cohort.x[:, 110].astype(int)
    first = cohort.scan(y, **options, top=1)
    assert first["feature"][0] == cohort.kmers[110]
    assert first["adjusted_log10_p"][0] == pytest.approx(first["log10_p"][0], rel=0.35)


@pytest.mark.parametrize("options", ADJUSTED)
def test_the_family_wise_threshold_is_of_corrected_p(cohort, options):
    summary = {}
    cohort.scan(cases(8), **options, permutations=300, summary=summary)
    # Bonferroni's would be -3.7. By the normal approximation it is below -9.
    assert -4.3 < summary["labels"][0]["family_wise_log10_p"] < -2.8


def test_the_smallest_p_is_that_of_correcting_every_pattern():
    rng = np.random.default_rng(0)
    chi_square, damping = rng.chisquare(1, (300, 40)) * 3, rng.uniform(0.3, 1, 300)

    def damped(ids, z):
        return tails.log10_tail(np.square(z) * damping[ids])

    ids, so_far = np.arange(300, dtype=np.uint32), np.linspace(-9, 0, 40)
    each = [tails.corrected(column, ids, damped).min() for column in chi_square.T]
    assert (tails.smallest(chi_square, so_far, damped) == np.minimum(each, so_far)).all()

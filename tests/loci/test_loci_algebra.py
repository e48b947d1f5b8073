"""Each piece of the search's algebra, against a plain or an independent calculation."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize, minimize_scalar

from kmerit._bits import expit, pack
from kmerit.association.relatedness import relatedness
from kmerit.features.listed import Listed, ListedParts
from kmerit.loci import _logistic, patterns
from kmerit.loci._mixed import Fit, Rotation
from kmerit.loci._plain import Plain
from kmerit.loci.lineages import Tree
from kmerit.loci.prior import MOST_WEIGHT, Layer, Source, learn
from kmerit.resources.options import Resources
from loci.clones import clonal, names


def prepared(sites):
    size = len(sites)
    listed = Listed("matrix", 0, [str(j) for j in range(sites.shape[1])], pack(sites.T))
    pool = patterns.Pool(None, listed, patterns.Tested(np.arange(size), size, 0.0, 1))
    return pool, relatedness(ListedParts(listed, names(size), Resources(1)), np.arange(size), 1)


def deviance(covariance, y, fixed, added):
    """Restricted as to `fixed`, and not as to `added`."""
    inverse, x = np.linalg.inv(covariance), np.column_stack([fixed, *added])
    left = y - x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse @ y)
    volume = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(fixed.T @ inverse @ fixed)[1]
    return (len(y) - fixed.shape[1]) * np.log(left @ inverse @ left) + volume


def test_gains_equal_those_of_fits_with_whole_matrices():
    rng = np.random.default_rng(1)
    sites, lineage = clonal(rng, 70)
    related, x = prepared(sites)[1], 1.0 * (rng.random(70) < 0.3)
    fixed, groups = np.column_stack([np.ones(70), rng.normal(size=70)]), np.eye(6)[lineage]
    y = x + sites @ rng.normal(0, 0.3, sites.shape[1]) + groups @ rng.normal(0, 2, 6)
    y += rng.normal(size=70)
    fit = Fit(Rotation(related, np.column_stack([x, y, fixed, groups])), 1, [2, 3])

    def at(log_odds, log_spread, added):
        h = expit(log_odds)
        covariance = h * related.matrix + (1 - h) * np.eye(70)
        return deviance(covariance + np.exp(log_spread) * groups @ groups.T, y, fixed, added)

    plain = [minimize_scalar(at, bounds=(-7, 4.5), args=(-99, added)).fun for added in ([], [x])]
    assert fit.gains[0] == pytest.approx(plain[0] - plain[1], abs=0.01)
    wider = [minimize(lambda p, a: at(*p, a), [0, 0], args=(added,)).fun for added in ([], [x])]
    assert fit.gain_over(list(range(4, 10)), 0) == pytest.approx(wider[0] - wider[1], abs=0.1)


@pytest.mark.parametrize("is_binary", [False, True])
def test_the_tests_without_kinship_agree_with_statsmodels(is_binary, monkeypatch):
    monkeypatch.setattr(_logistic, "PRIOR_SD", 1e4)
    rng = np.random.default_rng(2)
    x, fixed = rng.random(300) < 0.3, np.column_stack([np.ones(300), rng.normal(size=300)])
    x[0] = False
    y = x + fixed[:, 1] + rng.logistic(size=300)
    y = 1.0 * (y > 0) if is_binary else y
    family = sm.families.Binomial() if is_binary else sm.families.Gaussian()
    null, full = (sm.GLM(y, c, family).fit() for c in (fixed, np.column_stack([fixed, x])))
    gain = null.deviance - full.deviance
    plain = Plain(y, fixed, is_binary)
    assert plain.gain(1.0 * x) == pytest.approx(
        gain if is_binary else 298 * np.log(null.deviance / full.deviance), rel=1e-4
    )
    [[score]] = prepared(x[:, np.newaxis])[0].map(plain.score().chi_squares)
    assert score == pytest.approx(null.score_test(exog_extra=1.0 * x[:, None])[0][0], rel=1e-3)


def test_a_pattern_and_its_complement_are_one_test():
    sites = np.random.default_rng(3).random((90, 40)) < 0.4
    pool = prepared(np.hstack([sites, ~sites, sites, np.ones((90, 1), bool)]))[0]
    assert len(pool) == 40
    assert len(pool.features(pool.keys[:1]).names) == 3


def test_origins_are_counted_on_the_tree():
    levels = [np.eye(64 // size, dtype=bool)[np.arange(64) // size] for size in (32, 16, 8, 4)]
    tree, sample = Tree(prepared(np.hstack(levels))[1]), np.arange(64)
    assert tree.origins(sample < 8) == tree.origins(sample >= 8) == 1
    assert tree.origins(np.isin(sample // 4, [0, 5, 10])) == 3
    # Within a group of identical samples, no order of joining is a clade.
    assert tree.origins(sample < 2) == 2


def test_a_favoured_group_gains_weight_with_each_cause_up_to_a_bound():
    listed = np.arange(1000) < 40
    source = Source("genes", ["no", "yes"], np.eye(2)[1 * listed])
    ratios = []
    for causes in (0, 1, 3, 30):
        layers = [Layer(np.array([j, 500 + j]), np.array([9.0, 9.0])) for j in range(causes)]
        weights = learn([source], layers, np.arange(39, 1000), 1000)[0]
        ratios.append(weights[0] / weights[-1])
    assert ratios[0] == 1 < ratios[1] < ratios[2] <= ratios[3] + 1e-9
    assert ratios[3] == pytest.approx(MOST_WEIGHT)

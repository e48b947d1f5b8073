"""The empirical prior, on counts simulated from its model."""

import numpy as np
import pytest
from scipy import stats

from kmerit import InputError, _core
from kmerit.association._empirical import fit_prior


def simulate(seed, features, causal_prior, shape, totals):
    """(n_a, n_b, is_causal) of the features that occur."""
    rng = np.random.default_rng(seed)
    causal = rng.random(features) < causal_prior
    rate, other = rng.beta(*shape, (2, features))
    n_a, n_b = rng.binomial(totals[0], rate), rng.binomial(totals[1], np.where(causal, other, rate))
    return [column[n_a + n_b > 0] for column in (n_a, n_b, causal)]


@pytest.mark.parametrize(
    ("causal_prior", "shape", "totals"),
    [
        (0.01, (1, 1), (100, 100)),
        (0.05, (0.2, 20), (60, 400)),  # Half of the features are never seen.
        (0.2, (0.5, 300), (300, 200)),
        (0.003, (0.1, 0.15), (500, 600)),
        (0.7, (4, 9), (30, 50)),
        (0.02, (3, 2000), (40_000, 40_000)),
    ],
)
def test_recovery_and_calibration(causal_prior, shape, totals):
    n_a, n_b, causal = simulate(0, 200_000, causal_prior, shape, totals)
    prior = fit_prior(n_a, n_b, np.ones(len(n_a)), *totals)
    assert prior.causal_prior == pytest.approx([causal_prior], rel=0.2)
    assert prior.shape == pytest.approx(shape, rel=0.1)
    p_causal = _core.score_cells(
        n_a * 1.0, n_b * 1.0, *totals, 0.5, prior.causal_prior[0], prior.shape, 1
    )["p_causal"]
    bins = np.digitize(p_causal, [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
    for number in np.unique(bins):
        p = p_causal[bins == number]
        # Binomial noise, and an error of 10% in the estimated prior odds.
        allowed = 4 * np.sqrt(p @ (1 - p)) + 0.1 * p @ (1 - p) + 1
        assert abs(causal[bins == number].sum() - p.sum()) < allowed


def test_it_maximises_the_truncated_likelihood():
    n_a, n_b, _ = simulate(1, 3000, 0.2, (0.4, 6), (12, 20))

    def likelihood(q, *shape):
        def probability(a, b):
            causal = stats.betabinom.pmf(a, 12, *shape) * stats.betabinom.pmf(b, 20, *shape)
            null = stats.betabinom.pmf(a + b, 32, *shape) * stats.hypergeom.pmf(a, 32, 12, a + b)
            return q * causal + (1 - q) * null

        return np.log(probability(n_a, n_b) / (1 - probability(0, 0))).sum()

    prior = fit_prior(n_a, n_b, np.ones(len(n_a)), 12, 20)
    best = np.array([*prior.causal_prior, *prior.shape])
    for step in [*np.eye(3), *-np.eye(3)]:
        assert likelihood(*best * (1 + 0.002 * step)) < likelihood(*best)


def test_groups_have_their_own_causal_prior():
    parts = [simulate(seed, 50_000, q, (0.3, 3), (80, 120)) for seed, q in enumerate([0.3, 0.02])]
    n_a, n_b, _ = np.concatenate(parts, axis=1)
    groups = np.repeat([0, 2], [len(part[0]) for part in parts])
    prior = fit_prior(n_a, n_b, np.ones(len(n_a)), 80, 120, groups)
    assert prior.causal_prior == pytest.approx([0.3, 0.16, 0.02], rel=0.2)


def test_a_histogram_equals_its_features_in_any_order():
    n_a, n_b, _ = simulate(2, 5000, 0.1, (1, 4), (20, 20))
    cells, weights = np.unique([[*n_a, 0], [*n_b, 0]], axis=1, return_counts=True)
    one, other = fit_prior(*cells, weights, 20, 20), fit_prior(n_a, n_b, [1] * len(n_a), 20, 20)
    assert (one.shape, *one.causal_prior) == (other.shape, *other.causal_prior)


def test_without_signal_nothing_passes():
    n_a, n_b, _ = simulate(3, 50_000, 0, (0.5, 5), (100, 100))
    prior = fit_prior(n_a, n_b, np.ones(len(n_a)), 100, 100)
    columns = _core.score_cells(
        n_a * 1.0, n_b * 1.0, 100, 100, 0.5, *prior.causal_prior, prior.shape, 1
    )
    assert columns["p_causal"].max() < 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "histogram",
    [
        ([5], [5], [1000], 5, 5),
        ([1], [0], [1], 1, 1),
        ([1, 0], [0, 1], [10**9, 10**9], 20, 20),
        ([10**6, 1], [0, 1], [1, 50], 10**6, 10**6),
    ],
)
def test_degenerate_histograms_give_usable_priors(histogram):
    prior = fit_prior(*histogram)
    assert 0 < prior.causal_prior[0] < 1
    assert all(0 < x < np.inf for x in prior.shape)


def test_no_features_is_refused():
    with pytest.raises(InputError, match="none occurs"):
        fit_prior([0], [0], [4], 5, 5)

"""The moment estimator against its definition and against GRridge."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from kmerit.codata import GroupRidgeClassifier, GroupRidgeRegressor, _moments
from kmerit.codata._partitions import rank_groups
from kmerit.codata._sources import Scores
from kmerit.codata._spaces import Ridge, Space

CONSERVATION = ["not_conserved", "mammals", "vertebrates"]


def multipliers(model, source, groups):
    table = dict(model.multipliers_.filter(source=source)["group", "multiplier"].rows())
    return np.array([table[group] for group in groups])


def overlapping(make_study, n, p):
    study, X = make_study(n, p, codata={"set": ["a", "a;b", "b", "c"] * (p // 4)})
    ridge = Ridge(Space(study), np.resize([0.5, 1, 2, 3], p))
    return ridge, X, np.random.default_rng(0).uniform(0.05, 0.25, (n, 1)), study.partitions[0]


@pytest.mark.parametrize("shape", [(30, 8), (12, 40)])
def test_the_equations_equal_the_explicit_double_sum(make_study, shape):
    ridge, X, weights, groups = overlapping(make_study, *shape)
    Z, U = np.sqrt(weights / ridge.multipliers) * X, np.sqrt(weights) * ridge.study.unpenalised
    C = np.linalg.inv(Z @ Z.T + 6 * np.eye(len(X)))
    L = (C - C @ U @ np.linalg.solve(U.T @ C @ U, U.T @ C)) @ Z
    v, members = (L**2).sum(axis=0), groups.members.toarray()
    terms = (L.T @ Z) ** 2 / v[:, None] / members.sum(axis=1)
    equations = _moments.exact_equations(ridge, weights, 6, groups)
    np.testing.assert_allclose(equations.variances, v)
    np.testing.assert_allclose(equations.matrix, (members / members.sum(0)).T @ terms @ members)


@pytest.mark.parametrize("kind", ["samples", "implicit"])
def test_the_sketch_tends_to_the_exact_equations(make_study, kind, monkeypatch):
    ridge, _, weights, groups = overlapping(make_study, 12, 40)
    exact = _moments.exact_equations(ridge, weights, 6, groups)
    monkeypatch.setattr(_moments, "_PROBES", 12_000)
    monkeypatch.setattr(_moments, "_MAX_PROBE_VALUES", 40 * 1700)
    ridge.space.kind = kind
    ridge = Ridge(ridge.space, ridge.multipliers)
    sketch = _moments.sketched_equations(ridge, weights, 6, groups, np.random.default_rng(0))
    np.testing.assert_allclose(sketch.variances, exact.variances, rtol=0.05)
    np.testing.assert_allclose(sketch.matrix, exact.matrix, rtol=0.07)


def test_stabilising_takes_the_smallest_blend():
    # With blend s the condition number is 10 / (1 + 9s), which falls to 4 at s = 1/6.
    matrix = np.diag([10.0, 1.0])
    np.testing.assert_allclose(_moments.stabilise(matrix, 0.025), np.diag([10, 1 + 9 * 0.17]))
    np.testing.assert_allclose(_moments.stabilise(matrix, 0.005), matrix)
    np.testing.assert_allclose(_moments.stabilise(matrix, 0.2), 10 * np.eye(2))


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ({}, [1.8387, 0.6134, 0.2950]),
        ({"max_rounds": 1}, [1.4011, 0.7419, 0.5267]),
        ({"codata_columns": ["conservation", "sd_group:decreasing"]}, [1.8305, 0.6095, 0.2977]),
        ({"moment_factor": 1}, [2.466, 0.552, 0.210]),
    ],
)
def test_cervical_multipliers(real_study, changes, wanted):
    study = real_study("cervical_mirna")
    model = GroupRidgeClassifier(**study.options | changes).fit(study.X, study.y)
    assert model.penalty_ == pytest.approx(19.076, abs=0.005)
    np.testing.assert_allclose(multipliers(model, "conservation", CONSERVATION), wanted, atol=1e-3)


def test_cervical_likelihoods_and_coefficients(real_study, monkeypatch):
    study, seen, cvl = real_study("cervical_mirna"), [], Ridge.cvl
    wanted = study.reference["grridge_fit"]
    monkeypatch.setattr(Ridge, "cvl", lambda *given: seen.append(cvl(*given)) or seen[-1])
    model = GroupRidgeClassifier(**study.options, penalty=wanted["lambda"]).fit(study.X, study.y)
    steps = [step["cvl"] for step in wanted["steps"]]
    np.testing.assert_allclose(seen, [wanted["cvl_ridge"], *steps], atol=1e-3)
    slopes = (model.coef_[0] * study.X.to_numpy().std(axis=0, ddof=1))[:5]
    np.testing.assert_allclose(slopes, wanted["first_five_coefficients_standardised_scale"], 1e-3)


@pytest.mark.parametrize("name", ["cervical_mirna", "verlaat", "farkas", "colon_mirna"])
def test_prior_variances_match_grridge(real_study, name):
    study = real_study(name)
    model = GroupRidgeClassifier(**study.options).fit(study.X, study.y)
    assert model.penalty_ == pytest.approx(study.reference["grridge_fit"]["lambda"], rel=1e-3)
    for source, groups in study.reference["grridge_fit"]["multipliers"].items():
        wanted = 1 / np.array(list(groups.values()))
        ours = 1 / multipliers(model, source, groups)
        np.testing.assert_allclose(ours, wanted, atol=0.1 * wanted.max())


def test_the_linear_estimator_recovers_a_known_variance_ratio():
    rng, high = np.random.default_rng(0), np.arange(300) < 150
    X = rng.normal(size=(600, 300))
    y = X @ rng.normal(0, np.where(high, 0.4, 0.1)) + 2 * rng.normal(size=600)
    model = GroupRidgeRegressor({"high": high}).fit(X, y)
    low, top = multipliers(model, "high", ["false", "true"])
    assert 8 < low / top < 32


@pytest.mark.parametrize("seed", range(2))
def test_a_list_counts_only_if_it_stands_out_from_features_like_it(seed):
    """Lineages nearly decide the class, and the features of a gene follow one lineage together."""
    rng = np.random.default_rng(seed)
    lineage = np.arange(60) // 5
    cause = lineage % 2 == 0
    genes = np.repeat(rng.random((12, 150)) < 0.5, 20, axis=1)[lineage]
    X = np.column_stack([cause, genes ^ (rng.random(genes.shape) < 0.02)])
    X[:, 1:20] = cause[:, None] ^ (rng.random((60, 19)) < 0.05)

    def fit(listed):
        codata = {"listed": np.isin((np.arange(X.shape[1]) - 1).clip(0) // 20, listed)}
        return GroupRidgeClassifier(codata, standardize=False, penalty=5, cv=5).fit(X, cause)

    # A gene may follow the class by chance, so a wrong list is rarely, not never, believed.
    believed = [
        fit(range(first, first + 10)).multipliers_["multiplier"][0] != 1
        for first in range(1, 80, 10)
    ]
    assert sum(believed) <= 1
    assert fit([0, 1, 2]).feature_multipliers_[0] < 0.5


def test_a_stated_direction_is_never_contradicted(simulate):
    X, y, _ = simulate(120, 80, logistic=False)
    codata = {"rank": np.r_[np.arange(76.0), [np.nan] * 4]}
    right = GroupRidgeRegressor(codata, codata_columns="rank:decreasing").fit(X, y).multipliers_
    assert right["group"][-1] == "(missing)"
    assert (np.diff(right["multiplier"][:-1]) >= 0).all()
    assert right["multiplier"][0] < 0.5 < 2 < right["multiplier"][-2]
    wrong = GroupRidgeRegressor(codata, codata_columns="rank:increasing").fit(X, y).multipliers_
    assert wrong["multiplier"][:-1].n_unique() == 1


def test_overlapping_groups_average_their_variances(simulate):
    X, y, _ = simulate(120, 80, logistic=False)
    codata = pl.DataFrame({"set": [["a"]] * 15 + [["a", "b"]] * 10 + [["b"]] * 55})
    model = GroupRidgeRegressor(codata, max_rounds=1).fit(X, y)
    a, b = 1 / multipliers(model, "set", "ab")
    assert a > 2 * b
    np.testing.assert_allclose(1 / model.feature_multipliers_[[0, 20, 70]], [a, (a + b) / 2, b])
    assert np.mean(1 / model.feature_multipliers_) == pytest.approx(1)


def test_rank_groups():
    equal = rank_groups(Scores("s", np.arange(23.0), 1), 4, False)
    assert equal.sizes.tolist() == [5, 5, 5, 8]
    assert (equal.labels[0], equal.ordered) == ("1: 18 to 22", 4)
    sizes = rank_groups(Scores("s", np.arange(10_000.0), -1), 8, True).sizes
    assert (sizes[0], sizes.sum()) == (25, 10_000)
    assert stats.variation(sizes[1:] / sizes[:-1]) < 0.01
    mostly_zero = np.r_[np.zeros(950), np.arange(1.0, 51)]
    assert rank_groups(Scores("s", mostly_zero, 1), 10, False).sizes.tolist() == [50, 950]

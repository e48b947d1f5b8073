"""A scan of a quantity, against statsmodels, lifelines, numerical integration and enumeration."""

import itertools
import random

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import integrate, optimize, stats

import kmerit
from kmerit import InputError, _core
from kmerit.association import censored
from support import random_dna


def matrix_scan(x, values, **options):
    """Scan the columns of `x`, and return the rows in that order."""
    names = [f"s{i}" for i in range(len(x))]
    matrix = {"sample": names, **{f"f{j:04}": column * 1 for j, column in enumerate(x.T)}}
    table = {"sample": names, "y": [str(value) for value in values]}
    frame = kmerit.scan(matrix=matrix, samples=table, label_type="quantity", top=0, **options)
    return frame.sort("feature")


def gains(values, members):
    core = _core.Quantity(values, 1)
    return core.gains(members.sum(axis=0) * 1.0, values @ members, 1)


def test_means_and_p_match_least_squares():
    rng = np.random.default_rng(0)
    x = rng.random((200, 30)) < rng.uniform(0.1, 0.9, 30)
    y = rng.normal(5, 1, 200) + 1.5 * x[:, 0] - 0.6 * x[:, 1]
    frame = matrix_scan(x, y)
    assert frame.columns == [
        *("feature", "family", "n", "mean_with", "mean_without", "difference", "score", "merit"),
        *("log_evidence", "p_causal", "log10_p", "fdr"),
    ]
    for column, row in zip(x.T, frame.iter_rows(named=True), strict=True):
        fit = sm.OLS(y, sm.add_constant(column * 1.0)).fit()
        assert row["n"] == column.sum()
        assert [row["mean_without"], row["difference"]] == pytest.approx(fit.params, abs=1e-9)
        assert row["log10_p"] == pytest.approx(np.log10(fit.pvalues[1]), abs=1e-8)
    rates = stats.false_discovery_control(10 ** frame["log10_p"].to_numpy())
    assert frame["fdr"].to_numpy() == pytest.approx(rates)


def test_evidence_and_merit_match_numerical_integration():
    y = np.array([0.3, 1.9, 1.2, 2.4, -0.4, 0.1, 0.9, -1.1, 0.5, 1.4, -0.2, 0.8])
    x = np.arange(12) < 4
    # A flat prior on the grand mean and on ln σ, and a difference of variance 2σ².
    grid = np.linspace(-9, 9, 121), np.linspace(-12, 12, 161), np.linspace(-2.5, 3, 111)
    mean, difference, log_sigma = np.meshgrid(*grid, indexing="ij", sparse=True)
    sigma, share = np.exp(log_sigma), x.mean()

    def likelihood(shift):
        means = (mean + (has - share) * shift for has in x)
        return np.exp(sum(stats.norm.logpdf(v, m, sigma) for v, m in zip(y, means, strict=True)))

    two = likelihood(difference) * stats.norm.pdf(difference, 0, np.sqrt(2) * sigma) * 0.15
    [[merit], [evidence], _] = gains(y, x[:, None]).values()
    assert evidence == pytest.approx(np.log(two.sum() / likelihood(0).sum()), abs=1e-4)

    posterior, chance = two / two.sum(), (4 + 1) / (12 + 2)
    centres = [mean + (has - share) * difference for has in (1, 0)]
    means = [(posterior * centre).sum() for centre in centres]
    squares = [(posterior * (centre**2 + sigma**2)).sum() for centre in centres]
    weights = np.array([chance, 1 - chance])
    blind = stats.norm(weights @ means, np.sqrt(weights @ squares - (weights @ means) ** 2))
    informed = [stats.norm(m, np.sqrt(s - m * m)) for m, s in zip(means, squares, strict=True)]
    gain = [
        integrate.quad(lambda v, d=d: d.pdf(v) * (d.logpdf(v) - blind.logpdf(v)), -15, 15)[0]
        for d in informed
    ]
    assert merit == pytest.approx(weights @ gain, rel=1e-3)


def test_the_tail_of_a_rare_feature_matches_enumeration():
    y = np.random.default_rng(1).lognormal(0, 1.5, 100)
    triples = np.array(list(itertools.combinations(range(100), 3)))
    distances = np.sort(np.abs(y[triples].sum(axis=1) - 3 * y.mean()))[::-1]
    ranks = np.array([1, 10, 100, 1000])
    sums = 3 * y.mean() + distances[ranks - 1]
    found = _core.Quantity(y, 1).gains(np.full(4, 3.0), sums, 1)["log10_p"]
    errors = found - np.log10(ranks / len(triples))
    assert -0.3 < errors.min() <= errors.max() < 0.7
    r = distances[0] / np.sqrt(3 * 0.97 * 100 * y.var())
    assert np.log10(2 * stats.t.sf(r * np.sqrt(98 / (1 - r * r)), 98)) < found[0] - 10


def test_a_skewed_quantity_and_rare_features_give_no_false_hits():
    rng = np.random.default_rng(2)
    x = rng.random((300, 3000)) < rng.uniform(0.003, 0.05, 3000)
    runs = [gains(rng.lognormal(0, 1.5, 300), x) for _ in range(40)]
    assert sum(stats.false_discovery_control(10 ** r["log10_p"]).min() <= 0.05 for r in runs) <= 4
    assert max(run["log_evidence"].max() for run in runs) < np.log(19 * 3000)


def test_a_feature_ties_with_its_complement_in_any_order_of_samples():
    rng = np.random.default_rng(3)
    x, y, order = rng.random((90, 20)) < 0.3, rng.lognormal(size=90), rng.permutation(90)
    frame = matrix_scan(np.hstack([x, ~x]), y)
    assert frame["score"][:20].to_list() == frame["score"][20:].to_list()
    assert frame.equals(matrix_scan(np.hstack([x, ~x])[order], y[order]))


def test_censored_values_are_intervals():
    lifelines = pytest.importorskip("lifelines")
    rng = np.random.default_rng(4)
    x = rng.random((150, 2)) < 0.4
    y = rng.normal(size=150) + 2 * x[:, 0]
    typed = [f"<={-0.5}" if v <= -0.5 else ">2.2" if v > 2.2 else v for v in y]
    lower = np.where(y <= -0.5, -40, np.minimum(y, 2.2))
    upper = np.where(y > 2.2, np.inf, np.maximum(y, -0.5))
    frame = matrix_scan(x, typed, transform="none")
    for column, row in zip(x.T, frame.iter_rows(named=True), strict=True):
        data = pd.DataFrame({"x": column * 1.0, "low": np.exp(lower), "high": np.exp(upper)})
        fit = lifelines.LogNormalAFTFitter().fit_interval_censoring(data, "low", "high")
        expected = fit.params_["mu_"][["Intercept", "x"]].tolist()
        assert [row["mean_without"], row["difference"]] == pytest.approx(expected, abs=2e-3)
    at_bounds = np.clip(y, -0.5, 2.2)
    assert frame["difference"][0] > at_bounds[x[:, 0]].mean() - at_bounds[~x[:, 0]].mean() + 0.2


def test_interval_regression_with_covariates_reaches_the_peak():
    rng = np.random.default_rng(5)
    z = rng.normal(3, 2, (80, 2))
    y = z @ [0.5, -1] + rng.normal(size=80)
    lower, upper = np.where(y < -3, -np.inf, np.floor(y)), np.where(y > 1, np.inf, np.ceil(y))

    def loss(theta):
        model = stats.norm(theta[0] + z @ theta[1:3], np.exp(theta[3]))
        return -np.log(model.cdf(upper) - model.cdf(lower) + 1e-300).sum()

    best = optimize.minimize(loss, [0, 0.5, -1, 0]).x
    [beta], [sigma] = censored.fit(lower, upper, z)
    assert [*beta, np.log(sigma)] == pytest.approx(best, abs=1e-3)


def test_a_group_that_is_censored_throughout_lies_beyond_its_bound():
    x = np.arange(40)[:, None] < 10
    row = matrix_scan(x, [">8"] * 10 + [1, 2, 4] * 10).row(0, named=True)
    assert 3 < row["mean_with"] < 20
    assert row["mean_without"] == pytest.approx(1, abs=0.01)


@pytest.fixture(scope="module")
def probes():
    rng = random.Random(0)
    sequences = [random_dna(rng, 14) + rng.choice(["GATCCA", "CCCCCC"]) for _ in range(60)]
    values = [round(rng.gauss(3 * text.endswith("A"), 1), 3) for text in sequences]
    return {"sequence": sequences, "y": values}


@pytest.mark.parametrize("family", ["gapped", "anchored"])
def test_a_counted_family_gives_the_top_of_all_its_features(probes, family):
    options = {"gapped_bases": 3, "gapped_span": 4, "max_spacer": 2, "anchored_length": 2}
    options |= {"samples": probes, "causal_prior": 0.01, "half_length": 1}
    summary = {}
    best = kmerit.scan(features=family, top=15, summary=summary, **options)
    names = kmerit.scan(features=family, top=0, **options)["feature"]
    listed = kmerit.scan(only=names.to_list(), top=15, **options)
    assert best.drop("family", "fdr").equals(listed.drop("family", "fdr"))
    assert all(screen["proven"] for screen in summary["labels"][0]["screens"])


def test_a_pruned_family_says_that_its_search_is_heuristic(probes):
    summary = {}
    best = kmerit.scan(samples=probes, features="iupac", max_length=6, top=3, summary=summary)
    assert abs(best["difference"][0]) == pytest.approx(3, abs=0.5)
    listed = kmerit.scan(samples=probes, only=best)
    assert sorted(listed["merit"]) == sorted(best["merit"])
    assert any("heuristic" in note for note in summary["notes"])


def test_shards_and_an_empirical_prior(probes, tmp_path):
    named = dict(zip(map(str, range(60)), probes["sequence"], strict=True))
    table = {"sample": list(named), "y": probes["y"]}
    paths = [tmp_path / f"{n}.kmi" for n in (1, 2)]
    for number, path in enumerate(paths, 1):
        kmerit.Index.build(named, k=6, shard=(number, 2)).save(path)
    merged = kmerit.Index.merge(paths, tmp_path / "all.kmi")
    for options in ({"top": 0}, {"top": 9, "collapse": True}, {"prior": "empirical"}):
        whole = kmerit.scan(named, samples=table, k=6, **options)
        assert whole["feature"][0] in ("GATCCA", "CCCCCC")
        assert whole.equals(kmerit.scan(merged, samples=table, **options))


def test_a_quantity_and_classes_cannot_share_a_ranking(probes):
    with pytest.raises(InputError, match="Scan each kind by itself"):
        kmerit.scan(samples=probes | {"z": [0, 1] * 30}, label=["y", "z"])

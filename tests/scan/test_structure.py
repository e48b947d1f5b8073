"""Adjusted tests against statsmodels and dense NumPy, on a small structured cohort."""

import random

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats

import kmerit
import plain
from kmerit.association.tails import log10_tail
from support import random_dna

K, N = 15, 150


@pytest.fixture(scope="module")
def study():
    rng = random.Random(0)
    ancestor = random_dna(rng, 1500)
    founders = [plain.mutated(rng, ancestor, 30) for _ in range(5)]
    variants = [random_dna(rng, K + 3) for _ in range(40)]
    rows, sequences = [], {}
    for sample in range(N):
        lineage = sample % 5
        has = [variant for variant in variants if rng.random() < 0.3]
        risk = 0.1 + 0.12 * lineage + 0.4 * (variants[0] in has)
        sequences[f"s{sample}"] = "N".join([plain.mutated(rng, founders[lineage], 1), *has])
        label = "NA" if sample < 4 else str(int(rng.random() < risk))
        rows.append((f"s{sample}", label, f"L{lineage}", rng.gauss(50, 10), rng.choice("xyz")))
    table = pl.DataFrame(rows, ["sample", "y", "lineage", "age", "site"], orient="row")
    return kmerit.Index.build(sequences, k=K), table, list(sequences.values())[4:]


def scan(study, table=None, **options):
    table = study[1] if table is None else table
    return kmerit.scan(study[0], samples=table, label="y", **{"top": 0} | options)


def dense(study, features=None):
    """Labels, and presence over the labelled samples; by default of every k-mer."""
    found = plain.patterns(study[2], K)
    x = np.array([[s in found[kmer] for kmer in features or found] for s in range(N - 4)], float)
    return study[1]["y"][4:].cast(float).to_numpy(), x


def dense_kinship(study):
    x = dense(study)[1]
    x = x[:, np.minimum(x.mean(axis=0), 1 - x.mean(axis=0)) >= 0.01]
    return (x - x.mean(axis=0)) @ (x - x.mean(axis=0)).T


def some_rows(frame):
    return frame.drop_nulls("effect").gather_every(53)


def test_pcs_with_covariates_match_least_squares(study):
    frame = some_rows(scan(study, adjust="pcs", components=3, covariate=["age", "site"]))
    y, x = dense(study, frame["feature"].to_list())
    table = study[1][4:]
    sites = table["site"].to_dummies(drop_first=True).to_numpy()
    pcs = np.linalg.eigh(dense_kinship(study))[1][:, -3:]
    base = np.column_stack([np.ones(len(y)), pcs, table["age"], sites])
    null = sm.OLS(y, base).fit()
    for column, row in zip(x.T, frame.rows(named=True), strict=True):
        full = sm.OLS(y, np.column_stack([base, column])).fit()
        # statsmodels divides the null's squares by n; kmerit, by its degrees of freedom.
        chi_square = full.compare_lm_test(null)[0] * null.df_resid / len(y)
        assert row["effect"] == pytest.approx(full.params[-1], rel=1e-6)
        assert 10 ** row["adjusted_log10_p"] == pytest.approx(
            stats.chi2.sf(chi_square, 1), rel=1e-6
        )


def test_lmm_matches_a_dense_reml_fit(study):
    summary = {}
    frame = some_rows(scan(study, adjust="lmm", covariate="age", summary=summary))
    y, x = dense(study, frame["feature"].to_list())
    base = np.column_stack([np.ones(len(y)), study[1]["age"][4:]])
    kinship = dense_kinship(study)

    def fit(h):
        inverse = np.linalg.inv(h * kinship / kinship.diagonal().mean() + (1 - h) * np.eye(len(y)))
        gram = base.T @ inverse @ base
        p = inverse - inverse @ base @ np.linalg.solve(gram, base.T @ inverse)
        determinants = np.linalg.slogdet(gram)[1] - np.linalg.slogdet(inverse)[1]
        return (len(y) - 2) * np.log(y @ p @ y) + determinants, p

    best = optimize.minimize_scalar(lambda h: fit(h)[0], bounds=(0, 0.99), options={"xatol": 1e-9})
    assert 0.05 < best.x < 0.95
    assert summary["labels"][0]["heritability"] == pytest.approx(best.x, abs=1e-4)
    p = fit(best.x)[1]
    spread = np.einsum("ij,ij->j", x, p @ x)
    chi_square = (x.T @ p @ y) ** 2 / spread / (y @ p @ y / (len(y) - 2))
    np.testing.assert_allclose(frame["effect"], x.T @ p @ y / spread, rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(10 ** frame["adjusted_log10_p"], stats.chi2.sf(chi_square, 1), 1e-3)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_strata_match_mantel_haenszel_and_summed_evidence(study):
    frame = some_rows(scan(study, strata="lineage"))
    y, x = dense(study, frame["feature"].to_list())
    strata = [(study[1]["lineage"][4:] == f"L{n}").to_numpy() for n in range(5)]
    for has, row in zip(x.T, frame.rows(named=True), strict=True):
        cells = [[[sum(s & (has == i) & (y == j)) for j in (1, 0)] for i in (1, 0)] for s in strata]
        peer = sm.stats.StratifiedTable([np.array(table) for table in cells])
        evidence = sum(
            special.betaln(a + 1, c + 1)
            + special.betaln(b + 1, d + 1)
            - special.betaln(a + b + 1, c + d + 1)
            for (a, b), (c, d) in cells
        )
        assert row["effect"] == pytest.approx(peer.logodds_pooled)
        assert 10 ** row["adjusted_log10_p"] == pytest.approx(peer.test_null_odds().pvalue)
        assert row["adjusted_log_evidence"] == pytest.approx(evidence)


ADJUSTED = [{"adjust": "pcs", "components": 4}, {"adjust": "lmm"}, {"strata": "lineage"}]


@pytest.mark.parametrize("options", ADJUSTED)
def test_adjusting_adds_columns_and_changes_none(study, options):
    frame, unadjusted = scan(study, **options), scan(study, min_frequency=0.01)
    assert frame[unadjusted.columns].sort("feature").equals(unadjusted.sort("feature"))
    assert frame.equals(frame.sort("adjusted_log10_p", "feature"))
    expected = stats.false_discovery_control(10 ** frame["adjusted_log10_p"].to_numpy())
    np.testing.assert_allclose(frame["adjusted_fdr"], expected, rtol=1e-9)
    assert scan(study, **options, top=25, threads=1, permutations=20).equals(frame.head(25))


@pytest.mark.parametrize("options", ADJUSTED)
def test_permuted_labels_are_not_inflated(study, options):
    # The short variants are independent; a lineage's markers would all be one test.
    variants = sorted({run for s in study[2] for run in s.split("N")[1:]})
    p = []
    for seed in range(40):
        table = study[1].with_columns(pl.col("y").shuffle(seed))
        p.extend(10 ** scan(study, table, **options, only=variants)["adjusted_log10_p"])
    assert 0.035 < np.mean(np.array(p) < 0.05) < 0.065
    assert 0.45 < np.median(p) < 0.55


@pytest.mark.parametrize("options", [{}, *ADJUSTED])
def test_the_family_wise_threshold_is_crossed_one_time_in_twenty(study, options):
    column, crossed, summary = "adjusted_log10_p" if options else "log10_p", 0, {}
    table = study[1].with_columns(pl.col("y").shuffle(99))
    scan(study, table, **options, min_frequency=0.1, permutations=999, summary=summary)
    threshold = summary["labels"][0]["family_wise_log10_p"]
    for seed in range(80):
        table = study[1].with_columns(pl.col("y").shuffle(seed))
        crossed += scan(study, table, **options, min_frequency=0.1)[column].min() < threshold
    assert 1 <= crossed <= 9


def test_a_missing_stratum_leaves_the_plain_columns_whole(study):
    table = study[1].with_columns(pl.col("lineage").replace("L0", "NA"))
    frame = scan(study, table, strata="lineage", min_frequency=0).sort("feature")
    assert frame["n_a", "n_b"].equals(scan(study).sort("feature")["n_a", "n_b"])
    fewer = scan(study, table.filter(pl.col("lineage") != "NA"), strata="lineage", min_frequency=0)
    both = fewer.join(frame, "feature")
    assert both["adjusted_log10_p"].equals(both["adjusted_log10_p_right"])


def test_several_labels_are_their_separate_rankings(study):
    table = study[1].with_columns(z=pl.col("y").shuffle(0))
    both = kmerit.scan(study[0], samples=table, label=["y", "z"], top=9)
    for label in "yz":
        alone = kmerit.scan(study[0], samples=table, label=label, top=9)
        assert both.filter(label=label).drop("label").equals(alone)


def test_the_summary_says_when_labels_follow_lineages():
    rng = random.Random(2)
    founders = [random_dna(rng, 6000) for _ in range(2)]
    index = kmerit.Index.build({f"s{n}": plain.mutated(rng, founders[n % 2], 2) for n in range(40)})
    for period, warned in ((2, True), (4, False)):
        summary, labels = {}, [int(n % period < period / 2) for n in range(40)]
        kmerit.scan(index, samples={"sample": index.samples, "y": labels}, summary=summary)
        assert any("--adjust lmm" in note for note in summary["notes"]) == warned


def test_a_shuffled_background_is_no_lineage():
    rng, summary = random.Random(2), {}
    founder = random_dna(rng, 6000)
    kmerit.scan([plain.mutated(rng, founder, 2) for _ in range(20)], summary=summary)
    assert not any("--adjust" in note for note in summary["notes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariate": "y"}, "explain the label"),
        ({"strata": "y"}, "holds both classes"),
        ({"covariate": "sample"}, "nearly every sample"),
        ({"strata": "lineage", "covariate": "age"}, "Add --adjust"),
        ({"permutations": 5}, "from 19"),
    ],
)
def test_hopeless_designs_are_refused(study, options, message):
    with pytest.raises(kmerit.InputError, match=message):
        scan(study, **options)


def test_the_tail_stays_finite_and_exact():
    chi_square = np.array([0, 1, 50, 1199, 1201, 1e4, 1e7])
    expected = (special.log_ndtr(-np.sqrt(chi_square)) + np.log(2)) / np.log(10)
    np.testing.assert_allclose(log10_tail(chi_square), expected, rtol=1e-12, atol=1e-15)

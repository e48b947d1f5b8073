"""Counts and runs against brute force."""

import random

import numpy as np
import pytest

import kmerit
import plain
from support import random_dna, reverse_complement

pytestmark = pytest.mark.filterwarnings("ignore:Classes A and B differ")

LENGTHS = [1, 2, 3, 4, 5, 8, 10, 11, 12, 30, 31, 32, 33, 62, 63]


def as_counts(frame):
    assert frame["feature"].is_unique().all()
    return {feature: (n_a, n_b) for feature, n_a, n_b in frame["feature", "n_a", "n_b"].rows()}


@pytest.mark.parametrize("stranded", [False, True])
@pytest.mark.parametrize("k", LENGTHS)
def test_counts_equal_brute_force(k, stranded):
    for seed in range(6):
        rng = random.Random(1000 * k + seed)
        cohort = plain.awkward_cohort(rng, rng.choice([2, 9, 70, 140]), 90)
        split = rng.randrange(1, len(cohort))
        a, b = cohort[:split], cohort[split:]
        frame = kmerit.scan(a, b, k=k, stranded=stranded, top=0, threads=1 + seed % 3)
        assert as_counts(frame) == plain.counts(a, b, k, stranded)


@pytest.mark.parametrize("stranded", [False, True])
@pytest.mark.parametrize("k", LENGTHS)
def test_runs_follow_the_collapse_rule(k, stranded):
    for seed in range(15):
        rng = random.Random(1000 * k + seed)
        cohort = plain.awkward_cohort(rng, rng.choice([2, 3, 6]), rng.choice([4, 12, 90]))
        a, b = cohort[:1], cohort[1:]
        frame = kmerit.scan(a, b, k=k, stranded=stranded, top=0, collapse=True)
        found = [frozenset(plain.kmers(run, k, stranded)) for run in frame["feature"]]
        assert sorted(map(sorted, found)) == sorted(map(sorted, plain.runs(cohort, k, stranded)))
        assert frame["n_kmers"].to_list() == [len(run) for run in found]
        counts = plain.counts(a, b, k, stranded)
        assert [{counts[kmer] for kmer in run} for run in found] == [
            {row} for row in frame["n_a", "n_b"].rows()
        ]


@pytest.mark.parametrize("k", [2, 4, 7, 31, 32, 63])
@pytest.mark.parametrize("collapse", [False, True])
def test_order_strand_and_threads_change_nothing(k, collapse):
    for seed in range(5):
        rng = random.Random(seed)
        cohort = plain.awkward_cohort(rng, rng.choice([4, 30]), 120)
        a, b = cohort[::2], cohort[1::2]
        expected = kmerit.scan(a, b, k=k, collapse=collapse, top=0, threads=1)
        a, b = ([reverse_complement(s) for s in rng.sample(side, len(side))] for side in (a, b))
        assert kmerit.scan(a, b, k=k, collapse=collapse, top=0, threads=5).equals(expected)
        for top in (1, 7, 50):
            assert kmerit.scan(a, b, k=k, collapse=collapse, top=top).equals(expected.head(top))


def test_long_relatives_cross_every_batch_and_stretch():
    rng = random.Random(3)
    ancestor = random_dna(rng, 40_000)
    cohort = [plain.mutated(rng, ancestor, 60) for _ in range(8)]
    cohort[3], cohort[6] = reverse_complement(cohort[3]), random_dna(rng, 20_000)
    frame = kmerit.scan(cohort[:4], cohort[4:], top=0, collapse=False)
    assert as_counts(frame) == plain.counts(cohort[:4], cohort[4:], 31)


def test_many_samples_have_sparse_and_near_fixed_patterns():
    rng = random.Random(4)
    ancestor = random_dna(rng, 60)
    cohort = [plain.mutated(rng, ancestor, rng.random() < 0.01) for _ in range(4500)]
    cohort += [random_dna(rng, 40) for _ in range(20)]
    frame = kmerit.scan(cohort[::2], cohort[1::2], k=13, top=0)
    assert as_counts(frame) == plain.counts(cohort[::2], cohort[1::2], 13)


def test_a_cycle_starts_at_its_smallest_kmer():
    frame = kmerit.scan(["TTGCAGG" * 3], ["N"], k=5, stranded=True, collapse=True)
    assert frame["feature", "n_kmers"].rows() == [("AGGTTGCAGGT", 7)]


def test_collapsing_ignores_unlabelled_samples():
    rng = random.Random(5)
    shared = random_dna(rng, 100)
    sequences = {"a": shared, "b": random_dna(rng, 30), "c": shared[:50]}
    table = {"sample": ["a", "b", "c"], "y": ["1", "0", "NA"]}
    frame = kmerit.scan(sequences, samples=table, label="y", k=21, collapse=True)
    assert sorted(frame["n_kmers"]) == [10, 80]
    assert frame["pattern"].to_list() == [1, 2]


def test_a_range_of_k_merges_the_separate_rankings():
    cohort = plain.awkward_cohort(random.Random(6), 40, 60)
    a, b = cohort[:20], cohort[20:]
    apart = [row for k in (9, 10, 11) for row in kmerit.scan(a, b, k=k, top=0).rows(named=True)]
    apart.sort(key=lambda row: (-row["score"], row["feature"]))
    assert kmerit.scan(a, b, k="9-11", top=300).rows(named=True) == apart[:300]


def test_statistics_match_scipy_and_score():
    from scipy.stats import false_discovery_control, fisher_exact

    rng = random.Random(7)
    a = [random_dna(rng, 30) + "GATTA" * (rng.random() < 0.8) for _ in range(40)]
    b = [random_dna(rng, 35) for _ in range(25)]
    frame = kmerit.scan(a, b, k=4, top=0, class_prior=0.3, sought=2)
    p = [fisher_exact([[x, 40 - x], [y, 25 - y]]).pvalue for x, y in frame["n_a", "n_b"].rows()]
    np.testing.assert_allclose(10 ** frame["log10_p"].to_numpy(), p, rtol=1e-9)
    np.testing.assert_allclose(frame["fdr"], false_discovery_control(p), rtol=1e-9)
    scores = kmerit.score(frame["n_a"], frame["n_b"], 40, 25, 0.3, 2 / frame.height)
    for column in ("score", "merit", "log_evidence", "p_causal", "log_odds_present"):
        np.testing.assert_allclose(frame[column], scores[column], rtol=1e-12)
    higher = [x * 25 - y * 40 for x, y in frame["n_a", "n_b"].rows()]
    assert frame["enriched"].to_list() == [("A" if d > 0 else "B") if d else None for d in higher]


@pytest.mark.parametrize("k", [5, 12])
def test_min_frequency_only_hides_rows(k):
    cohort = plain.awkward_cohort(random.Random(8), 50, 60)
    everything = kmerit.scan(cohort[:25], cohort[25:], k=k, top=0)
    n = everything["n_a"] + everything["n_b"]
    frequent = kmerit.scan(cohort[:25], cohort[25:], k=k, top=0, min_frequency=0.14)
    assert 0 < frequent.height < everything.height
    assert frequent.equals(everything.filter(n.is_between(7, 43)))

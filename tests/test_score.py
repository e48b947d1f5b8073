"""The screening statistics, against exact arithmetic, SciPy and recorded values."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import kmerit
from kmerit import _core
from support import shared


def grid(total_a, total_b):
    return [x.ravel() for x in np.indices((total_a + 1, total_b + 1))]


def exact_log10_p(n_a, n_b, total_a, total_b):
    both = n_a + n_b
    ways = [math.comb(total_a, n) * math.comb(total_b, both - n) for n in range(both + 1)]
    return float((Decimal(sum(w for w in ways if w <= ways[n_a])) / sum(ways)).log10())


def test_golden_values():
    golden = pl.read_csv(shared("screening-golden.tsv"), separator="\t")
    inputs = ["n_a", "n_b", "total_a", "total_b", "class_prior", "causal_prior"]
    result = kmerit.score(*golden[inputs])
    for column in golden.drop(inputs):
        expected = pytest.approx(column.to_list(), rel=1e-9, abs=0)
        assert result[column.name].to_list() == expected, column.name


def test_the_papers_evidence_ratios():
    ratios = kmerit.score([15, 20], [15, 2], 30, 30)["log_evidence"].exp()
    assert [f"{ratio:.3g}" for ratio in ratios] == ["0.312", "6.87e+04"]


def test_merit_is_equation_19():
    def h(upper, lower):
        return sum(Fraction(1, i) for i in range(1, upper + 1)) - sum(
            Fraction(1, i) for i in range(1, lower + 1)
        )

    def half(n, own, m, other):
        return sum(
            Fraction(i + 1, own + 2) * (h(other + 1, j) - h(own + 2, i + 1))
            for i, j in [(n, m), (own - n, other - m)]
        )

    for row in kmerit.score(*grid(6, 19), 6, 19, class_prior=0.25).iter_rows(named=True):
        n, m = row["n_a"], row["n_b"]
        expected = (half(n, 6, m, 19) + 3 * half(m, 19, n, 6)) / 4
        assert row["merit"] == pytest.approx(float(expected), rel=1e-12)


@pytest.mark.parametrize("shape", [(1, 1), (0.2, 7.5), (30, 0.6)])
def test_other_shapes_and_fractional_counts(shape):
    n_a, n_b, total_a, total_b = 3.25, 11.5, 9.5, 40.0
    result = _core.score_cells(
        np.array([n_a]), np.array([n_b]), total_a, total_b, 0.3, 0.01, shape, 1
    )
    a, b = np.add(shape, (n_a, total_a - n_a)), np.add(shape, (n_b, total_b - n_b))

    def mean_logs(x):
        return np.array([stats.beta(*x).expect(np.log), stats.beta(*x[::-1]).expect(np.log)])

    def divergence(x, y):
        entropy = stats.beta(*x).expect(lambda p: special.entr(p) + special.entr(1 - p))
        return -entropy - x / x.sum() @ mean_logs(y)

    evidence = sum(special.betaln(*x) for x in (a, b)) - sum(
        special.betaln(*x) for x in (shape, a + b - shape)
    )
    merit = 0.3 * divergence(a, b) + 0.7 * divergence(b, a)
    p_causal = 1 / (1 + 99 * math.exp(-evidence))
    expected = [p_causal * merit, merit, evidence, p_causal, *(mean_logs(a) - mean_logs(b))]
    assert [column.item() for column in result.values()] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("totals", [(1, 1), (12, 12), (9, 40), (70, 35)])
def test_fisher_on_every_cell(totals):
    n_a, n_b = grid(*totals)
    ours = _core.fisher_cells(n_a.astype(np.uint32), n_b.astype(np.uint32), *totals, 2)
    expected = [exact_log10_p(int(a), int(b), *totals) for a, b in zip(n_a, n_b, strict=True)]
    assert ours.tolist() == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("totals", [(4000, 4100), (5000, 9000), (10**6, 2 * 10**6), (300, 10**9)])
def test_fisher_at_large_totals(totals):
    for cell in [(0, 1), (70, 3), (100, 200), (101, 103), (150, 290), (0, 300), (2, 5)]:
        ours = kmerit.score(*cell, *totals)["log10_p"].item()
        assert ours == pytest.approx(exact_log10_p(*cell, *totals), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("totals", [(37, 37), (20, 51), (10**6, 10**6), (10**6, 77777)])
def test_symmetric_cells_tie_bit_for_bit(totals):
    rng = np.random.default_rng(0)
    n_a, n_b = (rng.integers(0, total + 1, 2000) for total in totals)

    def ranks(*counts):
        return kmerit.score(*counts).select("score", "merit", "log_evidence", "log10_p").rows()

    expected = ranks(n_a, n_b, *totals)
    assert ranks(totals[0] - n_a, totals[1] - n_b, *totals) == expected
    assert ranks(n_b, n_a, *totals[::-1]) == expected


def test_plug_in_columns():
    columns = ["ppv", "npv", "odds_ratio_present", "odds_ratio_absent", "plugin_merit"]
    result = kmerit.score([8, 0, 5, 5], [4, 0, 0, 0], 10, 40, [0.25, 0.5, 0.5, 0])[columns]
    merit = 0.25 * stats.entropy([8, 2], [1, 9]) + 0.75 * stats.entropy([1, 9], [8, 2])
    assert result.row(0) == pytest.approx((8 / 9, 9 / 11, 8, 4.5, merit))
    assert result.row(1) == (None, 0.5, None, 1, 0)
    assert result.row(2) == pytest.approx((1, 2 / 3, math.inf, 2, math.inf))
    assert result["plugin_merit"][3] == pytest.approx(math.log(2))


def test_no_counts_give_no_rows():
    assert kmerit.score([], [], 5, 5).schema == kmerit.score(1, 1, 5, 5).schema


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((6, 0, 5, 5), "n_a must be a whole number from 0 to 5, got 6"),
        ((1, [0, -1], 5, 5), r"n_b\[1\]"),
        ((1.5, 0, 5, 5), "whole number"),
        ((None, 0, 5, 5), "n_a"),
        ((0, 0, 0, 5), "total_a"),
        ((0, 0, 5, 2**32), "total_b"),
        (([1, 2], [1, 2, 3], 5, 5), "n_a has 2, n_b has 3"),
        (([[1]], 1, 5, 5), "one dimension"),
        (("many", 1, 5, 5), "n_a must be a number"),
        ((1, 1, 5, 5, 50), "class_prior"),
        ((1, 1, 5, 5, 0.5, 0), "causal_prior"),
        ((1, 1, 5, 5, 0.5, math.nan), "causal_prior"),
    ],
)
def test_bad_counts_are_refused(arguments, message):
    with pytest.raises(kmerit.InputError, match=message):
        kmerit.score(*arguments)

"""A scan of categories is each against the rest. A matrix and conditions stand in for DNA."""

import random

import polars as pl
import pytest

import kmerit
from kmerit import InputError
from support import random_dna

MARKS = {"19A": "GATTACAGGC", "6B": "CCGTAATCGA", "3": "TTGACCGTTA", "rare": "ACACACGTGT"}


@pytest.fixture(scope="module")
def typed():
    rng, kinds = random.Random(0), ["19A"] * 14 + ["6B"] * 12 + ["3"] * 10 + ["rare"]
    return {"sequence": [f"{random_dna(rng, 30)}N{MARKS[kind]}" for kind in kinds], "type": kinds}


@pytest.mark.parametrize("k", [10, 11])
def test_each_category_is_ranked_as_if_it_were_class_a(typed, k):
    summary = {}
    options = {"samples": typed, "k": k - 1, "top": 4}
    frame = kmerit.scan(**options, label_type="categories", summary=summary)
    assert frame["label"].unique(maintain_order=True).sort().to_list() == [
        f"type={name}" for name in ("19A", "3", "6B")
    ]
    for name in ("19A", "3", "6B"):
        own = frame.filter(pl.col("label") == f"type={name}").drop("label")
        assert own.equals(kmerit.scan(**options, positive=name))
    assert summary["skipped"] == ["type=rare"]


MATRIX = {"sample": list("abcdefgh"), "tetM": [1] * 4 + [0] * 4, "ermB": [1, 0] * 4}
TABLE = {"sample": list("hgfedcba"), "drug": list("SSSSRRRR")}


def test_a_matrix_is_scanned_by_its_column_names():
    frame = kmerit.scan(matrix=MATRIX, samples=TABLE)
    assert frame.select("feature", "n_a", "n_b").rows() == [("tetM", 4, 0), ("ermB", 2, 2)]
    assert frame["merit"][0] == kmerit.score(4, 0, 4, 4)["merit"][0]
    assert kmerit.scan(matrix=MATRIX, samples=TABLE, only=["ermB"])["feature"].to_list() == ["ermB"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"matrix": MATRIX | {"copies": [2] * 8}}, '"copies" is 2 in sample "a"'),
        ({"matrix": MATRIX, "k": 5}, "-k is for DNA"),
        ({"matrix": MATRIX, "only": ["tetO"]}, 'no matrix feature named "tetO"'),
    ],
)
def test_what_a_matrix_cannot_do_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        kmerit.scan(samples=TABLE, **options)


def test_the_summary_gives_the_length_of_samples_only_for_what_it_decided(typed):
    def settings(**options):
        kmerit.scan(samples=typed, positive="3", summary=(summary := {}), **options)
        return summary["notes"][0]

    assert "median" not in settings(k=31, collapse=True)
    assert "k = 8 and not collapsed (the median sample has under 5,000" in settings()


def test_a_budget_limits_the_count_for_an_empirical_prior(typed, monkeypatch):
    from kmerit.screening import _searched

    visited, search = [], _searched.search

    def watched(*arguments, **options):
        found = search(*arguments, **options)
        visited.append(sum(each.visited for each in found))
        return found

    monkeypatch.setattr(_searched, "search", watched)
    kmerit.scan(samples=typed, positive="3", features="gapped", prior="empirical", budget=500)
    assert visited == [500, 500]

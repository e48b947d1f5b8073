"""Neither the order of the samples nor the strand that they are written on changes a result."""

import random

import numpy as np
import polars as pl
import pytest

import kmerit
from kmerit.models import LogOddsClassifier
from support import random_dna, reverse_complement


def held_out(*inputs, **options):
    columns = {}
    kmerit.evaluate(*inputs, predictions=columns, folds=2, **options)
    return pl.DataFrame(columns)


@pytest.mark.parametrize("method", ["bayes", "ridge", "forest"])
def test_the_order_of_genomes_changes_nothing(table, method):
    first, second = (
        held_out(samples=rows, label="drug", method=method).sort("sample")
        for rows in (table, table.sample(fraction=1, shuffle=True, seed=0))
    )
    assert first["fold"].equals(second["fold"])
    assert first["log_odds"].to_numpy() == pytest.approx(second["log_odds"].to_numpy())


@pytest.mark.parametrize("method", ["bayes", "enet"])
def test_the_order_of_unnamed_sequences_changes_nothing(peaks, method):
    a, b = (side[:60] for side in peaks)
    first, second = (
        kmerit.train(a[::step], b[::step], k="3-4", method=method).features for step in (1, -1)
    )
    assert first.equals(second)


def test_the_order_of_rows_changes_no_estimator():
    rng = np.random.default_rng(1)
    X = rng.random((300, 60)) < 0.5
    y = rng.random(300) < 1 / (1 + np.exp(-0.7 * (X[:, :20] - 0.5).sum(axis=1)))
    first, second = (LogOddsClassifier(causal_prior=1e-9).fit(X[::s], y[::s]) for s in (1, -1))
    assert len(first.selected_) > 3 and first.selected_.tolist() == second.selected_.tolist()


def test_an_unstranded_model_reads_either_strand():
    rng = random.Random(0)
    a = [random_dna(rng, 5) + "GT" + random_dna(rng, 9) for _ in range(80)]
    b = [random_dna(rng, 16) for _ in range(80)]
    turned = [reverse_complement(each) for each in a + b]
    with pytest.warns(UserWarning, match="more likely causal"):
        model = kmerit.train(a, b)
    assert model.predict(a + b).equals(model.predict(turned))
    assert "--stranded" in " ".join(model.summary["notes"])
    assert kmerit.train(a, b, stranded=True).features["family"][0] == "anchored"


def test_spellings_of_a_group_are_one_group(table):
    spelled = [f"{name[1]}.0" if row % 2 else name[1] for row, name in enumerate(table["lineage"])]
    rows = held_out(
        samples=table.with_columns(site=pl.Series(spelled)), label="drug", groups="site"
    )
    assert len(rows.join(table, on="sample").select("lineage", "fold").unique()) == 4

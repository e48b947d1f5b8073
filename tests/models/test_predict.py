"""Trained models on new DNA."""

import io
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kmerit
from support import cli, random_dna, reverse_complement


@pytest.fixture(scope="module")
def model(cohort):
    return kmerit.train(**cohort, select=1)


@pytest.fixture(scope="module")
def genome(table):
    with open(table["path"][0]) as file:
        return ["".join(record.splitlines()[1:]) for record in file.read().split(">")[1:]]


@pytest.mark.parametrize("method", ["bayes", "ridge"])
def test_a_new_process_reads_fasta_as_the_index_did(demo, cohort, tmp_path, method):
    index = kmerit.Index.build(samples=cohort["samples"])
    model = kmerit.train(index, **cohort, method=method, output=tmp_path / "m.kmm")
    done = cli("predict", tmp_path / "m.kmm", demo / "genomes")
    assert done.returncode == 0 and "Warning" not in done.stderr
    printed = pl.read_csv(io.StringIO(done.stdout), separator="\t")
    assert_frame_equal(printed.sort("sample"), model.predict(index).sort("sample"))


def test_the_first_feature_is_the_scans_best(cohort, model):
    best = kmerit.scan(**cohort, top=2).filter(enriched="R").row(0, named=True)
    first = model.features.row(0, named=True)
    assert first["feature"] == best["feature"]
    assert first["if_present"] == pytest.approx(best["p_causal"] * best["log_odds_present"])


def test_half_of_a_runs_kmers_make_it_present(model):
    run = model.features["feature"].item()
    assert model.features["n_kmers"].item() == 31
    pieces = [run, reverse_complement(run[:46]), run[:38] + "N" + run[-38:], run[:45], "ACGT"]
    steps = {}
    with pytest.warns(UserWarning, match="5 of 5 sample.*nothing like the training set"):
        result = model.predict(pieces, contributions=steps)
    assert steps["present"].tolist() == [True, True, True, False, False]
    assert steps["log_odds"].tolist() == result["log_odds"].to_list()


def test_a_lone_assembly_or_read_set_is_one_sample(model, table, genome, tmp_path):
    rng = random.Random(0)
    reads = [c[start : start + 100] for c in genome for start in range(0, len(c) - 99, 4)]
    expected = model.predict(table["path"][0])
    # One stray read with the other allele is an error, which its depth gives away.
    has = expected["prediction"].item() == "R"
    reads.append(random_dna(rng, 100) if has else model.features["feature"].item())
    path = tmp_path / "reads.fq"
    path.write_text("".join(f"@r\n{read}\n+\n{'I' * len(read)}\n" for read in reads))
    assert model.predict(path).drop("sample").equals(expected.drop("sample"))
    assert model.predict(path, min_depth=1)["prediction"].item() == "R"


def test_another_species_is_unfamiliar(model, genome):
    samples = {"own": "N".join(genome), "other": random_dna(random.Random(7), 20_000)}
    with pytest.warns(UserWarning, match="such as 'other'"):
        assert model.predict(samples)["familiar"].to_list() == [True, False]


def test_stopping_and_prevalence_can_change_after_training(cohort, table):
    model = kmerit.train(**cohort, plain_sum=True, select=5)
    full, early = (model.predict(samples=table, stop_at=stop) for stop in (None, "0.2,0.8"))
    assert set(full["features_used"]) == {5} and set(early["features_used"]) == {1}
    even, rare = (model.predict(samples=table, prevalence=p)["log_odds"] for p in (0.5, 0.1))
    assert (even - rare).exp().to_list() == pytest.approx([9] * len(table))


def test_an_index_of_another_k_is_refused(model, table):
    with pytest.raises(kmerit.InputError, match="built with k = 21"):
        model.predict(kmerit.Index.build(samples=table.head(2), k=21))


@pytest.mark.parametrize("method", ["bayes", "ridge", "enet", "forest"])
def test_short_sequences_get_gapped_words(peaks, method):
    a, b = peaks
    model = kmerit.train(a[:100], b[:100], method=method)
    assert model.features["feature"][0] == "GGCNNTCA"
    assert kmerit.evaluate(a[100:], b[100:], model=model)["auroc"].item() > 0.85
    with pytest.warns(UserWarning, match="another length"):
        assert model.predict([a[0], "NNNN"])["familiar"].to_list() == [True, False]


def test_nothing_to_learn_is_said():
    with pytest.warns(UserWarning, match="No feature varies"):
        model = kmerit.train(["ACGT"] * 3, ["ACGT"] * 2)
    assert model.predict(["ACGT"])["probability"].item() == pytest.approx(0.6)
    with pytest.raises(kmerit.InputError, match="No feature varies"):
        kmerit.train(["ACGT"] * 3, ["ACGT"] * 3, method="ridge")

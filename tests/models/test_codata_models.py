"""Ridge, the elastic net and the forest: on matrices, and with co-data on DNA."""

import random

import numpy as np
import polars as pl
import pytest

import kmerit
from kmerit._bits import pack
from kmerit.codata import CoDataForestClassifier, GroupElasticNetClassifier, GroupRidgeClassifier
from kmerit.codata._design import as_design
from kmerit.models._bit_design import BitDesign
from support import cli, random_dna, shared


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.normal(size=(80, 60)), schema=[f"g{j}" for j in range(60)])
    age, names = rng.normal(50, 10, 80), [f"s{i}" for i in range(80)]
    y = X.to_numpy()[:, :10].sum(axis=1) + (age - 50) / 5 + rng.normal(size=80) > 0
    samples = pl.DataFrame({"sample": names, "y": y, "age": age, "site": ["north", "South"] * 40})
    codata = pl.DataFrame({"feature": X.columns, "known": ["yes"] * 10 + ["no"] * 50})
    options = {"matrix": X.with_columns(sample=samples["sample"]), "samples": samples}
    return X, y, codata, {**options, "label": "y"}


@pytest.mark.parametrize(
    ("method", "estimator"),
    [
        ("ridge", GroupRidgeClassifier),
        ("enet", GroupElasticNetClassifier),
        ("forest", CoDataForestClassifier),
    ],
)
def test_a_saved_model_is_the_estimator(study, tmp_path, method, estimator):
    X, y, codata, options = study
    kmerit.train(**options, method=method, codata=codata.reverse(), output=tmp_path / "m.kmm")
    model, fitted = kmerit.load(tmp_path / "m.kmm"), estimator(codata).fit(X, y)
    reordered = options["matrix"].select(options["matrix"].columns[::-1])
    got = model.predict(matrix=reordered)["probability"].to_numpy()
    assert got == pytest.approx(fitted.predict_proba(X)[:, 1], abs=3e-4)
    if method == "forest":
        assert model.codata_curves["group"].to_list() == fitted.codata_curves_["group"].to_list()
    else:
        assert model.multipliers["multiplier"].to_list() == pytest.approx(
            fitted.multipliers_["multiplier"].to_list()
        )


def test_covariates_and_selection(study):
    X, y, _, options = study
    samples, matrix = options["samples"], options["matrix"]
    model = kmerit.train(**options, method="ridge", select=4, covariate=["age", "site"])
    wide = X.with_columns(age=samples["age"], south=samples["site"] == "South")
    fitted = GroupRidgeClassifier(select=4, covariates=["age", "south"]).fit(wide, y)
    assert len(model.features) == 4
    got = model.predict(matrix=matrix, samples=samples.reverse())["log_odds"].to_numpy()
    assert got == pytest.approx(fitted.decision_function(wide), abs=1e-4)
    with pytest.raises(kmerit.InputError, match="needs a sample table"):
        model.predict(matrix=matrix)
    with pytest.raises(kmerit.InputError, match="has not seen"):
        model.predict(matrix=matrix, samples=samples.with_columns(site=pl.lit("east")))
    with pytest.raises(kmerit.InputError, match="lacks 1 of"):
        model.predict(matrix=matrix.drop(model.features["feature"][0]), samples=samples)
    with pytest.warns(UserWarning, match="another scale"):
        model.predict(matrix=matrix.with_columns(pl.col(pl.Float64) + 20), samples=samples)


def test_bayes_takes_a_binary_matrix_only(study):
    options = study[3]
    with pytest.raises(kmerit.InputError, match="0 and 1"):
        kmerit.train(**options)
    binary = options["matrix"].with_columns((pl.col(pl.Float64) > 0).cast(int))
    binary = binary.with_columns(g7=1 * study[1])
    model = kmerit.train(**options | {"matrix": binary})
    assert model.features["feature"][0] == "g7"
    assert (model.predict(binary)["log_odds"] > 0).to_list() == study[1].tolist()


def test_evaluate_shows_whether_codata_helps(study):
    result = kmerit.evaluate(**study[3], method="ridge", codata=study[2])
    assert result["codata"].to_list() == [True, False]
    assert result["auroc"][0] > result["auroc"][1] + 0.03


def test_train_prints_the_talks_multipliers(tmp_path):
    folder = shared("codata", "cervical_mirna")
    done = cli(
        *("train", "--matrix", folder / "X.parquet", "--samples", folder / "y.tsv"),
        *("--label", "label", "--method", "ridge", "--codata", folder / "codata.tsv"),
        *("--codata-column", "conservation", "--codata-column", "sd_group:groups"),
        *("-o", tmp_path / "m.kmm"),
    )
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    printed = {row[1]: float(row[3]) for row in rows if row[0] == "conservation"}
    expected = {"not_conserved": 1.839, "mammals": 0.613, "vertebrates": 0.295}
    assert printed == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("density", [0.05, 0.5])
def test_bits_act_as_their_dense_matrix(density):
    rng = np.random.default_rng(0)
    X, samples = rng.random((150, 70)) < density, np.arange(1, 150, 2)
    bits, dense = BitDesign(pack(X.T), samples, 2), as_design(X[samples] * 1.0, standardize=False)
    u, v, some = rng.normal(size=(75, 2)), rng.normal(size=(70, 3)), np.arange(0, 70, 3)
    assert bits.matmul(v) == pytest.approx(dense.matmul(v))
    assert bits.rmatmul(u) == pytest.approx(dense.rmatmul(u))
    assert bits.gram(some, 1.0 + some % 2) == pytest.approx(dense.gram(some, 1.0 + some % 2))


@pytest.mark.parametrize("method", ["ridge", "enet"])
def test_codata_on_screened_words(method):
    """Listing the planted words earns them less shrinkage; a random list costs nothing."""
    rng = random.Random(0)
    planted, decoys = ([random_dna(rng, 6) for _ in range(30)] for _ in "ab")
    a = [random_dna(rng, 40) + "".join(rng.sample(planted, 2)) for _ in range(700)]
    b = [random_dna(rng, 52) for _ in range(700)]
    models = [
        kmerit.train(a[:200], b[:200], method=method, k="5-6", **codata)
        for codata in (
            {"codata": {"feature": planted}, "codata_column": "listed"},
            {"codata": {"feature": decoys}, "codata_column": "listed"},
            {},
        )
    ]
    good, useless, none = (kmerit.evaluate(a[200:], b[200:], model=m)["auroc"][0] for m in models)
    assert good > none + 0.01 and useless > none - 0.01
    assert models[0].multipliers.sort("size")["multiplier"].is_sorted()


def test_a_gene_list_lifts_the_causal_variant(demo, table):
    genome = {"reference": demo / "reference.fa", "gff": demo / "reference.gff"}
    options = {"samples": table.gather_every(3), "label": "drug", "method": "ridge"}
    model = kmerit.train(**options, **genome, genes=["gyrA"])
    assert model.multipliers.sort("size")["multiplier"].is_sorted()
    assert kmerit.annotate(model.features.head(1), **genome)["gene"].item() == "gyrA"
    assert set(kmerit.train(**options, **genome).multipliers["source"]) == {"region"}

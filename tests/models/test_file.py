"""The model file."""

import json
import random
import zipfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kmerit
from support import cli

STORED = Path(__file__).parent / "version-1"


@pytest.mark.parametrize("method", ["bayes", "ridge", "enet", "forest"])
def test_version_1_still_predicts(method, tmp_path):
    model = kmerit.load(STORED / f"{method}.kmm")
    new = STORED / ("matrix.tsv" if method == "enet" else "new.fa")
    expected = pl.read_csv(STORED / "log_odds.tsv", separator="\t")[method].to_list()
    assert model.method == method
    assert model.predict(new)["log_odds"].to_list() == pytest.approx(expected)
    model.save(tmp_path / "again.kmm")
    assert kmerit.load(tmp_path / "again.kmm").features.equals(model.features)


def test_damage_is_refused_or_harmless(tmp_path):
    whole, rng, path = (STORED / "bayes.kmm").read_bytes(), random.Random(0), tmp_path / "m.kmm"
    features, refused = kmerit.load(STORED / "bayes.kmm").features, 0
    for place in rng.sample(range(len(whole)), 200):
        path.write_bytes(whole[:place])
        with pytest.raises(kmerit.InputError, match="damaged"):
            kmerit.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
        try:
            assert kmerit.load(path).features.equals(features)
        except kmerit.InputError:
            refused += 1
    assert refused > 100


def test_a_newer_format_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.kmm", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "kmerit-model", "version": 3}))
    done = cli("predict", tmp_path / "m.kmm", STORED / "new.fa")
    assert done.returncode == 1 and "newer" in done.stderr and "Traceback" not in done.stderr


def test_failed_training_keeps_the_old_file(tmp_path):
    (tmp_path / "m.kmm").write_text("old")
    with pytest.raises(kmerit.InputError, match="at least 2 samples of each class"):
        kmerit.train(["ACGT"], ["GGCC"], output=tmp_path / "m.kmm")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("dna", [STORED, STORED / "new.fa"])
def test_a_matrix_model_refuses_dna(dna):
    with pytest.raises(kmerit.InputError, match="trained on a matrix"):
        kmerit.load(STORED / "enet.kmm").predict(dna)


@pytest.mark.filterwarnings("ignore:1 of 3 sample")
@pytest.mark.parametrize("label_type", ["classes", "quantity", "categories"])
def test_version_2_still_predicts(label_type):
    folder = STORED.with_name("version-2")
    rows = kmerit.load(folder / f"{label_type}.kmm").predict(folder / "new.fa")
    expected = pl.read_csv(folder / f"{label_type}.tsv", separator="\t")
    assert_frame_equal(rows, expected, check_dtypes=False)
    assert rows["uncalled"][2] > 0


def test_version_1_leaves_nothing_uncalled():
    assert not kmerit.load(STORED / "bayes.kmm").predict(STORED / "new.fa")["uncalled"].sum()

"""Spilled and merged indexes answer as a whole one does."""

import gc
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kmerit
from kmerit import Index, InputError
from support import cli

ROOT = Path(__file__).resolve().parents[2]

QUESTIONS = [
    {},
    {"top": 0},
    {"top": 1},
    {"top": 45},
    {"top": 400, "collapse": False},
    {"min_frequency": 0.5},
    {"prior": "empirical", "top": 20},
    {"adjust": "pcs", "components": 2, "top": 30},
    {"adjust": "lmm", "collapse": False},
    {"strata": "lineage", "permutations": 19},
]


@pytest.fixture(scope="module")
def whole(table):
    return Index.build(samples=table)


@pytest.fixture(scope="module")
def shards(table, tmp_path_factory):
    paths = [tmp_path_factory.getbasetemp() / f"shard{number}.kmi" for number in (1, 2, 3)]
    for number, path in enumerate(paths, 1):
        Index.build(samples=table, shard=f"{number}/3").save(path)
    return paths


def scanned(index, table, **options):
    summary = {}
    ranking = kmerit.scan(index, samples=table, label="drug", summary=summary, **options)
    return ranking.write_csv(), summary


@pytest.mark.parametrize("options", QUESTIONS, ids=str)
def test_rankings_and_summaries_are_the_same(table, whole, shards, cramped, tmp_path, options):
    expected = scanned(whole, table, **options)
    assert scanned(None, table, **options) == expected
    assert scanned(Index.merge(shards[::-1], tmp_path / "all.kmi"), table, **options) == expected


@pytest.mark.parametrize(("k", "stranded"), [(1, False), (6, False), (12, True), (63, False)])
def test_any_k_can_be_sharded(table, tmp_path, k, stranded):
    paths = [tmp_path / f"{number}.kmi" for number in range(1, 5)]
    for number, path in enumerate(paths, 1):
        Index.build(samples=table, k=k, stranded=stranded, shard=(number, 4)).save(path)
    expected = scanned(Index.build(samples=table, k=k, stranded=stranded), table)
    assert scanned(Index.merge(paths, tmp_path / "all.kmi"), table) == expected


def test_a_spilled_index_is_saved_as_one_file_and_leaves_nothing(table, whole, cramped, tmp_path):
    summary = {}
    index = Index.build(samples=table, temp_dir=tmp_path, summary=summary)
    assert summary["parts"] > 1
    assert index.n_kmers == whole.n_kmers
    index.save(tmp_path / "saved.kmi")
    del index
    gc.collect()
    assert os.listdir(tmp_path) == ["saved.kmi"]
    assert scanned(tmp_path / "saved.kmi", table) == scanned(whole, table)


def test_queries_and_exports_are_the_same(table, whole, shards, tmp_path):
    merged = Index.merge(shards, tmp_path / "all.kmi")
    features = [*kmerit.scan(whole, samples=table, label="drug", top=40)["feature"], "ACGT" * 20]
    assert_frame_equal(merged.query(features), whole.query(features))
    for options in ({"format": "kinship"}, {"format": "rtab", "collapse": True}):
        merged.export(tmp_path / "merged", **options)
        whole.export(tmp_path / "whole", **options)
        ours, theirs = ((tmp_path / name).read_text().splitlines() for name in ("merged", "whole"))
        assert sorted(ours) == sorted(theirs)


@pytest.mark.parametrize("method", ["bayes", "ridge"])
def test_models_are_the_same(table, whole, shards, tmp_path, method):
    merged = Index.merge(shards, tmp_path / "all.kmi")
    options = {"samples": table, "label": "drug", "method": method}
    ours, theirs = (kmerit.train(index, **options).predict(index) for index in (merged, whole))
    assert_frame_equal(ours, theirs)
    ours, theirs = (kmerit.evaluate(index, folds=2, **options) for index in (merged, whole))
    assert_frame_equal(ours, theirs)


def test_appending_to_shards_and_to_their_manifest(table, whole, tmp_path):
    files = [table.parent / f"s{number}.fa" for number in range(70)]
    paths = [tmp_path / f"{number}.kmi" for number in (1, 2)]
    for number, path in enumerate(paths, 1):
        Index.build(*files[:30], shard=(number, 2)).save(path)
        Index.build(*files[30:50], append=path).save(path)
    with pytest.raises(InputError, match="is shard 1/2, not 2/2"):
        Index.build(*files[50:], append=paths[0], shard="2/2")
    Index.merge(paths, tmp_path / "all.kmi")
    Index.build(*files[50:], append=tmp_path / "all.kmi").save(tmp_path / "all.kmi")
    assert scanned(tmp_path / "all.kmi", table) == scanned(whole, table)


def test_a_manifest_moves_with_its_shards_and_notices_a_change(table, whole, shards, tmp_path):
    (tmp_path / "old" / "shards").mkdir(parents=True)
    copies = [shutil.copy(path, tmp_path / "old" / "shards") for path in shards]
    Index.merge(copies, tmp_path / "old" / "all.kmi")
    folder = (tmp_path / "old").rename(tmp_path / "new")
    assert scanned(folder / "all.kmi", table) == scanned(whole, table)
    shutil.copy(shards[0], folder / "shards" / shards[1].name)
    with pytest.raises(InputError, match=r"shard2\.kmi: it is truncated, or has changed"):
        Index.open(folder / "all.kmi")
    (folder / "shards" / shards[0].name).unlink()
    with pytest.raises(InputError, match=r"shard1\.kmi: cannot open this shard"):
        Index.open(folder / "all.kmi")


def test_merge_refuses_missing_and_repeated_shards(whole, shards, tmp_path):
    whole.save(tmp_path / "whole.kmi")
    for paths, message in [
        ([], "no shards"),
        (shards[::2], "Shard 2/3 is missing"),
        ([*shards, shards[1]], "both shard 2/3"),
        ([*shards, tmp_path / "whole.kmi"], "not a shard"),
        ([*shards, tmp_path / "absent.kmi"], "no such file"),
    ]:
        with pytest.raises(InputError, match=message):
            Index.merge(paths, tmp_path / "all.kmi")
    with pytest.raises(InputError, match="one of the shards"):
        Index.merge(shards, shards[0])
    assert os.listdir(tmp_path) == ["whole.kmi"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": 6}, "differ in k"),
        ({"stranded": True}, "differ in --stranded"),
        ({"shard": "2/3"}, "number of shards"),
        ({"sequences": {"b": "ACGTTGCAAC", "a": "GGATCCATTA"}}, "samples, or their order"),
        ({"sequences": {"a": "GGATCCATTA", "b": "ACGTTGCAAG"}}, "differ in sequences"),
        ({"sequences": {"a": "ACGTTGCAAC", "b": "GGATCCATTA"}}, "differ in sequences"),
    ],
)
def test_merge_refuses_mismatched_shards(tmp_path, change, message):
    same = {"sequences": {"a": "GGATCCATTA", "b": "ACGTTGCAAC"}, "k": 5}
    for name, options in [("1", same | {"shard": "1/2"}), ("2", same | {"shard": "2/2"} | change)]:
        Index.build(options.pop("sequences"), **options).save(tmp_path / name)
    with pytest.raises(InputError, match=message):
        Index.merge([tmp_path / "1", tmp_path / "2"], tmp_path / "all.kmi")


@pytest.mark.parametrize("shard", ["0/4", "5/4", "2", "a/b", "1/0", "1/70000", 3, (1.5, 2)])
def test_a_bad_shard_is_refused(shard):
    with pytest.raises(InputError, match="I/N"):
        Index.build(["ACGTACGTAC"], shard=shard)


def test_a_lone_shard_gives_no_answer(table, shards):
    with pytest.raises(InputError, match="only shard 1/3"):
        scanned(shards[0], table)
    with pytest.raises(InputError, match="only shard 1/3"):
        Index.open(shards[0]).query(["ACGT" * 10])


def test_damage_anywhere_is_noticed(table, whole, shards, tmp_path):
    path = tmp_path / "saved.kmi"
    Index.merge(shards, tmp_path / "all.kmi").save(path)
    saved = path.read_bytes()
    for at in (3, 20, 200, len(saved) // 2, len(saved) - 6):
        for damaged in (saved[:at], saved[:at] + bytes([saved[at] ^ 1]) + saved[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match=r"damaged|truncated"):
                scanned(path, table)
    path.write_bytes(saved.replace(b"manifest 1", b"manifest 2", 1))
    with pytest.raises(InputError, match="Upgrade kmerit"):
        Index.open(path)


def test_version_1_is_still_read_and_still_merges_with_new_shards(tmp_path):
    stored = Path(__file__).with_name("version-1")
    sequences = json.loads((stored / "sequences.json").read_text())
    features = [text[at : at + 15] for text in sequences.values() for at in range(len(text) - 14)]
    expected = [feature in text for feature in features for text in sequences.values()]
    Index.build(sequences, k=15, shard="2/2").save(tmp_path / "new.kmi")
    mixed = Index.merge([stored / "shard-1.kmi", tmp_path / "new.kmi"], tmp_path / "all.kmi")
    for index in (Index.open(stored / "merged.kmi"), mixed):
        assert index.query(features)["present"].to_list() == expected
        assert index.n_kmers == len(set(features))


def test_the_snakemake_example(table, tmp_path):
    pytest.importorskip("snakemake")
    command = tmp_path / "bin" / "kmerit"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m kmerit "$@"\n')
    command.chmod(0o755)
    workflow = [sys.executable, "-m", "snakemake", "-s", ROOT / "examples/snakemake/Snakefile"]
    config = ["--cores", "1", "--config", f"samples={table}", "label=drug", "shards=2"]
    changed = {"PATH": f"{command.parent}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([*workflow, *config], cwd=tmp_path, env=os.environ | changed, check=True)
    expected = cli("scan", "--samples", table, "--label", "drug").stdout
    assert (tmp_path / "ranking.tsv").read_text() == expected
    assert pl.read_csv(tmp_path / "ranking.tsv", separator="\t").height > 100


def test_listed_features_rank_the_same(table, whole, shards, tmp_path):
    merged = Index.merge(shards, tmp_path / "all.kmi")
    only = kmerit.scan(whole, samples=table, label="drug", top=30)
    assert scanned(merged, table, only=only) == scanned(whole, table, only=only)

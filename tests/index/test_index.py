"""`kmerit.Index`: files, appending, queries and exports."""

import gzip
import random
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import kmerit
import plain
from support import cli, random_dna, reverse_complement

K = 13
COHORT = {f"s{n}": s for n, s in enumerate(plain.awkward_cohort(random.Random(0), 150, 80))}
TABLE = {"sample": list(COHORT), "y": [n % 3 == 0 for n in range(150)]}
PATTERNS = plain.patterns(COHORT.values(), K)


@pytest.fixture(scope="module")
def index():
    return kmerit.Index.build(COHORT, k=K)


def rankings(index):
    variants = [{}, {"collapse": True}, {"adjust": "pcs"}, {"adjust": "lmm", "collapse": True}]
    return [kmerit.scan(index, samples=TABLE, top=0, **options).write_csv() for options in variants]


def test_a_saved_index_is_the_same_at_any_thread_count(index, tmp_path):
    index.save(tmp_path / "a.kmi")
    kmerit.Index.build(COHORT, k=K, threads=7).save(tmp_path / "b.kmi")
    assert (tmp_path / "a.kmi").read_bytes() == (tmp_path / "b.kmi").read_bytes()
    opened = kmerit.Index.open(tmp_path / "a.kmi")
    assert (opened.k, opened.samples, opened.n_kmers) == (K, list(COHORT), len(PATTERNS))
    assert rankings(opened) == rankings(index)


def test_appending_gives_identical_rankings_without_the_old_files(index, tmp_path):
    items, path = list(COHORT.items()), tmp_path / "x.kmi"
    for number, part in enumerate([items[:1], items[1:70], items[70:]]):
        source = plain.write_fasta(tmp_path / "part.fa", dict(part))
        assert (
            cli("index", source, "-o", path, *(["--append"] if number else ["-k", K])).returncode
            == 0
        )
    assert rankings(path) == rankings(index)
    again = cli("index", source, "-o", path, "--append")
    assert (again.returncode, "in the index already" in again.stderr) == (1, True)


def test_every_truncation_and_bit_flip_is_refused(tmp_path):
    path = tmp_path / "x.kmi"
    kmerit.Index.build(dict(list(COHORT.items())[:3]), k=K).save(path)
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (
            whole[:at],
            whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :],
        ):
            path.write_bytes(damaged)
            with pytest.raises(kmerit.InputError, match=r"x\.kmi.*damaged"):
                kmerit.scan(path, samples=TABLE)
    path.write_bytes(whole[:8] + b"\x02" + whole[9:])
    with pytest.raises(kmerit.InputError, match=r"version 2.*Upgrade"):
        kmerit.Index.open(path)


def test_a_kill_during_a_write_leaves_the_old_index(index, tmp_path):
    path = tmp_path / "x.kmi"
    index.save(path)
    old = path.read_bytes()
    # The kernel kills the process once it has written 1,000 bytes.
    script = f"""
import kmerit, resource, signal
index = kmerit.Index.build({{"new": "ACGT" * 9}}, append={str(path)!r})
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
index.save({str(path)!r})
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode < 0
    assert [other.stat().st_size for other in tmp_path.glob(".x.kmi*")] == [1000]
    assert path.read_bytes() == old


def test_another_k_or_strand_is_refused(index):
    with pytest.raises(kmerit.InputError, match="built with k = 13"):
        kmerit.scan(index, samples=TABLE, k=21)
    with pytest.raises(kmerit.InputError, match="--stranded"):
        kmerit.scan(index, samples=TABLE, stranded=True)


def test_a_sample_has_a_sequence_when_it_has_all_its_kmers(index):
    rng = random.Random(1)
    pieces = [s[i : i + 40] for s in COHORT.values() for i in (0, 77)]
    pieces = [piece for piece in pieces if plain.kmers(piece, K) and "N" not in piece]
    features = [*pieces[:60], *map(reverse_complement, pieces[60:]), random_dna(rng, 20)]
    features.append(pieces[0] + random_dna(rng, 20))
    held = [plain.kmers(sequence, K) for sequence in COHORT.values()]
    expected = np.array([[plain.kmers(feature, K) <= has for has in held] for feature in features])
    assert index.query(features)["present"].to_list() == expected.ravel().tolist()
    assert (index.matrix(features, sparse=True).toarray() == expected.T).all()
    assert index.matrix(features)[features[3]].to_list() == expected[3].tolist()
    with pytest.raises(kmerit.InputError, match="holds no 13-mer"):
        index.query(["ACGT"])


def test_query_takes_sequences_or_a_file(index, tmp_path):
    index.save(tmp_path / "x.kmi")
    kmer = min(PATTERNS)
    listed = cli("query", tmp_path / "x.kmi", plain.write_fasta(tmp_path / "q.fa", [kmer])).stdout
    typed = cli("query", tmp_path / "x.kmi", kmer).stdout
    assert listed.replace("\ts0\n", "\t\n") == typed
    assert listed.count("true") == len(PATTERNS[kmer])
    degenerate = cli("query", tmp_path / "x.kmi", f"{kmer}RY")
    assert degenerate.returncode == 1
    assert "degenerate" in degenerate.stderr


def test_exports_hold_every_frequent_kmer(index, tmp_path):
    expected = {
        kmer: {f"s{n}" for n in has} for kmer, has in PATTERNS.items() if 15 <= len(has) <= 135
    }
    for kind in ("pyseer", "rtab", "parquet", "kinship"):
        index.export(tmp_path / kind, format=kind, min_frequency=0.1)

    lines = gzip.decompress((tmp_path / "pyseer").read_bytes()).decode().splitlines()
    rows = (line.split(" | ") for line in lines)
    assert {kmer: {s.removesuffix(":1") for s in rest.split()} for kmer, rest in rows} == expected
    for frame in (
        pl.read_csv(tmp_path / "rtab", separator="\t"),
        pl.read_parquet(tmp_path / "parquet"),
    ):
        assert frame.columns[1:] == list(COHORT)
        found = {row[0]: {f"s{n}" for n, has in enumerate(row[1:]) if has} for row in frame.rows()}
        assert found == expected

    x = np.array([[name in has for has in expected.values()] for name in COHORT], float)
    x -= x.mean(axis=0)
    kinship = pl.read_csv(tmp_path / "kinship", separator="\t")
    assert kinship[:, 0].to_list() == kinship.columns[1:] == list(COHORT)
    np.testing.assert_allclose(kinship[:, 1:].to_numpy(), x @ x.T, atol=1e-9)


@pytest.mark.parametrize("name", ["a b", "a:b", "a|b"])
def test_names_that_pyseer_would_misread_are_refused(name, tmp_path):
    with pytest.raises(kmerit.InputError, match="pyseer would misread"):
        kmerit.Index.build({name: "ACGTACGTA"}).export(tmp_path / "out.gz", format="pyseer")
    assert not list(tmp_path.iterdir())

"""`kmerit scan` as a process: input forms, outputs, statuses and signals."""

import contextlib
import io
import json
import os
import pty
import random
import resource
import signal
import subprocess
import sys
import time

import polars as pl
import pytest

import kmerit
from plain import write_fasta
from support import cli, random_dna

RNG = random.Random(1)
A = {f"a{i}": random_dna(RNG, 40) + "GATTACAG" + random_dna(RNG, 40) for i in range(20)}
B = {f"b{i}": random_dna(RNG, 88) for i in range(20)}
KMERIT = [sys.executable, "-m", "kmerit"]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, sequences in {"a": A, "b": B, "all": A | B}.items():
        write_fasta(tmp_path / f"{name}.fa", sequences)
        for sample, sequence in sequences.items():
            write_fasta(tmp_path / name / f"{sample}.fa", [sequence])
    rows = [f"{name}\tall/{name}.fa\t{name[0].upper()}\n" for name in A | B]
    (tmp_path / "s.tsv").write_text("sample\tpath\ty\n" + "".join(rows))
    return tmp_path


def test_every_input_form_gives_the_same_ranking(files):
    done = cli("scan", "a.fa", "b.fa", "--summary", "run.json")
    frame = pl.read_csv(io.StringIO(done.stdout), separator="\t")
    assert frame.equals(kmerit.scan(A, B))
    assert frame.row(0)[:5] == ("CTGTAATC", "exact", 20, 0, "A")
    summary = json.loads((files / "run.json").read_text())
    assert summary["labels"][0]["screens"][0]["passing"] == 1
    assert "k = 8" in done.stderr
    assert summary["notes"] == done.stderr.splitlines()

    assert cli("index", "all", "-o", "all.kmi").returncode == 0
    table = ["--samples", "s.tsv", "--label", "y", "--positive", "A"]
    for form in (["a", "b"], table, ["all.fa", *table], ["all", *table], ["all.kmi", *table]):
        assert cli("scan", *form).stdout == done.stdout
    assert cli("scan", "-", "b.fa", input=(files / "a.fa").read_text()).stdout == done.stdout


def test_one_input_meets_its_seeded_shuffle():
    assert kmerit.scan(A)["feature"][0] == "CTGTAATC"
    assert kmerit.scan(A, seed=1).equals(kmerit.scan(A, seed=1))
    assert not kmerit.scan(A, seed=1).equals(kmerit.scan(A, seed=2))


def test_only_with_a_high_prior_knocks_out_an_idle_feature():
    frame = kmerit.scan(A, B, only=["gattacag", "AC", "G" * 9, "GATNNCAG"], causal_prior=0.9)
    rows = {row["feature"]: row for row in frame.rows(named=True)}
    assert rows["CTGTAATC"]["p_causal"] > 0.999
    assert rows["AC"]["p_causal"] < 0.5
    assert (rows["C" * 9]["n_a"], rows["CTGNNATC"]["n_a"]) == (0, 20)


def test_families_mix_and_a_spelling_appears_once():
    frame = kmerit.scan(A, B, k=6, features="exact,gapped", top=200)
    assert frame["feature"].is_unique().all()
    assert set(frame["family"]) == {"exact", "gapped"}
    assert frame["score"].is_sorted(descending=True)
    assert frame["fdr"].is_between(0, 1).all()


@pytest.mark.parametrize(
    ("a", "b", "options", "reason"),
    [
        (["ACG"], ["AC"], {}, "shorter than k"),
        (["ACG"], ["AC"], {"k": 31}, "shorter than k"),
        (["AAAAAAAA"], ["AAAAAAAA"], {"min_frequency": 0.1}, "--min-frequency"),
        ([*A.values()][:2], [*B.values()][:2], {}, "Too few samples"),
    ],
)
def test_finding_nothing_is_explained(a, b, options, reason):
    summary = {}
    frame = kmerit.scan(a, b, summary=summary, **options)
    assert reason in summary["notes"][-1]
    assert frame.schema == kmerit.scan(A, B).schema


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["a.fa", "missing.fa"], 1, "missing.fa"),
        (["a.fa", "b.fa", "-k", "64"], 1, "from 1 to 63"),
        (["a.fa", "b.fa", "--causal-prior", "1.5"], 1, "between 0 and 1"),
        (["--samples", "s.tsv", "--label", "z"], 1, '"y"'),
        (["a.fa", "b.fa", "-k", "six"], 2, "range"),
        ([], 2, "--samples"),
    ],
)
def test_a_refusal_leaves_the_old_output(files, arguments, status, message):
    (files / "out.tsv").write_text("old")
    before = set(files.iterdir())
    done = cli("scan", *arguments, "-o", "out.tsv")
    assert done.returncode == status
    assert message in done.stderr.replace("'", '"')
    assert "Traceback" not in done.stderr
    assert (files / "out.tsv").read_text() == "old"
    assert set(files.iterdir()) == before


def test_five_thousand_files_under_a_low_limit(tmp_path):
    for number in range(5000):
        write_fasta(tmp_path / "ab"[number % 2] / f"{number}.fa", ["ACGTTGCATTGACC"])
    limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))  # noqa: E731
    done = cli("scan", tmp_path / "a", tmp_path / "b", "-k", 14, preexec_fn=limit)
    assert done.stdout.splitlines()[1].startswith("ACGTTGCATTGACC\texact\t2500\t2500")


def test_a_closed_pipe_ends_quietly(files):
    command = [*KMERIT, "scan", "a.fa", "b.fa", "--top", "0", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_ctrl_c_stops_a_run_that_waits_on_a_pipe(files):
    os.mkfifo("pipe")
    with subprocess.Popen([*KMERIT, "scan", "pipe", "b.fa"], stderr=subprocess.PIPE) as process:
        writer = None
        while writer is None:
            assert process.poll() is None
            time.sleep(0.05)
            # This fails until the scan has opened the other end.
            with contextlib.suppress(OSError):
                writer = os.open("pipe", os.O_WRONLY | os.O_NONBLOCK)
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(timeout=30) == 130
        finally:
            os.close(writer)
        assert b"Traceback" not in process.stderr.read()


def test_a_terminal_gets_progress_and_an_aligned_table(files):
    ours, theirs = pty.openpty()
    # Only a step that lasts is drawn, so counting waits until it has been seen.
    script = """
import select, sys, kmerit._core as core, kmerit.cli
count = core.count_words
core.count_words = lambda *given: select.select([sys.stdin], [], [], 30) and count(*given)
kmerit.cli.main()
"""
    command, shown = [sys.executable, "-c", script, "scan", "a.fa", "b.fa", "--top", "2"], b""
    pipes = {"stdin": subprocess.PIPE, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **pipes) as process:
        os.close(theirs)
        # Once the process has gone, Linux raises where macOS reads nothing.
        with contextlib.suppress(OSError):
            while more := os.read(ours, 1 << 16):
                shown += more
                if b"Counting 8-mers" in shown:
                    process.stdin.close()
    os.close(ours)
    assert b"Counting 8-mers" in shown
    assert b"feature   family  n_a  n_b" in shown


def test_scan_returns_in_a_forked_child_after_polars():
    script = """
import multiprocessing, kmerit
def rows(k):
    return kmerit.scan(["ACGTTGCATTGACC"] * 3, ["TTTTGCATTGAGGG"] * 3, k=k, collapse=k > 9).height
here = [rows(4), rows(12)]
kmerit.scan(["ACGT"], ["GGCC"], k=2).sort("feature").group_by("n_a").len()
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(rows, [4, 12]) == here
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize("arguments", [["--help"], ["scan", "--help"]])
def test_help_loads_no_heavy_library(arguments):
    done = cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "click" in loaded
    assert not loaded & {"numpy", "polars", "scipy", "sklearn"}

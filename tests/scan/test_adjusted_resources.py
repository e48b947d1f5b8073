"""Adjusted scans and their surroundings: sample order, memory, Ctrl-C and the host's BLAS."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import kmerit
from kmerit.resources.budget import MB, Budget
from lineages import K, Lineages


@pytest.fixture(scope="module")
def cohort():
    return Lineages(150)


@pytest.fixture(scope="module")
def shuffled(cohort):
    names = np.random.default_rng(0).permutation(cohort.names).tolist()
    return kmerit.Index.build({name: cohort.sequences[name] for name in names}, k=K, stranded=True)


@pytest.mark.parametrize(
    "options", [{}, {"adjust": "pcs"}, {"adjust": "lmm", "covariate": "age"}, {"strata": "lineage"}]
)
@pytest.mark.parametrize("kind", ["classes", "censored"])
def test_the_order_of_the_samples_changes_no_digit(cohort, shuffled, kind, options):
    trait = cohort.trait()
    y = 1 * (trait > 2) if kind == "classes" else [f"{v:.3f}" if v > 0 else "<0" for v in trait]
    summaries = [{}, {}]
    one, other = (
        cohort.scan(y, index, **options, permutations=19, summary=summary, top=30)
        for index, summary in zip((cohort.index, shuffled), summaries, strict=True)
    )
    assert one.equals(other)
    assert summaries[0]["labels"] == summaries[1]["labels"]


def test_a_stratum_is_one_however_it_is_spelled(cohort):
    y, spellings = 1 * (cohort.trait() > 1), [["Oslo", "oslo"], ["1", "1.0"], ["Rome", "ROME"]]
    clean, mixed = (
        cohort.table(y).with_columns(
            lineage=pl.Series(
                [spellings[g % 3][row % ways] for row, g in enumerate(cohort.lineage)]
            )
        )
        for ways in (1, 2)
    )
    scans = [cohort.scan(y, samples=table, strata="lineage") for table in (clean, mixed)]
    assert scans[0].equals(scans[1])


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"covariate": "lineage"}, "drop a --covariate"),
        ({"covariate": "age", "permutations": 99_999}, "lower --permutations"),
    ],
)
def test_too_small_a_budget_is_refused_before_indexing(monkeypatch, options, remedy):
    n = 1500
    table = {"sample": [f"s{i}" for i in range(n)], "y": [0, 1] * (n // 2), "age": range(n)}
    table["lineage"] = [f"site {i % 1000}" for i in range(n)]
    monkeypatch.setattr(Budget, "free", lambda self: 100 * MB)
    monkeypatch.setattr("kmerit.index.inputs.Inputs.index", lambda *_: pytest.fail("indexed"))
    sequences = dict.fromkeys(table["sample"], "ACGTTGCA")
    with pytest.raises(kmerit.InputError, match=remedy):
        kmerit.scan(sequences, samples=table, label="y", k=5, memory="300M", **options)


def test_ctrl_c_does_not_wait_for_the_decomposition(cohort, monkeypatch):
    released, finished = threading.Event(), []

    def deaf(matrix):
        """As LAPACK does, it runs on whatever the signals."""
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)
        released.wait(20)
        finished.append(threading.current_thread())

    monkeypatch.setattr(np.linalg, "eigh", deaf)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, False)  # As importing Polars leaves it.
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            cohort.scan(cohort.trait(), adjust="lmm")
        assert not finished
        assert "deaf" not in [entry.name for entry in caught.traceback]
    finally:
        released.set()
        signal.signal(signal.SIGINT, previous)


INTERRUPTED = """
import atexit, os, signal, sys, time
import numpy as np
import kmerit
from kmerit.cli import main

def deaf(matrix):
    signal.pthread_sigmask(signal.SIG_BLOCK, [{sent}])
    os.kill(os.getpid(), {sent})
    time.sleep({seconds})
    print("call ended", flush=True)

signal.signal(signal.SIGINT, signal.default_int_handler)
np.linalg.eigh = deaf
atexit.register(print, "tidied", flush=True)
{action}
"""


def interrupted(folder, action, sent, seconds):
    rng = np.random.default_rng(0)
    rows = [",".join(map(str, [f"s{i}", *rng.integers(2, size=30)])) for i in range(40)]
    header = ",".join(["sample", *(f"g{j}" for j in range(30))])
    (folder / "x.csv").write_text("\n".join([header, *rows]))
    (folder / "y.csv").write_text("sample,y\n" + "".join(f"s{i},{i % 2}\n" for i in range(40)))
    code = INTERRUPTED.format(action=action, sent=int(sent), seconds=seconds)
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_the_command_leaves_a_decomposition_at_once_and_tidies_up(tmp_path, sent, status):
    arguments = [
        "scan",
        "--matrix",
        "x.csv",
        "--samples",
        "y.csv",
        "--label",
        "y",
        "--adjust",
        "lmm",
    ]
    # An ordinary exit would shut OpenBLAS down during the call, which can hang.
    action = f"try: main({arguments})\nfinally: print('ordinary exit')"
    done = interrupted(tmp_path, action, sent, 60)
    assert (done.returncode, done.stdout) == (status, "tidied\n")


def test_a_script_does_not_shut_blas_down_during_a_decomposition(tmp_path):
    action = "kmerit.scan(matrix='x.csv', samples='y.csv', label='y', adjust='lmm')"
    done = interrupted(tmp_path, action, signal.SIGINT, 1)
    assert "KeyboardInterrupt" in done.stderr
    assert done.stdout == "call ended\ntidied\n"


def test_blas_gets_its_threads_back(cohort):
    with threadpool_limits(2, "blas"):
        before = {each["filepath"]: each["num_threads"] for each in threadpool_info()}
        cohort.scan(cohort.trait(), adjust="lmm")
        with pytest.raises(kmerit.InputError):
            cohort.scan(cohort.age, covariate="age")
        after = {each["filepath"]: each["num_threads"] for each in threadpool_info()}
    assert 2 in before.values()
    assert before.items() <= after.items()


def test_labels_with_the_same_samples_share_one_decomposition(cohort, monkeypatch):
    calls, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: calls.append(1) or eigh(matrix))
    frame = cohort.scan(cohort.trait(), adjust="lmm", label="lineage", label_type="categories")
    assert frame["label"].n_unique() == 6
    assert len(calls) == 1

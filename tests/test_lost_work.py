"""Full disks, hang-ups and runs that meet: none may lose work or pass for a success."""

import os
import random
import resource
import signal
import subprocess
import sys
import time

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from kmerit import Index, InputError
from kmerit.files.locking import locked
from kmerit.files.output import write_frame
from support import random_dna

KMERIT = [sys.executable, "-m", "kmerit"]


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    for name in "abc":
        (tmp_path / f"{name}.fa").write_text(f">{name}\n{random_dna(rng, 3000)}\n")


@pytest.mark.parametrize("target", [[], ["-o", "x.parquet"]], ids=["unbuffered", "parquet"])
def test_a_full_disk_is_a_failure(tmp_path, target):
    with open("out.tsv", "wb") as output:
        done = subprocess.run(
            [*KMERIT, "scan", "a.fa", "b.fa", "-q", *target],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        )
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "cannot write it" in done.stderr.splitlines()[-1]
    assert not [*tmp_path.glob("*parquet*")]


@pytest.mark.parametrize("name", ["x.tsv", "x.csv.gz", "x.parquet"])
def test_a_table_can_be_written_in_pieces(tmp_path, name):
    frame = pl.DataFrame({"feature": list("ACGTN"), "n": range(5)})
    write_frame(iter([frame[:0], frame[:2], frame[2:]]), name)
    separator = "\t" if "tsv" in name else ","
    found = pl.read_parquet(name) if "parquet" in name else pl.read_csv(name, separator=separator)
    assert_frame_equal(found, frame)
    assert not [*tmp_path.glob(".*")]


HANG_UP = """
import os, signal, sys, kmerit
from kmerit.cli import main

def hang_up(index, path):
    assert os.listdir("spill")
    os.kill(os.getpid(), signal.SIGHUP)

kmerit.Index.save = hang_up
main("index a.fa b.fa --shard 1/2 --temp-dir spill -o x.kmi".split())
"""


@pytest.mark.parametrize(("inherited", "status"), [(signal.SIG_DFL, 129), (signal.SIG_IGN, 0)])
def test_a_hang_up_removes_the_spill_and_respects_nohup(inherited, status):
    os.mkdir("spill")
    done = subprocess.run(
        [sys.executable, "-c", HANG_UP], preexec_fn=lambda: signal.signal(signal.SIGHUP, inherited)
    )
    assert (done.returncode, os.listdir("spill")) == (status, [])


def test_a_second_append_waits_for_the_first():
    Index.build("a.fa").save("x.kmi")
    with locked("x.kmi"):
        command = [*KMERIT, "index", "c.fa", "--append", "-o", "x.kmi"]
        second = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert "Waiting" in second.stderr.readline()
        Index.build("b.fa", append="x.kmi").save("x.kmi")
    second.communicate()
    assert (second.returncode, Index.open("x.kmi").samples) == (0, list("abc"))


def test_saving_over_another_runs_append_is_refused():
    Index.build("a.fa").save("x.kmi")
    first = Index.build("b.fa", append="x.kmi")
    second = Index.build("c.fa", append=Index.open("x.kmi"))
    first.save("x.kmi")
    first.save("x.kmi")
    with pytest.raises(InputError, match="another run changed it"):
        second.save("x.kmi")
    assert Index.open("x.kmi").samples == list("ab")


def test_an_index_outlives_its_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, dashboard_address=None, n_workers=1) as client:
        index = Index.build({"a": "GATTACA", "b": "CCCCCCC"}, k=5, client=client)
    assert index.query(["GATTACA"])["present"].to_list() == [True, False]


def test_the_workflow_follows_genomes_and_passes_memory_on(tmp_path):
    pytest.importorskip("snakemake")
    (tmp_path / "s.tsv").write_text("sample\tpath\tdrug\na\ta.fa\tR\nb\tb.fa\tS\n")
    (tmp_path / "index").mkdir()
    for name in ("index/shard-1-of-1.kmi", "index/cohort.kmi", "ranking.tsv"):
        (tmp_path / name).touch()
    os.utime("b.fa", (time.time() + 60,) * 2)
    snakefile = os.path.join(os.path.dirname(__file__), "../examples/snakemake/Snakefile")
    flags = "-np --set-resources shard:mem_mb=777 --config samples=s.tsv label=drug shards=1"
    command = [sys.executable, "-m", "snakemake", "-s", snakefile, *flags.split()]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    assert "--memory 777M" in done.stdout + done.stderr

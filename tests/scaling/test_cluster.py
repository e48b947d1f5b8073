"""A real two-worker Dask cluster on loopback."""

import os
import pickle
import shutil
import signal
import socket
from itertools import product

import polars as pl
import pytest

import kmerit
from kmerit import Index, InputError
from kmerit.resources.options import Resources
from support import cli

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def ranking(table, *index, **options):
    return kmerit.scan(*index, samples=table, label="drug", **options).write_csv()


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.parametrize("options", [{}, {"collapse": False}, {"adjust": "lmm"}], ids=str)
def test_both_workers_give_the_ranking_of_one_process(table, client, tmp_path, options):
    before = tasks_done(client)
    assert ranking(table, client=client, temp_dir=tmp_path, **options) == ranking(table, **options)
    assert all(count > before[worker] for worker, count in tasks_done(client).items())
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("most_dense", [0, 1000], ids=["iterative", "dense"])
def test_loci_and_quantities_are_the_same(table, client, monkeypatch, most_dense):
    monkeypatch.setattr("kmerit.index.kinship.MAX_DENSE", most_dense)
    samples = pl.read_csv(table, separator="\t").drop("path").with_row_index("row")
    samples = samples.with_columns(level=3 * (pl.col("drug") == "R") + pl.col("row") % 7 / 4)
    whole, sharded = Index.build(samples=table), Index.build(samples=table, shard="1/1")
    for function, label in product((kmerit.find_loci, kmerit.scan), ("drug", "level")):
        before = sum(tasks_done(client).values())
        expected = function(whole, samples=samples, label=label)
        assert expected.height
        assert function(sharded, samples=samples, label=label, client=client).equals(expected)
        assert sum(tasks_done(client).values()) > before


def test_the_command_line_takes_an_address(table, client):
    command = "scan", "--samples", table, "--label", "drug"
    clustered = cli(*command, "--scheduler", client.scheduler.address)
    assert (clustered.returncode, clustered.stderr) == (0, (alone := cli(*command)).stderr)
    assert clustered.stdout == alone.stdout


def test_an_open_index_is_scanned_on_the_workers(table, client):
    index = Index.build(samples=table, shard="1/1")
    before = sum(tasks_done(client).values())
    assert ranking(table, index, client=client) == ranking(table)
    assert sum(tasks_done(client).values()) > before


@pytest.mark.parametrize("nth_task", [3, 15], ids=["while building", "while scanning"])
def test_a_killed_worker_changes_nothing(table, client, tmp_path, nth_task):
    class Die(distributed.WorkerPlugin):
        """Kills the worker that starts the cluster's nth task."""

        def transition(self, key, start, finish, **_):
            if finish == "executing":
                with open(tmp_path / "started", "ab", buffering=0) as started:
                    started.write(b".")
                    if started.tell() == nth_task:
                        os.kill(os.getpid(), signal.SIGKILL)

    client.wait_for_workers(2)
    before = set(client.run(os.getpid).values())
    client.register_plugin(Die(), name="die")
    found = ranking(table, client=client, temp_dir=tmp_path)
    client.wait_for_workers(2)
    client.unregister_worker_plugin("die")
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert found == ranking(table)
    assert os.listdir(tmp_path) == ["started"]


def test_a_file_that_workers_cannot_see_is_named(table, client, tmp_path):
    index = Index.build(samples=table, client=client, temp_dir=tmp_path)
    shutil.rmtree(next(tmp_path.iterdir()))
    with pytest.raises(InputError, match="file system that any workers share"):
        ranking(table, index, client=client)


def test_a_task_gets_one_thread(client):
    threads = Resources(threads=6, client=client).n_threads
    assert (threads, pickle.loads(pickle.dumps(threads))) == (6, 1)


def test_a_bad_scheduler_or_client_is_refused(table, client):
    import dask

    with pytest.raises(InputError, match="not both"):
        ranking(table, client=client, scheduler=client.scheduler.address)
    with pytest.raises(InputError, match=r"must be a distributed\.Client"):
        ranking(table, client="tcp")
    # Our own port, on which nothing listens.
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            ranking(table, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")

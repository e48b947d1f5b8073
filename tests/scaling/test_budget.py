"""The promise of --memory, and what a run leaves behind."""

import os
import platform
import re
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import kmerit
from kmerit import InputError
from kmerit.resources.budget import machine_limit, parse_size
from support import cli

# Runs the command line, then prints the peak of this process alone, in KiB.
MEASURED = """
import atexit, re, sys
from kmerit.cli import main
status = lambda: open("/proc/self/status").read()
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status())[1], file=sys.stderr))
main()
"""


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """Two folders with 16 million unrelated bases, which take over 200 MB to hold whole."""
    rng, letters = np.random.default_rng(0), bytes(b"ACGT"[byte % 4] for byte in range(256))
    folders = [tmp_path_factory.mktemp(name) for name in "ab"]
    for path in (folder / f"{folder.name}-{n}.fa" for folder in folders for n in range(20)):
        contigs = (rng.bytes(4000).translate(letters) for _ in range(100))
        path.write_bytes(b"".join(b">c\n%s\n" % contig for contig in contigs))
    return folders


@pytest.fixture(scope="module")
def least(classes):
    refused = cli("scan", *classes, "--memory", "20M")
    assert refused.returncode == 1
    return re.search(r"least that would work is --memory (\d+M)", refused.stderr)[1]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("collapse", ["--collapse", "--no-collapse"])
def test_the_least_budget_is_kept_and_changes_nothing(classes, least, tmp_path, collapse):
    command = ["scan", *classes, collapse, "--threads", "2", "--top", "100"]
    limits = ["--memory", least, "--temp-dir", tmp_path]
    tight = subprocess.run(
        [sys.executable, "-c", MEASURED, *command, *limits], capture_output=True, text=True
    )
    assert tight.returncode == 0, tight.stderr
    assert int(tight.stderr.split()[-1]) * 1024 <= parse_size(least)
    assert tight.stdout == cli(*command).stdout
    assert not os.listdir(tmp_path)


HOST = """
import ctypes, kmerit
class Info(ctypes.Structure):
    _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]
libc = ctypes.CDLL(None)
libc.mallinfo2.restype = Info
kmerit.scan(["ACGTACGTACGTAA"], ["TTGACCATGACCAT"], k=11, memory="1G")
mapped = libc.mallinfo2().field3
block = bytearray(16 << 20)
print(libc.mallinfo2().field3 - mapped)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc's allocator")
def test_after_a_budget_the_host_does_not_map_each_large_block_afresh():
    done = subprocess.run([sys.executable, "-c", HOST], capture_output=True, text=True, check=True)
    assert done.stdout == "0\n"


def test_a_ranking_too_large_for_the_budget_is_refused(classes, least, tmp_path):
    options = "--top", 0, "--no-collapse", "--memory", least, "--temp-dir", tmp_path
    refused = cli("scan", *classes, *options)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "a lower --top" in refused.stderr
    assert not os.listdir(tmp_path)


def test_a_small_budget_is_refused_before_any_input_is_read():
    with pytest.raises(InputError, match=r"fit in --memory 1M\. The least that would work"):
        kmerit.scan("absent.fa", memory="1M")


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_nothing(classes, least, tmp_path, sent, status):
    options = ["--memory", least, "--temp-dir", tmp_path, "-o", tmp_path / "out.kmi"]
    with subprocess.Popen(
        [sys.executable, "-m", "kmerit", "index", *classes, *options],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not os.listdir(tmp_path) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(sent)
    assert process.returncode == status
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("most_bytes", "message"),
    [(10_000, "Give --temp-dir"), (500_000, "Give --temp-dir"), (30_000_000, "has room")],
    ids=["spill", "part", "output"],
)
def test_a_full_disk_is_explained_and_leaves_nothing(classes, least, tmp_path, most_bytes, message):
    failed = cli(
        *("index", *classes, "--memory", least, "--temp-dir", tmp_path, "-o", tmp_path / "out.kmi"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
    )
    assert failed.returncode == 1
    assert message in failed.stderr
    assert not os.listdir(tmp_path)


def test_bad_input_after_a_spill_leaves_nothing(table, cramped, tmp_path):
    (tmp_path / "bad.fa").write_text(">c\nACGT1234\n")
    with pytest.raises(InputError, match=r"bad\.fa, line 2") as _kept_traceback:
        kmerit.Index.build(table.parent, tmp_path / "bad.fa", k=31, temp_dir=tmp_path)
    assert os.listdir(tmp_path) == ["bad.fa"]


def test_a_missing_temp_dir_is_refused(tmp_path):
    with pytest.raises(InputError, match="must be a folder"):
        kmerit.scan(["ACGT"], temp_dir=tmp_path / "absent")


def test_sizes():
    sizes = ["2G", "2g", "2 GB", "2GiB", "2048M", "2.0G", "2147483648", 2**31, np.int64(2**31)]
    assert {parse_size(size) for size in sizes} == {2**31}
    assert parse_size("1.5T") == 3 * 2**39
    for size in ["", "G", "-2G", "1,5G", "2X", "lots", 2.5]:
        with pytest.raises(InputError, match="such as 500M or 2G"):
            parse_size(size)


@pytest.mark.parametrize(
    ("cgroup", "files"),
    [
        ("0::/job/step", {"job/memory.max": "5000", "job/step/memory.max": "max"}),
        ("0::/outside", {"memory.max": "6000", "memory.high": "5000"}),
        ("4:memory:/job\n1:cpu:/\n0::/", {"memory/job/memory.limit_in_bytes": "5000"}),
    ],
)
def test_the_default_heeds_the_cgroup(tmp_path, cgroup, files):
    assert machine_limit(tmp_path) > 2**28
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | {"proc/self/cgroup": cgroup}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert machine_limit(tmp_path) == 5000

"""Timing whole commands, and the real data sets that benchmarks run on.

KMERIT_DATA names the folder of data sets, and KMERIT_SCRATCH the folder for generated files.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("KMERIT_DATA", ROOT.parent / "shared" / "data"))
SCRATCH = Path(os.environ.get("KMERIT_SCRATCH", Path(tempfile.gettempdir()) / "kmerit-bench"))
THREADS = 2

Command = Sequence[object]


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s wall, {self.cpu:.2f} s CPU, {self.megabytes:.0f} MB"


def kmerit(*arguments: object) -> Command:
    return [sys.executable, "-m", "kmerit", *arguments]


def measure(command: Command, repeats: int = 3) -> Cost:
    """Median times and the largest peak memory of a command, which must succeed."""
    costs = [_measure_once(command) for _ in range(repeats)]
    return Cost(
        statistics.median(cost.wall for cost in costs),
        statistics.median(cost.cpu for cost in costs),
        max(cost.megabytes for cost in costs),
    )


def _measure_once(command: Command) -> Cost:
    # GNU time forks from a small process; a child of this one would inherit its peak memory.
    with tempfile.NamedTemporaryFile("r") as usage:
        timed = ["/usr/bin/time", "-o", usage.name, "-f", "%U %S %M", *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
        wall = time.perf_counter() - start
        if done.returncode:
            raise SystemExit(f"{' '.join(timed[5:])} failed:\n{done.stderr.decode()}")
        user, system, kibibytes = map(float, usage.read().split())
    return Cost(wall, user + system, kibibytes * 1024 / 1e6)


def generated(name: str, make: Callable[[Path], None]) -> Path:
    """A scratch folder that `make` fills the first time it is asked for."""
    folder = SCRATCH / name
    if not folder.exists():
        partial = SCRATCH / f"{name}.{os.getpid()}.partial"
        partial.mkdir(parents=True)
        make(partial)
        partial.rename(folder)
    return folder


def cohort(name: str = "ngono_gisp") -> Path:
    """A folder with `samples.tsv` and `genomes/`, wrapped at 80 columns as assemblers write."""

    def unpack(folder: Path) -> None:
        source = DATA / "genomes" / name
        shutil.copy(source / "samples.tsv", folder)
        unzip = "--use-compress-program=zstd --long=27"
        subprocess.run(["tar", unzip, "-xf", source / "genomes.tar.zst", "-C", folder], check=True)
        for path in folder.glob("genomes/*.fa"):
            lines = []
            for line in path.read_bytes().splitlines():
                wrapped = (line[i : i + 80] for i in range(0, len(line), 80))
                lines.extend([line] if line.startswith(b">") else wrapped)
            path.write_bytes(b"\n".join([*lines, b""]))

    return generated(name, unpack)


def kmc(files: Sequence[Path], k: int = 31, gigabytes: int = 4, *flags: str) -> Cost:
    """KMC's bare count of FASTA files. Benchmarks that `all.py` starts share one measurement."""
    memo = Path(os.environ["KMERIT_KMC_MEMO"]) if "KMERIT_KMC_MEMO" in os.environ else None
    known = json.loads(memo.read_text()) if memo and memo.exists() else {}
    key = f"{min(files)} {len(files)} {k} {gigabytes} {flags}"
    if key not in known:
        with tempfile.TemporaryDirectory(dir=SCRATCH) as work:
            listing = Path(work, "files")
            listing.write_text("".join(f"{path}\n" for path in files))
            for path in files:
                path.read_bytes()  # Warms the page cache.
            options = [f"-k{k}", "-ci1", f"-t{THREADS}", f"-m{gigabytes}", *(flags or ["-fm"])]
            command = ["kmc", *options, f"@{listing}", Path(work, "out"), work]
            cost = measure(command, repeats=1)
            known[key] = vars(cost if cost.wall > 5 else measure(command, repeats=5))
        if memo:
            memo.write_text(json.dumps(known))
    return Cost(**known[key])


def compare(title: str, ours: Cost, peer_name: str, peer: Cost) -> None:
    print(f"{title}: {peer.wall / ours.wall:.2f} times as fast as {peer_name}")
    print(f"    kmerit: {ours}\n    {peer_name}: {peer}", flush=True)

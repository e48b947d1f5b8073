"""A billion k-mers in 2 GB, ten times the genomes, and a second Dask worker.

Name sections to run only those, and add `small` for a tenth of the size. The inputs take 8 GB and
a few minutes to make the first time.
"""

import json
import sys
import tempfile
from functools import cache
from pathlib import Path

from harness import SCRATCH, THREADS, Cost, kmc, kmerit, measure
from peers import against_kmc
from scaling_inputs import CONTIG_BASES, CONTIGS, descendants, unrelated

BUDGET_GB = 2


def _scan(table: Path, *options: object) -> Cost:
    return measure(kmerit("scan", "--samples", table, "--label", "drug", *options), repeats=1)


def budget(work: Path, scale: int) -> None:
    folder, index = unrelated(20 * scale), work / "unrelated.kmi"
    table, summary = folder / "samples.tsv", work / "summary.json"
    limits = "--threads", THREADS, "--memory", f"{BUDGET_GB}G", "--temp-dir", work
    peer = cache(lambda: kmc(sorted(folder.glob("*.fa")), 31, BUDGET_GB, "-fm", "-sm"))
    command = kmerit("index", "--samples", table, "-o", index, "--summary", summary, *limits)
    costs = {"index": measure(command, repeats=1)}
    facts = json.loads(summary.read_text())
    print(
        f"{facts['samples'] * CONTIGS * CONTIG_BASES:,} unrelated bases, {facts['n_kmers']:,} "
        f"31-mers: {facts['parts']} parts in {index.stat().st_size / 1e6:,.0f} MB"
    )
    index.unlink()
    costs["scan --no-collapse"] = _scan(table, "--no-collapse", *limits)
    costs["scan, which collapses them all"] = _scan(table, *limits)
    for title, cost in costs.items():
        used = cost.megabytes * 1e6 / (BUDGET_GB << 30)
        print(f"{title}, in {used:.0%} of {BUDGET_GB} GiB: {cost}")
        against_kmc("    in the same memory", cost, peer)


def samples(work: Path, scale: int) -> None:
    n = 1100 * scale
    folder, options = descendants(n), ("--threads", THREADS, "--temp-dir", work)
    for path in folder.iterdir():
        path.read_bytes()  # Warms the page cache.
    few, many = (_scan(folder / table, *options) for table in ("tenth.tsv", "samples.tsv"))
    print(f"{n:,} genomes take {many.wall / few.wall:.1f} times as long as {n // 10:,}")
    print(f"    {n // 10:,}: {few}\n    {n:,}: {many}", flush=True)
    print(f"    with --adjust pcs: {_scan(folder / 'samples.tsv', '--adjust', 'pcs', *options)}")


def workers(work: Path, scale: int) -> None:
    import time

    from distributed import Client, LocalCluster

    from kmerit import Index, scan

    table, index = unrelated(20 * scale) / "samples.tsv", work / "sharded.kmi"
    Index.build(samples=table, shard="1/1", threads=THREADS, temp_dir=work).save(index)
    walls = []
    for n in (1, 2):
        cluster = LocalCluster(n_workers=n, threads_per_worker=1, dashboard_address=None)
        with cluster, Client(cluster) as client:
            times = []
            for _ in range(2):  # The first also imports kmerit on the workers.
                start = time.perf_counter()
                scan(index, samples=table, label="drug", collapse=False, client=client)
                times.append(time.perf_counter() - start)
        walls.append(min(times))
    print(f"Scanning a sharded index: two workers are {walls[0] / walls[1]:.2f} times as fast")
    print(f"    one: {walls[0]:.2f} s wall\n    two: {walls[1]:.2f} s wall", flush=True)


SECTIONS = (budget, samples, workers)


def main(*words: str) -> None:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    for section in [section for section in SECTIONS if section.__name__ in words] or SECTIONS:
        with tempfile.TemporaryDirectory(dir=SCRATCH) as work:
            section(Path(work), 1 if "small" in words else 10)


if __name__ == "__main__":
    main(*sys.argv[1:])

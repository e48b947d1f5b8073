"""Inputs that share nothing, beside KMC: random genomes, reads as samples, one long record."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from harness import SCRATCH, THREADS, generated, kmc, kmerit
from peers import against_before, against_kmc, against_peers


def random_lines(rng: np.random.Generator, count: int, width: int) -> list[bytes]:
    letters = np.frombuffer(b"ACGT", np.uint8)[rng.integers(4, size=(count, width), dtype=np.uint8)]
    return [row.tobytes() for row in letters]


def make_genomes(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for number in range(40):
        path = folder / "ab"[number % 2] / f"{number}.fa"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"\n".join([b">contig", *random_lines(rng, 5_000_000 // 80, 80), b""]))


def make_reads(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for name in "ab":
        reads = enumerate(random_lines(rng, 500_000, 100))
        (folder / f"{name}.fa").write_bytes(b"".join(b">read%d\n%s\n" % read for read in reads))


def make_record(megabases: int, folder: Path) -> None:
    [record] = random_lines(np.random.default_rng(0), 1, megabases * 10**6)
    (folder / "record.fa").write_bytes(b">record\n%s\n" % record)


def main() -> None:
    folder, summary = generated("random_genomes", make_genomes), SCRATCH / "summary.json"
    command = kmerit("scan", folder / "a", folder / "b", "--threads", THREADS, "--summary", summary)
    files = sorted(folder.glob("*/*.fa"))
    ours = against_peers("40 random genomes of 5 Mbase", command, files, repeats=1)
    distinct = json.loads(summary.read_text())["labels"][0]["screens"][0]["screened"]
    print(f"    {ours.megabytes * 1e6 / distinct:.1f} bytes for each of {distinct:,} k-mers")

    files = sorted(generated("random_reads", make_reads).iterdir())
    title = "A million reads, k = 8"
    ours = against_before(title, kmerit("scan", *files, "-k", 8, "--threads", THREADS))
    against_kmc(title, ours, lambda: kmc(files, 8))

    costs = []
    for megabases in (20, 200):
        folder = generated(f"one_record-{megabases}", partial(make_record, megabases))
        command = kmerit("index", folder, "-o", SCRATCH / "record.kmi", "--threads", THREADS)
        costs.append(against_before(f"One record of {megabases} Mbase", command, repeats=1))
    print(f"    ten times the length takes {costs[1].cpu / costs[0].cpu:.1f} times the CPU")


if __name__ == "__main__":
    main()

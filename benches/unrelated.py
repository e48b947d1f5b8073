"""Inputs that share nothing, beside KMC: random genomes, and a million reads as samples."""

import json
from pathlib import Path

import numpy as np

from harness import SCRATCH, THREADS, compare, generated, kmc, kmerit, measure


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


def main() -> None:
    folder, summary = generated("random_genomes", make_genomes), SCRATCH / "summary.json"
    peer = kmc(sorted(folder.glob("*/*.fa")))
    ours = measure(
        kmerit("scan", folder / "a", folder / "b", "--threads", THREADS, "--summary", summary)
    )
    compare("40 random genomes of 5 Mbase", ours, "KMC", peer)
    distinct = json.loads(summary.read_text())["labels"][0]["screens"][0]["screened"]
    print(f"    {ours.megabytes * 1e6 / distinct:.1f} bytes for each of {distinct:,} k-mers")

    files = sorted(generated("random_reads", make_reads).iterdir())
    peer = kmc(files, 8)
    ours = measure(kmerit("scan", *files, "-k", 8, "--threads", THREADS), repeats=7)
    compare("A million reads, k = 8", ours, "KMC", peer)


if __name__ == "__main__":
    main()

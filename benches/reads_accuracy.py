"""Reads simulated from 20 genomes at 30× with 1% errors, against the assemblies."""

from pathlib import Path

import numpy as np
import polars as pl

import kmerit
from harness import DATA, SCRATCH, cohort, generated

LENGTH, DEPTH, ERROR_RATE = 150, 30, 0.01


def simulate(genome: Path, target: Path, rng: np.random.Generator) -> None:
    records = (record.partition(b"\n")[2] for record in genome.read_bytes().split(b">")[1:])
    # Reads run off the ends of a contig, as real ones do; what lies beyond is unknown.
    joined = (b"N" * LENGTH).join([b"", *(record.replace(b"\n", b"") for record in records), b""])
    codes = np.full(256, 4, np.uint8)
    codes[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2
    windows = np.lib.stride_tricks.sliding_window_view(
        codes[np.frombuffer(joined, np.uint8)], LENGTH
    )
    reads = windows[rng.integers(len(windows), size=DEPTH * len(joined) // LENGTH)]
    reads[::2] = np.array([3, 2, 1, 0, 4], np.uint8)[reads[::2, ::-1]]
    flat = reads.reshape(-1)
    wrong = rng.integers(flat.size, size=int(flat.size * ERROR_RATE))
    wrong = wrong[flat[wrong] < 4]
    flat[wrong] = (flat[wrong] + rng.integers(1, 4, len(wrong))) % 4
    template = np.frombuffer(b"@r\n%s\n+\n%s\n" % (b"N" * LENGTH, b"5" * LENGTH), np.uint8)
    text = np.tile(template, (len(reads), 1))
    text[:, 3 : 3 + LENGTH] = np.frombuffer(b"ACGTN", np.uint8)[reads]
    text.tofile(target)


def assemblies() -> list[Path]:
    return sorted(cohort().glob("genomes/*.fa"))[::55][:20]


def read_sets() -> Path:
    def make(folder: Path) -> None:
        rng = np.random.default_rng(0)
        for genome in assemblies():
            simulate(genome, folder / f"{genome.stem}.fq", rng)

    return generated("simulated_reads", make)


def main() -> None:
    expected = pl.read_csv(DATA / "genomes" / "ngono_gisp" / "expected.tsv", separator="\t")
    kmers = expected.filter(pl.col("locus").is_in(["gyrA", "parC"]))["kmer"].to_list()
    counts, sizes = [], []
    for inputs in (assemblies(), [read_sets()]):
        summary: dict[str, object] = {}
        index = kmerit.Index.build(*inputs, summary=summary)
        index.save(SCRATCH / "twenty.kmi")
        counts.append(index.matrix(kmers, sparse=True).sum(axis=0))
        sizes.append((SCRATCH / "twenty.kmi").stat().st_size)
        print(summary["notes"])
    print(f"Equal counts: {np.sum(counts[0] == counts[1])} of {len(kmers)} gyrA and parC k-mers")
    print(f"The index of the reads is {sizes[1] / sizes[0]:.3f} times the size")


if __name__ == "__main__":
    main()

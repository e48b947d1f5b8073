"""The generated inputs of `scaling.py`. Each is a folder with `samples.tsv`, labelled by `drug`."""

import csv
import random
from pathlib import Path

import numpy as np
import pyarrow as pa

from harness import cohort, generated

LABEL = "ciprofloxacin"
CONTIGS, CONTIG_BASES = 100, 50_000
MUTATIONS, IMPORTS, IMPORT_BASES, ANCHOR = 20, 3, 10_000, 40


def _write_table(path: Path, files: list[str], labels: list[str]) -> None:
    rows = (f"s{n}\t{row[0]}\t{row[1]}\n" for n, row in enumerate(zip(files, labels, strict=True)))
    path.write_text("sample\tpath\tdrug\n" + "".join(rows))


def unrelated(n_genomes: int) -> Path:
    """Random genomes of 5 million bases, so that nearly every 31-mer is in just one."""

    def make(folder: Path) -> None:
        rng, letters = np.random.default_rng(0), bytes(b"ACGT"[byte % 4] for byte in range(256))
        files = [f"{number}.fa" for number in range(n_genomes)]
        for name in files:
            contigs = (rng.bytes(CONTIG_BASES).translate(letters) for _ in range(CONTIGS))
            (folder / name).write_bytes(b"".join(b">c\n%s\n" % contig for contig in contigs))
        _write_table(folder / "samples.tsv", files, ["RS"[n % 2] for n in range(n_genomes)])

    return generated(f"unrelated-{n_genomes}", make)


def descendants(n_genomes: int) -> Path:
    """Gonococcal genomes, each with new mutations and with stretches taken from others.

    They are compressed with zstd, so that all fit in the page cache. `tenth.tsv` lists the first
    tenth, in which every real genome is a parent about as often.
    """

    def make(folder: Path) -> None:
        source, rng = cohort(), random.Random(0)
        with (source / "samples.tsv").open() as table:
            rows = [
                row for row in csv.DictReader(table, delimiter="\t") if row[LABEL] in ("R", "S")
            ]
        parents = [_unwrapped(source / row["path"]) for row in rows]
        files = [f"{number}.fa.zst" for number in range(n_genomes)]
        for number, name in enumerate(files):
            genome = bytearray(parents[number % len(parents)])
            for donor in rng.sample(parents, IMPORTS):
                _recombine(genome, donor, rng)
            for place in rng.sample(range(len(genome)), MUTATIONS):
                if genome[place] in b"ACGT":
                    genome[place] = rng.choice(b"ACGT".replace(genome[place : place + 1], b""))
            (folder / name).write_bytes(pa.compress(genome, "zstd"))
        labels = [rows[number % len(rows)][LABEL] for number in range(n_genomes)]
        _write_table(folder / "samples.tsv", files, labels)
        _write_table(folder / "tenth.tsv", files[: n_genomes // 10], labels[: n_genomes // 10])

    return generated(f"descendants-{n_genomes}", make)


def _unwrapped(path: Path) -> bytes:
    records = (record.partition(b"\n")[2] for record in path.read_bytes().split(b">")[1:])
    return b"".join(b">c\n%s\n" % record.replace(b"\n", b"") for record in records)


def _recombine(genome: bytearray, donor: bytes, rng: random.Random) -> None:
    """Replace a stretch with the donor's, between two anchors that they share."""
    for _ in range(20):
        start = rng.randrange(len(genome) - IMPORT_BASES)
        end = start + rng.randrange(IMPORT_BASES // 10, IMPORT_BASES - ANCHOR)
        first = donor.find(genome[start : start + ANCHOR])
        last = donor.find(genome[end : end + ANCHOR], first, first + 2 * IMPORT_BASES)
        if 0 <= first < last:
            genome[start:end] = donor[first:last]
            return

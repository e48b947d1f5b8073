"""A diverse species beside KMC and an earlier build: 1% divergence, with recombination, and an
accessory genome that is 30% of each sample."""

from pathlib import Path

import numpy as np

from harness import THREADS, generated, kmerit
from peers import against_peers

GENOMES, CONTIGS = 300, 60
CORE, ACCESSORY, ISLAND = 1_400_000, 600_000, 10_000
DIVERGENCE = 0.01
# A sample has one in three of the species' islands.
ISLANDS = 3 * ACCESSORY // ISLAND
IMPORT_BASES, IMPORTS_PER_MUTATION = 2_000, 0.02
LETTERS = np.frombuffer(b"ACGT", np.uint8)


def population(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Every sample's alleles of the core and of all islands, and which islands it has.

    Lineages split as in Kingman's coalescent, where two samples are 2 units of time apart on
    average. Meanwhile they mutate, import stretches from each other, and gain and lose islands.
    """
    length = CORE + ISLANDS * ISLAND
    bases, islands = np.empty((GENOMES, length), np.uint8), np.empty((GENOMES, ISLANDS), bool)
    bases[0], islands[0] = rng.integers(4, size=length), rng.random(ISLANDS) < 1 / 3
    for alive in range(2, GENOMES + 1):
        parent = rng.integers(alive - 1)
        bases[alive - 1], islands[alive - 1] = bases[parent], islands[parent]
        time = 2 / (alive * (alive - 1))
        n = int(alive * length * time * DIVERGENCE / 2)
        rows, places = rng.integers(alive, size=n), rng.integers(length, size=n)
        bases[rows, places] ^= rng.integers(1, 4, n, np.uint8)
        for start in rng.integers(length - IMPORT_BASES, size=int(n * IMPORTS_PER_MUTATION)):
            taker, donor = rng.integers(alive, size=2)
            bases[taker, start : start + IMPORT_BASES] = bases[donor, start : start + IMPORT_BASES]
        redrawn = rng.random((alive, ISLANDS)) < 2 * time
        islands[:alive][redrawn] = rng.random(redrawn.sum()) < 1 / 3
    return bases, islands


def make(folder: Path) -> None:
    rng = np.random.default_rng(0)
    bases, islands = population(rng)
    rows = ["sample\tpath\tdrug\n"]
    for number, (alleles, has) in enumerate(zip(bases, islands, strict=True)):
        genome = alleles[np.concatenate([np.ones(CORE, bool), has.repeat(ISLAND)])]
        lines = []
        for contig in np.split(genome, np.sort(rng.integers(len(genome), size=CONTIGS - 1))):
            text = LETTERS[3 - contig[::-1] if rng.random() < 0.5 else contig].tobytes()
            lines += [b">contig", *(text[i : i + 80] for i in range(0, len(text), 80))]
        (folder / f"{number}.fa").write_bytes(b"\n".join([*lines, b""]))
        rows.append(f"s{number}\t{number}.fa\t{'RS'[rng.integers(2)]}\n")
    (folder / "samples.tsv").write_text("".join(rows))


def main() -> None:
    folder = generated("diverse", make)
    table = "--samples", folder / "samples.tsv", "--label", "drug"
    command = kmerit("scan", *table, "--threads", THREADS)
    against_peers(f"{GENOMES} diverse genomes", command, sorted(folder.glob("*.fa")))


if __name__ == "__main__":
    main()

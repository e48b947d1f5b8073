"""How often `kmerit motifs` finds a planted motif, reports a false one, or names a real one.

Arguments choose among the parts: hard, null, grid, names, matches. The grid runs STREME too when
`streme` is on PATH.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from harness import DATA
from kmerit import find_motifs
from kmerit.motifs.known import read_motifs
from kmerit.motifs.matching import best_match

JASPAR = DATA / "binding" / "jaspar"
YEAST = DATA / "binding" / "yeast"
LETTERS = np.frombuffer(b"ACGT", np.uint8)
# Width, the share of class A with a site, and the chance that each base of a site is redrawn.
GRID = [
    *((6, rate, 0) for rate in (0.08, 0.16)),
    *((width, rate, 0) for width in (8, 12) for rate in (0.03, 0.06)),
    *((width, rate, 0.15) for width in (10, 16) for rate in (0.06, 0.12)),
]
GRID_SAMPLES, GRID_LENGTH, GRID_SEEDS = 500, 60, 2


def sequences(rng, count, length, word="", rate=0.0, noise=0.0) -> list[str]:
    codes = rng.integers(4, size=(count, length))
    site = np.array(["ACGT".index(base) for base in word])
    for row in rng.permutation(count)[: round(rate * count)]:
        own = np.where(rng.random(len(site)) < noise, rng.integers(4, size=len(site)), site)
        start = rng.integers(length - len(site) + 1)
        codes[row, start : start + len(site)] = own if rng.random() < 0.5 else 3 - own[::-1]
    return [row.tobytes().decode() for row in LETTERS[codes]]


def is_like(matrix, word: str, needed: int) -> bool:
    """Whether, at some shift on either strand, so many of its commonest bases are the word's."""
    found, wanted = np.argmax(matrix, axis=1), np.eye(4)[["ACGT".index(base) for base in word]]
    for strand in (np.eye(4)[found], np.eye(4)[3 - found[::-1]]):
        agreeing = sum(np.correlate(strand[:, base], wanted[:, base], "full") for base in range(4))
        if agreeing.max() >= needed:
            return True
    return False


def hard() -> None:
    """Short reads that a motif nearly fills, and a rare site."""
    cases = [("TAATTTAATTA", length, 1.0) for length in (14, 20, 30, 40)]
    for word, length, rate in [*cases, ("GCGTACCTAG", 100, 0.02)]:
        whole = {"random DNA": 0, "its shuffle": 0}
        for seed in range(10):
            rng = np.random.default_rng(seed)
            a, b = sequences(rng, 1000, length, word, rate), sequences(rng, 1000, length)
            for name, against in zip(whole, (b, None), strict=True):
                found = find_motifs(a, against, top=1, details=True, seed=seed, threads=1)
                whole[name] += any(is_like(m.to_list(), word, len(word)) for m in found["matrix"])
        told = ", ".join(f"{count} of 10 against {name}" for name, count in whole.items())
        print(f"{word} in {rate:.0%} of 1,000 {length}-mers, found whole: {told}", flush=True)


def null() -> None:
    for count, length, lone in ((1000, 100, False), (300, 30, True)):
        p = []
        for seed in range(100):
            rng = np.random.default_rng(seed)
            a, b = (sequences(rng, count, length) for _ in "ab")
            # A run with the default --max-p ends after two misses.
            found = find_motifs(a, None if lone else b, top=2, max_p=1, threads=1)
            p.append(10 ** found["log10_p"].to_numpy())
        every, against = np.concatenate(p), "their shuffle" if lone else "others"
        print(
            f"{count:,} random {length}-mers against {against}: "
            f"{sum(run.min() <= 0.01 for run in p)} of 100 runs report a motif; "
            f"{np.mean(every <= 0.05):.1%} of matrices have p ≤ 0.05",
            flush=True,
        )


def streme(a: list[str], b: list[str]) -> tuple[np.ndarray, float]:
    """Its first motif and that motif's p-value."""
    with tempfile.TemporaryDirectory() as folder:
        for name, own in (("a", a), ("b", b)):
            Path(folder, name).write_text("".join(f">{name}{n}\n{s}\n" for n, s in enumerate(own)))
        command = ["streme", "--p", "a", "--n", "b", "--dna", "--nmotifs", "1", "--text"]
        text = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True
        ).stdout
        Path(folder, "found").write_text(text)
        # Of one motif, the E-value is the p-value.
        [p] = re.findall(r"nsites= \d+ [EP]= (\S+)", text)
        return read_motifs(Path(folder, "found"))[0].frequencies, float(p)


def grid() -> None:
    """A motif counts if it is first and has three quarters of the word's bases, and six."""
    print(f"Of {GRID_SEEDS} runs: first and significant (first at any p), for kmerit and STREME")
    totals = np.zeros((2, 2), int)
    for cell, (width, rate, noise) in enumerate(GRID):
        counts, needed = np.zeros((2, 2), int), max(6, round(0.75 * width))
        for seed in range(GRID_SEEDS):
            rng = np.random.default_rng([cell, seed])
            [word] = sequences(rng, 1, width)
            a = sequences(rng, GRID_SAMPLES, GRID_LENGTH, word, rate, noise)
            b = sequences(rng, GRID_SAMPLES, GRID_LENGTH)
            ours = find_motifs(a, b, top=1, max_p=1, details=True, threads=1).row(0, named=True)
            right = is_like(ours["matrix"], word, needed)
            counts[0] += right and ours["log10_p"] <= -2, right
            if shutil.which("streme"):
                matrix, p = streme(a, b)
                right = is_like(matrix, word, needed)
                counts[1] += right and p <= 0.05, right
        totals += counts
        print(f"    width {width:2}, {rate:3.0%}, noise {noise:3.0%}: {_told(counts)}", flush=True)
    print(f"    all {len(GRID) * GRID_SEEDS}: {_told(totals)}")


def _told(counts: np.ndarray) -> str:
    return ", ".join(
        f"{sure} ({first})" for sure, first in counts[: 1 + bool(shutil.which("streme"))]
    )


def names() -> None:
    runs = {
        name: ([YEAST / f"{name}.bed"], YEAST / "genome.fa.gz", "fungi")
        for name in ("Reb1", "Abf1")
    }
    for name in ("ctcf", "myc", "gabpa", "rest"):
        files = [DATA / "sequences" / name / f"train_{side}.fa.gz" for side in ("pos", "neg")]
        runs[name] = files, None, "vertebrates"
    for name, (inputs, genome, group) in runs.items():
        known = JASPAR / f"JASPAR2024_CORE_{group}.meme"
        row = find_motifs(*inputs, genome=genome, known_motifs=known, top=1).row(0, named=True)
        print(
            f"{name}: {row['consensus']} is {row['match_name']} ({row['match']}); log10 p is "
            f"{row['match_log10_p']:.1f} for the match, {row['log10_p']:.0f} for the motif and "
            f"{row['central_log10_p']:.0f} for its centring"
        )


def matches() -> None:
    """Queries with no true match: real motifs with their positions and bases scrambled."""
    rng = np.random.default_rng(0)
    library = read_motifs(JASPAR / "JASPAR2024_CORE_vertebrates.meme")
    p = []
    for number in rng.permutation(len(library))[:300]:
        query = rng.permuted(rng.permutation(library[number].frequencies), axis=1)
        p.append(10 ** best_match(query, library, stranded=False).log10_p)
    told = ", ".join(f"{np.mean(np.array(p) <= x):.1%} at p ≤ {x}" for x in (0.2, 0.05, 0.01))
    print(f"Of 300 scrambled motifs, those that match a vertebrate one: {told}")


def main() -> None:
    warnings.filterwarnings("ignore", "Classes A and B differ")
    parts = {part.__name__: part for part in (hard, null, grid, names, matches)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()

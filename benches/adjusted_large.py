"""A mixed-model scan of generated lineages: the iterative path's time, and its agreement with the
dense path where that can run.

Usage: adjusted_large.py [SAMPLES [COMMON_PATTERNS]].
"""

import resource
import sys
import time

import numpy as np

from harness import THREADS
from kmerit._bits import Bits, pack, unpack
from kmerit._options.samples import LabelOptions
from kmerit.association.cells import Priors
from kmerit.association.structure import Design, Structure
from kmerit.features.listed import Listed, ListedParts
from kmerit.index import kinship
from kmerit.resources.options import Resources
from kmerit.samples import load_cohort

MOST_COMPARED = 5000


def clades(n: int, count: int, rng: np.random.Generator) -> Bits:
    """Each pattern arose in a few clades of one random tree, and a few samples are exceptions."""
    found, rows = [(0, n)], []
    for start, end in found:
        if end - start > n // 400:
            middle = int(rng.integers(start + 1, end))
            found += [(start, middle), (middle, end)]
    while len(rows) < count:
        row = np.zeros(n, bool)
        for clade in rng.integers(1, len(found), rng.geometric(0.25)):
            row[slice(*found[clade])] ^= True
        row[rng.integers(n, size=rng.geometric(200 / n))] ^= True
        if kinship.COMMON < np.count_nonzero(row) / n < 1 - kinship.COMMON:
            rows.append(pack(row))
    return np.array(rows)


def main() -> None:
    n, count = map(int, sys.argv[1:] + ["5000", "10000"][len(sys.argv) - 1 :])
    rng, names = np.random.default_rng(0), [f"s{sample:07}" for sample in range(n)]
    bits = clades(n, count, rng)
    parts = ListedParts(Listed("matrix", 0, [""] * count, bits), names, Resources(THREADS))
    effects = np.append([25 / np.sqrt(n) + 0.5] * 3, rng.normal(0, 0.1, 500))
    y = effects @ unpack(bits[:503], n) + rng.normal(size=n)
    cohort = load_cohort(parts, samples={"sample": names, "y": y})
    design = Design(Structure(adjust="lmm"), cohort, *cohort.phenotypes(LabelOptions(label="y")))
    found = {}
    for path in ["iterative", "dense"][: 1 + (n <= MOST_COMPARED)]:
        kinship.MAX_DENSE = n * (path == "dense")
        wall, cpu = time.perf_counter(), time.process_time()
        test = design.fit(lambda: parts, Priors(min_frequency=kinship.COMMON, threads=THREADS))
        columns, _ = test.adjustment.apply(parts.patterns, np.arange(count, dtype="u4"), THREADS)
        found[path] = log10_p = columns["adjusted_log10_p"]
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(
            f"{path}: {wall:.0f} s wall, {cpu:.0f} s CPU,",
            f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB so far,",
            f"h = {test.facts['heritability']:.3f}, causes at {log10_p[:3].round(1)}",
            flush=True,
        )
    if "dense" in found:
        order = np.argsort(found["dense"])[:1000]
        errors = np.abs(found["iterative"][order] / found["dense"][order] - 1)
        print(f"adjusted_log10_p differs by at most {errors[:20].max():.1%} in the top 20 rows,")
        print(f"and by a median of {np.median(errors):.1%} in the top 1,000.")


if __name__ == "__main__":
    main()

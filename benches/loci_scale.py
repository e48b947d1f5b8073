"""How `kmerit loci` grows with the samples, on short generated genomes with three planted causes.

    python benches/loci_scale.py 10000 100000     time and memory at each size
    python benches/loci_scale.py 5000 --compare   the iterative kinship against the dense
    python benches/loci_scale.py 100000 --prepare only make the index

--iterative keeps a small cohort off the dense kinship, so that sizes compare like with like.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from harness import THREADS, generated, kmerit, measure

LENGTH, MUTATIONS, FOUNDERS = 20_000, 12, 12
CAUSES = {5_000: 0.1, 10_000: 0.2, 15_000: 0.3}
"""Each planted site, and the share of the samples that have its variant."""
_ITERATIVE = (
    "import runpy, kmerit.index.kinship as kinship; kinship.MAX_DENSE = 0; "
    "runpy.run_module('kmerit', run_name='__main__')"
)


def generate(size: int, folder: Path) -> None:
    """Each genome is an earlier one with some mutations, and inherits a drifting background."""
    rng = np.random.default_rng(size)
    reference, letters = rng.integers(4, size=LENGTH, dtype=np.uint8), np.frombuffer(b"ACGT", "u1")
    sites, shares = np.array([*CAUSES]), np.array([*CAUSES.values()])
    changes, drift, carried = [], np.zeros(size), np.zeros((size, len(sites)), bool)
    with (folder / "genomes.fa").open("wb") as file:
        for sample in range(size):
            parent = rng.integers(sample) if sample >= FOUNDERS else None
            new = rng.integers(3 * LENGTH, size=MUTATIONS if parent is not None else 4 * MUTATIONS)
            changes.append(new if parent is None else np.r_[changes[parent], new])
            drift[sample] = rng.normal(0, 0.07 * (len(new) / MUTATIONS) ** 0.5)
            carried[sample] = rng.random(len(sites)) < shares
            if parent is not None:
                drift[sample] += drift[parent]
                carried[sample] = np.where(rng.random(3) < 0.7, carried[parent], carried[sample])
            genome, (where, step) = reference.copy(), np.divmod(changes[sample], 3)
            genome[where] = (reference[where] + step + 1) % 4
            genome[sites] = (reference[sites] + carried[sample]) % 4
            file.write(b">s%d\n%b\n" % (sample, letters[genome].tobytes()))
    (folder / "reference.fa").write_bytes(b">genome\n%b\n" % letters[reference].tobytes())
    is_case = carried.sum(axis=1) + 3 * drift + rng.logistic(size=size) > 1.5
    rows = (f"s{sample}\t{'SR'[case]}\n" for sample, case in enumerate(is_case.tolist()))
    (folder / "samples.tsv").write_text("sample\tdrug\n" + "".join(rows))
    measure(kmerit("index", folder / "genomes.fa", "-o", folder / "index.kmi"), repeats=1)
    (folder / "genomes.fa").unlink()


def run(folder: Path, iterative: bool) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as work:
        start = [sys.executable, "-c", _ITERATIVE] if iterative else kmerit()
        files = ["--samples", folder / "samples.tsv", "--reference", folder / "reference.fa"]
        command = [*start, "loci", folder / "index.kmi", *files, "--label", "drug"]
        cost = measure(
            [*command, "--threads", THREADS, "-o", Path(work, "loci.parquet")], repeats=1
        )
        loci = pl.read_parquet(Path(work, "loci.parquet"))
    found = sum(((loci["start"] <= site + 1) & (site < loci["end"])).any() for site in CAUSES)
    kind = "iterative" if iterative else "default"
    print(f"  {kind}: {found} of {len(CAUSES)} causes in {loci.height} signals; {cost}", flush=True)
    return loci


def main() -> None:
    from kmerit import _core

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000])
    for flag in ("--compare", "--prepare", "--iterative"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    for size in given.sizes:
        folder = generated(f"loci-{size}", partial(generate, size))
        patterns = len(_core.Index.open(folder / "index.kmi").patterns)
        print(f"{size:,} samples, {patterns:,} patterns", flush=True)
        if given.prepare:
            continue
        loci = run(folder, given.iterative or given.compare)
        if given.compare:
            dense = run(folder, False)
            if dense["feature"].equals(loci["feature"]):
                gap = (loci["adjusted_log10_p"] / dense["adjusted_log10_p"] - 1).abs().max()
                print(f"  the same features, with adjusted_log10_p within {gap:.2%}")
            else:
                print(f"  the features differ:\n{dense}\n{loci}")


if __name__ == "__main__":
    main()

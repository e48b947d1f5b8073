"""Scans of quantities and categories: their cost beside two classes, and their false hits.

``phenotypes.py null`` runs only the second part, and ``phenotypes.py cost`` only the first.
"""

import sys
import warnings

import numpy as np
import polars as pl

import kmerit as library
from harness import DATA, SCRATCH, THREADS, Cost, cohort, generated, kmerit, measure

RUNS = 20


def scan(*arguments: object) -> Cost:
    return measure(kmerit("scan", *arguments, "--threads", THREADS))


def ratio(title: str, ours: Cost, base: Cost) -> None:
    print(f"{title}: {ours.wall / base.wall:.2f} times the time, {ours.cpu / base.cpu:.2f} the CPU")
    print(f"    {ours}\n    against {base}", flush=True)


def cost(index: library.Index) -> None:
    table = ["--samples", cohort() / "samples.tsv", "--label"]
    index.save(path := SCRATCH / "phenotypes.kmi")
    for name, given in (("files", table), ("an index", [path, *table])):
        quantity, classes = scan(*given, "ciprofloxacin_mic"), scan(*given, "ciprofloxacin")
        ratio(f"A quantity against two classes, from {name}", quantity, classes)
        every = scan(*given, "mlst", "--label-type", "categories")
        ratio(
            f"All types against one, from {name}", every, scan(*given, "mlst", "--positive", 1901)
        )

    probes = pl.read_csv(DATA / "binding" / "pbm" / "Egr2_train.tsv.gz", separator="\t")
    probes = probes.with_columns(bound=pl.col("intensity") > pl.col("intensity").median())
    folder = generated("probes", lambda to: probes.write_csv(to / "probes.tsv", separator="\t"))
    given = ["--samples", folder / "probes.tsv", "--label"]
    quantity = scan(*given, "intensity", "--label-type", "quantity")
    ratio("A quantity against two classes, on an array", quantity, scan(*given, "bound"))


def false_hits(index: library.Index) -> None:
    table = pl.read_csv(cohort() / "samples.tsv", separator="\t", infer_schema=False)
    rng, mics = np.random.default_rng(0), table["azithromycin_mic"].to_numpy()
    typed = np.where(mics.astype(float) <= 0.25, "<=0.25", mics)
    traits = {
        "a permuted MIC": lambda: rng.permutation(mics),
        "the same, censored": lambda: rng.permutation(typed),
        "a normal quantity": lambda: rng.normal(size=len(mics)),
        "a log-normal quantity": lambda: rng.lognormal(size=len(mics)),
        "a log-normal quantity with σ = 2": lambda: rng.lognormal(0, 2, size=len(mics)),
    }
    for name, draw in traits.items():
        columns = {f"y{run}": draw().tolist() for run in range(RUNS)}
        samples, summary = {"sample": table["sample"], **columns}, {}
        library.scan(index, samples=samples, label=list(columns), top=1, summary=summary)
        screens = [label["screens"][0] for label in summary["labels"]]
        found, sure = (sum(s[key] > 0 for s in screens) for key in ("significant", "passing"))
        print(f"{name}: of {RUNS} scans, {found} have fdr ≤ 0.05 and {sure} p_causal ≥ 0.95")


def main() -> None:
    warnings.simplefilter("ignore")
    index = library.Index.build(samples=cohort() / "samples.tsv")
    for name in sys.argv[1:] or ("cost", "null"):
        {"cost": cost, "null": false_hits}[name](index)


if __name__ == "__main__":
    main()

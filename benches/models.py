"""Evaluating, predicting and training, each beside what it is to beat."""

import csv
import tempfile
from pathlib import Path

from harness import DATA, THREADS, cohort, compare, kmc, kmerit, measure


def genomes(model: Path) -> None:
    folder = cohort("ngono_gisp")
    labelled = ["--samples", folder / "samples.tsv", "--label", "ciprofloxacin"]
    labelled += ["--positive", "R", "--negative", "S", "--threads", THREADS]
    evaluation = measure(kmerit("evaluate", *labelled, "--folds", 10))
    counting = kmc(sorted(folder.glob("genomes/*.fa")))
    compare("Ten-fold evaluation of ngono_gisp", evaluation, "KMC's count", counting)
    measure(kmerit("train", *labelled, "-o", model), repeats=1)
    prediction = measure(kmerit("predict", model, folder / "genomes", "--threads", THREADS))
    compare("Predicting ngono_gisp", prediction, "scanning it", measure(kmerit("scan", *labelled)))


def peaks(model: Path) -> None:
    folder = DATA / "sequences"
    with (folder / "baselines.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        [peer] = (float(r["cpu_s"]) for r in rows if (r["set"], r["method"]) == ("ctcf", "lsgkm"))
    train, test = (
        [folder / "ctcf" / f"{part}_{side}.fa.gz" for side in ("pos", "neg")]
        for part in ("train", "test")
    )
    cpu = measure(kmerit("train", *train, "--method", "ridge", "-o", model, "--threads", 1)).cpu
    cpu += measure(kmerit("predict", model, *test, "--threads", 1)).cpu
    print(f"Training and predicting ctcf: {peer / cpu:.2f} times less CPU than LS-GKM")
    print(f"    kmerit: {cpu:.2f} s CPU\n    LS-GKM: {peer:.2f} s CPU, recorded on a like machine")


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        genomes(Path(work, "model.kmm"))
        peaks(Path(work, "model.kmm"))


if __name__ == "__main__":
    main()

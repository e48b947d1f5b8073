"""How well quantities and categories are predicted.

Name a part, and after it any methods: ``mics forest ridge``. By default, each part is run with the
method that the guide recommends.
"""

import sys
import time
import warnings

import numpy as np
import polars as pl

import kmerit
from harness import DATA, cohort, generated

DRUGS = ["ciprofloxacin", "azithromycin", "cefixime", "ceftriaxone"]
# The scikit-learn ridge of the data's README.
FACTORS = {"Cebpb": 0.661, "Egr2": 0.625, "Tcf3": 0.643}


def gonococci():
    table = cohort("ngono_gisp") / "samples.tsv"
    index = generated(
        "ngono_gisp_index", lambda path: kmerit.Index.build(samples=table).save(path / "all.kmi")
    )
    return kmerit.Index.open(index / "all.kmi"), pl.read_csv(
        table, separator="\t", infer_schema=False
    )


def show(title, results, start):
    for row in results.drop("codata").iter_rows(named=True):
        method = row.pop("method")
        figures = "  ".join(f"{name} {value:.3f}" for name, value in row.items())
        print(f"{title:24} {method:7}{figures}  {time.process_time() - start:.0f} s", flush=True)


def mics(methods=("forest",), drugs=DRUGS, **options):
    index, table = gonococci()
    for drug in drugs:
        start, label = time.process_time(), f"{drug}_mic"
        results = kmerit.evaluate(index, samples=table, label=label, method=methods, **options)
        show(drug, results, start)


def lineages(methods=("forest",)):
    mics(methods, groups="lineage")


def censored(methods=("forest",)):
    """The azithromycin MICs as a plate from 0.25 to 4 would give them, judged by the real ones."""
    index, table = gonococci()
    real = table["azithromycin_mic"].cast(float).to_numpy()
    typed = np.where(real <= 0.25, "<=0.25", np.where(real > 4, ">4", real.astype(str)))
    for method in methods:
        start, held = time.process_time(), {}
        table = table.with_columns(mic=typed)
        results = kmerit.evaluate(
            index, samples=table, label="mic", method=method, predictions=held
        )
        show(f"{np.mean((real <= 0.25) | (real > 4)):.0%} censored", results, start)
        inside = (held["low"] <= real * 1.001) & (real <= held["high"] * 1.001)
        print(f"    the intervals hold {inside.mean():.3f} of the real values")


def arrays(methods=("ridge",)):
    """Trained on one array and tested on the other."""
    for method in methods:
        found = []
        for factor, peer in FACTORS.items():
            train, test = (
                DATA / "binding" / "pbm" / f"{factor}_{s}.tsv.gz" for s in ("train", "test")
            )
            start = time.process_time()
            model = kmerit.train(samples=train, label="intensity", transform="log2", method=method)
            cpu = time.process_time() - start
            found.append(kmerit.evaluate(samples=test, model=model)["pearson"].item())
            print(
                f"{factor:6} {method:7}r {found[-1]:.3f}  scikit-learn {peer:.3f}  "
                f"features {model.summary['n_features']:,}  trained in {cpu:.1f} s CPU",
                flush=True,
            )
        print(f"mean   {method:7}r {np.mean(found):.3f}")


def types(methods=("bayes",)):
    index, table = gonococci()
    for method in methods:
        start, held = time.process_time(), {}
        given = {"samples": table, "label": "mlst", "label_type": "categories", "method": method}
        show("mlst", kmerit.evaluate(index, predictions=held, **given), start)
        common = pl.DataFrame(held).filter(pl.len().over("label") >= 10)
        right = (common["label"] == common["prediction"]).mean()
        print(f"    accuracy {right:.3f} over the {common['label'].n_unique()} types of 10 or more")


def main() -> None:
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (mics, lineages, censored, arrays, types)}
    for name in sys.argv[1:2] or parts:
        parts[name](*([sys.argv[2:]] if sys.argv[2:] else []))


if __name__ == "__main__":
    main()

"""How well the classifiers predict on the real data sets. Name parts to run only those."""

import gzip
import re
import sys
import time
import warnings

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import kmerit
from harness import DATA, cohort
from kmerit._options.commands import TRAIN
from kmerit.models._methods import fit
from kmerit.models.problem import Problem

LABELS = {
    "ngono_gisp": ["ciprofloxacin", "azithromycin", "cefixime"],
    "mtb_isoniazid": ["isoniazid"],
}
KNOWN_GENES = {
    "ciprofloxacin": (
        "ngono_gisp",
        ["gyrA", "gyrB", "parC", "parE", "penA", "mtrR", "folP", "rpsJ"],
    ),
    "isoniazid": (
        "mtb_isoniazid",
        ["katG", "inhA", "fabG1", "rpoB", "pncA", "embB", "gyrA", "rpsL"],
    ),
}
GENE_NAME = r"\t(?:gene|CDS)\t.*[\t;](?:gene|Name)=([^;\s]+)"
STRANDED = {"pum2_clip", "splice_donor", "splice_acceptor", "ecoli_sigma70"}
RESISTANT = {"positive": "R", "negative": "S"}


def studies():
    for name, labels in LABELS.items():
        table = cohort(name) / "samples.tsv"
        index = kmerit.Index.build(samples=table)
        for label in labels:
            yield label, index, pl.read_csv(table, separator="\t", infer_schema=False)


def show(title, results):
    for row in results.iter_rows(named=True):
        print(
            f"{title:32} {row['method']:7}{'co-data' if row['codata'] else '':8}"
            f"AUROC {row['auroc']:.3f}  log loss {row['log_loss']:.3f}  "
            f"features {row['n_features']:,.0f}",
            flush=True,
        )


def bayes():
    """Five folds: at random, by lineage, with the plain sum, and with permuted labels."""
    for label, index, table in studies():
        options = {"samples": table, "label": label, **RESISTANT}
        show(label, kmerit.evaluate(index, **options))
        show(f"{label} by lineage", kmerit.evaluate(index, groups="lineage", **options))
        show(f"{label} plain sum", kmerit.evaluate(index, plain_sum=True, **options))
        options["samples"] = table.with_columns(pl.col(label).shuffle(0))
        show(f"{label} permuted", kmerit.evaluate(index, **options))


def genomes():
    for label, index, table in studies():
        options = {"samples": table, "label": label, **RESISTANT}
        show(label, kmerit.evaluate(index, method=["ridge", "forest"], **options))


def sequences():
    """Ridge with default options, beside the best baseline of each set."""
    baselines = pl.read_csv(DATA / "sequences" / "baselines.tsv", separator="\t")
    pairs = []
    for name, best in baselines.group_by("set").agg(pl.max("auroc")).sort("set").iter_rows():
        folder, start = DATA / "sequences" / name, time.process_time()
        train, test = (
            [folder / f"{part}_{side}.fa.gz" for side in ("pos", "neg")]
            for part in ("train", "test")
        )
        model = kmerit.train(*train, method="ridge", stranded=name in STRANDED)
        auroc = kmerit.evaluate(*test, model=model)["auroc"].item()
        pairs.append((auroc, best))
        print(
            f"{name:16} AUROC {auroc:.4f}  best baseline {best:.4f}  "
            f"features {model.summary['n_features']:,}  {time.process_time() - start:.0f} s CPU",
            flush=True,
        )
    print("mean             AUROC {:.4f}  best baseline {:.4f}".format(*np.mean(pairs, axis=0)))


def matrices():
    """The four co-data studies on their given folds."""
    columns = {
        "cervical_mirna": ["conservation", "sd_group:groups"],
        "farkas": ["cpg_location"],
        "verlaat": ["pvalue_group:decreasing", "external_sign:groups"],
        "colon_mirna": ["external_expression"],
    }
    for name, chosen in columns.items():
        folder = DATA / "codata" / name
        table = pl.read_csv(folder / "y.tsv", separator="\t")
        results = kmerit.evaluate(
            matrix=folder / "X.parquet",
            samples=table,
            label="label",
            covariate=table.columns[2:],
            codata=folder / "codata.tsv",
            codata_column=chosen,
            folds=folder / "folds.tsv",
            method="ridge",
        )
        show(name, results)


def gene_lists(draws=5, trained=60):
    """Ridge on a few genomes, with known resistance genes or as many random ones as co-data."""
    for label, index, table in studies():
        if label not in KNOWN_GENES:
            continue
        name, known = KNOWN_GENES[label]
        folder, rng = DATA / "genomes" / name, np.random.default_rng(0)
        with gzip.open(folder / "reference.gff.gz", "rt") as gff:
            others = sorted(set(re.findall(GENE_NAME, gff.read())) - set(known))
        given = {"samples": table, "label": label, **RESISTANT}
        given |= {"reference": folder / "reference.fa.gz", "gff": folder / "reference.gff.gz"}
        # The causal variant is the whole cohort's best hit in the first known gene.
        hit = kmerit.scan(index, top=100, **given).filter(gene=known[0]).head(1)
        causal = index.matrix(hit, sparse=True).toarray() > 0
        lists = {"known": known, "random": rng.choice(others, len(known), replace=False).tolist()}
        # Below the public functions, one placing of the index on the reference serves all draws.
        problems = {
            kind: Problem(index, None, ["ridge"], TRAIN.options(genes=genes, **given))
            for kind, genes in lists.items()
        }
        for kind in ("no", *lists):
            problem, results = problems.get(kind, problems["known"]), []
            for draw in range(draws):
                rows = np.random.default_rng(draw).permutation(
                    np.flatnonzero(problem.phenotype.analysed)
                )
                train, test = rows[:trained], rows[trained:]
                mask = np.isin(np.arange(len(causal)), train)
                fitted, _ = fit("ridge", problem.task(mask, problem.units, codata=kind != "no"))
                agrees = fitted.features.present(train) == causal[train]
                rank = 1 + np.argmax(agrees.all(axis=0) | ~agrees.any(axis=0))
                scores = fitted.rule.score(
                    fitted.features.present(test), np.empty((len(test), 0)), 0
                )
                results.append((rank, roc_auc_score(problem.phenotype.in_a[test], scores)))
            ranks, aurocs = np.array(results).T
            print(
                f"{label}, {kind} list: causal rank {ranks.mean():.1f} (median "
                f"{np.median(ranks):.0f}), AUROC {aurocs.mean():.3f}",
                flush=True,
            )


def main() -> None:
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (bayes, genomes, sequences, matrices, gene_lists)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()

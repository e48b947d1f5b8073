"""How often each adjusted scan reports a row at adjusted_fdr ≤ 0.05 when labels are permuted.

Usage: adjusted_nulls.py [COHORT [RUNS [PHENOTYPE ...] [ADJUSTMENT ...]]]. A phenotype is a share of
cases, or "lognormal". The kinship is prepared once, and the tests are those that a scan runs.
"""

import sys

import numpy as np
import polars as pl

import kmerit
from harness import DATA, THREADS, cohort, generated
from kmerit._bits import is_frequent, pack
from kmerit._options.samples import LabelOptions
from kmerit.association.cells import Priors, false_discovery_rate
from kmerit.association.structure import Design, Structure
from kmerit.index.building import open_parts
from kmerit.index.kinship import COMMON
from kmerit.resources.options import Resources
from kmerit.samples import load_cohort

ADJUSTMENTS = {
    "pcs": Structure(adjust="pcs"),
    "lmm": Structure(adjust="lmm"),
    "strata": Structure(strata="lineage"),
    "covariate": Structure(covariate="lineage"),
}


def main() -> None:
    name, runs, *asked = sys.argv[1:] + ["mtb_isoniazid", "100"][len(sys.argv) - 1 :]
    kinds = [each for each in asked if each not in ADJUSTMENTS]
    chosen = {title: ADJUSTMENTS[title] for title in asked if title not in kinds} or ADJUSTMENTS
    saved = generated(
        f"{name}-index", lambda at: kmerit.Index.build(cohort(name) / "genomes").save(at / "kmi")
    )
    parts = open_parts(str(saved / "kmi"), Resources(THREADS))
    [part], n, kept = parts.parts(), len(parts.samples), {}
    table = pl.read_csv(DATA / "genomes" / name / "samples.tsv", separator="\t", infer_schema=False)
    table, priors = table["sample", "lineage"], Priors(min_frequency=COMMON, threads=THREADS)
    counts = part.patterns.count(pack(np.ones((1, n), bool)), THREADS)[0]
    ids = np.flatnonzero(is_frequent(counts, n, COMMON)).astype(np.uint32)
    for kind in kinds or ["0.02", "0.05", "0.5", "lognormal"]:
        rng, hits = np.random.default_rng(0), dict.fromkeys(chosen, 0)
        for _ in range(int(runs)):
            y = (
                rng.lognormal(size=n)
                if kind == "lognormal"
                else rng.permutation(n) < float(kind) * n
            )
            samples = load_cohort(parts, samples=table.with_columns(y=pl.Series(y + 0)))
            [phenotype] = samples.phenotypes(LabelOptions(label="y"))
            for title, structure in chosen.items():
                test = Design(structure, samples, phenotype).fit(lambda: parts, priors, kept=kept)
                log10_p = test.adjustment.apply(part.patterns, ids, THREADS)[0]["adjusted_log10_p"]
                hits[title] += (
                    false_discovery_rate(log10_p, 1.0 * part.pattern_kmers()[ids]).min() <= 0.05
                )
        found = ", ".join(f"{title} {count}" for title, count in hits.items())
        print(f"{name}, {kind}: runs with a hit, of {runs}: {found}", flush=True)


if __name__ == "__main__":
    main()

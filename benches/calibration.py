"""Error rates of `kmerit loci`, on phenotypes simulated over a real cohort's own patterns.

    python benches/calibration.py [COHORT ...] [--runs 100] [--only null|planted] [--index FILE]

A null trait has no cause. A planted trait has three, over a polygenic background, and each is one
that is found when it is planted alone. A reported signal is true if its credible set holds a cause,
or its lead has an r² of 0.8 with one. Where pyseer is on PATH, its mixed model gets the first
--pyseer planted traits, and its hits are judged by the same r², singly and clumped.
"""

import argparse
import csv
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from functools import cached_property
from pathlib import Path

import numpy as np

import kmerit
from harness import DATA, cohort
from kmerit.association.relatedness import relatedness
from kmerit.association.structure import name_order
from kmerit.index.inputs import saved_parts
from kmerit.index.kinship import COMMON
from kmerit.loci.effects import Z_95, effects
from kmerit.loci.lineages import Tree
from kmerit.loci.members import credible_sets
from kmerit.loci.model import Study
from kmerit.loci.patterns import Pool, Tested
from kmerit.loci.search import lineage_tails, model_of, search
from kmerit.resources.blas import one_thread
from kmerit.resources.options import Resources

NULLS = [(kind, cases) for kind in ("permuted", "lineage") for cases in (0.02, 0.05, 0.5, None)]
NULLS += [("polygenic", 0.05), ("polygenic", 0.5), ("polygenic", None)]
SAME = 0.8


class Cohort:
    """The patterns and kinship, prepared once."""

    def __init__(self, name, index):
        with (DATA / "genomes" / name / "samples.tsv").open() as file:
            lineages = {r["sample"]: r["lineage"] for r in csv.DictReader(file, delimiter="\t")}
        parts = saved_parts(index or kmerit.Index.build(cohort(name) / "genomes"), Resources(1))
        self.size = len(parts.samples)
        order = name_order(parts.samples, np.ones(self.size, bool))
        self.lineage = np.unique([lineages[parts.samples[i]] for i in order], return_inverse=True)[
            1
        ]
        self.pool = Pool(parts, None, Tested(order, self.size, COMMON, 1))
        self.tree = Tree(relatedness(parts, order, 1))
        [batch] = self.pool.map(lambda batch: batch)
        self.keys, self.rows = batch.keys, batch.patterns.rows(batch.ids)
        counts = np.bitwise_count(self.rows).sum(axis=1)
        self.common = np.flatnonzero(np.minimum(counts, self.size - counts) >= 0.05 * self.size)

    def columns(self, patterns):
        return self.pool.tested.columns(self.rows[patterns])

    def background(self, kind, rng):
        """Of variance 1."""
        if kind == "permuted":
            values = rng.standard_exponential(self.size)
        elif kind == "lineage":
            values = rng.normal(size=self.lineage.max() + 1)[self.lineage]
        else:
            spectrum, vectors = self.tree.related.decomposition
            values = vectors @ (np.sqrt(spectrum) * rng.normal(size=self.size))
        return (values - values.mean()) / values.std()

    def study(self, response, is_binary):
        return Study.of(self.pool, self.tree, 1.0 * response, is_binary, np.empty((self.size, 0)))


def signals_of(study):
    found = search(study)
    return found, np.flatnonzero(lineage_tails(found.model) <= study.threshold)


def nulls(data, runs):
    """Half of the variance is the background's. The permuted quantity is skewed."""
    for number, (kind, cases) in enumerate(NULLS):
        start, false = time.process_time(), 0
        for run in range(runs):
            rng = np.random.default_rng([1, number, run])
            trait = data.background(kind, rng) + rng.normal(size=data.size) * (kind != "permuted")
            response = trait if cases is None else trait > np.quantile(trait, 1 - cases)
            false += len(signals_of(data.study(response, cases is not None))[1]) > 0
        name = "quantity" if cases is None else f"{cases:.0%} cases"
        each = (time.process_time() - start) / runs
        print(f"{kind}, {name}: {false} of {runs} report a locus ({each:.2f} s each)", flush=True)


def plant(data, is_binary, rng):
    """A response, its three causes and their effects. The background has 30% of the noise."""
    noise = rng.logistic(size=data.size) if is_binary else rng.normal(size=data.size)
    noise += data.background("polygenic", rng) * noise.std() * np.sqrt(3 / 7)

    def respond(causes, sizes):
        columns = data.columns(causes)
        trait = (columns - columns.mean(axis=0)) @ sizes + noise
        return trait > 0 if is_binary else trait

    causes, sizes = [], []
    while len(causes) < 3:
        cause = rng.choice(data.common)
        size = rng.choice([-1, 1]) * (rng.uniform(2, 4) if is_binary else rng.uniform(1, 2))
        if causes and np.square(np.corrcoef(data.columns([cause, *causes]).T)[0, 1:]).max() > 0.2:
            continue
        study = data.study(respond([cause], [size]), is_binary)
        alone = model_of(study, data.keys[[cause]], data.rows[[cause]])
        if alone.panel.given([]).log10_p(0) <= study.threshold >= lineage_tails(alone)[0]:
            causes, sizes = [*causes, cause], [*sizes, size]
    return respond(causes, sizes), causes, sizes


def likeness(one, other):
    return np.square(np.corrcoef(one.T, other.T)[: one.shape[1], one.shape[1] :])


def planted(data, is_binary, runs, peer):
    tally = Counter()
    for run in range(runs):
        response, causes, sizes = plant(data, is_binary, np.random.default_rng([2, is_binary, run]))
        found, kept = signals_of(data.study(response, is_binary))
        own, truth, hit = Counter(runs=1), data.columns(causes), np.zeros(3, bool)
        sets = (
            credible_sets(found, [found.signals[i] for i in kept], None, None)[0]
            if len(kept)
            else []
        )
        estimates, errors = effects(found.model) if len(kept) else ([], [])
        for number, members in zip(kept, sets, strict=True):
            held = np.isin(data.keys[causes], members.features.keys)
            near = likeness(data.pool.tested.columns(members.features.rows[:1]), truth)[0] >= SAME
            hit |= held | near
            own.update(signals=1, false=not (held | near).any(), held=held.any())
            own.update(claimed=members.p_signal, patterns=len(set(members.features.keys)))
            lead = found.model.panel.keys[found.model.signals[number]]
            for cause in np.flatnonzero(data.keys[causes] == lead):
                own.update(
                    led=1, covered=abs(estimates[number] - sizes[cause]) <= Z_95 * errors[number]
                )
        own["found"] = int(hit.sum())
        tally.update(own)
        if peer and run < peer.runs:
            peer.tally.update({f"own_{name}": value for name, value in own.items()})
            peer.judge(response, truth)
    signals = tally["signals"] or 1
    print(
        f"three causes, {'classes' if is_binary else 'quantity'}, {runs} runs: "
        f"{tally['found'] / (3 * runs):.1%} found; of {signals} signals "
        f"{tally['false'] / signals:.1%} are false and "
        f"{tally['held'] / signals:.1%} hold their cause (mean p_signal "
        f"{tally['claimed'] / signals:.3f}, {tally['patterns'] / signals:.1f} patterns); "
        f"{tally['covered']} of {tally['led']} intervals hold the effect",
        flush=True,
    )


class Pyseer:
    """`pyseer --lmm` on the same patterns and kinship, at the same threshold."""

    def __init__(self, data, folder, runs):
        self.data, self.folder, self.runs, self.tally = data, Path(folder), runs, Counter()
        self.names = [f"s{number}" for number in range(data.size)]

    def write(self, name, header, labels, rows):
        lines = ("\t".join([str(a), *map(str, b)]) for a, b in zip(labels, rows, strict=True))
        (self.folder / name).write_text("\n".join(["\t".join(header), *lines, ""]))
        return self.folder / name

    @cached_property
    def command(self):
        data, names = self.data, self.names
        present = (data.columns([i])[:, 0].astype(int).tolist() for i in range(len(data.keys)))
        table = self.write("x.Rtab", ["Gene", *names], range(len(data.keys)), present)
        kinship = self.write("k.tsv", ["", *names], names, data.tree.related.matrix.tolist())
        return ["pyseer", "--lmm", "--pres", table, "--similarity", kinship]

    def judge(self, response, truth):
        values = (response * 1)[:, np.newaxis].tolist()
        trait = self.write("y.tsv", ["sample", "trait"], self.names, values)
        done = subprocess.run(
            [*self.command, "--phenotypes", trait], capture_output=True, text=True, check=True
        )
        rows = csv.DictReader(done.stdout.splitlines(), delimiter="\t")
        tested = sorted((float(r["lrt-pvalue"] or 1), int(r["variant"])) for r in rows)
        if not (hits := [pattern for p, pattern in tested if p <= 0.05 / len(self.data.keys)]):
            return
        columns, leads = self.data.columns(hits), []
        alike, near = likeness(columns, columns), likeness(columns, truth) >= SAME
        for number in range(len(hits)):
            leads += [number] * bool((alike[number, leads] < 0.5).all())
        self.tally.update(found=near.any(axis=0).sum(), hits=len(hits), true=near.any(axis=1).sum())
        self.tally.update(clumps=len(leads), true_clumps=near[leads].any(axis=1).sum())

    def __str__(self):
        t = self.tally
        return (
            f"on {t['own_runs']} of those runs, pyseer finds {t['found']} of {3 * t['own_runs']} "
            f"causes; {t['true']} of its {t['hits']} hits are true, and {t['true_clumps']} of "
            f"{t['clumps']} clumps. loci finds {t['own_found']}; "
            f"{t['own_signals'] - t['own_false']} of its {t['own_signals']} signals are true"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cohorts", nargs="*", default=["mtb_isoniazid", "ngono_gisp"])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", choices=["null", "planted"])
    parser.add_argument("--index", help="a saved index of the one cohort")
    parser.add_argument("--pyseer", type=int, default=5, help="runs of each kind that it gets")
    given = parser.parse_args()
    for name in given.cohorts:
        data = Cohort(name, given.index)
        print(f"{name}: {data.size:,} samples, {len(data.pool):,} patterns", flush=True)
        if given.only != "planted":
            nulls(data, given.runs)
        if given.only != "null":
            with tempfile.TemporaryDirectory() as folder:
                has_peer = given.pyseer and shutil.which("pyseer")
                peer = Pyseer(data, folder, given.pyseer) if has_peer else None
                for is_binary in (False, True):
                    planted(data, is_binary, given.runs, peer)
                print(peer or "pyseer was not run")


if __name__ == "__main__":
    with one_thread():
        main()

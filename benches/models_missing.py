"""Whether lost contigs flip a call without a warning, on 100 held-out genomes of each class.

A genome with contigs removed has the k-mers of its other contigs. So each contig is searched once,
and the model's own rule then judges every union of them.
"""

import sys
import warnings

import numpy as np
import polars as pl

import kmerit
from harness import cohort, generated
from kmerit import _core
from kmerit.models._readers import as_text

LABELS = {
    "mtb_isoniazid": ["isoniazid"],
    "ngono_gisp": ["ciprofloxacin", "azithromycin", "cefixime"],
}
HELD_OUT = 100
PIECE = 40_000


class Judge:
    def __init__(self, model):
        self.model, reader = model, model._reader
        self.kmers = [
            (line[start : start + reader.k], owner)
            for line, owner in zip(reader._lines(), reader.owners, strict=True)
            for start in range(len(line) + 1 - reader.k)
        ]
        owners = np.array([owner for _, owner in self.kmers])
        self.order = np.argsort(owners, kind="stable")
        self.sizes = np.bincount(owners)
        each = np.arange(len(owners), dtype=np.uint32)
        text = as_text([kmer for kmer, _ in self.kmers])
        single = _core.Finder(text, each, len(each), reader.k, reader.stranded)
        (_, probes), self.columns = reader._finders
        self.finders = [single, probes]

    def contigs(self, path):
        """Contigs × k-mers. A genome that is one sequence is cut into pieces, as a draft is."""
        records = _core.Samples.from_records(path, 1)
        if len(records) == 1:
            [whole] = records.strings(1)
            starts = range(0, len(whole), PIECE)
            pieces = [whole[start : start + PIECE] for start in starts]
            records = _core.Samples.from_strings(list(map(str, starts)), pieces)
        return _core.find_features(self.finders, records, 0, None, 1).reshape(len(records), -1)

    def calls(self, found):
        """For each row of k-mers, the call and whether it comes with a warning."""
        kmers, probes = np.hsplit(found, [len(self.kmers)])
        starts = np.cumsum(self.sizes) - self.sizes
        counts = np.add.reduceat(kmers[:, self.order], starts, axis=1, dtype=np.int32)
        batch = self.model._reader._judge(2 * counts >= self.sizes, probes[:, self.columns])
        scores = self.model._scores(batch.values, np.empty((len(found), 0)), 1)[:, 0]
        return scores > 0, ~batch.familiar | batch.incomplete | (batch.uncalled > 0)


def check(folder, index, label, method):
    table = pl.read_csv(folder / "samples.tsv", separator="\t", infer_schema=False)
    held = pl.concat([table.filter(pl.col(label) == c).sample(HELD_OUT, seed=0) for c in "SR"])
    rest = table.join(held, on="sample", how="anti")
    model = kmerit.train(
        index, samples=rest, label=label, positive="R", negative="S", method=method
    )
    judge, rng, rows = Judge(model), np.random.default_rng(0), []
    for path in held["path"]:
        contigs = judge.contigs(folder / path)
        total = contigs.sum(axis=0, dtype=np.int16)
        tenth = rng.permutation(len(contigs))[: -(-len(contigs) // 10)]
        calls, warned = judge.calls(
            np.vstack([total, total - contigs[tenth].sum(axis=0), total - contigs]) > 0
        )
        flips = calls != calls[0]
        silent = flips & ~warned
        rows.append((calls[0], warned[0], flips[2:].any(), silent[2:].any(), flips[1], silent[1]))
    rows = np.array(rows)
    whole = model.predict([folder / path for path in held["path"][::20]])
    assert (whole["prediction"] == "R").to_list() == rows[::20, 0].tolist()
    print(f"{label}, {method}: {rows[:, 1].mean():.1%} of the intact genomes are warned of")
    for name, own in zip("SR", np.split(rows, 2), strict=True):
        _, _, one, one_silent, tenth, tenth_silent = own.sum(axis=0)
        print(
            f"    {name}: some one contig flips {one}, {one_silent} silently; "
            f"a tenth of them flips {tenth}, {tenth_silent} silently",
            flush=True,
        )


def main() -> None:
    warnings.simplefilter("ignore")
    for name, labels in LABELS.items():
        folder = cohort(name)
        table = folder / "samples.tsv"
        path = generated(
            f"{name}_index", lambda to, t=table: kmerit.Index.build(samples=t).save(to / "all.kmi")
        )
        for label in labels:
            for method in sys.argv[1:] or ["bayes"]:
                check(folder, kmerit.Index.open(path / "all.kmi"), label, method)


if __name__ == "__main__":
    main()

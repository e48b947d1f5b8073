"""Variant effects with a model of yeast Reb1 peaks: do they find the site, and how quickly?"""

import gzip
import re
import warnings

import numpy as np
from sklearn.metrics import roc_auc_score

import kmerit
from harness import DATA, SCRATCH, measure
from harness import kmerit as command

YEAST = DATA / "binding" / "yeast"
SITE = re.compile("TTACCC[GT]|[AC]GGGTAA")
FLANK = 20


def write_vcf(path, genome, places):
    """Each place's base becomes the next of A, C, G and T, after one, two or three steps."""
    with path.open("w") as vcf:
        for contig, at, step in places:
            ref = genome[contig][at]
            alt = "ACGT"[("ACGT".index(ref) + step) % 4]
            vcf.write(f"{contig}\t{at + 1}\t.\t{ref}\t{alt}\t.\t.\t.\n")
    return path


def main() -> None:
    warnings.simplefilter("ignore")
    folder, fasta = SCRATCH / "variants", YEAST / "genome.fa.gz"
    folder.mkdir(parents=True, exist_ok=True)
    records = gzip.decompress(fasta.read_bytes()).decode().split(">")[1:]
    genome = {text.split()[0]: "".join(text.splitlines()[1:]).upper() for text in records}
    peaks = (YEAST / "Reb1.bed").read_text().splitlines(keepends=True)
    held_out = set(list(genome)[::3])
    trained = folder / "trained.bed"
    trained.write_text("".join(row for row in peaks if row.split()[0] not in held_out))

    sites = {
        (contig, site.start())
        for contig, summit, *_ in map(str.split, peaks)
        if contig in held_out
        and (site := SITE.search(genome[contig], int(summit) - 20, int(summit) + 20))
    }
    offsets = np.repeat(np.arange(-FLANK, 7 + FLANK), 3)
    around = [(c, at + o, 1 + i % 3) for c, at in sorted(sites) for i, o in enumerate(offsets)]
    in_core = np.tile((offsets >= 0) & (offsets < 7), len(sites))
    near = write_vcf(folder / "near.vcf", genome, around)
    rng = np.random.default_rng(0)
    anywhere = [(c, rng.integers(len(genome[c])), 1) for c in rng.choice(list(genome), 100_000)]
    many = write_vcf(folder / "many.vcf", genome, anywhere)

    # Training takes two classes, so the second is random windows away from the held-out contigs.
    others = [(c, at) for c, at, _ in anywhere if c not in held_out][:1500]
    background = folder / "background.bed"
    background.write_text("".join(f"{c}\t{at}\t{at + 1}\n" for c, at in others))
    for method in ("bayes", "ridge"):
        model = kmerit.train(trained, background, genome=fasta, method=method)
        model.save(saved := folder / f"{method}.kmm")
        delta = model.predict_variants(near, fasta)["delta"].to_numpy()
        print(
            f"{method}, {model.summary['n_features']:,} features: core against flanks of "
            f"{len(sites)} held-out sites, AUROC {roc_auc_score(in_core, np.abs(delta)):.3f}"
        )
        cost = measure(command("predict", saved, "--vcf", many, "--genome", fasta), repeats=1)
        print(f"    100,000 variants: {cost}", flush=True)

    sides = [DATA / "sequences" / "ctcf" / f"train_{side}.fa.gz" for side in ("pos", "neg")]
    (model := kmerit.train(*sides, method="ridge")).save(saved := folder / "ctcf.kmm")
    cost = measure(command("predict", saved, "--vcf", many, "--genome", fasta), repeats=1)
    print(f"ridge on ctcf, {model.summary['n_features']:,} features\n    100,000 variants: {cost}")


if __name__ == "__main__":
    main()

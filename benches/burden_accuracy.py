"""A gene that is knocked out in 30 rare ways, among related genomes, with and without burdens."""

import gzip
import random

import kmerit
from harness import DATA

SAMPLES, WAYS, MARGIN = 1000, 30, 20_000
# Both are on the reverse strand. In a short gene, one run of k-mers covers several of the ways.
GENES = {"katG": (2_153_888, 2_156_111), "pncA": (2_288_680, 2_289_241)}


def related(sequence, rng):
    """Each genome is an earlier one with a few more changes, and inherits its risk."""
    genomes, risks = [sequence], [0.15]
    while len(genomes) < SAMPLES:
        parent = rng.randrange(len(genomes))
        bases = bytearray(genomes[parent], "ascii")
        for at in rng.sample(range(len(bases)), 3):
            bases[at] = ord(rng.choice("ACGT"))
        genomes.append(bases.decode())
        risks.append(rng.choice([0.02, 0.4]) if rng.random() < 0.1 else risks[parent])
    return genomes, [rng.random() < risk for risk in risks]


def trial(gene, each):
    start, end = GENES[gene]
    source, rng = DATA / "genomes" / "mtb_isoniazid", random.Random(1)
    lines = gzip.decompress((source / "reference.fa.gz").read_bytes()).decode().splitlines()
    genomes, resistant = related("".join(lines[1:])[start - MARGIN : end + MARGIN], rng)
    sites = rng.sample(range(MARGIN + 30, MARGIN + end - start - 45, 3), WAYS)
    ways = [(at, *rng.choice([(3, "TTA"), (1, ""), (0, "G"), (40, "")])) for at in sites]
    for sample, (at, lost, new) in zip(
        rng.sample(range(SAMPLES), WAYS * each), ways * each, strict=True
    ):
        genomes[sample] = genomes[sample][:at] + new + genomes[sample][at + lost :]
        resistant[sample] = True

    names = [f"s{number}" for number in range(SAMPLES)]
    index = kmerit.Index.build(dict(zip(names, genomes, strict=True)), k=31)
    options = {
        "samples": {"sample": names, "label": [int(label) for label in resistant]},
        "label": "label",
        "reference": source / "reference.fa.gz",
        "gff": source / "reference.gff.gz",
    }
    for features in ("exact", "exact,burden"):
        frame = kmerit.scan(index, features=features, **options).with_row_index("row", 1)
        best = frame.filter(gene=gene).select("row", "family", "n_a", "n_b")
        print(
            f"{gene}, {each} of each way, {features}: its best is {best.head(1).to_dicts()}",
            flush=True,
        )


if __name__ == "__main__":
    for name in GENES:
        for carriers in (1, 3):
            trial(name, carriers)

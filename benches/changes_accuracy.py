"""The names of 1,000 random changes in the tuberculosis genome, against those of bcftools csq.

Each change is named twice: from its own bases, and from the run that it destroys, through an index.
"""

import gzip
import random
import re
import subprocess
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path

from Bio.Data import CodonTable
from Bio.Seq import Seq

import kmerit
from harness import DATA
from kmerit.genes.genome import load_genome

FLANK = 30
STARTS = CodonTable.unambiguous_dna_by_id[11].start_codons


def plant(sequence, genes, count, rng):
    """A change in each of `count` genes: its gene, position from 0, old bases and new bases."""
    planted = []
    for gene in rng.sample(genes, count):
        at = rng.randrange(gene.start, gene.end)
        kind = rng.choices(["one", "several", "insertion", "deletion"], [5, 1, 2, 2])[0]
        size = rng.choice([1, 1, 2, 3, 3, 4, 6, 9, 12])
        if kind == "insertion":
            old, new = sequence[at], sequence[at] + "".join(rng.choices("ACGT", k=size))
        elif kind == "deletion":
            old, new = sequence[at : at + 1 + size], sequence[at]
        else:
            old = sequence[at : at + (1 if kind == "one" else rng.choice([2, 3]))]
            new = "".join(rng.choice("ACGT".replace(base, "")) for base in old)
        planted.append((gene, at, old, new))
    return sorted(planted, key=lambda change: change[1])


def bcftools(fasta, gff, planted):
    """For each change and gene, the consequences and the change of residues."""
    contig = planted[0][0].contig
    lines = ["##fileformat=VCFv4.2", f"##contig=<ID={contig}>"]
    lines.append("#CHROM POS ID REF ALT QUAL FILTER INFO".replace(" ", "\t"))
    for number, (_, at, old, new) in enumerate(planted):
        lines.append(f"{contig}\t{at + 1}\t{number}\t{old}\t{new}\t.\t.\t.")
    text = "\n".join(lines) + "\n"
    for step in (["norm"], ["csq", "--local-csq", "-g", gff]):
        command = ["bcftools", *step, "-f", fasta, "-"]
        text = subprocess.run(
            command, input=text, capture_output=True, text=True, check=True
        ).stdout
    found = {}
    for cells in (line.split("\t") for line in text.splitlines() if not line.startswith("#")):
        for call in (call.split("|") for call in cells[7].removeprefix("BCSQ=").split(",")):
            if len(call) > 5:
                found[int(cells[2]), call[2]] = call[0], call[5]
    return found


def same_start(a, b):
    return next((at for at, x in enumerate(a) if x != b[at : at + 1]), len(a))


def spell(protein, changed, growth):
    """The name of the difference between two whole proteins. A "?" ends one that is cut short."""
    changed = changed[: changed.find("*") + 1 or None]
    same = same_start(protein, changed)
    if same == len(protein):
        return ""
    if growth % 3:
        stop = f"fsTer{len(changed) - same}" if changed.endswith("*") else "fs"
        name = f"{protein[same]}{same + 1}{changed[same]}{stop * (changed[same] != '*')}"
    elif growth == 0:
        pairs = enumerate(zip(protein, changed, strict=False), 1)
        name = ",".join(f"{a}{number}{b}" for number, (a, b) in pairs if a != b)
    elif len(changed) < len(protein) + growth // 3:
        name = f"stop at {len(changed)}"
    else:
        ends = same_start(protein[same:][::-1], changed[same:][::-1])
        old, new = protein[same : len(protein) - ends], changed[same : len(changed) - ends]
        name = f"{old}{same + 1}{new or 'del'}"
        name = name if old else f"{protein[same - 1]}{same}{protein[same - 1]}{new}"
    return name.replace("*", "Ter")


def comparable(change, growth):
    """kmerit's name without its silent codons, or anything that follows a new stop."""
    names = (change or "").split(",")
    names = [name for name in names if not re.fullmatch(r"([A-Z]|Ter)\d+\1", name)]
    name = re.sub(r"(?<=Ter),.*", "", ",".join(names))
    if growth and growth % 3 == 0 and (stop := re.fullmatch(r"[A-Z]+(\d+)([A-Z]*)Ter", name)):
        return f"stop at {int(stop[1]) + len(stop[2])}"
    return name


def translated(sequence, gene, at=0, old="", new=""):
    """A gene's protein with a change, read on past its end."""
    margin = 3000
    start = max(gene.start - margin * gene.reverse, 0)
    bases = sequence[start : gene.end + margin * (not gene.reverse)]
    bases = Seq(bases[: at - start] + new + bases[at - start + len(old) :] if old else bases)
    bases = bases.reverse_complement() if gene.reverse else bases
    protein = str(bases[: len(bases) // 3 * 3].translate(11))
    protein = "M" + protein[1:] if bases[:3] in STARTS else protein
    return protein[: protein.find("*") + 1 or None]


def compare(sequence, genes, planted, peer, rows):
    """For each change on which kmerit and bcftools differ, the reason and the details."""
    for number, ((own, at, old, new), row) in enumerate(zip(planted, rows, strict=True)):
        # Of overlapping genes, kmerit names one.
        named = genes.get(row["gene"], own)
        gene = named if named.start <= at < named.end else own
        protein, growth = translated(sequence, gene), len(new) - len(old)
        ours, theirs = comparable(row["change"], growth), None
        terms, residues = next(
            (peer[number, n] for n in gene.names if (number, n) in peer), ("", "")
        )
        if match := re.fullmatch(r"(\d+)([A-Z*]+)(?:>\d+([A-Z*]+))?", residues):
            start = int(match[1]) - 1
            rest = "?" if "frameshift" in terms else protein[start + len(match[2]) :]
            theirs = spell(protein, protein[:start] + (match[3] or match[2]) + rest, growth)
        # bcftools reads a shifted frame only as far as the old stop.
        if row["change"] and theirs in (ours, re.sub(r"(?<=fs)Ter\d+", "", ours)):
            continue
        truth = spell(protein, translated(sequence, gene, at, old, new), growth)
        if row["change"] and ours == truth:
            reason = "translating the whole gene bears kmerit out"
        elif row["n_places"] > 1 or abs(row["start"] - at) > 2 * FLANK:
            reason = "the bases occur elsewhere too"
        else:
            reason = "other"
        yield (
            reason,
            (
                f"{gene.name} {at + 1} {old}>{new}: kmerit {row['gene']} {row['change']}, "
                f"bcftools {theirs} ({terms}), translation {truth}"
            ),
        )


def own_bases(sequence, planted, rng, **reference):
    words = []
    for _, at, old, new in planted:
        word = Seq(sequence[at - FLANK : at] + new + sequence[at + len(old) :][:FLANK])
        words.append(str(word.reverse_complement() if rng.random() < 0.5 else word))
    return kmerit.annotate(words, **reference).to_dicts()


def through_index(sequence, planted, **reference):
    pieces, copied = [], 0
    for _, at, old, new in planted:
        pieces += [sequence[copied:at], new]
        copied = at + len(old)
    words = [sequence[at - FLANK : at + len(old) + FLANK] for _, at, old, _ in planted]
    mutant = "".join(pieces) + sequence[copied:]
    index = kmerit.Index.build({"wild": sequence, "mutant": mutant}, k=31)
    labels = {"sample": ["wild", "mutant"], "label": ["1", "0"]}
    frame = kmerit.scan(index, samples=labels, label="label", only=words, top=0, **reference)
    rows = {row["feature"]: row for row in frame.to_dicts()}
    return [rows.get(word) or rows[str(Seq(word).reverse_complement())] for word in words]


def main():
    source, rng = DATA / "genomes" / "mtb_isoniazid", random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        fasta, gff = Path(folder, "reference.fa"), Path(folder, "reference.gff")
        for path in (fasta, gff):
            path.write_bytes(gzip.decompress((source / f"{path.name}.gz").read_bytes()))
        genome = load_genome(fasta, gff)
        (sequence,) = genome.contigs.strings(1)
        genes = [gene for gene in genome.numbered if gene.code and gene.start > FLANK]
        planted = plant(sequence, genes, 1000, rng)
        peer, named = bcftools(fasta, gff, planted), {gene.name: gene for gene in genes}
        print(Counter(terms for terms, _ in peer.values()).most_common())
        for title, rows in (
            ("from own bases", own_bases(sequence, planted, rng, reference=fasta, gff=gff)),
            ("through an index", through_index(sequence, planted, reference=fasta, gff=gff)),
        ):
            differences = sorted(compare(sequence, named, planted, peer, rows))
            print(f"{title}: {len(planted) - len(differences)} of {len(planted)} agree")
            for reason, lines in groupby(differences, key=lambda pair: pair[0]):
                details = [f"      {line}" for _, line in lines]
                print(f"  {len(details)}: {reason}", *details, sep="\n")


if __name__ == "__main__":
    main()

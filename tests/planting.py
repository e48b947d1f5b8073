"""A small annotated genome in which changes are planted."""

import random

from support import random_dna, reverse_complement

_SENSE = [
    codon
    for codon in (a + b + c for a in "ACGT" for b in "ACGT" for c in "ACGT")
    if codon not in ("TAA", "TAG", "TGA")
]
# M S Q W K D A E, then random codons, so that no two genes share a 31-mer.
HEAD = "GTG TCC CAG TGG AAA GAT GCC GAA".replace(" ", "")
CODONS = 300
SPACER = 700


def coding(rng):
    return HEAD + "".join(rng.choices(_SENSE, k=CODONS - 9)) + "TAA"


class Genome:
    """`fwd` and `rev` are proteins on either strand, and `rrl` is an RNA on the reverse strand."""

    def __init__(self, seed=0):
        rng = random.Random(seed)
        self.sequence, self.genes = random_dna(rng, SPACER), {}
        for name, kind, strand in [("fwd", "CDS", "+"), ("rev", "CDS", "-"), ("rrl", "rRNA", "-")]:
            bases = "GATCCTGAGCTTGA" + random_dna(rng, 6) + coding(rng)
            start = len(self.sequence) + 20 * (strand == "+")
            self.genes[name] = (kind, start, start + 3 * CODONS, strand)
            self.sequence += bases if strand == "+" else reverse_complement(bases)
            self.sequence += random_dna(rng, SPACER)

    def write(self, folder):
        rows = [
            f"chr\t.\t{kind}\t{start + 1}\t{end}\t.\t{strand}\t0\tID={name};gene={name}\n"
            for name, (kind, start, end, strand) in self.genes.items()
        ]
        (folder / "ref.fa").write_text(f">chr\n{self.sequence}\n")
        (folder / "ref.gff").write_text("".join(rows))
        return {"reference": folder / "ref.fa", "gff": folder / "ref.gff"}

    def edit(self, gene, offset, lost, new):
        """From an offset and bases on the gene's strand to those on the genome's."""
        _, start, end, strand = self.genes[gene]
        if strand == "+":
            return start + offset, lost, new
        return end - offset - lost, lost, reverse_complement(new)

    def codon(self, gene, number):
        at, _, _ = self.edit(gene, 3 * number - 3, 3, "")
        bases = self.sequence[at : at + 3]
        return bases if self.genes[gene][3] == "+" else reverse_complement(bases)

    def mutant(self, *changes):
        sequence = self.sequence
        for at, lost, new in sorted((self.edit(*change) for change in changes), reverse=True):
            sequence = sequence[:at] + new + sequence[at + lost :]
        return sequence

    def word(self, *change):
        """The change with 30 bases on each side."""
        at, lost, new = self.edit(*change)
        return self.sequence[at - 30 : at] + new + self.sequence[at + lost :][:30]

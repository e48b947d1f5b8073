import random

import pytest

from kmerit.resources.budget import Budget
from support import random_dna, reverse_complement


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    """The sample table of 70 small genomes in three lineages, with a gene that decides `drug`."""
    folder, rng = tmp_path_factory.mktemp("cohort"), random.Random(8)

    def mutated(genome, changes):
        bases = list(genome)
        for place in rng.sample(range(len(bases)), changes):
            bases[place] = rng.choice("ACGTN")
        return "".join(bases)

    root, gene = random_dna(rng, 6000), random_dna(rng, 300)
    lineages = [mutated(root, 40) for _ in range(3)]
    lines = ["sample\tpath\tdrug\tlineage"]
    for number in range(70):
        lineage, has_gene = number % 3, rng.random() < 0.4
        genome = mutated(lineages[lineage], 4) + gene * has_gene
        contigs = [genome[:2500], reverse_complement(genome[2400:]), random_dna(rng, 200)]
        (folder / f"s{number}.fa").write_text("".join(f">c\n{contig}\n" for contig in contigs))
        drug = "" if number % 17 == 5 else "SR"[has_gene != (number % 11 == 0)]
        lines.append(f"s{number}\ts{number}.fa\t{drug}\tL{lineage}")
    (folder / "samples.tsv").write_text("\n".join(lines) + "\n")
    return folder / "samples.tsv"


@pytest.fixture
def cramped(monkeypatch):
    """Leaves so little room that a small cohort is spilled, and collapsed in several batches."""
    monkeypatch.setattr(Budget, "room", lambda self, n_samples=0: 150_000)
    monkeypatch.setattr("kmerit.screening._batches._MOST_POSITIONS", 12_000)

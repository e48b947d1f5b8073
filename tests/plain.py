"""Plain, slow twins of the index: sets of strings, and the collapse rule read word for word."""

import re
from collections import defaultdict

from support import random_dna, reverse_complement


def canonical(word, stranded=False):
    return word if stranded else min(word, reverse_complement(word))


def kmers(sequence, k, stranded=False):
    runs = re.findall("[ACGT]+", sequence.upper().replace("U", "T"))
    return {canonical(run[i : i + k], stranded) for run in runs for i in range(len(run) + 1 - k)}


def patterns(sequences, k, stranded=False):
    """Each k-mer's set of samples."""
    found = defaultdict(set)
    for sample, sequence in enumerate(sequences):
        for kmer in kmers(sequence, k, stranded):
            found[kmer].add(sample)
    return {kmer: frozenset(samples) for kmer, samples in found.items()}


def counts(a, b, k, stranded=False):
    return {
        kmer: (sum(sample < len(a) for sample in has), sum(sample >= len(a) for sample in has))
        for kmer, has in patterns([*a, *b], k, stranded).items()
    }


def runs(sequences, k, stranded=False):
    """The sets of k-mers that collapse together."""
    found = patterns(sequences, k, stranded)
    touching = defaultdict(set)
    for kmer, pattern in found.items():
        for node in (kmer[:-1], kmer[1:]):
            touching[canonical(node, stranded), pattern].add(kmer)
    run_of = {kmer: frozenset([kmer]) for kmer in found}
    for (node, _), pair in touching.items():
        if len(pair) != 2 or k == 1:
            continue
        one, other = ({kmer} if stranded else {kmer, reverse_complement(kmer)} for kmer in pair)
        orders = [(x, y) for x in one for y in other] + [(y, x) for x in one for y in other]
        if any(x[1:] == y[:-1] and canonical(x[1:], stranded) == node for x, y in orders):
            joined = frozenset().union(*(run_of[kmer] for kmer in pair))
            run_of.update(dict.fromkeys(joined, joined))
    return set(run_of.values())


def awkward_cohort(rng, n, length):
    """Relatives with tandem repeats, palindromes, N runs and flipped contigs."""
    half = random_dna(rng, rng.randrange(1, 70))
    parts = [
        random_dna(rng, length),
        random_dna(rng, rng.randrange(1, 7)) * rng.randrange(1, 80),
        half + reverse_complement(half),
        rng.choice("ACGT") * rng.randrange(70),
        random_dna(rng, length // 2),
    ]
    cohort = []
    for _ in range(n):
        letters = list("".join(rng.choices(parts, k=rng.randrange(6))))
        for _ in range(rng.randrange(5) if letters else 0):
            change = rng.choice(["A", "C", "G", "T", "", "GT", "N", "N" * 70])
            letters[rng.randrange(len(letters))] = change
        sequence = "".join(letters)
        cohort.append(reverse_complement(sequence) if rng.random() < 0.5 else sequence)
    return cohort


def mutated(rng, sequence, changes):
    letters = list(sequence)
    for place in rng.sample(range(len(letters)), changes):
        letters[place] = rng.choice("ACGT".replace(letters[place], ""))
    return "".join(letters)


def write_fasta(path, sequences, width=70):
    """`sequences` is a dict of name to sequence, or a list."""
    if not isinstance(sequences, dict):
        sequences = {f"s{number}": sequence for number, sequence in enumerate(sequences)}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        for name, sequence in sequences.items():
            lines = (sequence[i : i + width] for i in range(0, len(sequence), width))
            file.write("\n".join([f">{name}", *lines, ""]))
    return path

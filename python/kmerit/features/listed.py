"""Features that are few enough to hold by name, and finding those that the user lists."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from kmerit._bits import Bits
from kmerit.features.families import Parsed, presence
from kmerit.index.inputs import Inputs
from kmerit.index.lookup import look_up
from kmerit.index.parts import Parts


@dataclass(frozen=True, eq=False)
class Listed:
    """Named features of one family and length, with a row of bits for each."""

    family: str
    length: int
    names: list[str]
    bits: Bits


def find_listed(
    features: list[Parsed], inputs: Inputs, k: int, stranded: bool, index: Callable[[], Parts]
) -> list[Listed]:
    """In genomes and indexes a sequence is found by its k-mers, and counts as length `k`."""
    sequences, threads = inputs.cohort.sequences, inputs.resources.n_threads
    grouped = defaultdict(list)
    for feature, family, length in dict.fromkeys(features):
        by_kmers = sequences is None or (inputs.are_long and family == "exact" and length >= k)
        grouped[by_kmers].append((feature, family, k if by_kmers else length))
    listed = {}
    for by_kmers, group in grouped.items():
        spellings = [feature for feature, _, _ in group]
        if by_kmers or sequences is None:
            rows = look_up(index(), spellings, threads)
        else:
            rows = presence(sequences, spellings, stranded=stranded, threads=threads)
        members = defaultdict(list)
        for row, (_, family, length) in enumerate(group):
            members[family, length].append(row)
        for screen, chosen in members.items():
            listed[screen] = Listed(*screen, [spellings[row] for row in chosen], rows[chosen])
    return [listed[screen] for screen in sorted(listed)]

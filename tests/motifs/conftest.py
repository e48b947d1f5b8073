import random

import pytest

from support import random_dna, reverse_complement

WORD = "GATTCCGACA"


@pytest.fixture(scope="module")
def planted():
    """Classes A and B by name, and the (sample, start from 0, strand) of each `WORD` in A."""
    rng = random.Random(0)
    a, places = {}, set()
    for number in range(300):
        name, sequence = f"a{number}", random_dna(rng, 80)
        if number % 2:
            start, strand = rng.randrange(71), rng.choice("+-")
            site = WORD if strand == "+" else reverse_complement(WORD)
            sequence = sequence[:start] + site + sequence[start + len(WORD) :]
            places.add((name, start, strand))
        a[name] = sequence
    return a, {f"b{number}": random_dna(rng, 80) for number in range(400)}, places

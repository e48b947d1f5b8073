"""A matrix of counts, as frequencies and as IUPAC letters. Each row is a position."""

from collections.abc import Iterable, Sequence

# By the set of bases as bits: A is 1, C is 2, G is 4 and T is 8.
_LETTERS = "-ACMGRSVTWYHKDBN"


def frequencies(counts: Iterable[Sequence[int]]) -> list[list[float]]:
    return [[count / sum(position) for count in position] for position in counts]


def consensus(counts: Iterable[Sequence[int]]) -> str:
    return "".join(map(_letter, frequencies(counts)))


def _letter(shares: Sequence[float]) -> str:
    bases = sorted(range(4), key=lambda base: -shares[base])
    first, second, _, fourth = (shares[base] for base in bases)
    if first > 0.5 and first > 2 * second:
        allowed = 1
    elif first + second > 0.75:
        allowed = 2
    else:
        allowed = 3 if fourth < 0.05 else 4
    return _LETTERS[sum(1 << base for base in bases[:allowed])]

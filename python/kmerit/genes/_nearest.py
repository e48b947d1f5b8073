"""Finds the gene that a place lies in, or else the nearest one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kmerit.genes.gene import Gene

Integers = NDArray[np.int64]


def nearest_round(
    genes: Sequence[Gene], starts: Integers, ends: Integers, length: int, is_circular: bool
) -> tuple[Integers, Integers]:
    """As `nearest_genes`, where genes may be reached over the origin. They are sorted by start."""
    copies = [(number, -length) for number, gene in enumerate(genes) if gene.end > length]
    if is_circular:
        last = max(range(len(genes)), key=lambda number: genes[number].end)
        copies += [(0, length), (last, -length)]
    moved = [
        replace(genes[n], start=genes[n].start + shift, end=genes[n].end + shift)
        for n, shift in copies
    ]
    chosen, distances = nearest_genes([*genes, *moved], starts, ends)
    return np.array([*range(len(genes)), *(n for n, _ in copies)])[chosen], distances


def nearest_genes(
    genes: Sequence[Gene], starts: Integers, ends: Integers
) -> tuple[Integers, Integers]:
    """For places on the contig of `genes`, each one's gene and signed distance from it.

    A place is judged by its middle base, since that is where a run of k-mers has its variant.
    Inside several genes, the shortest wins; midway between two, the one that it is upstream of.
    """
    first = np.array([gene.start for gene in genes])
    last = np.array([gene.end - 1 for gene in genes])
    reverse = np.array([gene.reverse for gene in genes])
    middles = (starts + ends - 1) // 2

    def distance(gene: Integers) -> Integers:
        beyond: Integers = middles - np.clip(middles, first[gene], last[gene])
        return np.where(reverse[gene], -beyond, beyond)

    # Where no gene lies on one side, clipping picks one that cannot be nearer than the other.
    by_first, by_last = np.argsort(first, kind="stable"), np.argsort(last, kind="stable")
    right = by_first.take(np.searchsorted(first[by_first], middles), mode="clip")
    left = by_last.take(np.searchsorted(last[by_last], middles) - 1, mode="clip")
    to_left, to_right = distance(left), distance(right)
    tied = np.abs(to_left) == np.abs(to_right)
    nearer = np.where(np.where(tied, to_left < 0, np.abs(to_left) < np.abs(to_right)), left, right)

    # Gene ends cut the contig into stretches. Shorter genes paint over longer ones.
    cuts = np.unique(np.concatenate([first, last + 1]))
    owners = np.full(len(cuts) + 1, -1)
    since, until = (np.searchsorted(cuts, end, side="right") for end in (first, last + 1))
    for gene in np.argsort(last - first, kind="stable")[::-1].tolist():
        owners[since[gene] : until[gene]] = gene
    inside = owners[np.searchsorted(cuts, middles, side="right")]

    chosen = np.where(inside >= 0, inside, nearer)
    spanned = (starts <= first[chosen]) & (last[chosen] < ends)
    return chosen, np.where(spanned, 0, distance(chosen))

"""One feature per gene and kind of change: has a sample any rare change of that kind?"""

from collections.abc import Sequence

import numpy as np

from kmerit import _core
from kmerit._bits import Mask, pack
from kmerit._errors import InputError
from kmerit.features.listed import Listed
from kmerit.genes.genome import Cohort, Genome
from kmerit.genes.places import Row
from kmerit.index.parts import Parts

RARE = 0.05
"""The largest share of the samples that a rare change may be in."""
MIN_K = 15
"""Shorter k-mers recur by chance, so that no way through an index can be followed."""

_TABLE_BYTES = 8
_KINDS = ("missense", "loss")


def whole_index(parts: Parts) -> _core.Index:
    """The index in one piece, which following its k-mers needs. Refuses if it does not fit."""
    (index,) = parts.joined().parts()
    parts.resources.budget.require(_TABLE_BYTES * parts.n_kmers, "A table of the index's k-mers")
    return index


def burden(genome: Genome, parts: Parts, analysed: Mask, threads: int) -> Listed:
    """Features such as ``katG:loss``, for each gene in which some sample has such a change."""
    if parts.k < MIN_K:
        raise InputError(f"--features burden needs k of {MIN_K} or more. Give -k 31.")
    cohort = whole_index(parts), pack(analysed).tolist()
    found = genome.core.burdens(cohort, range(len(genome.numbered)), _most(cohort), threads)
    names = [f"{genome.labels[gene]}:{_KINDS[is_loss]}" for gene, is_loss, _, _ in found]
    bits = np.array([row for *_, row in found], np.uint64).reshape(len(found), len(cohort[1]))
    return Listed("burden", parts.k, names, bits)


def burden_rows(
    genome: Genome, spellings: Sequence[str], cohort: Cohort | None, threads: int
) -> dict[str, Row]:
    """For those of `spellings` that are burdens, the gene and its rare changes of that kind."""
    wanted = [name.rpartition(":") for name in spellings if name.endswith((":loss", ":missense"))]
    numbers = {label: number for number, label in enumerate(genome.labels)} if wanted else {}
    rows = {}
    for label, _, kind in wanted:
        if label in numbers:
            gene = genome.numbered[numbers[label]]
            place = (gene.contig, gene.start + 1, gene.end, "+-"[gene.reverse], 1)
            rows[f"{label}:{kind}"] = Row(*place, gene, 0, burden=kind)
    if rows and cohort is not None:
        genes = sorted({numbers[label] for label, _, _ in wanted if label in numbers})
        for number, is_loss, changes, _ in genome.core.burdens(
            cohort, genes, _most(cohort), threads
        ):
            if row := rows.get(f"{genome.labels[number]}:{_KINDS[is_loss]}"):
                row.changes = genome.changes(changes)
    return rows


def _most(cohort: Cohort) -> int:
    return max(1, int(RARE * sum(word.bit_count() for word in cohort[1])))

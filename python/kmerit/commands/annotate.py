"""`kmerit.annotate`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kmerit._errors import InputError
from kmerit.genes.genome import Paths, load_genome
from kmerit.samples import read_list, read_table

if TYPE_CHECKING:
    import polars as pl

_COLUMNS = ("contig", "start", "end", "strand", "n_places", "gene", "product", "distance")


def annotate(
    features: Any, reference: Paths = None, gff: Paths = None, *, threads: int | None = None
) -> pl.DataFrame:
    """Find where features lie on a reference genome, and in or near which gene.

    A feature may differ from the reference by a few bases, as a resistance allele does.

    Parameters
    ----------
    features : polars.DataFrame, list of str or path
        A ranking or any table with a column ``feature``, a list of sequences, or a file of them.
        A Polars frame keeps its other columns.
    reference : path or list of paths, optional
        FASTA files. Not needed if each GFF holds its sequences, as Prokka's does.
    gff : path or list of paths, optional
        GFF3 or GTF files of the reference's genes.
    threads : int, optional
        By default, the CPUs allotted to this process.

    Returns
    -------
    polars.DataFrame
        A row per feature, in order, with ``contig``, ``start`` and ``end`` (from 1, inclusive),
        ``strand`` and ``n_places``. `gff` adds ``gene``, ``product`` and ``distance``, which runs
        from the gene to the middle of the feature: 0 inside, negative upstream. They are null for
        a feature that matches nowhere or is not spelled in A, C, G and T alone.

    Raises
    ------
    InputError
        If a file cannot be read, or the contigs of the FASTA and the GFF do not match.
    """
    import polars as pl

    genome = load_genome(reference, gff, threads)
    if genome is None:
        raise InputError("There is nothing to place features on. Give reference=, gff= or both.")
    if isinstance(features, pl.DataFrame):
        kept = [column for column in features.get_columns() if column.name not in _COLUMNS]
        named = [column for column in kept if column.name.strip().lower() == "feature"]
        table = read_table(pl.DataFrame(named) if named else features, key="feature")
        spellings = table.column(table.key)
    else:
        spellings = read_list(features)
        kept = [pl.Series("feature", spellings, dtype=pl.String)]
    return pl.DataFrame([*kept, *genome.place(spellings, threads).series()])

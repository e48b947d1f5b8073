"""`kmerit.annotate`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kmerit._errors import InputError
from kmerit._options import Options
from kmerit.features.naming import Namer
from kmerit.genes.genome import Paths
from kmerit.genes.places import COLUMNS
from kmerit.samples import read_list, read_table

if TYPE_CHECKING:
    import polars as pl


def annotate(
    features: Any,
    reference: Paths = None,
    gff: Paths = None,
    *,
    threads: int | None = None,
    known_changes: Any = None,
    known_genes: Any = None,
) -> pl.DataFrame:
    """Find where features lie on a reference genome, in or near which gene, and what they change.

    A feature may differ from the reference by a few bases, as a resistance allele does.

    Parameters
    ----------
    features : polars.DataFrame, list of str or path
        A ranking or any table with a column ``feature``, a list of sequences, or a file of them.
        A Polars frame keeps its other columns.
    reference : path or list of paths, optional
        FASTA or GenBank files. Not needed if each GFF holds its sequences, as Prokka's does.
    gff : path or list of paths, optional
        GFF3 or GTF files of the reference's genes.
    threads : int, optional
        By default, the CPUs allotted to this process.
    known_changes : table, optional
        Columns ``gene`` and ``change``, and any others, which become the column ``known``.
    known_genes : path, optional
        A FASTA of genes. The record that a feature matches becomes the column ``known_gene``.

    Returns
    -------
    polars.DataFrame
        A row per feature, in order, with ``contig``, ``start`` and ``end`` (from 1, inclusive),
        ``strand`` and ``n_places``. Genes add ``gene``, ``product`` and ``distance``, which runs
        from the gene to the middle of the feature: 0 inside, negative upstream. They also add
        ``change``, ``change_in`` and ``consequence`` where it differs from the reference. All are
        null for a feature that matches nowhere or is not spelled in A, C, G and T alone.

    Raises
    ------
    InputError
        If a file cannot be read, or the contigs of the FASTA and the GFF do not match.
    """
    import polars as pl

    known = {"known_changes": known_changes, "known_genes": known_genes}
    namer = Namer.of(Options(reference=reference, gff=gff, threads=threads, **known))
    if namer is None:
        raise InputError("There is nothing to place features on. Give reference=, gff= or both.")
    if isinstance(features, pl.DataFrame):
        kept = [column for column in features.get_columns() if column.name not in COLUMNS]
        named = [column for column in kept if column.name.strip().lower() == "feature"]
        table = read_table(pl.DataFrame(named) if named else features, key="feature")
        spellings = table.column(table.key)
    else:
        spellings = read_list(features)
        kept = [pl.Series("feature", spellings, dtype=pl.String)]
    return pl.DataFrame([*kept, *namer.name(spellings).series()])

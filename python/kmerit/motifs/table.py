"""Motifs as a DataFrame."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from kmerit import _core
from kmerit._bits import Mask
from kmerit.motifs._matrix import consensus
from kmerit.motifs.matching import Match
from kmerit.motifs.search import Found
from kmerit.samples import Cohort
from kmerit.samples.windows import Positions

COLUMNS = pl.Schema(
    {
        "motif": pl.String,
        "consensus": pl.String,
        "width": pl.Int64,
        "n_a": pl.Int64,
        "n_b": pl.Int64,
        "score": pl.Float64,
        "held_out_n_a": pl.Int64,
        "held_out_n_b": pl.Int64,
        "log10_p": pl.Float64,
        "central_log10_p": pl.Float64,
    }
)
MATCH = pl.Schema({"match": pl.String, "match_name": pl.String, "match_log10_p": pl.Float64})
SITE = pl.Schema(
    {
        "sample": pl.String,
        "in_a": pl.Boolean,
        "length": pl.Int64,
        "start": pl.Int64,
        "end": pl.Int64,
        "strand": pl.String,
        "log_odds": pl.Float64,
    }
)
PLACE = pl.Schema({"contig": pl.String, "start_in_sample": pl.Int64, "strand_in_sample": pl.String})
"""What a site in a peak has too. Its `start`, `end` and `strand` are then the genome's."""


def motif_table(motifs: Mapping[str, Found], matches: Sequence[Match] | None) -> pl.DataFrame:
    rows: list[tuple[object, ...]] = []
    for name, found in motifs.items():
        m = found.motif
        about = name, consensus(m.counts), len(m.counts), *m.cell, m.score, *m.held_out_cell
        rows.append((*about, found.log10_p, found.central_log10_p))
    if matches is None:
        return pl.DataFrame(rows, schema=COLUMNS, orient="row")
    rows = [(*r, m.known.id, m.known.name, m.log10_p) for r, m in zip(rows, matches, strict=True)]
    return pl.DataFrame(rows, schema=pl.Schema({**COLUMNS, **MATCH}), orient="row")


def with_details(
    table: pl.DataFrame, motifs: Mapping[str, Found], sites: Mapping[str, pl.DataFrame]
) -> pl.DataFrame:
    """Add the nested columns that logos and position plots are drawn from."""
    site = next((frame.schema for frame in sites.values()), SITE)
    matrices = [found.frequencies.tolist() for found in motifs.values()]
    nested = [
        pl.Series("matrix", matrices, pl.List(pl.List(pl.Float64))),
        pl.Series("sites", [each.to_struct() for each in sites.values()], pl.List(pl.Struct(site))),
    ]
    # Their place, just after `log10_p`, is part of the public surface.
    columns, after = table.get_columns(), table.get_column_index("log10_p") + 1
    return pl.DataFrame(columns[:after] + nested + columns[after:])


def site_table(motif: _core.Motif, cohort: Cohort, in_a: Mask, lengths: Positions) -> pl.DataFrame:
    """One row per site. `start` and `end` count from 1, and both lie inside the site."""
    found, before, reverse, log_odds = motif.sites()
    rows, starts, width = found.astype(np.intp), before.astype(np.int64), len(motif.counts)
    schema, places = SITE, []
    if cohort.windows is not None:
        placed = cohort.windows.locate(rows, starts, starts + width, reverse)
        schema = pl.Schema({**SITE, **PLACE})
        places = [[name or None for name in placed.contigs], starts + 1, _strands(reverse)]
        starts, reverse = placed.starts, placed.reverse
    names = [cohort.names[row] for row in rows.tolist()]
    columns = [names, in_a[rows], lengths[rows], starts + 1, starts + width, _strands(reverse)]
    return pl.DataFrame(dict(zip(schema, [*columns, log_odds, *places], strict=True)), schema)


def _strands(reverse: Mask) -> list[str]:
    return ["-" if minus else "+" for minus in reverse.tolist()]

"""Motifs as a DataFrame."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kmerit import _core
from kmerit.motifs._matrix import consensus, frequencies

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
    }
)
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
DETAILS = {"matrix": pl.List(pl.List(pl.Float64)), "sites": pl.List(pl.Struct(SITE))}


def motif_table(motifs: Mapping[str, _core.Motif]) -> pl.DataFrame:
    rows = [
        (name, consensus(m.counts), len(m.counts), *m.cell, m.score, *m.held_out_cell, m.log10_p)
        for name, m in motifs.items()
    ]
    return pl.DataFrame(rows, schema=COLUMNS, orient="row")


def with_details(
    table: pl.DataFrame,
    motifs: Sequence[_core.Motif],
    sites: Sequence[pl.DataFrame],
) -> pl.DataFrame:
    """Add the nested columns that logos and position plots are drawn from."""
    values: dict[str, list[object]] = {
        "matrix": [frequencies(motif.counts) for motif in motifs],
        "sites": [frame.to_struct() for frame in sites],
    }
    return table.hstack([pl.Series(name, values[name], dtype) for name, dtype in DETAILS.items()])


def site_table(
    motif: _core.Motif, names: Sequence[str], in_a: NDArray[np.bool_], lengths: NDArray[np.uint64]
) -> pl.DataFrame:
    """One row per site. `start` and `end` count from 1, and both lie inside the site."""
    rows, starts, reverse, log_odds = motif.sites()
    before = starts.astype(np.int64)
    columns = [
        [names[row] for row in rows.tolist()],
        in_a[rows],
        lengths[rows].astype(np.int64),
        before + 1,
        before + len(motif.counts),
        np.where(reverse, "-", "+").tolist(),
        log_odds,
    ]
    return pl.DataFrame(dict(zip(SITE, columns, strict=True)), schema=SITE)

"""Tables that a function gives besides its result."""

from typing import Any

import polars as pl

from kmerit._options.models import TableTarget
from kmerit.files.output import check_files, check_output, write_frame
from kmerit.files.summary import SummaryTarget


def frame(columns: dict[str, Any]) -> pl.DataFrame:
    """Lists are columns of text, even when empty, and arrays keep their type."""
    return pl.DataFrame(
        [
            pl.Series(name, values, dtype=pl.String if isinstance(values, list) else None)
            for name, values in columns.items()
        ]
    )


def records(table: pl.DataFrame) -> dict[str, list[Any]]:
    """The columns as JSON can hold them, with None for NaN."""
    return {
        name: [None if value != value else value for value in values]
        for name, values in table.to_dict(as_series=False).items()
    }


def check_targets(table: TableTarget, summary: SummaryTarget) -> None:
    """Refuse, before the work, files that cannot be written."""
    check_output(None if isinstance(table, dict) else table)
    check_files(summary)


def deliver_table(columns: dict[str, Any], target: TableTarget) -> None:
    if isinstance(target, dict):
        target.update(columns)
    elif target is not None:
        write_frame(frame(columns), target)

"""The rows of a scan as Polars frames: labelled, named, and counted for the summary."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from kmerit._bits import Columns
from kmerit.features.naming import Namer, Places
from kmerit.screening.hits import Hits, joined
from kmerit.screening.plan import Plan
from kmerit.screening.telling import Account

if TYPE_CHECKING:
    import polars as pl

# Besides a page itself: its copies when the pages are joined, and in the frame.
_HELD_BYTES_PER_ROW = 400


class Ranking:
    """Read it once, `whole` or in `pages`. Its `accounts` and `notes` are then complete."""

    def __init__(
        self, plan: Plan, found: list[Hits], namer: Namer | None, is_labelled: bool
    ) -> None:
        self._plan, self._found, self._namer, self._is_labelled = plan, found, namer, is_labelled
        self.accounts = [Account(hits) for hits in found]
        self.notes: list[str] = []

    def pages(self) -> Iterator[pl.DataFrame]:
        return (_frame(*piece) for piece in self._pieces())

    def whole(self) -> tuple[pl.DataFrame, Places | None]:
        budget, pages, places, count = self._plan.inputs.resources.budget, [], [], 0
        for rows, own in self._pieces():
            pages.append(rows)
            places += [] if own is None else [own]
            count += len(rows["feature"])
            what = f"The ranking, with {count:,} rows so far,"
            remedy = "lower --top; or write just the table from the command line, which streams it"
            budget.require(count * _HELD_BYTES_PER_ROW, what, remedy)
        named = Places.concat(places) if places else None
        return _frame(joined(pages), named), named

    def _pieces(self) -> Iterator[tuple[Columns, Places | None]]:
        for hits, account in zip(self._found, self.accounts, strict=True):
            for rows in hits.pages():
                account.add(rows)
                if self._is_labelled:
                    label = np.full(len(rows["feature"]), hits.phenotype.label, dtype=object)
                    rows = rows | {"label": label}
                yield rows, self._places(rows, hits)

    def _places(self, rows: Columns, hits: Hits) -> Places | None:
        if self._namer is None:
            return None
        parts = self._plan.inputs.saved or next(iter((self._plan.indexes or {}).values()), None)
        index = None if parts is None else lambda: parts
        places = self._namer.name(rows["feature"].tolist(), index, hits.phenotype.analysed)
        self.notes += [note for note in places.notes if note not in self.notes]
        return places


def _frame(columns: Columns, places: Places | None) -> pl.DataFrame:
    """Build the frame in one step: that is all that Polars can do in a forked child."""
    import polars as pl

    series = [
        pl.Series(name, values.tolist(), dtype=pl.String)
        if values.dtype == object
        else pl.Series(name, values, nan_to_null=True)
        for name, values in columns.items()
    ]
    return pl.DataFrame(series + ([] if places is None else places.series()))

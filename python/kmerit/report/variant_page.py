"""The page of `predict`: the bases that predictions rest on, and the strongest variants."""

import numpy as np
import polars as pl

from kmerit.files.summary import Summary
from kmerit.models.edits import Editor
from kmerit.models.variants import Windows
from kmerit.report._drawing import shortened
from kmerit.report._importance import MOST_DRAWN, Panel, draw_importance
from kmerit.report._page import Page, Plot, Section, page_style
from kmerit.report._rows import Rows
from kmerit.report._tables import Table

MOST_SEQUENCES = 10

_MEANING = (
    "A letter's height is how far the prediction would fall, on average, if another base stood "
    f"there. Letters below the line hold the prediction down. At most {MOST_DRAWN} bases are shown."
)


class VariantPage(Page):
    @page_style()
    def write_sequences(
        self, editor: Editor, table: pl.DataFrame, sequences: list[str], summary: Summary
    ) -> None:
        """`sequences` are those of the first rows of `table`."""
        rows = Rows.of(table)
        panels = [Panel(*pair) for pair in zip(rows["sample"], sequences, strict=False)]
        caption = f"{_MEANING} The first {len(panels):,} of {len(rows):,} sequence(s) are drawn."
        plot = Plot.of("Each base's importance", draw_importance(editor, panels), caption)
        section = Section(parts=[Table.of("Predictions", rows), plot])
        self._write("predict", None, summary["notes"], [section])

    @page_style()
    def write_variants(
        self, editor: Editor, table: pl.DataFrame, windows: Windows, summary: Summary
    ) -> None:
        sizes = np.nan_to_num(np.abs(table["delta"].to_numpy()))
        order = np.argsort(-sizes, kind="stable")
        drawn = [row for row in order[: MOST_SEQUENCES // 2].tolist() if sizes[row]]
        section = Section(parts=[Table.of("The strongest variants", Rows.of(table).take(order))])
        if drawn:
            figure = draw_importance(editor, [p for row in drawn for p in _panels(windows, row)])
            caption = f"{_MEANING} Each variant is shaded: in the genome first, and then changed."
            section.parts.append(Plot.of("Each base's importance", figure, caption))
        self._write("predict", None, summary["notes"], [section])


def _panels(windows: Windows, row: int) -> list[Panel]:
    variant, left = windows.variants[row], windows.size // 2
    start, end, bases = variant.change()
    place = f"{variant.id or ''} {variant.contig}:{variant.position}".strip()
    alleles = [("REF", variant.ref, end - start), ("ALT", variant.alt, len(bases))]
    return [
        Panel(
            f"{place}, {side} {shortened(allele, 20)}",
            text,
            start + 1 - left,
            range(left, left + n),
        )
        for (side, allele, n), text in zip(alleles, windows.alleles(row), strict=True)
    ]

"""The page of a motif search."""

import polars as pl

from kmerit.files.summary import Summary
from kmerit.motifs.matching import Match
from kmerit.report._motifs import MOST_MOTIFS, draw_matches, draw_motifs
from kmerit.report._motifs_spacing import draw_spacing
from kmerit.report._page import Page, Plot, Section, page_style
from kmerit.report._rows import Rows
from kmerit.report._tables import Table


class MotifPage(Page):
    @page_style()
    def write(self, motifs: pl.DataFrame, summary: Summary, matches: list[Match] | None) -> None:
        """`motifs` has the columns of ``details=True``."""
        rows, section = Rows.of(motifs), Section()
        if len(rows):
            columns = [name for name, kind in motifs.schema.items() if not kind.is_nested()]
            caption = (
                "The taller a letter, the more a site needs that base. Sites that gather at one "
                "position, such as the middle of ChIP peaks, suggest direct binding. A short motif "
                "with sites everywhere may only mean that the classes differ in GC content: "
                "--match-background removes that."
            )
            if not summary["stranded"]:
                caption += " A motif may be shown as its reverse complement."
            if len(rows) > MOST_MOTIFS:
                caption += f" The first {MOST_MOTIFS} motifs are drawn."
            figure = draw_motifs(rows, (summary["class_a"], summary["class_b"]))
            section.parts.append(Table.of("Motifs", rows, columns, most=len(rows)))
            section.parts.append(Plot.of("Logos and site positions", figure, caption))
        if matches:
            caption = (
                "Each motif above the known one that is most like it. Factors of one family bind "
                "alike, so a match names a family more surely than a factor."
            )
            section.parts.append(Plot.of("Known motifs", draw_matches(rows, matches), caption))
        if len(rows) > 1:
            caption = (
                "In samples of class A with both motifs: where the best site of one lies from "
                "that of the other, as the first reads. One tall bar suggests factors that bind "
                "together, or two parts of one site. A broad hump is expected when both gather "
                "at the middle of peaks."
            )
            section.parts.append(Plot.of("Spacing", draw_spacing(rows), caption))
        self._write("motifs", summary["label"], summary["notes"], [section])

"""The page of `kmerit loci`."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from kmerit.association.cells import Histogram, inflation
from kmerit.features.naming import Namer
from kmerit.files.summary import Summary
from kmerit.genes.genome import Genome
from kmerit.loci.answer import Answer
from kmerit.loci.landscape import Landscape, landscape
from kmerit.report._manhattan import draw_manhattan
from kmerit.report._page import Page, Plot, Section, page_style
from kmerit.report._patterns import draw_presence
from kmerit.report._qq import Tests, draw_qq
from kmerit.report._rows import Rows
from kmerit.report._tables import Table
from kmerit.report._zoom import zooms

_PLOTTED_LABELS = 8
_ZOOMS = 8
_COLUMNS = (
    *("locus", "gene", "change", "known", "known_gene", "effect", "effect_low", "effect_high"),
    *("adjusted_log10_p", "p_signal", "origins", "n_patterns", "other_genes", "product", "feature"),
)


class LociPage(Page):
    @page_style()
    def write(
        self,
        loci: pl.DataFrame,
        summary: Summary,
        answers: list[Answer],
        names: list[str],
        namer: Namer | None,
    ) -> None:
        everything, sections, start = Rows.of(loci), [], 0
        for number, answer in enumerate(answers):
            rows = everything.take(slice(start, start + len(answer.sets)))
            start += len(rows)
            section = Section(answer.phenotype.label if len(answers) > 1 else None)
            sections.append(section)
            filled = [c for c in _COLUMNS if c in rows and set(rows.cells(c)) != {None}]
            section.parts.append(
                Table.of("The loci", rows, filled, most=len(rows)) if len(rows) else "No locus."
            )
            if number >= _PLOTTED_LABELS:
                section.parts.append(f"Only the first {_PLOTTED_LABELS} labels are plotted.")
            elif len(answer.model.study.pool):
                section.parts += self._plots(answer, names, namer)
        label = answers[0].phenotype.label if len(answers) == 1 else None
        self._write("loci", label, summary["notes"], sections)

    def _plots(self, answer: Answer, names: list[str], namer: Namer | None) -> Iterator[Plot | str]:
        genome = namer.genome if namer else None
        tests = landscape(answer.model, namer if genome else None)
        if genome is None:
            yield "A plot along the genome needs k-mers and a --reference."
        else:
            yield Plot.of(
                "Along the reference",
                draw_manhattan(answer, tests, genome.lengths),
                "The strongest patterns and an even sample of the rest, allowing for relatedness. "
                "The dashed line is the threshold. A diamond is a signal, given the other signals. "
                "A hit that falls in the lower plot only travels with a signal.",
            )
        if answer.sets:
            titles = [f"{number}: {title}" for number, title in enumerate(answer.titles, 1)]
            yield Plot.of(
                "Which samples have the signals",
                draw_presence(answer.changed, titles, answer.phenotype, names),
                "Each column is a sample, marked where it has the change or, if none is named, the "
                "feature. Samples that no signal accounts for may have rarer causes.",
            )
            yield from self._tree_plot(names, answer.phenotype, answer.changed, titles)
        if answer.sets and genome is not None and genome.genes:
            yield from islice(_zooms(answer, genome), _ZOOMS)
        yield _qq(answer, tests)


def _zooms(answer: Answer, genome: Genome) -> Iterator[Plot]:
    places, columns = answer.member_places(), answer.member_columns()
    leads = np.unique(columns["signal"], return_index=True)[1].tolist()
    for row, figure in zooms(genome, places, columns["p_member"], "p_member", leads):
        yield Plot.of(
            f"Around {places.titles()[row] or 'its place'}",
            figure,
            f"Members of the credible sets near signal {columns['signal'][row]}, whose lead is the "
            "diamond. Higher is likelier to be the cause.",
        )


def _qq(answer: Answer, tests: Landscape) -> Plot:
    names = ["Each alone", "Given the signals"][: 1 + bool(answer.model.signals)]
    series = [
        Tests(name, Histogram.of(log10_p, tests.weights), tests.weights.sum())
        for name, log10_p in zip(names, tests.scores, strict=False)
    ]
    facts = {
        "inflation": inflation(series[-1].log10_p),
        "family_wise_log10_p": answer.model.study.threshold,
    }
    return Plot.of(
        "QQ plot",
        draw_qq(series, facts),
        "The mixed model's p-values against those of chance alone, estimated from the strongest "
        "patterns and a sample of the rest. Given the signals, points should follow the dashed "
        "line, and λ should be near 1. Well above 1, the model has missed some structure.",
    )

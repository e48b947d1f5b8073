"""The page of a scan."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from kmerit._bits import Bits, pack, unpack
from kmerit.association.cells import Histogram
from kmerit.features.families import presence
from kmerit.features.naming import Places
from kmerit.files.summary import Summary
from kmerit.genes.genome import MAX_BASES, Genome
from kmerit.index.inputs import Inputs
from kmerit.index.lookup import look_up
from kmerit.report._page import Page, Plot, Section, page_style
from kmerit.report._patterns import SEARCHED_ROWS, distinct_rows, draw_patterns
from kmerit.report._qq import Tests, draw_qq, plain_test
from kmerit.report._rates import draw_rates
from kmerit.report._reference import draw_reference, placed
from kmerit.report._rows import Rows, row_names, strength
from kmerit.report._tables import Table
from kmerit.report._zoom import zooms
from kmerit.screening.hits import Hits

_PLOTTED_LABELS = 8
_COLOURED_ROWS = 1000
_ZOOMS, _TREE_ROWS = 4, 10
_COLUMNS = (
    *("feature", "gene", "change", "change_in", "known", "known_gene", "n_a", "n_b", "enriched"),
    *("n", "mean_with", "difference", "score", "p_causal", "log10_p", "fdr"),
    *("contig", "start", "distance", "product"),
)
_ADJUSTED = {"p_causal": "effect", "log10_p": "adjusted_log10_p", "fdr": "adjusted_fdr"}


class ScanPage(Page):
    @page_style()
    def write(
        self,
        ranking: pl.DataFrame,
        summary: Summary,
        found: list[Hits],
        inputs: Inputs,
        genome: Genome | None,
        places: Places | None,
    ) -> None:
        everything, sections, start = Rows.of(ranking), [], 0
        for number, (hits, facts) in enumerate(zip(found, summary["labels"], strict=True)):
            rows = everything.take(slice(start, start + facts["rows"]))
            start += len(rows)
            section = Section(facts["label"] if len(found) > 1 else None)
            sections.append(section)
            if not len(rows):
                section.parts.append("The ranking has no rows, so there is nothing to plot.")
                continue
            section.parts.append(_top_rows(rows, facts))
            if number >= _PLOTTED_LABELS:
                section.parts.append(f"Only the first {_PLOTTED_LABELS} labels are plotted.")
                continue
            if genome is not None and places is not None:
                section.parts.append(_reference(rows, facts, genome))
                own = replace(places, rows=places.rows[start - len(rows) : start][:_COLOURED_ROWS])
                section.parts += _zooms(rows.take(slice(_COLOURED_ROWS)), own, genome)
            section.parts += [_rates(rows, facts, hits), _qq(facts, hits)]
            section.parts += self._patterns(rows.take(slice(SEARCHED_ROWS)), hits, inputs, summary)
        label = found[0].phenotype.label if len(found) == 1 else None
        self._write("scan", label, summary["notes"], sections)

    def _patterns(
        self, rows: Rows, hits: Hits, inputs: Inputs, summary: Summary
    ) -> list[Plot | str]:
        if (bits := _pattern_bits(rows, hits, inputs, summary)) is None:
            return [
                "To plot which samples have the top features, use --collapse or scan a saved index."
            ]
        names, shown = inputs.cohort.names, distinct_rows(bits, hits.phenotype.analysed, _TREE_ROWS)
        plot = Plot.of(
            "Which samples have the top features",
            draw_patterns(rows, bits, hits.phenotype, names),
            "Each column is a sample, coloured where it has the feature. Like samples stand "
            "together. A row with just the same samples as a better one is left out. Rows that "
            "look alike are inherited together or overlap, and are not separate evidence.",
        )
        present, titles = unpack(bits[shown], len(names)), row_names(rows.take(shown))
        return [plot, *self._tree_plot(names, hits.phenotype, present, titles)]


def _top_rows(rows: Rows, facts: Summary) -> Table:
    columns = [_ADJUSTED.get(name, name) if "test" in facts else name for name in _COLUMNS]
    if len({screen["family"] for screen in facts["screens"]}) > 1:
        columns.insert(1, "family")
    if "contig" in rows and len(set(rows["contig"]) - {None}) < 2:
        columns.remove("contig")
    if "change_in" not in rows:
        return Table.of("Top rows", rows, columns)
    table = Table.of("Top rows", _for_the_change(rows, facts), columns)
    caption = " Where a row has a change, counts and effects are for the samples with the change."
    return replace(table, caption=(table.caption + caption).strip())


def _for_the_change(rows: Rows, facts: Summary) -> Rows:
    """Turn round the rows whose change the other samples have, so that none reads as protective."""
    columns = {name: rows.frame.get_column(name) for name in rows.frame.columns}
    turned = {name: -columns[name].to_numpy() for name in ("effect", "difference") if name in rows}
    if "n" in rows:
        turned["n"] = facts["total"] - columns["n"].to_numpy()
        turned["mean_with"] = columns["mean_without"].to_numpy()
    else:
        turned |= {f"n_{s}": facts[f"total_{s}"] - columns[f"n_{s}"].to_numpy() for s in "ab"}
        other = {facts["class_a"]: facts["class_b"], facts["class_b"]: facts["class_a"]}
        turned["enriched"] = np.array([other.get(n) for n in columns["enriched"].to_list()], object)
    others = columns["change_in"].to_numpy() == "others"
    for name, values in turned.items():
        cells = np.where(others, values, columns[name].to_numpy()).tolist()
        columns[name] = pl.Series(name, cells, dtype=columns[name].dtype)
    return replace(rows, frame=pl.DataFrame(list(columns.values())))


def _reference(rows: Rows, facts: Summary, genome: Genome) -> Plot | str:
    if not (count := len(placed(rows))):
        return "No row lies on the reference."
    lengths = dict(zip(genome.names, genome.contigs.lengths(MAX_BASES, 1).tolist(), strict=True))
    return Plot.of(
        "Hits along the reference",
        draw_reference(rows, lengths, facts.get("class_a")),
        f"{count:,} of the {len(rows):,} rows have a place on the reference. Higher is stronger. "
        "A variant often shows twice, as each allele is commoner in one class. Hits all along "
        "the genome suggest lineages rather than causes.",
    )


def _zooms(rows: Rows, places: Places, genome: Genome) -> Iterator[Plot]:
    figures = zooms(genome, places, *strength(rows), range(len(rows))) if genome.genes else ()
    for row, figure in islice(figures, _ZOOMS):
        title = places.titles()[row] or "its place"
        caption = f"The rows near row {row + 1}, which is the diamond, over the genes there."
        yield Plot.of(f"Around {title}", figure, caption)


def _rates(rows: Rows, facts: Summary, hits: Hits) -> Plot:
    if "difference" in rows:
        return Plot.of(
            "How much each feature shifts the mean",
            draw_rates(rows.take(slice(_COLOURED_ROWS)), facts),
            "A feature on the dashed line makes no difference. Numbers are rows of the table.",
        )
    cells = [screen.cells.histogram for screen in hits.screens if screen.cells]
    total = Histogram.total(cells) if any(len(each.keys) for each in cells) else None
    return Plot.of(
        "How common each feature is in each class",
        draw_rates(rows.take(slice(_COLOURED_ROWS)), facts, total),
        "A feature on the dashed line is as common in one class as in the other. The farther "
        "from it, the better a feature tells them apart. Numbers are rows of the table.",
    )


def _qq(facts: Summary, hits: Hits) -> Plot | str:
    if not (series := list(_all_tests(hits, facts))):
        return "There is no QQ plot: a search finds the best features without testing the rest."
    return Plot.of(
        "QQ plot",
        draw_qq(series, facts),
        f"The p-values of {series[-1].total:,.0f} features, against those of chance alone. With a "
        "few real hits, points follow the dashed line and leave it at the far right. If they rise "
        "from the start, the classes differ throughout, as by lineage or base composition. "
        "Rare features cannot reach a small p, and pull points below the line.",
    )


def _all_tests(hits: Hits, facts: Summary) -> Iterator[Tests]:
    tables = [screen.cells for screen in hits.screens if screen.cells]
    plain = [Histogram.of(table.columns["log10_p"], table.histogram.weights) for table in tables]
    adjusted = [screen.tested for screen in hits.screens if screen.tested]
    for name, parts in ((plain_test(facts), plain), ("Adjusted", adjusted)):
        if total := sum(part.weights.sum() for part in parts):
            yield Tests(name, Histogram.total(parts), total)


def _pattern_bits(rows: Rows, hits: Hits, inputs: Inputs, summary: Summary) -> Bits | None:
    """Each row's samples, unless finding them would mean reading genomes or read sets again."""
    features, threads = rows.cells("feature"), inputs.resources.n_threads
    if hits.patterns:
        keys = list(hits.patterns)
        return np.stack([np.frombuffer(keys[n - 1], np.uint64) for n in rows.cells("pattern")])
    if hits.listed is not None:
        return hits.listed.among(features, "").bits
    if inputs.saved is not None:
        return look_up(inputs.saved, features, threads)
    if inputs.cohort.sequences is None or inputs.are_long:
        return None
    bits = presence(
        inputs.cohort.sequences, features, stranded=summary["stranded"], threads=threads
    )
    # The scan filters read sets by quality and depth, and this look does not.
    labelled = pack(hits.phenotype.analysed)
    counts = np.bitwise_count(bits & labelled).sum(axis=1)
    return (
        bits
        if np.array_equal(counts, rows["n"] if "n" in rows else rows["n_a"] + rows["n_b"])
        else None
    )

"""`kmerit.scan`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kmerit import _core
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import names
from kmerit._options.commands import SCAN
from kmerit.association.structure import Structure
from kmerit.features.choice import Features
from kmerit.files.output import check_files, write_bed, write_fasta
from kmerit.files.summary import deliver
from kmerit.genes.genome import Genome, load_genome
from kmerit.index.inputs import LONG_SAMPLE, Inputs, open_cohort
from kmerit.index.kinship import COMMON
from kmerit.samples import Classes
from kmerit.samples.background import check_background, matched
from kmerit.screening.hits import Hits
from kmerit.screening.plan import Plan
from kmerit.screening.settings import Screening
from kmerit.screening.telling import describe

if TYPE_CHECKING:
    import polars as pl


@SCAN
def scan(a: Any = None, b: Any = None, *, options: Options) -> pl.DataFrame:
    """Rank the DNA features that tell two classes of samples apart.

    Several labels give one ranking each, with a column ``label``. `min_frequency` is 0 by default,
    or 0.01 when adjusting.

    Parameters
    ----------
    a, b : path, list of str, dict, DataFrame or Index, optional
        Classes A and B: each a FASTA or FASTQ (a record is a sample), a folder (a file is), or
        sequences. `a` alone is compared with its own shuffle, or labelled by `samples`.

    Returns
    -------
    polars.DataFrame
        Best first; ties in alphabetical order.

    Raises
    ------
    InputError
        If an input or an option cannot be used.
    """
    if options.report is not None:
        from kmerit.report.scan_page import ScanPage

        page = ScanPage(SCAN, a, b, options)
    structure = Structure.of(options)
    check_files(options.fasta, options.bed, options.summary)
    genome = load_genome(options.reference, options.gff, options.threads)
    if options.bed is not None and genome is None:
        raise InputError("A BED file needs positions. Give a genome with --reference.")

    inputs = open_cohort(a, b, options)
    phenotypes = [_with_background(inputs, p, options) for p in inputs.cohort.phenotypes(options)]
    features, least = Features.of(inputs, options), options.min_frequency
    settings = Screening.of(
        options,
        collapse=inputs.are_long if options.collapse is None else options.collapse,
        min_frequency=COMMON * structure.adjusts if least is None else least,
        threads=inputs.resources.n_threads,
    )
    codata = None
    if options.codata is not None or options.genes is not None or names(options.codata_column):
        from kmerit.features.dna_codata import DnaCodata

        codata = DnaCodata.of(options, names(options.codata_column), features.stranded)

    found = Plan(inputs, features, settings, structure, codata).run(phenotypes)
    frame = _frame(found, genome, options.threads)
    told = [describe(hits) for hits in found]
    notes = [_choices(inputs, features, settings), *(note for _, more in told for note in more)]
    facts = {
        "version": _core.__version__,
        "k": features.lengths,
        "stranded": features.stranded,
        "collapse": settings.collapse,
        "min_frequency": settings.min_frequency,
        "labels": [facts for facts, _ in told],
        "notes": list(dict.fromkeys(notes)),
    }
    if options.fasta is not None:
        write_fasta(frame, options.fasta)
    if options.bed is not None:
        write_bed(frame, options.bed)
    if options.report is not None:
        page.write(frame, facts, found, inputs, genome)
    deliver(facts, options.summary)
    return frame


def _with_background(inputs: Inputs, classes: Classes, options: Options) -> Classes:
    sequences, threads = inputs.cohort.sequences, inputs.resources.n_threads
    if not options.match_background:
        if sequences is not None and inputs.cohort.source is None and not inputs.are_long:
            check_background(sequences, classes.in_a, classes.in_b, threads=threads)
        return classes
    if sequences is None:
        raise InputError("--match-background needs sequences, which an index does not keep.")
    in_a, in_b = matched(sequences, classes.in_a, classes.in_b, seed=options.seed, threads=threads)
    dropped = classes.total_a + classes.total_b - int(np.count_nonzero(in_a | in_b))
    return replace(classes, in_a=in_a, in_b=in_b, left_out=classes.left_out + dropped)


def _choices(inputs: Inputs, wanted: Features, settings: Screening) -> str:
    first, last = wanted.lengths[0], wanted.lengths[-1]
    choices = [
        f"k = {first}" if first == last else f"k = {first} to {last}",
        "stranded" if wanted.stranded else "either strand",
        "collapsed" if settings.collapse else "not collapsed",
    ]
    if inputs.cohort.source is not None:
        choices.append("class B is class A shuffled with dinucleotides kept")
    size = f"{LONG_SAMPLE:,} bases or more" if inputs.are_long else f"under {LONG_SAMPLE:,} bases"
    exact = "exact" in wanted.families and wanted.only is None
    return f"Settings: {', '.join(choices[not exact :])} (the median sample has {size})."


def _frame(found: list[Hits], genome: Genome | None, threads: int | None) -> pl.DataFrame:
    """Build the frame in one step: that is all that Polars can do in a forked child."""
    import polars as pl

    rankings = [hits.rows for hits in found]
    columns = {name: np.concatenate([rows[name] for rows in rankings]) for name in rankings[0]}
    if len(found) > 1:
        label = np.array([hits.phenotype.label for hits in found], dtype=object)
        columns["label"] = np.repeat(label, [len(rows["feature"]) for rows in rankings])
    series = []
    for name, values in columns.items():
        if values.dtype == object:
            series.append(pl.Series(name, values.tolist(), dtype=pl.String))
        else:
            series.append(pl.Series(name, values, nan_to_null=True))
    if genome is not None:
        series += genome.place(columns["feature"].tolist(), threads).series()
    return pl.DataFrame(series)

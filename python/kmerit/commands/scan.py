"""`kmerit.scan`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kmerit import _core
from kmerit._bits import Columns
from kmerit._checks import Lengths, Names, lengths, names, one_of
from kmerit._errors import InputError
from kmerit.association.cells import Settings
from kmerit.association.structure import Structure
from kmerit.features.families import SEARCHED, Extents, Parsed, parse
from kmerit.files.output import check_output, write_bed, write_fasta
from kmerit.files.summary import SummaryTarget, deliver
from kmerit.files.writing import PathLike
from kmerit.genes.genome import Genome, Paths, load_genome
from kmerit.index.building import Reads, Resources
from kmerit.index.inputs import LONG_SAMPLE, Inputs, open_cohort
from kmerit.index.kinship import COMMON
from kmerit.samples import Classes, read_list
from kmerit.samples.background import check_background, matched
from kmerit.screening.merging import merge
from kmerit.screening.plan import Features, Plan
from kmerit.screening.telling import describe

if TYPE_CHECKING:
    import polars as pl


def scan(
    a: Any = None,
    b: Any = None,
    *,
    samples: Any = None,
    label: Names = None,
    positive: object = None,
    negative: object = None,
    match_background: bool = False,
    k: Lengths | None = None,
    features: Names = "exact",
    stranded: bool = False,
    only: Any = None,
    min_frequency: float | None = None,
    max_length: int = Extents.max_length,
    max_degenerate: int = Extents.max_degenerate,
    gapped_bases: int = Extents.gapped_bases,
    gapped_span: int = Extents.gapped_span,
    half_length: int = Extents.half_length,
    max_spacer: int = Extents.max_spacer,
    anchored_length: int = Extents.anchored_length,
    anchored_ranges: Sequence[int] = Extents.anchored_ranges,
    budget: int | None = None,
    min_quality: int = 0,
    min_depth: int | None = None,
    top: int = 1000,
    collapse: bool | None = None,
    class_prior: float = 0.5,
    sought: float = 10,
    causal_prior: float | None = None,
    prior: str = "uniform",
    codata: Any = None,
    codata_column: Names = None,
    genes: Any = None,
    adjust: str | None = None,
    components: int = 10,
    strata: str | None = None,
    covariate: Names = None,
    permutations: int = 0,
    reference: Paths = None,
    gff: Paths = None,
    fasta: PathLike | None = None,
    bed: PathLike | None = None,
    summary: SummaryTarget = None,
    report: PathLike | None = None,
    threads: int | None = None,
    memory: str | int | None = None,
    temp_dir: PathLike | None = None,
    scheduler: str | None = None,
    client: Any = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Rank the DNA features that tell two classes of samples apart.

    Parameters
    ----------
    a, b : path, list of str, dict, DataFrame or Index, optional
        Classes A and B: each a FASTA or FASTQ (a record is a sample), a folder (a file is), or
        sequences. `a` alone is compared with its own shuffle, or labelled by `samples`.
    samples : path or DataFrame, optional
        A sample table. With no other input, its ``path`` column names each sample's files.
    label : str or list of str, optional
        The table's column of classes. Several give one ranking each, with a ``label`` column.
    positive, negative : optional
        The label values of classes A and B, if they cannot be inferred.
    match_background : bool, default=False
        Leave samples out until the classes agree in GC content and length.
    k : int, str or list of int, optional
        From 1 to 63, or a range such as ``"6-10"``. By default 31 if the median sample has 5,000
        bases or more, else 8.
    features : str or list of str, default="exact"
        Any of ``exact``, ``gapped``, ``iupac``, ``anchored`` and ``pairs``.
    stranded : bool, default=False
        Keep a word apart from its reverse complement.
    only : path, list of str or DataFrame, optional
        Score just these features.
    min_frequency : float, optional
        Hide features that less than this share of the samples have, or lack. By default 0, or
        0.01 when adjusting.
    max_length, max_degenerate : int
        The extent of ``iupac``: letters, and those that are not A, C, G or T.
    gapped_bases, gapped_span, half_length, max_spacer : int
        The extent of ``gapped``: so many bases within a span, and two halves a spacer apart.
    anchored_length, anchored_ranges
        The extent of ``anchored``: bases, and the numbers of starts in a range.
    budget : int, optional
        The most features that the search of a family may visit.
    min_quality, min_depth : int, optional
        For samples that are FASTQ files: the least Phred quality of a base, and how often a
        k-mer must occur. The depth comes from each sample's k-mer spectrum by default.
    top : int, default=1000
        Rows per label; 0 for all.
    collapse : bool, optional
        Join overlapping k-mers that the same samples have. By default, for long samples.
    class_prior : float, default=0.5
        P(A) in the figure of merit.
    sought, causal_prior : float
        The prior Q0 that a feature is causal is `causal_prior`, else `sought` / screened.
    prior : {"uniform", "empirical"}, default="uniform"
        ``empirical`` estimates Q0 and the prior on rates from all counts.
    codata, codata_column, genes : optional
        Facts about features, by whose groups the empirical Q0 may differ: a table with a column
        ``feature``, the columns or built-in sources to use, and a list of genes in `gff`.
    adjust : {"pcs", "lmm"}, optional
        Sort by a linear test given `components` principal components, or a mixed model.
    strata : str, optional
        A column of groups, such as lineages, to compare within.
    covariate : str or list of str, optional
        Columns to adjust for.
    permutations : int, default=0
        Permute the labels this often for a family-wise threshold, given in the summary.
    reference, gff : path or list of paths, optional
        A genome and its genes, to say where each feature lies.
    fasta, bed : path, optional
        Write the rows as sequences, or as positions on the reference.
    summary : path or dict, optional
        A JSON file to write, or a dict to fill.
    report : path, optional
        An HTML page of plots to write. It needs the extra ``report``.
    threads : int, optional
        By default, the CPUs allotted to this process.
    memory, temp_dir : optional
        A budget such as ``"2G"``, and where to spill what does not fit.
    scheduler, client : optional
        A Dask scheduler's address, or a ``distributed.Client``, to run shards on.
    seed : int, default=0
        For shuffles and permutations.

    Returns
    -------
    polars.DataFrame
        Best first; ties in alphabetical order.

    Raises
    ------
    InputError
        If an input or an option cannot be used.
    """
    if report is not None:
        from kmerit.report.scan_page import ScanPage

        page = ScanPage(report, scan, locals())
    resources = Resources(threads, memory, temp_dir, scheduler, client)
    structure = Structure(adjust, components, strata, names(covariate), permutations, seed)
    extents = Extents(
        max_length,
        max_degenerate,
        gapped_bases,
        gapped_span,
        half_length,
        max_spacer,
        anchored_length,
        tuple(anchored_ranges),
    )
    families, given_k = _families(features), None if k is None else lengths(k)
    for path in (fasta, bed, None if isinstance(summary, dict) else summary):
        check_output(path, table=False)
    genome = load_genome(reference, gff, threads)
    if bed is not None and genome is None:
        raise InputError("A BED file needs positions. Give a genome with --reference.")

    reads = Reads(min_quality, min_depth)
    inputs = open_cohort(a, b, samples=samples, seed=seed, reads=reads, resources=resources)
    columns: Sequence[str | None] = names(label) or (None,)
    labels = [inputs.cohort.classes(name, positive, negative) for name in columns]
    labels = [_with_background(inputs, classes, match_background, seed) for classes in labels]
    stranded = inputs.strandedness(stranded)
    listed = None if only is None else _listed(only, stranded)
    wanted = Features(families, inputs.lengths(k), given_k, stranded, listed, extents, budget)
    settings = Settings(
        top,
        inputs.are_long if collapse is None else collapse,
        (COMMON if structure.adjusts else 0.0) if min_frequency is None else min_frequency,
        class_prior,
        sought,
        causal_prior,
        prior,
        resources.n_threads,
    )

    known = None
    if codata is not None or genes is not None or names(codata_column):
        from kmerit.features.dna_codata import DnaCodata

        where = {"reference": reference, "gff": gff, "genes": genes}
        known = DnaCodata(codata, names(codata_column), **where, stranded=stranded, threads=threads)

    outcomes = Plan(inputs, wanted, settings, structure, known).run(labels)
    rankings = [merge(outcome, top) for outcome in outcomes]
    frame = _frame(labels, rankings, genome, threads)
    told = [describe(*pair, settings) for pair in zip(outcomes, rankings, strict=True)]
    notes = [_choices(inputs, wanted, settings), *(note for _, more in told for note in more)]
    facts = {
        "version": _core.__version__,
        "k": wanted.lengths,
        "stranded": stranded,
        "collapse": settings.collapse,
        "min_frequency": settings.min_frequency,
        "labels": [facts for facts, _ in told],
        "notes": list(dict.fromkeys(notes)),
    }
    if fasta is not None:
        write_fasta(frame, fasta)
    if bed is not None:
        write_bed(frame, bed)
    if report is not None:
        page.write(frame, facts, outcomes, inputs, genome)
    deliver(facts, summary)
    return frame


def _families(features: Names) -> list[str]:
    known = ("exact", *SEARCHED)
    given = (name.strip() for item in names(features) or ["exact"] for name in item.split(","))
    return sorted({one_of("features", name, known) for name in given}, key=known.index)


def _listed(only: Any, stranded: bool) -> list[Parsed]:
    listed = parse(read_list(only), stranded=stranded)
    if not listed:
        raise InputError("--only lists no feature. Give one per line.")
    return listed


def _with_background(inputs: Inputs, classes: Classes, match: bool, seed: int) -> Classes:
    sequences, threads = inputs.cohort.sequences, inputs.resources.n_threads
    if not match:
        if sequences is not None and inputs.cohort.source is None and not inputs.are_long:
            check_background(sequences, classes.in_a, classes.in_b, threads=threads)
        return classes
    if sequences is None:
        raise InputError("--match-background needs sequences, which an index does not keep.")
    in_a, in_b = matched(sequences, classes.in_a, classes.in_b, seed=seed, threads=threads)
    dropped = classes.total_a + classes.total_b - int(np.count_nonzero(in_a | in_b))
    return replace(classes, in_a=in_a, in_b=in_b, left_out=classes.left_out + dropped)


def _choices(inputs: Inputs, wanted: Features, settings: Settings) -> str:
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


def _frame(
    labels: list[Classes], rankings: list[Columns], genome: Genome | None, threads: int | None
) -> pl.DataFrame:
    """Build the frame in one step: that is all that Polars can do in a forked child."""
    import polars as pl

    columns = {name: np.concatenate([rows[name] for rows in rankings]) for name in rankings[0]}
    if len(labels) > 1:
        label = np.array([classes.label for classes in labels], dtype=object)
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

"""`kmerit.scan`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kmerit import _core
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import names
from kmerit._options.commands import SCAN
from kmerit._options.index import small_heaps
from kmerit.association.structure import Structure
from kmerit.commands._ranking import Ranking
from kmerit.features.burden import MIN_K
from kmerit.features.choice import Features, open_features
from kmerit.features.naming import Namer
from kmerit.files.output import check_files, write_bed, write_fasta
from kmerit.files.summary import Summary, deliver
from kmerit.files.text import some
from kmerit.index.inputs import LONG_K, LONG_SAMPLE, SHORT_K, Inputs
from kmerit.index.kinship import COMMON
from kmerit.index.parts import Parts
from kmerit.samples import Categories, Classes, Phenotype, Quantity, read_list
from kmerit.samples.background import check_background, matched
from kmerit.screening.categories import screen_categories
from kmerit.screening.hits import Hits
from kmerit.screening.plan import Plan
from kmerit.screening.settings import Screening

if TYPE_CHECKING:
    import polars as pl


@SCAN
def scan(a: Any = None, b: Any = None, *, options: Options) -> pl.DataFrame:
    """Rank DNA features, one at a time, by how well they tell classes apart or predict a quantity.

    Several labels, or several categories, give one ranking each, with a column ``label``.
    `min_frequency` is 0 by default, or 0.01 when adjusting.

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
    [frame] = _run(a, b, options, held=True)
    return frame


def scan_pages(a: Any = None, b: Any = None, **given: Any) -> Iterator[pl.DataFrame]:
    """`scan` for the command line, which can write a long ranking a page at a time."""
    options = SCAN.options(**given)
    whole = (options.fasta, options.bed, options.report, options.by_gene, options.extended_fasta)
    with small_heaps(options.memory):
        yield from _run(a, b, options, held=any(whole))


def _run(a: Any, b: Any, options: Options, *, held: bool) -> Iterator[pl.DataFrame]:
    if options.report is not None:
        from kmerit.report.scan_page import ScanPage

        page = ScanPage(SCAN, a, b, options)
    else:
        options.refuse("tree", "orders the samples in the figures of --report")
    structure, namer = Structure.of(options), Namer.of(options)
    genome = namer.genome if namer else None
    check_files(options.fasta, options.bed, options.summary)
    if options.bed is not None and genome is None:
        raise InputError("A BED file needs positions. Give a genome with --reference.")
    inputs, features = open_features(a, b, options, genome)
    phenotypes = [_with_background(inputs, p, options) for p in inputs.cohort.phenotypes(options)]
    for phenotype in phenotypes if options.report is not None else []:
        page.check_tree(inputs.cohort.names, phenotype.analysed)
    plan = _plan(inputs, features, structure, options, keep=namer is not None)
    found, skipped = _screen(plan, phenotypes, options)

    is_labelled = len(names(options.label)) > 1 or bool(skipped)
    ranking = Ranking(plan, found, namer, is_labelled)
    if held:
        frame, places = ranking.whole()
    else:
        yield from ranking.pages()
    facts = _summary(plan, ranking, skipped, options)
    if options.fasta is not None:
        write_fasta(frame, options.fasta)
    if options.bed is not None:
        write_bed(frame, options.bed)
    if held and namer and places is not None:
        namer.write_files(frame, places)
    if options.report is not None:
        page.write(frame, facts, found, inputs, genome, places)
    deliver(facts, options.summary)
    if held:
        yield frame


def _plan(
    inputs: Inputs, features: Features, structure: Structure, options: Options, *, keep: bool
) -> Plan:
    """With `keep`, the index of genomes outlives the screen, for naming changes."""
    is_long, least = features.matrix is None and inputs.are_long, options.min_frequency
    settings = Screening.of(
        options,
        collapse=is_long if options.collapse is None else options.collapse,
        min_frequency=COMMON * structure.adjusts if least is None else least,
        threads=inputs.resources.n_threads,
        only=options.only if features.matrix else None,
    )
    codata = None
    if options.codata is not None or options.genes is not None or names(options.codata_column):
        from kmerit.features.dna_codata import DnaCodata

        codata = DnaCodata.of(options, names(options.codata_column), features.stranded)
    conditions = [] if options.condition is None else read_list(options.condition)
    keep = keep and len(features.lengths) == 1 and (is_long or features.lengths[0] >= MIN_K)
    indexes: dict[int, Parts] | None = {} if keep else None
    return Plan(inputs, features, settings, structure, codata, indexes, conditions)


def _screen(
    plan: Plan, phenotypes: list[Phenotype], options: Options
) -> tuple[list[Hits], dict[Categories, list[str]]]:
    """The hits, and for each label of categories those that were skipped."""
    if 0 < (quantities := sum(isinstance(each, Quantity) for each in phenotypes)) < len(phenotypes):
        raise InputError(
            "Some labels are quantities and some are not, and their rankings have different "
            "columns. Scan each kind by itself; kmerit index saves reading the samples twice."
        )
    if quantities:
        options.refuse("class_prior", "is for classes, not a quantity")
    plain = [each for each in phenotypes if not isinstance(each, Categories)]
    found, skipped = plan.run(plain) if plain else [], {}
    for each in phenotypes:
        if isinstance(each, Categories):
            plan = replace(plan, indexes={}) if plan.indexes is None else plan
            more, skipped[each] = screen_categories(plan, each)
            found += more
    return found, skipped


def _with_background(inputs: Inputs, phenotype: Phenotype, options: Options) -> Phenotype:
    sequences, threads = inputs.cohort.sequences, inputs.resources.n_threads
    if not isinstance(phenotype, Classes):
        options.refuse("match_background", "is for two classes")
        return phenotype
    sides = phenotype.in_a, phenotype.in_b
    if not options.match_background:
        if sequences is not None and inputs.cohort.source is None and not inputs.are_long:
            check_background(sequences, *sides, threads=threads)
        return phenotype
    if sequences is None:
        raise InputError("--match-background needs sequences, which an index does not keep.")
    in_a, in_b = matched(sequences, *sides, seed=options.seed, threads=threads)
    return phenotype.keeping(in_a | in_b)


def _summary(
    plan: Plan, ranking: Ranking, skipped: dict[Categories, list[str]], options: Options
) -> Summary:
    told = [account.told() for account in ranking.accounts]
    notes = [] if plan.features.matrix else [_choices(plan, options)]
    notes += plan.inputs.cohort.notes
    for categories, small in skipped.items():
        notes.append(categories.note())
        if small:
            notes.append(f"Too small ever to beat the prior, and skipped: {some(small, 200)}.")
    notes += [note for _, more in told for note in more] + ranking.notes
    labels = [f"{each.label}={name}" for each, small in skipped.items() for name in small]
    return {
        "version": _core.__version__,
        "k": plan.features.lengths,
        "stranded": plan.features.stranded,
        "collapse": plan.settings.collapse,
        "min_frequency": plan.settings.min_frequency,
        "labels": [facts for facts, _ in told],
        **({"skipped": labels} if skipped else {}),
        "notes": list(dict.fromkeys(notes)),
    }


def _choices(plan: Plan, options: Options) -> str:
    """The settings. Those that the user left open follow from the length of the samples."""
    inputs, wanted = plan.inputs, plan.features
    first, last = wanted.lengths[0], wanted.lengths[-1]
    size = f"{LONG_SAMPLE:,} bases or more" if inputs.are_long else f"under {LONG_SAMPLE:,} bases"
    choices: list[str] = []
    chosen: list[str] = []
    if "exact" in wanted.families and wanted.only is None:
        k = f"k = {first}" if first == last else f"k = {first} to {last}"
        usual = first == (LONG_K if inputs.are_long else SHORT_K)
        (chosen if options.k is None and usual else choices).append(k)
    choices.append("stranded" if wanted.stranded else "either strand")
    collapsed = "collapsed" if plan.settings.collapse else "not collapsed"
    (chosen if options.collapse is None else choices).append(collapsed)
    if inputs.cohort.source is not None:
        choices.append("class B is class A shuffled with dinucleotides kept")
    if chosen:
        choices.append(f"{' and '.join(chosen)} (the median sample has {size})")
    return f"Settings: {', '.join(choices)}."

"""`kmerit.find_loci`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from kmerit import _core
from kmerit._bits import Columns
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import names
from kmerit._options.commands import LOCI
from kmerit.association.relatedness import relatedness
from kmerit.association.structure import Design, Structure
from kmerit.features.choice import Features, open_features
from kmerit.features.listed import ListedParts
from kmerit.features.naming import Namer, Places
from kmerit.files.output import check_files, check_output, write_bed, write_fasta, write_frame
from kmerit.files.summary import deliver
from kmerit.files.text import some
from kmerit.index.building import depth_notes
from kmerit.index.inputs import Inputs
from kmerit.index.kinship import COMMON
from kmerit.index.parts import Parts
from kmerit.loci.answer import Answer, answer, other_genes
from kmerit.loci.lineages import Tree
from kmerit.loci.model import Study
from kmerit.loci.patterns import Pool, Tested
from kmerit.loci.telling import describe
from kmerit.resources.blas import one_thread
from kmerit.resources.running import counted
from kmerit.samples import Categories, Classes, Quantity

if TYPE_CHECKING:
    import polars as pl

    from kmerit.features.dna_codata import DnaCodata

FEWEST_SAMPLES = 10
_FEWEST_IN_CATEGORY = 3


@LOCI
def find_loci(a: Any = None, b: Any = None, *, options: Options) -> pl.DataFrame:
    """Find the independent causes of a phenotype, allowing for how the samples are related.

    Several labels, or several categories, are each searched by themselves, and give a column
    ``label``. `min_frequency` is 0.01 by default.

    Parameters
    ----------
    a, b : path, list of str, dict, DataFrame or Index, optional
        Classes A and B: each a folder (a file is a sample), a FASTA (a record is), or sequences.
        `a` alone is labelled by `samples`.

    Returns
    -------
    polars.DataFrame
        A row per signal, in the order found. The signals of one gene or element share a ``locus``.

    Raises
    ------
    InputError
        If an input or an option cannot be used.
    """
    page = None
    if options.report is not None:
        from kmerit.report.loci_page import LociPage

        page = LociPage(LOCI, a, b, options)
    else:
        options.refuse("tree", "orders the samples in the figures of --report")
    namer = Namer.of(options)
    genome = namer.genome if namer else None
    check_files(options.fasta, options.bed, options.summary)
    check_output(options.members)
    if options.bed is not None and genome is None:
        raise InputError("A BED file needs positions. Give a genome with --reference.")
    inputs, features = open_features(a, b, options, genome)
    _check(inputs, features)
    codata = _codata(features, options)
    phenotypes, notes = _phenotypes(inputs, options)
    structure = Structure(adjust="lmm", covariate=options.covariate)
    designs = [Design(structure, inputs.cohort, p, inputs.resources.budget) for p in phenotypes]
    for design in designs:
        if len(design.samples) < FEWEST_SAMPLES + design.covariates.shape[1]:
            raise InputError(
                f"{len(design.samples)} samples are too few to tell a cause from its lineage. Give "
                f"{FEWEST_SAMPLES} or more, besides one for each covariate, or use kmerit scan."
            )
        if page is not None:
            page.check_tree(inputs.cohort.names, design.tested)

    parts = None if features.matrix else inputs.index(features.lengths[0], features.stranded)
    least = COMMON if options.min_frequency is None else options.min_frequency
    with one_thread():
        studies = _studies(inputs, features, parts, designs, least)
        pairs = counted(zip(studies, designs, strict=True), "Finding loci", total=len(designs))
        answers = [answer(study, design, namer, codata) for study, design in pairs]
    is_labelled = len(names(options.label)) > 1 or len(answers) > 1 or bool(notes)
    places = Places.concat([each.places for each in answers])
    more = [other_genes(members) for each in answers for members in each.sets]
    frame = _frame([each.columns for each in answers], answers, is_labelled, places, more)

    told = [describe(each) for each in answers]
    notes = [_choices(features, least), *(depth_notes(parts) if parts else []), *notes]
    for design, (_, own) in zip(designs, told, strict=True):
        notes += own[:1] + design.notes + own[1:]
    facts = {
        "version": _core.__version__,
        "k": features.lengths,
        "stranded": features.stranded,
        "min_frequency": least,
        "labels": [facts for facts, _ in told],
        "notes": list(dict.fromkeys([*notes, *places.notes])),
    }
    if options.members is not None:
        columns = [each.member_columns() for each in answers]
        named = Places.concat([each.member_places() for each in answers])
        write_frame(_frame(columns, answers, is_labelled, named), options.members)
    if options.fasta is not None:
        write_fasta(frame, options.fasta)
    if options.bed is not None:
        write_bed(frame, options.bed)
    if namer is not None:
        namer.write_files(frame, places)
    if page is not None:
        with one_thread():
            page.write(frame, facts, answers, inputs.cohort.names, namer)
    deliver(facts, options.summary)
    return frame


def _check(inputs: Inputs, features: Features) -> None:
    if inputs.cohort.source is not None:
        raise InputError(
            "Loci are found by comparing samples. Give a second input, or a table with --samples "
            "and --label."
        )
    if features.searched:
        raise InputError(
            f"Loci are found among exact k-mers or gene burdens, not {features.searched[0]} "
            "features. Drop --features, or use kmerit scan."
        )
    if len(features.lengths) > 1:
        raise InputError("Loci are found at one length of k-mer. Give -k one number.")


def _codata(features: Features, options: Options) -> DnaCodata | None:
    if features.families != ["exact"]:
        options.refuse("CODATA", "weighs runs of k-mers, not gene burdens")
    if options.codata is None and options.genes is None and not names(options.codata_column):
        return None
    from kmerit.features.dna_codata import DnaCodata

    return DnaCodata.of(options, names(options.codata_column), features.stranded)


def _phenotypes(inputs: Inputs, options: Options) -> tuple[list[Classes | Quantity], list[str]]:
    """Each category stands against the rest. The notes are about those."""
    phenotypes: list[Classes | Quantity] = []
    notes = []
    for each in inputs.cohort.phenotypes(options):
        if not isinstance(each, Categories):
            phenotypes.append(each)
            continue
        sides = [each.against_rest(number) for number in range(len(each.names))]
        phenotypes += [side for side in sides if side.total_a >= _FEWEST_IN_CATEGORY]
        notes.append(each.note())
        if small := [side.name_a for side in sides if side.total_a < _FEWEST_IN_CATEGORY]:
            notes.append(f"Under {_FEWEST_IN_CATEGORY} samples, and skipped: {some(small, 200)}.")
    if not phenotypes:
        raise InputError(f"No category has {_FEWEST_IN_CATEGORY} samples. Use coarser ones.")
    return phenotypes, notes


def _studies(
    inputs: Inputs, features: Features, parts: Parts | None, designs: list[Design], least: float
) -> Iterator[Study]:
    """Labels in a row that have the same samples share their patterns and kinship."""
    cohort, threads = inputs.cohort, inputs.resources.n_threads
    pool, tree = None, None
    for design in designs:
        if pool is None or tree is None or not np.array_equal(pool.tested.samples, design.samples):
            listed, source = features.matrix, parts
            if source is None:
                assert listed is not None
                source = ListedParts(listed, cohort.names, inputs.resources)
            elif "burden" in features.families:
                listed = features.burden(source, design.tested)
            tested = Tested(design.samples, cohort.size, least, threads)
            pool = Pool(parts if "exact" in features.families else None, listed, tested, parts)
            tree = Tree(relatedness(source, design.samples, threads))
        response, is_binary = (
            design.response(design.covariates),
            isinstance(design.phenotype, Classes),
        )
        yield Study.of(pool, tree, response, is_binary, design.covariates)


def _choices(features: Features, least: float) -> str:
    choices = [f"features that at least {100 * least:g}% of the samples have, and lack"]
    if features.matrix is None:
        strands = "stranded" if features.stranded else "either strand"
        choices = [f"k = {features.lengths[0]}", strands, *choices]
    return f"Settings: {', '.join(choices)}."


def _frame(
    tables: list[Columns],
    answers: list[Answer],
    is_labelled: bool,
    places: Places,
    more_genes: list[str | None] | None = None,
) -> pl.DataFrame:
    """Build the frame in one step: that is all that Polars can do in a forked child.

    Classes and quantities have different counts, and each leaves the other's empty.
    """
    import polars as pl

    sizes = [len(table["feature"]) for table in tables]
    kinds = {name: values.dtype.kind for table in tables for name, values in table.items()}
    headers = [*tables[0]]
    place = headers.index("n_a" if "n_a" in headers else "n") + 3
    headers[place:place] = [name for name in kinds if name not in headers]
    types, series = {"O": pl.String, "f": pl.Float64, "i": pl.Int64}, []
    for name in headers:
        own = [t[name].tolist() if name in t else [None] * len(t["feature"]) for t in tables]
        series.append(pl.Series(name, [cell for some in own for cell in some], types[kinds[name]]))
    if is_labelled:
        labels = np.repeat([each.phenotype.label or "" for each in answers], sizes)
        series.append(pl.Series("label", labels.tolist(), pl.String))
    series += places.series()
    if more_genes is not None and "gene" in places.headers:
        series.append(pl.Series("other_genes", more_genes, pl.String))
    return pl.DataFrame(series)

"""`find_motifs`: from inputs to a table of motifs and their files."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from kmerit import _core
from kmerit._bits import Mask
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import names, whole
from kmerit._options.commands import MOTIFS
from kmerit.files.output import check_files
from kmerit.files.summary import Summary, deliver
from kmerit.files.text import some
from kmerit.index.building import is_saved_index
from kmerit.motifs.formats import bed_text, homer_text, meme_text, write_text
from kmerit.motifs.known import read_motifs
from kmerit.motifs.matching import Match, best_match
from kmerit.motifs.search import MAX_MOTIFS, Findings, checked_lengths, divide, search
from kmerit.resources.running import thread_count
from kmerit.samples import Categories, Classes, Cohort, Quantity
from kmerit.samples.background import compared
from kmerit.samples.peaks import load_inputs, with_default_background

if TYPE_CHECKING:
    import polars as pl

NO_SEQUENCES = "An index holds too little to build motifs. Give the sequences instead."
WEAK_MATCH = np.log10(0.05)


@MOTIFS
def find_motifs(a: Any = None, b: Any = None, *, options: Options) -> pl.DataFrame:
    """Find position weight matrices whose sites are commoner in class A than in class B.

    Each sample tests a matrix that was built without it. A motif's sites are then erased, and the
    search repeats until `top` motifs pass or two in a row fail. `top` is at most 100, which 0 also
    means. Of a quantity, the samples that rank highest are class A.

    Parameters
    ----------
    a, b : path, list of str, dict or DataFrame, optional
        Classes A and B, as for `scan`. Given alone, `a` is compared with its own shuffle or, if
        it is a peak file, with other windows of `genome`.

    Returns
    -------
    polars.DataFrame
        One row per motif, in the order found: ``motif``, ``consensus``, ``width``, ``n_a``,
        ``n_b``, ``score``, ``held_out_n_a``, ``held_out_n_b``, ``log10_p`` and
        ``central_log10_p``; with `known_motifs`, ``match``, ``match_name`` and ``match_log10_p``.
    """
    if options.report is not None:
        from kmerit.report.motif_page import MotifPage

        page = MotifPage(MOTIFS, a, b, options)
    whole("top", options.top, 0, MAX_MOTIFS)
    if len(names(options.label)) > 1:
        raise InputError("Motifs are found for one --label at a time. Run once for each.")
    check_files(options.meme, options.homer, options.bed, options.summary)
    library = None if options.known_motifs is None else read_motifs(options.known_motifs)

    cohort = _load(a, b, options)
    given, cuts, notes = _classes(cohort, options)
    classes = compared(cohort, given, options) if cuts is None else given
    cohort, in_a = cohort.select(classes.analysed), classes.in_a[classes.analysed]
    lengths = checked_lengths(_sequences(cohort), thread_count(options.threads))
    found = search(cohort, in_a, lengths, options, cuts or 1)
    # Not sooner, since the command line imports Polars during the search.
    from kmerit.motifs.table import motif_table, site_table, with_details

    matches = None
    if library is not None:
        queries = (each.frequencies for each in found.motifs.values())
        matches = [best_match(query, library, stranded=options.stranded) for query in queries]
    sites = {}
    if options.details or options.bed is not None or options.report is not None:
        sites = {n: site_table(f.motif, cohort, in_a, lengths) for n, f in found.motifs.items()}
    if options.meme is not None:
        write_text(meme_text(found, stranded=options.stranded), options.meme)
    if options.homer is not None:
        write_text(homer_text(found, (classes.total_a, classes.total_b)), options.homer)
    if options.bed is not None:
        write_text(bed_text(sites), options.bed)
    facts = _summarise(found, cohort, in_a, given, options)
    facts["notes"] = [*cohort.notes, *notes, *facts["notes"], *_doubts(found, matches)]
    table = motif_table(found.motifs, matches)
    if options.report is not None:
        page.write(with_details(table, found.motifs, sites), facts, matches)
    deliver(facts, options.summary)
    return with_details(table, found.motifs, sites) if options.details else table


def _load(a: Any, b: Any, options: Options) -> Cohort:
    """As `open_cohort`, but an index or a genome is refused before it is opened or shuffled."""
    if is_saved_index(a) or is_saved_index(b):
        raise InputError(NO_SEQUENCES)
    cohort = load_inputs(a, b, options)
    if cohort.split is None and cohort.table is None:
        checked_lengths(_sequences(cohort), thread_count(options.threads))
    return with_default_background(cohort, options)


def _sequences(cohort: Cohort) -> _core.Samples:
    if cohort.sequences is None:
        raise InputError(NO_SEQUENCES)
    return cohort.sequences


def _classes(cohort: Cohort, options: Options) -> tuple[Classes, int | None, list[str]]:
    """The classes and, if a quantity was cut to make them, how many cuts were tried."""
    [phenotype] = cohort.phenotypes(options)
    sequences = _sequences(cohort)
    if isinstance(phenotype, Categories):
        raise InputError("Motifs are found for one category at a time. Name it with --positive.")
    if not isinstance(phenotype, Quantity):
        return phenotype, None, []
    options.refuse("match_background", "is for two classes")
    options.refuse("transform", "changes no rank, and motifs use only the ranks")
    checked_lengths(sequences, thread_count(options.threads))
    classes, cuts = divide(cohort, phenotype, options)
    note = (
        f"{phenotype.label} is taken by its ranks. Class A is the top "
        f"{classes.total_a / classes.total:.1%} ({classes.name_a})"
        + f", the best of {cuts} cuts, for which p is corrected"
        * (cuts > 1)
    )
    return classes, cuts, [note + ". --threshold sets another cut."]


def _summarise(
    found: Findings, cohort: Cohort, in_a: Mask, given: Classes, options: Options
) -> Summary:
    total_a, total_b = int(in_a.sum()), int((~in_a).sum())
    held_a, held_b = int(found.counted[in_a].sum()), int(found.counted[~in_a].sum())
    overlapping = int(found.overlapping.sum())
    repeats = cohort.size - held_a - held_b - overlapping
    unmatched = given.total - cohort.size
    notes = [
        f"Class A has {total_a:,} samples and class B {total_b:,}; {held_a:,} and {held_b:,} test "
        "motifs, each with a matrix built without it."
    ]
    if cohort.source is not None:
        notes.append("Class B is class A, shuffled with its dinucleotides kept.")
    counts = {
        "Samples in neither class, left out": given.left_out,
        "Samples left out to match GC content and length": unmatched,
        "Repeated sequences, not used to fit or test a motif": repeats,
        "Windows that overlap another, not used to fit or test a motif": overlapping,
    }
    notes += [f"{what}: {count:,}." for what, count in counts.items() if count]
    if not found.tried:
        notes.append(
            "No motif: no word of 6 or more bases is commoner in class A. "
            "The sequences may be too short, or the same in both classes."
        )
    elif not found.motifs:
        notes.append(
            f"No motif reached p = {options.max_p:g} in the held-out samples. "
            "--max-p 1 shows what was tried."
        )
    return {
        "stranded": options.stranded,
        "max_p": options.max_p,
        "seed": options.seed,
        "version": _core.__version__,
        **given.facts(),
        "total_a": total_a,
        "total_b": total_b,
        "held_out_a": held_a,
        "held_out_b": held_b,
        "unmatched": unmatched,
        "repeats": repeats,
        "overlapping": overlapping,
        "shuffled": cohort.source is not None,
        "motifs": len(found.motifs),
        "tried": found.tried,
        "notes": notes,
    }


def _doubts(found: Findings, matches: list[Match] | None) -> list[str]:
    notes = []
    for name, match in zip(found.motifs, matches or [], strict=False):
        if match.log10_p > WEAK_MATCH:
            notes.append(f"The best known match of {name} may be chance: its p is above 0.05.")
        elif match.rivals:
            notes.append(f"{name} matches nearly as well: {some(match.rivals)}.")
    return notes

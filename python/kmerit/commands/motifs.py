"""`find_motifs`: from inputs to a table of motifs and their files."""

from typing import Any

import polars as pl

from kmerit import _core
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import names, whole
from kmerit._options.commands import MOTIFS
from kmerit.files.output import check_files
from kmerit.files.summary import Summary, deliver
from kmerit.files.writing import PathLike, replacing
from kmerit.index.building import is_saved_index
from kmerit.motifs.formats import bed_text, homer_text, meme_text
from kmerit.motifs.table import motif_table, site_table, with_details
from kmerit.resources.running import progress, thread_count
from kmerit.samples import Classes, Cohort, load_cohort
from kmerit.samples.background import check_background, matched, shuffled

MAX_MOTIFS = 100
MAX_LENGTH = 100_000
MAX_BASES = 1_000_000_000
NO_SEQUENCES = "An index holds too little to build motifs. Give the sequences instead."


@MOTIFS
def find_motifs(a: Any = None, b: Any = None, *, options: Options) -> pl.DataFrame:
    """Find position weight matrices whose sites are commoner in class A than in class B.

    Each matrix is fitted to three quarters of the samples and tested on the rest. Its sites are
    then erased, and the search repeats until `top` motifs pass or two in a row fail. `top` is
    at most 100, which 0 also means.

    Parameters
    ----------
    a, b : path, list of str, dict or DataFrame, optional
        Classes A and B, as for `scan`. Given alone, `a` is compared with its own shuffle.

    Returns
    -------
    polars.DataFrame
        One row per motif, in the order found: ``motif``, ``consensus``, ``width``, ``n_a``,
        ``n_b``, ``score``, ``held_out_n_a``, ``held_out_n_b`` and ``log10_p``.
    """
    if options.report is not None:
        from kmerit.report.motif_page import MotifPage

        page = MotifPage(MOTIFS, a, b, options)
    top, threads = whole("top", options.top, 0, MAX_MOTIFS), thread_count(options.threads)
    if len(names(options.label)) > 1:
        raise InputError("Motifs are found for one --label at a time. Run once for each.")
    check_files(options.meme, options.homer, options.bed, options.summary)

    cohort = _load(a, b, options.sample_table, options.seed, threads)
    [classes] = cohort.phenotypes(options)
    labelled = classes.in_a | classes.in_b
    cohort, in_a = cohort.select(labelled), classes.in_a[labelled]
    _check_size(_sequences(cohort), threads)
    if options.match_background:
        kept_a, kept_b = matched(
            _sequences(cohort), in_a, ~in_a, seed=options.seed, threads=threads
        )
        cohort, in_a = cohort.select(kept_a | kept_b), in_a[kept_a | kept_b]
    elif cohort.source is None:
        check_background(_sequences(cohort), in_a, ~in_a, threads=threads)

    with progress("Finding motifs", top or None) as advance:
        found = _core.find_motifs(
            _sequences(cohort),
            in_a.tolist(),
            range(cohort.size) if cohort.source is None else cohort.source.tolist(),
            top=top or MAX_MOTIFS,
            max_p=options.max_p,
            stranded=options.stranded,
            seed=options.seed,
            threads=threads,
            progress=advance,
        )

    named = {f"motif_{number}": motif for number, motif in enumerate(found.motifs, 1)}
    totals = int(in_a.sum()), int((~in_a).sum())
    sites = {}
    if options.details or options.bed is not None or options.report is not None:
        lengths = _sequences(cohort).lengths(MAX_LENGTH, threads)
        sites = {name: site_table(m, cohort.names, in_a, lengths) for name, m in named.items()}
    if options.meme is not None:
        _write(
            meme_text(named, found.background, found.tried, stranded=options.stranded), options.meme
        )
    if options.homer is not None:
        _write(homer_text(named, totals), options.homer)
    if options.bed is not None:
        _write(bed_text(sites), options.bed)
    facts: Summary = {"stranded": options.stranded, "max_p": options.max_p, "seed": options.seed}
    facts |= _summarise(found, cohort, classes, totals, options.max_p)
    table = motif_table(named)
    if options.report is not None:
        page.write(with_details(table, found.motifs, list(sites.values())), facts)
    deliver(facts, options.summary)
    return with_details(table, found.motifs, list(sites.values())) if options.details else table


def _load(a: Any, b: Any, samples: Any, seed: int, threads: int) -> Cohort:
    """As `open_cohort`, but an index or a genome is refused before it is opened or shuffled."""
    if is_saved_index(a) or is_saved_index(b):
        raise InputError(NO_SEQUENCES)
    cohort = load_cohort(a, b, samples=samples, threads=threads)
    if b is not None or cohort.table is not None:
        return cohort
    _check_size(_sequences(cohort), threads)
    return cohort.with_background(shuffled(_sequences(cohort), seed=seed, threads=threads))


def _sequences(cohort: Cohort) -> _core.Samples:
    if cohort.sequences is None:
        raise InputError(NO_SEQUENCES)
    return cohort.sequences


def _check_size(sequences: _core.Samples, threads: int) -> None:
    lengths = sequences.lengths(MAX_LENGTH + 1, threads)
    if lengths.max(initial=0) > MAX_LENGTH:
        raise InputError(
            f"Sample {sequences.names()[lengths.argmax()]!r} is longer than {MAX_LENGTH:,} bases, "
            "so it would hold any motif by chance. Give regions such as peaks or promoters, one "
            "per record, or rank long words with `kmerit scan`."
        )
    if lengths.sum() > MAX_BASES:
        raise InputError(
            f"The samples hold {lengths.sum():,} bases, and motifs are found in at most "
            f"{MAX_BASES:,}. Give a random subset."
        )


def _write(text: str, path: PathLike) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(text.encode())


def _summarise(
    found: _core.MotifFindings,
    cohort: Cohort,
    classes: Classes,
    totals: tuple[int, int],
    max_p: float,
) -> Summary:
    (held_a, held_b), repeats = found.held_out, sum(found.repeats)
    unmatched = classes.total_a + classes.total_b - sum(totals)
    notes = [
        f"Class A has {totals[0]:,} samples and class B {totals[1]:,}; "
        f"{held_a:,} and {held_b:,} are held out to test motifs."
    ]
    if cohort.source is not None:
        notes.append("Class B is class A, shuffled with its dinucleotides kept.")
    if classes.left_out:
        notes.append(f"Samples in neither class, left out: {classes.left_out:,}.")
    if unmatched:
        notes.append(f"Samples left out to match GC content and length: {unmatched:,}.")
    if repeats:
        notes.append(f"Repeated sequences, not used to fit or test a motif: {repeats:,}.")
    if not found.tried:
        notes.append(
            "No motif: no word of 6 or more bases is commoner in class A. "
            "The sequences may be too short, or the same in both classes."
        )
    elif not found.motifs:
        notes.append(
            f"No motif reached p = {max_p:g} in the held-out samples. "
            "--max-p 1 shows what was tried."
        )
    return {
        "version": _core.__version__,
        "label": classes.label,
        "class_a": classes.name_a,
        "class_b": classes.name_b,
        "total_a": totals[0],
        "total_b": totals[1],
        "held_out_a": held_a,
        "held_out_b": held_b,
        "left_out": classes.left_out,
        "unmatched": unmatched,
        "repeats": repeats,
        "shuffled": cohort.source is not None,
        "motifs": len(found.motifs),
        "tried": found.tried,
        "notes": notes,
    }

"""`find_sites`: where known motifs occur, and which of them tell the classes apart."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from kmerit import _core
from kmerit._bits import pack
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import names
from kmerit._options.commands import SITES
from kmerit._options.features import Extents
from kmerit.features.choice import Features
from kmerit.features.listed import Listed
from kmerit.files.output import check_files
from kmerit.files.summary import Summary, deliver
from kmerit.files.text import some
from kmerit.index.building import is_saved_index
from kmerit.index.inputs import open_cohort
from kmerit.index.public import Index
from kmerit.motifs.formats import bed_line, write_text
from kmerit.motifs.known import Known, read_motifs
from kmerit.motifs.scanning import PSEUDOCOUNT, Sites, scan_sites
from kmerit.resources.running import thread_count
from kmerit.samples import Categories, Classes, Cohort
from kmerit.samples.background import compared
from kmerit.samples.peaks import load_regions
from kmerit.screening.plan import Plan
from kmerit.screening.settings import Screening
from kmerit.screening.telling import Account

NO_SEQUENCES = "An index holds too little to find sites. Give the sequences instead."


@SITES
def find_sites(motifs: Any, a: Any = None, b: Any = None, *, options: Options) -> pl.DataFrame:
    """Find the sites of known motifs, or rank the motifs by how well they tell classes apart.

    Parameters
    ----------
    motifs : path
        A MEME, JASPAR or HOMER file.
    a, b : path, list of str, dict or DataFrame, optional
        Sequences, a genome's FASTA, or peaks. With `enrichment` they are classes A and B, as
        for `scan`.

    Returns
    -------
    polars.DataFrame
        One row per site: ``motif``, ``name``, ``sample`` (``contig`` for peaks), ``start`` and
        ``end`` (from 1, inclusive), ``strand``, ``log_odds``, ``log10_p`` and ``sequence``. With
        `enrichment`, the columns of `scan` and ``name``, with one row per motif.
    """
    check_files(options.bed, options.summary)
    library = read_motifs(motifs)
    if any(is_saved_index(each) or isinstance(each, Index) for each in (a, b)):
        raise InputError(NO_SEQUENCES)
    table, facts = (_rank if options.enrichment else _list)(library, a, b, options)
    deliver(facts, options.summary)
    return table


def _list(library: list[Known], a: Any, b: Any, options: Options) -> tuple[pl.DataFrame, Summary]:
    options.refuse("LABELS BACKGROUND background seed", "is for --enrichment")
    if b is not None:
        raise InputError("Two inputs are classes to compare. Add --enrichment, or give one input.")
    cohort = load_regions([] if a is None else [a], options)
    sites = _scan(library, cohort, options)
    kept = np.arange(len(sites.rows))
    column, places = "sample", np.array(cohort.names, object)[sites.rows]
    starts, ends, reverse = sites.starts, sites.ends, sites.reverse
    if cohort.windows is not None:
        placed = cohort.windows.locate(sites.rows, starts, ends, reverse)
        # Overlapping windows hold the same site.
        keys = np.column_stack([sites.motifs, placed.on_one_line()[0], placed.reverse])
        kept = np.unique(keys, axis=0, return_index=True)[1]
        column, places = "contig", placed.contigs
        starts, ends, reverse = placed.starts, placed.ends, placed.reverse
    texts = {
        "motif": np.array([motif.id for motif in library], object)[sites.motifs],
        "name": np.array([motif.name for motif in library], object)[sites.motifs],
        column: places,
    }
    columns = texts | {
        "start": starts + 1,
        "end": ends,
        "strand": np.array(["+", "-"], object)[reverse.astype(np.intp)],
        "log_odds": sites.log_odds,
        "log10_p": sites.log10_p,
        "sequence": np.array(sites.words, object),
    }
    table = _frame({name: values[kept] for name, values in columns.items()})
    if options.bed is not None:
        wanted = (column, "start", "end", "motif", "log_odds", "strand")
        write_text("".join(map(bed_line, *(table[name] for name in wanted))), options.bed)
    facts: Summary = _facts(library, sites, cohort, options) | {"sites": len(kept)}
    facts["notes"].append(f"Sites: {len(kept):,}.")
    return table, facts


def _rank(library: list[Known], a: Any, b: Any, options: Options) -> tuple[pl.DataFrame, Summary]:
    options.refuse("bed", "writes sites, which --enrichment does not list")
    if len(names(options.label)) > 1:
        raise InputError("Motifs are ranked for one --label at a time. Run once for each.")
    if twice := [id for id, count in Counter(m.id for m in library).items() if count > 1]:
        raise InputError(f"Several motifs are named {some(twice)}. Rename or remove the copies.")
    inputs = open_cohort(a, b, options)
    cohort = inputs.cohort
    [phenotype] = cohort.phenotypes(options)
    if isinstance(phenotype, Categories):
        raise InputError("Motifs are ranked for one category at a time. Name it with --positive.")
    if isinstance(phenotype, Classes):
        phenotype = compared(cohort, phenotype, options)
    else:
        options.refuse("match_background", "is for two classes")
    sites = _scan(library, cohort, options)
    present = np.zeros((len(library), cohort.size), bool)
    present[sites.motifs, sites.rows] = True
    listed = Listed("motif", 0, [motif.id for motif in library], pack(present))
    features = Features(["matrix"], [], None, options.stranded, None, Extents(), None, listed)
    threads = inputs.resources.n_threads
    settings = Screening.of(options, top=0, collapse=False, min_frequency=0.0, threads=threads)
    [hits] = Plan(inputs, features, settings).run([phenotype])
    rows, account = hits.rows, Account(hits)
    account.add(rows)
    told, notes = account.told()
    facts = _facts(library, sites, cohort, options) | {"labels": [told]}
    if cohort.source is not None:
        notes.insert(0, "Class B is class A, shuffled with its dinucleotides kept.")
    facts["notes"] += notes
    name_of = {motif.id: motif.name for motif in library}
    return _frame(rows | {"name": np.array([name_of[id] for id in rows["feature"]], object)}), facts


def _scan(library: list[Known], cohort: Cohort, options: Options) -> Sites:
    assert cohort.sequences is not None
    return scan_sites(
        library,
        cohort.sequences,
        max_p=options.site_p,
        stranded=options.stranded,
        spell=not options.enrichment,
        threads=thread_count(options.threads),
    )


def _frame(columns: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(
        [
            pl.Series(name, values.tolist(), pl.String)
            if values.dtype == object
            else pl.Series(name, values, nan_to_null=True)
            for name, values in columns.items()
        ]
    )


def _facts(library: list[Known], sites: Sites, cohort: Cohort, options: Options) -> Summary:
    strands = "the given strand" if options.stranded else "both strands"
    notes = [
        *cohort.notes,
        f"Motifs: {len(library):,}, sought on {strands} of {sites.bases:,} bases. A site has p at "
        f"most {options.site_p:g} against random DNA of {2 * sites.background[1]:.1%} GC.",
    ]
    if sites.silent:
        notes.append(
            f"Motifs too short or vague for any site to reach that p: {len(sites.silent):,} "
            f"({some(sites.silent, 3)}). Raise --site-p to find them."
        )
    return {
        "version": _core.__version__,
        "motifs": len(library),
        "bases": sites.bases,
        "stranded": options.stranded,
        "site_p": options.site_p,
        "background": dict(zip("ACGT", sites.background.tolist(), strict=True)),
        "pseudocount": PSEUDOCOUNT,
        "notes": notes,
    }

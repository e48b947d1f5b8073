"""Co-data for DNA features: facts from their spelling, a reference's genes or the user's table.

Facts are found for *pieces*, which are words or an index's runs of k-mers, and are then gathered
over the pieces of each feature. None of them uses a label.
"""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Floats, Indices
from kmerit._errors import InputError, warn
from kmerit._options import Options
from kmerit.features._dna_pieces import Pieces, Runs, Words
from kmerit.features.families import parse
from kmerit.files.text import quoted, some
from kmerit.genes.genome import Genome, Paths, genome_of, load_genome
from kmerit.resources.running import thread_count
from kmerit.samples import Table, read_list, read_table

BUILT_IN = (
    "frequency",
    "gc",
    "complexity",
    "family",
    "run_length",
    "region",
    "genes",
    "listed",
    "consequence",
)

_KINDS = ("groups", "increasing", "decreasing")
_DEFAULT_KINDS = {
    "family": "groups",
    "region": "groups",
    "consequence": "groups",
    "genes": "increasing",
    "listed": "increasing",
}
_REGIONS = ["coding", "RNA", "intergenic", "unplaced"]
# Too few features have some consequences to learn their weight, so alike ones form a group.
_CONSEQUENCES = {
    "loss": "transcript_ablation splice_acceptor_variant splice_donor_variant stop_gained "
    "frameshift_variant start_lost feature_truncation",
    "missense": "missense_variant inframe_insertion inframe_deletion stop_lost",
    "RNA": "non_coding_transcript_exon_variant",
    "upstream": "upstream_gene_variant 5_prime_UTR_variant",
    "synonymous": "synonymous_variant start_retained_variant stop_retained_variant",
    "intergenic": "intergenic_variant downstream_gene_variant intron_variant 3_prime_UTR_variant",
    "unplaced": "unplaced",
    "unchanged": "unchanged",
}
_GROUP_OF_TERM = np.array(
    [
        next(group for group, terms in enumerate(_CONSEQUENCES.values()) if term in terms.split())
        for term in (*_core.CONSEQUENCES, "unchanged", "unplaced")
    ]
)
_PROMOTER = 200
"""Bases upstream of a listed gene that count as part of it."""
_MIN_OVERLAP = 25
"""A shorter part of a piece can match a listed gene by chance."""


class DnaCodata:
    """The co-data options, read and checked before the work starts.

    Parameters
    ----------
    codata : table, optional
        A column ``feature`` of sequences or spellings, and facts about them.
    columns : list of str, optional
        ``NAME`` or ``NAME:KIND``, for a column of `codata` or else one of `BUILT_IN`. The default
        is every column of `codata`.
    reference, gff : paths, optional
        Needed for ``region``, ``consequence`` and ``genes``.
    genome : callable, optional
        Gives the genome in their place, so that a command reads it once.
    genes : path or list of str, optional
        Gene names. They add the column ``genes``.

    Attributes
    ----------
    columns : list of str
        The estimators' ``codata_columns``. Empty if there is no co-data.
    """

    def __init__(
        self,
        codata: Any = None,
        columns: Sequence[str] | str | None = None,
        *,
        reference: Paths = None,
        gff: Paths = None,
        genome: Callable[[], Genome | None] | None = None,
        genes: Any = None,
        stranded: bool = False,
        threads: int | None = None,
    ) -> None:
        self._stranded, self._threads = stranded, thread_count(threads)
        table = None if codata is None else read_table(codata, key="feature")
        self._kinds = _choose([columns] if isinstance(columns, str) else columns, table)
        own = [name for name in self._kinds if table is not None and name in table]
        self._built_in = [name for name in self._kinds if name not in own]
        if genes is not None and "genes" not in self._built_in:
            if "genes" in own:
                raise InputError('The co-data has a column "genes", as --genes does. Rename it.')
            self._built_in.append("genes")
            self._kinds["genes"] = _DEFAULT_KINDS["genes"]

        if table is not None:
            if not own and "listed" not in self._built_in:
                raise InputError(
                    f"{table.place}: no --codata-column names a column of it. "
                    f"Add one of {some([*_fact_columns(table), 'listed'], 40)}, or leave it out."
                )
            self._spellings = _spellings(table, stranded)
            self._facts = {name: _facts(table, name, self._kinds[name]) for name in own}
            self._kinds |= {n: "groups" for n in own if self._facts[n].dtype == pl.String}
        elif "listed" in self._built_in:
            raise InputError('Co-data "listed" marks the features in a table. Add --codata.')
        self._table = table

        if placed := [
            name for name in self._built_in if name in ("region", "consequence", "genes")
        ]:
            loaded = genome() if genome else load_genome(reference, gff, self._threads)
            if loaded is None or loaded.genes is None:
                raise InputError(f"Co-data {quoted(placed[0])} needs annotated genes. Add --gff.")
            self._genome = loaded
            if "genes" in placed:
                self._gene_sequences = _gene_sequences(loaded, genes, self._threads)

        self.columns = [f"{name}:{kind}" if kind else name for name, kind in self._kinds.items()]
        self._runs: Runs | None = None
        self._known: dict[str, Any] = {}

    @classmethod
    def of(cls, options: Options, columns: list[str] | None, stranded: bool) -> Self:
        where = {"genome": lambda: genome_of(options), "genes": options.genes}
        return cls(options.codata, columns, **where, stranded=stranded, threads=options.threads)

    def of_words(
        self, spellings: Sequence[str], families: Sequence[str], frequency: Floats
    ) -> pl.DataFrame:
        """A row per feature, in the order given. `frequency` is the share of samples with each."""
        given = {"frequency": frequency, "family": pl.Series(families, dtype=pl.String)}
        words = Words(list(spellings), self._stranded)
        return self._gather(words, {}, np.arange(len(spellings)), given)

    def of_patterns(
        self, parts: Sequence[_core.Index], feature_of: NDArray[np.integer[Any]], frequency: Floats
    ) -> pl.DataFrame:
        """A row per feature, where a feature is all the k-mers of some patterns.

        `feature_of` has, for each pattern of the `parts` laid end to end, its feature or −1. What
        is found about the runs is kept for the next call with the same parts.
        """
        if self._runs is None or self._runs.parts != list(parts):
            self._runs, self._known = Runs(list(parts), self._threads), {}
        given = {"frequency": frequency, "family": pl.Series(["exact"] * len(frequency))}
        return self._gather(self._runs, self._known, self._runs.by_unit(feature_of), given)

    def _gather(
        self, pieces: Pieces, known: dict[str, Any], feature_of: Indices, given: dict[str, Any]
    ) -> pl.DataFrame:
        """`feature_of` has each unit's feature or −1, and `known` keeps facts between calls."""
        count = len(given["frequency"])
        columns = {}
        for name in self._kinds:
            if name not in self._built_in or name == "listed":
                if "matches" not in known:
                    known["matches"] = pieces.match(self._spellings)
                rows, units = known["matches"]
                columns[name] = self._from_table(name, rows, feature_of[units], count)
            elif name in given:
                columns[name] = pl.Series(given[name])
            else:
                if name not in known:
                    known[name] = self._measure(name, pieces)
                owners = feature_of[pieces.units]
                kept = owners >= 0
                values, lengths = known[name][kept], pieces.lengths[kept]
                columns[name] = _combine(name, values, lengths, owners[kept], count)
        return pl.DataFrame(columns)

    def _measure(self, name: str, pieces: Pieces) -> NDArray[Any]:
        """A built-in fact about each piece."""
        if name == "region":
            regions = self._genome.regions(pieces.texts)
            return np.array([_REGIONS.index(region or "unplaced") for region in regions], np.intp)
        if name == "consequence":
            terms = self._genome.core.gravest(pieces.texts, pieces.carriers(), self._threads)
            return _GROUP_OF_TERM[terms]
        if name == "genes":
            # Matching the genes alone is quick, and finds every copy of a repeated one.
            found = self._gene_sequences.place(pieces.texts, self._threads)
            overlap = found[:, 2] - found[:, 1]
            return np.asarray(overlap >= np.minimum(pieces.lengths, _MIN_OVERLAP), dtype=np.int64)
        if name == "run_length":
            return pieces.lengths
        return pieces.gc() if name == "gc" else pieces.complexity()

    def _from_table(self, name: str, rows: Indices, features: Indices, count: int) -> pl.Series:
        """Gather the table's `rows`, each of which belongs to a feature or to −1."""
        assert self._table is not None
        listed = name in self._built_in
        facts = pl.Series(np.ones(len(rows), np.int64)) if listed else self._facts[name][rows]
        pairs = pl.DataFrame({"feature": features, "fact": facts})
        pairs = pairs.filter(pl.col("feature") >= 0).drop_nulls()
        if pairs.is_empty():
            warn(
                f"{self._table.place}: none of the model's features has a value in {quoted(name)}, "
                "so it has no effect. Check that the table's features are of the same kind."
            )
            return pl.Series(np.zeros(count))
        fact = pl.col("fact")
        rules = {
            "groups": fact.unique().sort().str.join(";"),
            "increasing": fact.max(),
            "decreasing": fact.min(),
        }
        rule = fact.max() if listed else rules.get(self._kinds[name], fact.mean())
        gathered = pairs.unique().sort("feature", "fact").group_by("feature").agg(rule)
        column = gathered["fact"].clear(count).scatter(gathered["feature"], gathered["fact"])
        return column.fill_null(0) if listed else column


def _combine(
    name: str, values: NDArray[Any], lengths: Indices, owners: Indices, count: int
) -> pl.Series:
    """From a built-in fact about pieces to one about the features that own them."""
    if name == "region":
        cells = owners * len(_REGIONS) + values
        bases = np.bincount(cells, lengths, count * len(_REGIONS)).reshape(count, len(_REGIONS))
        return pl.Series(_REGIONS).gather(bases.argmax(axis=1))
    if name == "consequence":
        gravest = np.full(count, len(_CONSEQUENCES) - 1)
        np.minimum.at(gravest, owners, values)
        return pl.Series(np.array([*_CONSEQUENCES])[gravest].tolist(), dtype=pl.String)
    if name in ("gc", "complexity"):
        means = np.bincount(owners, values * lengths, count) / np.bincount(owners, lengths, count)
        return pl.Series(means.round(9))  # The order of a sum must not break a tie between ranks.
    largest = np.zeros(count, np.int64)
    np.maximum.at(largest, owners, values)
    return pl.Series(largest)


def _fact_columns(table: Table) -> list[str]:
    return [header for header in table.headers if header and header != table.key]


def _choose(specs: Sequence[str] | None, table: Table | None) -> dict[str, str]:
    """Each chosen column's kind, or "" for plain numbers. The table's names hide the built-in."""
    own = [] if table is None else _fact_columns(table)

    def find(name: str) -> str | None:
        if table is not None and name in table:
            return table.header(name) if table.header(name) in own else None
        return plain if (plain := name.strip().lower().replace("-", "_")) in BUILT_IN else None

    chosen: dict[str, str] = {}
    for spec in specs or own or ([] if table is None else ["listed"]):
        name, kind = find(spec), ""
        if name is None and ":" in spec:
            stem, _, kind = spec.rpartition(":")
            name, kind = find(stem), kind.strip().lower()
        if name is None:
            raise InputError(
                f"There is no co-data {quoted(spec)}. Choose among {some([*own, *BUILT_IN], 50)}."
            )
        is_text = name not in own and _DEFAULT_KINDS.get(name) == "groups"
        if kind and kind not in (allowed := ["groups"] if is_text else _KINDS):
            raise InputError(f"In {quoted(spec)}, the type must be {' or '.join(allowed)}.")
        if name in chosen:
            raise InputError(f"Co-data {quoted(name)} is named twice. Name it once.")
        chosen[name] = kind or ("" if name in own else _DEFAULT_KINDS.get(name, ""))
    return chosen


def _spellings(table: Table, stranded: bool) -> list[str]:
    """The canonical spelling of each row's feature."""
    features = table.column(table.key)
    if not features:
        raise InputError(f"{table.place}: it has no rows. List some features, or leave it out.")
    try:
        return [parsed.feature for parsed in parse(features, stranded=stranded)]
    except InputError:
        for row, feature in enumerate(features):
            try:
                parse([feature], stranded=stranded)
            except InputError as error:
                raise InputError(f"{table.where(row)}: {error}") from None
        raise


def _facts(table: Table, name: str, kind: str) -> pl.Series:
    """A column as numbers or, if it names groups, as text."""
    cells = table.values(name)
    filled = [cell for cell in cells if cell is not None]
    if not filled:
        raise InputError(f"{table.place}: column {quoted(name)} is empty. Fill it or leave it out.")
    if kind != "groups" and {cell.lower() for cell in filled} <= {"true", "false"}:
        return pl.Series(
            [cell and float(cell.lower() == "true") for cell in cells], dtype=pl.Float64
        )
    # A few words among numbers, such as "<0.001", are a fault to report and not groups.
    if kind == "groups" or (not kind and not table.is_numeric(name)):
        groups = table.groups(name).cells()
        # A group is shown in one of the spellings that the user typed.
        typed = dict(sorted({(g, c) for g, c in zip(groups, cells, strict=True) if g and c}))
        return pl.Series([group and typed[group] for group in groups], dtype=pl.String)
    return pl.Series(table.numbers(name), nan_to_null=True)


def _gene_sequences(genome: Genome, genes: Any, threads: int) -> _core.Genome:
    """The listed genes, each with its promoter."""
    if genes is None:
        raise InputError('Co-data "genes" marks the features in a list of genes. Add --genes.')
    wanted = {name.casefold(): name for name in read_list(genes, key="gene")}
    listed = [gene for gene in genome.numbered if gene.spellings() & wanted.keys()]
    if not listed:
        examples = some(gene.names[0] for gene in genome.numbered if gene.names)
        raise InputError(
            f"The GFF has none of the listed genes ({some(wanted.values()) or 'the list is empty'})"
            f". Name them as it does: {examples}."
        )
    found = {key for gene in listed for key in gene.spellings()}
    if unknown := [name for key, name in wanted.items() if key not in found]:
        warn(f"The GFF lacks some listed genes: {some(unknown)}.")

    contigs = dict(zip(genome.names, genome.contigs.strings(threads), strict=True))
    sequences = []
    for gene in listed:
        before, after = (0, _PROMOTER) if gene.reverse else (_PROMOTER, 0)
        contig = contigs[gene.contig]
        past_origin = contig[: max(gene.end - len(contig), 0)]
        sequences.append(contig[max(gene.start - before, 0) : gene.end + after] + past_origin)
    names = [str(gene.line) for gene in listed]
    return _core.Genome(_core.Samples.from_strings(names, sequences), [], threads)

"""From a command's inputs and options to labelled samples and a source of features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kmerit import _core
from kmerit._bits import Indices, Mask
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import names
from kmerit._options.models import METHODS
from kmerit._options.samples import LabelOptions
from kmerit.files.text import some
from kmerit.index.building import Reads
from kmerit.index.inputs import Inputs, open_cohort
from kmerit.models._folds import (
    MIN_TRAINED,
    by_first,
    can_train,
    response,
    shortage,
    standard_order,
)
from kmerit.models._sources import IndexSource, MatrixSource, Source, dna_source
from kmerit.models.fitting import Task
from kmerit.models.settings import Settings, decision
from kmerit.resources.options import Resources
from kmerit.samples import (
    Categories,
    Classes,
    Matrix,
    Phenotype,
    Quantity,
    load_cohort,
    read_matrix,
)
from kmerit.samples.covariates import Covariates
from kmerit.screening.settings import Screening
from kmerit.screening.word_pool import WordSource

_MAX_LEVELS = 100
_TAKERS = {
    "plain_sum stop_at": ("bayes",),
    "select": ("bayes", "ridge", "enet"),
    "covariate": ("ridge", "enet"),
    "eb_method": ("ridge",),
    "CODATA": METHODS[1:],
}


@dataclass(frozen=True, eq=False)
class Opened:
    """A command's samples. `matrix` is set if they are its rows."""

    inputs: Inputs
    matrix: Matrix | None


def open_samples(a: Any, b: Any, options: Options) -> Opened:
    if options.matrix is None:
        return Opened(open_cohort(a, b, options), None)
    options.refuse("PEAKS", "is for files of peaks, not a matrix")
    reads, resources = Reads.of(options), Resources.of(options)
    if a is not None or b is not None:
        raise InputError("Give sequences or a matrix, not both.")
    if options.samples is None:
        raise InputError("A matrix takes its phenotype from a table. Give --samples and --label.")
    matrix = read_matrix(options.matrix)
    cohort = load_cohort(matrix, samples=options.sample_table, threads=options.threads)
    return Opened(Inputs(cohort, None, reads, resources), matrix)


def one_label(options: Options) -> str | None:
    labels = names(options.label)
    if len(labels) > 1:
        raise InputError("A model predicts one label. Run the command once for each.")
    return labels[0] if labels else None


def _check_methods(options: Options, methods: list[str]) -> None:
    """Refuse options that none of `methods` takes, or that the kind of input does not."""
    for name, takers in _TAKERS.items():
        if not set(methods) & set(takers):
            options.refuse(name, f"is for --method {' or '.join(takers)}")
    if not set(methods) <= set(_TAKERS["covariate"]):
        options.refuse("covariate", "is for --method ridge or enet only")
    if options.matrix is not None:
        options.refuse("KMERS FAMILIES READS REFERENCE genes", "is for DNA, not a matrix")
        if "bayes" not in methods:
            options.refuse("SCREEN", "is for the screen, which on a matrix only bayes uses")


def _check_phenotype(phenotype: Phenotype, options: Options) -> None:
    enough = can_train(response(phenotype)[phenotype.analysed])
    if isinstance(phenotype, Classes):
        if not enough:
            a, b = phenotype.name_a, phenotype.name_b
            raise InputError(
                f"Training needs at least {MIN_TRAINED} samples of each class, and there are "
                f"{phenotype.total_a} {a} and {phenotype.total_b} {b}."
            )
        return
    options.refuse("DECISION", "is for two classes")
    if not isinstance(phenotype, Categories):
        options.refuse("plain_sum class_prior", "is not for a quantity")
    if not enough:
        raise InputError(
            f"{phenotype.label!r} has {shortage(phenotype)} to train on. Give more samples."
        )


class Problem:
    """Everything that the fits of one command share. Cheap checks come before the indexing."""

    def __init__(self, a: Any, b: Any, methods: list[str], options: Options) -> None:
        _check_methods(options, methods)
        self.options, self.decision = options, decision(options.prevalence, options.stop_at)
        threads = Resources(options.threads).n_threads
        self.settings = Settings.of(options, threads=threads)
        self._screening = Screening.of(options, threads=threads)
        given_label = LabelOptions.of(options, label=one_label(options))
        opened = open_samples(a, b, options)
        self.inputs, self._matrix, self.cohort = opened.inputs, opened.matrix, opened.inputs.cohort
        [self.phenotype] = self.cohort.phenotypes(given_label)
        _check_phenotype(self.phenotype, options)
        given, analysed = names(options.covariate), self.phenotype.analysed
        self.covariates = Covariates.read(self.cohort, given, analysed, drop_missing=False)
        for column in self.covariates.columns:
            if self._is_label(column.name):
                raise InputError(
                    f"{self.phenotype.label!r} is the label, so it cannot be a covariate too."
                )
            if len(column.levels or ()) > _MAX_LEVELS:
                raise InputError(
                    f"Covariate {column.name!r} has {len(column.terms) + 1:,} categories, and the "
                    f"limit is {_MAX_LEVELS}. Merge the rare ones."
                )
        self._codata, self.codata_columns = self._read_codata(methods)

    @property
    def has_codata(self) -> bool:
        return self._codata is not None

    @cached_property
    def order(self) -> Indices:
        return standard_order(self.cohort, response(self.phenotype), self.settings.threads)

    @property
    def units(self) -> Indices:
        """Per sample, a number that it shares with its shuffle and with peaks that overlap it."""
        return by_first(self.cohort.units, self.order)

    @property
    def per_file(self) -> bool | None:
        """How a model reads a new file. None is whole if there are several, else by record."""
        sequences = self.cohort.sequences
        if self._matrix is not None:
            return None
        if sequences is None:
            return self.inputs.are_long
        return True if _core.are_files(sequences) else None if self.inputs.are_long else False

    @cached_property
    def source(self) -> Source:
        if self._matrix is not None:
            return MatrixSource(self._matrix, self._screening, self.order)
        return dna_source(self.inputs, self.phenotype, self.options, self._screening, self.order)

    def task(self, train: Mask, units: Indices, *, codata: bool) -> Task:
        return Task(
            self.source,
            self.phenotype.keeping(train),
            units,
            self.covariates.values,
            self._codata if codata else None,
            self.codata_columns,
            self.settings,
        )

    def facts(self) -> dict[str, Any]:
        """The start of a summary."""
        phenotype, source = self.phenotype, self.source
        facts: dict[str, Any] = {"version": _core.__version__, **phenotype.facts()}
        if isinstance(source, MatrixSource):
            about = f"{len(source.matrix.features):,} columns of a matrix"
        else:
            if isinstance(source, IndexSource):
                families, k, stranded = ["exact"], [source.index.k], source.index.stranded
            else:
                chosen = source.features
                families, k, stranded = chosen.families, chosen.lengths, chosen.stranded
            facts |= {"families": families, "k": k, "stranded": stranded}
            span = f"{k[0]}" if len(k) == 1 else f"{k[0]} to {k[-1]}"
            kinds = [f"exact (k = {span})" if name == "exact" else name for name in families]
            one_strand = stranded or families == ["anchored"]
            about = ", ".join([*kinds, "stranded" if one_strand else "either strand"])
        notes = [phenotype.note(), *self.cohort.notes, f"Features: {about}."]
        if isinstance(phenotype, Categories):
            pairs = zip(phenotype.names, phenotype.sizes, strict=True)
            if rare := [name for name, size in pairs if size < MIN_TRAINED]:
                notes.append(f"Categories of one sample cannot be learned: {some(rare, 8)}.")
        if (
            isinstance(source, WordSource)
            and source.may_anchor
            and not isinstance(phenotype, Quantity)
        ):
            notes.append(
                "The sequences have one length. If they also have a direction, as splice sites "
                "do, --stranded adds words at fixed positions."
            )
        if self.cohort.source is not None:
            notes.append("Class B is class A shuffled with dinucleotides kept.")
        return {**facts, "notes": notes}

    def _is_label(self, column: str) -> bool:
        table = self.cohort.table
        return table is not None and table.header(column) == self.phenotype.label

    def _read_codata(self, methods: list[str]) -> tuple[Any, list[str] | None]:
        options = self.options
        columns = names(options.codata_column) or None
        if all(each is None for each in (options.codata, columns, options.genes)):
            if options.gff is None or methods == ["bayes"]:
                options.refuse("eb_method", "has no effect without co-data")
                return None, None
            columns = ["region"]
        if self._matrix is None:
            from kmerit.features.dna_codata import DnaCodata

            dna = DnaCodata.of(options, columns, self.inputs.strandedness(options.stranded))
            return dna, dna.columns
        if options.codata is None:
            raise InputError("--codata-column needs a table. Give one with --codata.")
        from kmerit.models._matrix_methods import read_codata

        return read_codata(options.codata), columns

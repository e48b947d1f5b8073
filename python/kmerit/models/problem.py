"""From a command's inputs and options to labelled samples and a source of features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kmerit import _core
from kmerit._bits import Indices, Mask
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import names
from kmerit._options.models import METHODS
from kmerit.index.building import Reads
from kmerit.index.inputs import Inputs, open_cohort
from kmerit.models._folds import MIN_TRAINED, can_train
from kmerit.models._readers import Matrix
from kmerit.models._sources import IndexSource, MatrixSource, Source, dna_source
from kmerit.models.fitting import Task
from kmerit.models.settings import Settings, decision
from kmerit.resources.options import Resources
from kmerit.samples import Classes, load_cohort, read_matrix
from kmerit.samples.covariates import Covariates
from kmerit.screening.settings import Screening

_MAX_LEVELS = 100
_TAKERS = {
    "plain_sum stop_at": ("bayes",),
    "select": ("bayes", "ridge", "enet"),
    "covariate": ("ridge", "enet"),
    "eb_method": ("ridge",),
    "CODATA REFERENCE": METHODS[1:],
}


@dataclass(frozen=True, eq=False)
class Opened:
    """A command's samples. `matrix` is set if they are its rows."""

    inputs: Inputs
    matrix: Matrix | None


def open_samples(a: Any, b: Any, options: Options) -> Opened:
    if options.matrix is None:
        return Opened(open_cohort(a, b, options), None)
    reads, resources = Reads.of(options), Resources.of(options)
    if a is not None or b is not None:
        raise InputError("Give sequences or a matrix, not both.")
    if options.samples is None:
        raise InputError("A matrix takes its classes from a table. Give --samples and --label.")
    matrix = Matrix(*read_matrix(options.matrix))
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


class Problem:
    """Everything that the fits of one command share. Cheap checks come before the indexing."""

    def __init__(self, a: Any, b: Any, methods: list[str], options: Options) -> None:
        _check_methods(options, methods)
        self.options, self.decision = options, decision(options.prevalence, options.stop_at)
        threads = Resources(options.threads).n_threads
        self.settings = Settings.of(options, threads=threads)
        self._screening = Screening.of(options, threads=threads)
        label, opened = one_label(options), open_samples(a, b, options)
        self.inputs, self._matrix, self.cohort = opened.inputs, opened.matrix, opened.inputs.cohort
        classes = self.classes = self.cohort.classes(label, options.positive, options.negative)
        self.labelled = classes.in_a | classes.in_b
        if not can_train(classes.in_a[self.labelled]):
            raise InputError(
                f"Training needs at least {MIN_TRAINED} samples of each class, and there are "
                f"{classes.total_a} {classes.name_a} and {classes.total_b} {classes.name_b}."
            )
        given = names(options.covariate)
        self.covariates = Covariates.read(self.cohort, given, self.labelled, drop_missing=False)
        for column in self.covariates.columns:
            if self._is_label(column.name):
                raise InputError(
                    f"{classes.label!r} is the label, so it cannot be a covariate too."
                )
            if len(column.levels or ()) > _MAX_LEVELS:
                raise InputError(
                    f"Covariate {column.name!r} has {len(column.terms) + 1:,} categories, and the "
                    f"limit is {_MAX_LEVELS}. Merge the rare ones."
                )
        self._codata, self.codata_columns = self._read_codata()

    @property
    def has_codata(self) -> bool:
        return self._codata is not None

    @property
    def units(self) -> Indices:
        """Per sample, a number that it shares with its shuffle."""
        return np.arange(self.cohort.size) if self.cohort.source is None else self.cohort.source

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
            return MatrixSource(self._matrix, self._screening)
        return dna_source(self.inputs, self.labelled, self.options, self._screening)

    def task(self, train: Mask, units: Indices, *, codata: bool) -> Task:
        return Task(
            self.source,
            self.classes.in_a & train,
            self.classes.in_b & train,
            units,
            self.covariates.values,
            self._codata if codata else None,
            self.codata_columns,
            self.settings,
        )

    def facts(self) -> dict[str, Any]:
        """The start of a summary."""
        classes, source = self.classes, self.source
        facts: dict[str, Any] = {"version": _core.__version__, **class_facts(classes)}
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
        notes = [class_note(classes), f"Features: {about}."]
        if self.cohort.source is not None:
            notes.append("Class B is class A shuffled with dinucleotides kept.")
        return {**facts, "notes": notes}

    def _is_label(self, column: str) -> bool:
        table = self.cohort.table
        return table is not None and table.header(column) == self.classes.label

    def _read_codata(self) -> tuple[Any, list[str] | None]:
        options = self.options
        columns = names(options.codata_column) or None
        if all(each is None for each in (options.codata, columns, options.genes)):
            if options.gff is None:
                options.refuse("eb_method reference", "has no effect without co-data")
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


def class_facts(classes: Classes) -> dict[str, Any]:
    return {
        "label": classes.label,
        "class_a": classes.name_a,
        "class_b": classes.name_b,
        "total_a": classes.total_a,
        "total_b": classes.total_b,
        "left_out": classes.left_out,
    }


def class_note(classes: Classes) -> str:
    left_out = f"; {classes.left_out:,} left out for want of a label" if classes.left_out else ""
    return (
        f"Samples: {classes.total_a:,} in class {classes.name_a} (positive) and "
        f"{classes.total_b:,} in class {classes.name_b}{left_out}."
    )

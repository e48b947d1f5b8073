"""A trained model."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from kmerit._bits import Floats, Indices, Mask, Values, expit
from kmerit._errors import InputError, warn
from kmerit._options import Options
from kmerit._options.commands import PREDICT
from kmerit.files.results import check_targets, deliver_table, frame
from kmerit.files.summary import Summary, deliver
from kmerit.files.writing import PathLike
from kmerit.index.building import Reads, is_saved_index
from kmerit.index.inputs import saved_parts
from kmerit.models._file import read_model, write_model
from kmerit.models._readers import Columns, Data, Matrix, Reader
from kmerit.models._rules import LogOddsRule, Rule, apply
from kmerit.models.settings import Decision
from kmerit.resources.options import Resources
from kmerit.resources.running import progress, thread_count
from kmerit.samples import (
    Cohort,
    has_sequence_ending,
    is_path,
    load_cohort,
    load_unlabelled,
    read_matrix,
)
from kmerit.samples.covariates import Covariate, Covariates


@dataclass(frozen=True, eq=False)
class Outcome:
    """A model's verdict on some samples. `values` is kept for the log-odds classifier only."""

    log_odds: Floats
    used: Indices
    familiar: Mask
    values: Values


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A classifier with all that it needs to read new samples. It comes from `train` or `load`.

    Attributes
    ----------
    method : {"bayes", "ridge", "enet", "forest"}
    label : str or None
        The sample table's column that it was trained on.
    classes : tuple of str
        The names of classes A and B.
    summary : dict
        The summary of its training.
    """

    method: str
    label: str | None
    classes: tuple[str, str]
    summary: Summary
    _reader: Reader
    _rule: Rule
    _frequency: float
    _decision: Decision
    _covariates: list[Covariate]
    _reads: Reads
    _per_file: bool | None
    _counts: dict[str, Indices]
    _tables: dict[str, dict[str, list[Any]]]

    def __repr__(self) -> str:
        a, b = self.classes
        return f"<kmerit model: {self.method}, {a!r} against {b!r}, {len(self._reader):,} features>"

    @property
    def features(self) -> pl.DataFrame:
        """The features in order of use or of weight, with the method's numbers for each."""
        return frame({**self._reader.columns(), **self._counts, **self._rule.columns()})

    @property
    def multipliers(self) -> pl.DataFrame | None:
        """``source``, ``group``, ``size`` and ``multiplier``, for a linear model with co-data."""
        return self._table("multipliers")

    @property
    def codata_curves(self) -> pl.DataFrame | None:
        """How a forest's splits depend on its co-data, as in ``CoDataForestClassifier``."""
        return self._table("codata_curves")

    def save(self, path: PathLike) -> None:
        """Write the model. A file that is there already stays whole until the new one is."""
        write_model(vars(self), path)

    @PREDICT
    def predict(self, *inputs: Any, options: Options) -> pl.DataFrame:
        """Classify new samples. It warns of any that look nothing like the training set.

        `contributions` has a row for each feature that each sample used: ``sample``, ``step``,
        ``feature``, ``present``, ``contribution``, and ``log_odds`` so far.

        Parameters
        ----------
        *inputs : path, list, dict, DataFrame or Index
            Assemblies, read sets, records, folders of them, or one index. A sample table picks
            among them, and holds the covariates if the model has any.

        Returns
        -------
        polars.DataFrame
            ``sample``, ``log_odds`` and ``probability`` of class A, ``prediction``,
            ``features_used`` and ``familiar``.
        """
        model, contributions = self._with_options(options), options.contributions
        check_targets(contributions, options.summary)
        if contributions is not None and not isinstance(self._rule, LogOddsRule):
            raise InputError(f"Contributions are for --method bayes, and this is {self.method}.")
        cohort, data, rows = model._open(inputs, options)
        outcome = model._apply(cohort, data, rows)
        names = [name for name, used in zip(cohort.names, rows, strict=True) if used]
        if contributions is not None:
            deliver_table(model._contributions(names, outcome), contributions)
        called = int(np.count_nonzero(outcome.log_odds > 0))
        facts = {
            "samples": len(names),
            "called_a": called,
            "unfamiliar": int(np.count_nonzero(~outcome.familiar)),
            "notes": [
                f"Predicted {len(names):,} sample(s): {called:,} {self.classes[0]}, "
                f"{len(names) - called:,} {self.classes[1]}."
            ],
        }
        deliver(facts, options.summary)
        columns = {"sample": names, **verdicts(outcome.log_odds, self.classes)}
        return frame({**columns, "features_used": outcome.used, "familiar": outcome.familiar})

    def _with_options(self, options: Options) -> "Model":
        """The same model, with the options that are not None replaced."""
        if options.stop_at is not None and self.method != "bayes":
            raise InputError(f"--stop-at is for --method bayes, and this model is {self.method}.")

        def updated(old: Any) -> Any:
            new = {name: getattr(options, name) for name in vars(old)}
            return replace(old, **{name: value for name, value in new.items() if value is not None})

        return replace(self, _decision=updated(self._decision), _reads=updated(self._reads))

    def _open(self, inputs: tuple[Any, ...], options: Options) -> tuple[Cohort, Data, Mask]:
        """The samples, their data, and which of them to classify."""
        samples, matrix, threads = (
            options.sample_table,
            options.matrix,
            thread_count(options.threads),
        )
        if isinstance(self._reader, Columns) and matrix is None:
            if len(inputs) != 1 or _names_dna(inputs[0]):
                raise InputError("This model was trained on a matrix. Give one with --matrix.")
            inputs, matrix = (), next(iter(inputs))
        if matrix is not None and inputs:
            raise InputError("Give sequences or a matrix, not both.")
        index = saved_parts(next(iter(inputs)), Resources(threads)) if len(inputs) == 1 else None
        table = None if matrix is None else Matrix(*read_matrix(matrix))
        if index is None and table is None:
            per_file = self._per_file if options.per_file is None else options.per_file
            cohort = load_unlabelled(inputs, samples=samples, threads=threads, per_file=per_file)
        else:
            cohort = load_cohort(table or index, samples=samples, threads=threads)
            cohort.require_present()
        rows = (
            np.ones(cohort.size, dtype=np.bool_) if cohort.table is None else cohort._entries >= 0
        )
        return cohort, Data(cohort.sequences, index, table, self._reads, threads), rows

    def _apply(self, cohort: Cohort, data: Data, rows: Mask) -> Outcome:
        """Classify the samples where `rows` is true, and warn of the unfamiliar."""
        samples = np.flatnonzero(rows)
        covariates = Covariates.of(self._covariates, cohort, rows).values[samples]
        kept = len(self._reader) if isinstance(self._rule, LogOddsRule) else 0
        batches, done = [], 0
        with progress("Predicting", len(samples)) as report:
            for values, familiar in self._reader.read(data, samples):
                own, done = covariates[done : done + len(values)], done + len(values)
                verdict = apply(
                    self._rule, values, own, self._frequency, self._decision, data.threads
                )
                batches.append((*verdict, familiar, values[:, :kept].astype(np.bool_)))
                if report:
                    report(done)
        outcome = Outcome(*map(np.concatenate, zip(*batches, strict=True)))
        if len(strangers := samples[~outcome.familiar]):
            warn(
                f"{len(strangers):,} of {len(samples):,} sample(s), such as "
                f"{cohort.names[strangers[0]]!r}, look nothing like the training set: "
                f"{self._reader.unlike}. Do not trust their predictions."
            )
        return outcome

    def _contributions(self, names: list[str], outcome: Outcome) -> dict[str, Any]:
        assert isinstance(self._rule, LogOddsRule)
        terms, totals, _ = self._rule.walk(
            outcome.values, self._decision.shift(self._frequency), None
        )
        sample, step = np.nonzero(np.arange(terms.shape[1]) < outcome.used[:, None])
        features = self._reader.columns()["feature"]
        return {
            "sample": [names[row] for row in sample],
            "step": step + 1,
            "feature": [features[column] for column in step],
            "present": outcome.values[sample, step],
            "contribution": terms[sample, step],
            "log_odds": totals[sample, step + 1],
        }

    def _table(self, name: str) -> pl.DataFrame | None:
        return pl.DataFrame(self._tables[name]) if name in self._tables else None


def load(path: PathLike) -> Model:
    """Read a model that `kmerit.train` made.

    Parameters
    ----------
    path : path

    Returns
    -------
    kmerit.models.Model

    Raises
    ------
    InputError
        If the file is missing, damaged, no model, or of a newer format.
    """
    return Model(**read_model(path))


def _names_dna(source: Any) -> bool:
    """Whether this is the path of a folder, a sequence file or an index."""
    return is_path(source) and (
        os.path.isdir(source) or has_sequence_ending(os.fspath(source)) or is_saved_index(source)
    )


def verdicts(log_odds: Floats, classes: tuple[str, str]) -> dict[str, Any]:
    """The columns that every table of predictions has."""
    called = [classes[0] if positive else classes[1] for positive in (log_odds > 0).tolist()]
    return {"log_odds": log_odds, "probability": expit(log_odds), "prediction": called}

"""A trained model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from kmerit._bits import Columns, Floats, Indices, Mask, Values
from kmerit._errors import InputError, warn
from kmerit._options import Options
from kmerit._options.commands import PREDICT, PREDICT_VARIANTS
from kmerit.files.results import check_targets, deliver_table, frame
from kmerit.files.summary import Summary, deliver
from kmerit.files.writing import PathLike
from kmerit.index.building import Reads
from kmerit.models._contributions import contributions
from kmerit.models._file import read_model, write_model
from kmerit.models._new_samples import open_new
from kmerit.models._readers import Data, Reader
from kmerit.models._rules import CategoryRule, Rule, apply
from kmerit.models.edits import Editor
from kmerit.models.outcomes import Outcome, TwoClasses, listed
from kmerit.models.settings import Decision
from kmerit.models.variants import score_variants
from kmerit.resources.running import progress, thread_count
from kmerit.samples import Cohort
from kmerit.samples.covariates import Covariate, Covariates

_WHOLE_NUMBERS = ("start", "end", "n_places", "distance")


@dataclass(frozen=True, eq=False)
class Verdicts:
    """A model's view of some samples. `values` is kept for ``bayes`` only."""

    scores: Floats
    used: Indices
    values: Values
    familiar: Mask
    uncalled: Indices
    incomplete: Mask

    def facts(self) -> dict[str, int]:
        """How many samples were warned of, for each reason."""
        flags = {"unfamiliar": ~self.familiar | self.incomplete, "uncalled": self.uncalled}
        flags["incomplete"] = self.incomplete
        return {name: int(np.count_nonzero(flag)) for name, flag in flags.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A predictor with all that it needs to read new samples. It comes from `train` or `load`.

    Attributes
    ----------
    method : {"bayes", "ridge", "enet", "forest"}
    label : str or None
        The sample table's column that it was trained on.
    classes : tuple of str
        The names of classes A and B, or of the categories that it knows. Empty for a quantity.
    summary : dict
        The summary of its training.
    """

    method: str
    label: str | None
    classes: tuple[str, ...]
    summary: Summary
    _reader: Reader
    _rule: Rule
    _outcome: Outcome
    _decision: Decision
    _covariates: list[Covariate]
    _reads: Reads
    _per_file: bool | None
    _counts: Columns
    _tables: dict[str, dict[str, list[Any]]]
    _places: dict[str, list[Any]]

    def __repr__(self) -> str:
        return f"<kmerit model: {self.method}, {self._outcome}, {len(self._reader):,} features>"

    @property
    def features(self) -> pl.DataFrame:
        """The features in order of use or of weight, with the method's numbers for each.

        For categories, each one's features in turn. With a reference, their genes and changes.
        """
        spelled, rule, category = frame(self._reader.columns()), self._rule, {}
        places = pl.DataFrame(
            self._places,
            {name: pl.Int64 if name in _WHOLE_NUMBERS else pl.String for name in self._places},
        )
        if isinstance(rule, CategoryRule):
            rows = np.concatenate(rule.features)
            spelled, places = spelled[rows], places[rows] if places.width else places
            pairs = zip(self.classes, rule.features, strict=True)
            category = {"category": [name for name, own in pairs for _ in own]}
        numbers = frame({**self._counts, **rule.columns(), **category})
        return pl.DataFrame([*spelled, *numbers, *places])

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
        """Predict new samples. It warns of any that are unlike the training set, or lack data.

        `contributions` has a row for each feature that each sample used: ``sample``, ``step``,
        ``feature``, ``present``, ``contribution``, and ``log_odds`` so far, or for a quantity
        ``total``.

        Parameters
        ----------
        *inputs : path, list, dict, DataFrame or Index
            Assemblies, read sets, records, folders of them, or one index. A sample table picks
            among them, and holds the covariates if the model has any.

        Returns
        -------
        polars.DataFrame
            ``sample``; for two classes ``log_odds`` and ``probability`` of class A,
            ``prediction`` and ``features_used``; for a quantity ``prediction`` with its 95%
            interval ``low`` to ``high``; for categories ``prediction``, its ``probability`` and
            ``runner_up``; and then ``familiar`` and ``uncalled``.
        """
        model = self._with_options(options)
        check_targets(options.contributions, options.summary)
        if options.contributions is not None and self.method != "bayes":
            raise InputError(f"Contributions are for --method bayes, and this is {self.method}.")
        cohort, data, rows = open_new(inputs, options, self._reader, self._per_file, model._reads)
        verdicts = model._apply(cohort, data, rows)
        names = [name for name, used in zip(cohort.names, rows, strict=True) if used]
        if options.contributions is not None:
            deliver_table(model._contributions(names, verdicts), options.contributions)
        columns = self._outcome.columns(verdicts.scores)
        facts, called = self._outcome.facts(columns)
        notes = [*cohort.notes, f"Predicted {len(names):,} sample(s): {called}."]
        deliver(
            {"samples": len(names), **facts, **verdicts.facts(), "notes": notes}, options.summary
        )
        if isinstance(self._outcome, TwoClasses):
            columns["features_used"] = verdicts.used
        columns["familiar"] = verdicts.familiar & ~verdicts.incomplete
        return frame({"sample": names, **listed(columns), "uncalled": verdicts.uncalled})

    @PREDICT_VARIANTS
    def predict_variants(
        self, vcf: PathLike, genome: PathLike | None = None, *, options: Options
    ) -> pl.DataFrame:
        """Say what each variant does to the prediction for the window of the genome around it.

        The model must be of short sequences, such as peaks. The window is by default as long as
        they were.

        Parameters
        ----------
        vcf : path
            Plain or compressed. Each alternative allele is taken alone, whatever the genotypes.
        genome : path
            The FASTA file that the variants were called on.

        Returns
        -------
        polars.DataFrame
            ``contig``, ``position``, ``id``, ``ref``, ``alt``; ``delta``, the change in log odds
            or in the predicted quantity; and ``feature``, the one that moved it most.
        """
        return score_variants(self._editor(options), vcf, genome, options)[0]

    def _editor(self, options: Options) -> Editor:
        model, threads = self._with_options(options), thread_count(options.threads)
        stops = model._decision.stop_at is not None
        return Editor.of(self._reader, self._rule, self._outcome, model._scores, stops, threads)

    def _first_sequences(self, inputs: tuple[Any, ...], options: Options, count: int) -> list[str]:
        """The bases of the first samples that `predict` would give a row."""
        _, data, rows = open_new(inputs, options, self._reader, self._per_file, self._reads)
        if data.sequences is None:
            raise InputError("--report draws the bases of sequences. Give them, not an index.")
        return data.sequences.select(np.flatnonzero(rows)[:count].tolist()).strings(data.threads)

    def _with_options(self, options: Options) -> "Model":
        """The same model, with the options that are not None replaced."""
        if not isinstance(self._outcome, TwoClasses):
            options.refuse("DECISION", f"is for two classes, and this model is of {self._outcome}")
        if options.stop_at is not None and self.method != "bayes":
            raise InputError(f"--stop-at is for --method bayes, and this model is {self.method}.")

        def updated(old: Any) -> Any:
            new = {name: getattr(options, name) for name in vars(old)}
            return replace(old, **{name: value for name, value in new.items() if value is not None})

        return replace(self, _decision=updated(self._decision), _reads=updated(self._reads))

    def _scores(self, values: Values, covariates: Floats, threads: int) -> Floats:
        """A row per sample: its log odds, its transformed quantity, or each category's log odds."""
        return self._walked(values, covariates, threads)[0]

    def _walked(self, values: Values, covariates: Floats, threads: int) -> tuple[Floats, Indices]:
        shift, stop_at = self._outcome.shift(self._decision), self._decision.stop_at
        return apply(self._rule, values, covariates, threads, shift, stop_at)

    def _apply(self, cohort: Cohort, data: Data, rows: Mask) -> Verdicts:
        """Score the samples where `rows` is true, and warn of those that are not to be trusted."""
        samples = np.flatnonzero(rows)
        covariates = Covariates.of(self._covariates, cohort, rows).values[samples]
        kept = len(self._reader) if self.method == "bayes" else 0
        batches, done = [], 0
        with progress("Predicting", len(samples)) as report:
            for values, *flags in self._reader.read(data, samples):
                own, done = covariates[done : done + len(values)], done + len(values)
                walked = self._walked(values, own, data.threads)
                batches.append((*walked, values[:, :kept].copy(), *flags))
                if report:
                    report(done)
        verdicts = Verdicts(*map(np.concatenate, zip(*batches, strict=True)))
        self._warn(verdicts, [cohort.names[sample] for sample in samples])
        return verdicts

    def _warn(self, verdicts: Verdicts, names: list[str]) -> None:
        familiar = verdicts.familiar
        for flagged, fault in (
            (
                ~familiar,
                f"look nothing like the training set: {self._reader.unlike}. Do not trust their "
                "predictions.",
            ),
            (
                familiar & (verdicts.uncalled > 0),
                "have no known allele at a site that nearly every training genome has. Those "
                "features add nothing, and the column uncalled counts them. Check the assembly "
                "or the depth there before you trust these predictions.",
            ),
            (
                familiar & verdicts.incomplete,
                "lack much that nearly every training genome has, so the assembly may be "
                "incomplete, and a gene that seems absent may only be lost. The column familiar "
                "is false for them.",
            ),
        ):
            if count := np.count_nonzero(flagged):
                first = names[flagged.argmax()]
                warn(f"{count:,} of {len(names):,} sample(s), such as {first!r}, {fault}")

    def _contributions(self, names: list[str], verdicts: Verdicts) -> dict[str, Any]:
        shift = self._outcome.shift(self._decision)
        sample, feature, columns = contributions(
            self._rule, self._outcome, shift, verdicts.values, verdicts.scores, verdicts.used
        )
        about = {"feature": self._reader.columns()["feature"]}
        about |= {n: self._places[n] for n in ("gene", "change", "change_in") if n in self._places}
        about = {name: [cells[i] for i in feature] for name, cells in about.items()}
        first = {"sample": [names[row] for row in sample], "step": columns["step"]}
        return {**first, "feature": about["feature"], **listed(columns), **about}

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

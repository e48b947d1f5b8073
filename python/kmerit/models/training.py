"""Fitting one method to all the labelled samples, as a model to keep."""

from kmerit._errors import warn
from kmerit.files.results import records
from kmerit.models._methods import fit
from kmerit.models._rules import LinearRule, LogOddsRule
from kmerit.models.fitting import Fitted
from kmerit.models.model import Model
from kmerit.models.problem import Problem


def train_model(problem: Problem, method: str) -> tuple[Model, Fitted]:
    classes = problem.classes
    fitted = fit(method, problem.task(problem.labelled, problem.units, codata=True))
    reader = fitted.reader()
    tables = {name: records(table) for name, table in fitted.tables.items()}
    facts = problem.facts()
    facts |= {"method": method, "n_features": len(reader), **fitted.facts, **tables}
    facts["notes"].append(f"Trained {method} with {len(reader):,} feature(s).")
    if isinstance(fitted.rule, LinearRule) and problem.covariates.columns:
        terms = problem.covariates.terms
        facts["covariates"] = dict(zip(terms, fitted.rule.effects.tolist(), strict=True))
    if "gamma" in facts and facts["gamma"] is None:
        facts["notes"].append("The co-data did not help, so the ordinary forest is kept.")
    _warn_if_empty(fitted)
    model = Model(
        method,
        classes.label,
        (classes.name_a, classes.name_b),
        facts,
        reader,
        fitted.rule,
        classes.total_a / (classes.total_a + classes.total_b),
        problem.decision,
        problem.covariates.columns,
        problem.inputs.reads,
        problem.per_file,
        fitted.counts,
        tables,
    )
    return model, fitted


def _warn_if_empty(fitted: Fitted) -> None:
    rule = fitted.rule
    if isinstance(rule, LogOddsRule) and not len(rule.p_causal):
        warn(
            "No feature varies between the training samples, so the model is its prior alone. "
            "Check that they differ and are longer than k, or lower --min-frequency."
        )
    elif isinstance(rule, LogOddsRule) and rule.p_causal.max() <= 0.5:
        warn(
            f"No feature is more likely causal than not (the best has p_causal "
            f"{rule.p_causal.max():.2g}), so predictions stay near the prior. More samples may "
            "help, or --method ridge if many features matter a little."
        )

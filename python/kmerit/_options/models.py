"""Options for fitting, applying and evaluating models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kmerit._errors import InputError
from kmerit._options.checks import Names, PathLike, names, one_of, probability
from kmerit._options.declare import Group, choice, option, real, switch, whole

METHODS = ("bayes", "ridge", "enet", "forest")
EB_METHODS = ("moments", "laplace", "gibbs", "variational")

StopAt = str | Sequence[float] | None
TableTarget = PathLike | dict[str, Any] | None
"""A file to write, or a dict to fill with columns."""


def _methods(name: str, methods: Names) -> list[str]:
    return [one_of(name, method, METHODS) for method in names(methods)]


def _thresholds(name: str, given: Any) -> tuple[float, float]:
    try:
        low, high = sorted(map(float, given.split(",") if isinstance(given, str) else given))
    except (TypeError, ValueError):
        low = high = 0.0
    if not 0 <= low < high <= 1:
        raise InputError(
            f"{name} must be two different probabilities, such as 0.001,0.999; got {given!r}."
        )
    return low, high


@dataclass(frozen=True, eq=False)
class FitOptions(Group):
    method: Names = option(
        None,
        "A short sum of features (the default), group ridge, the group elastic net, or the co-data "
        "forest.",
        check=_methods,
        choices=METHODS,
        repeatable=True,
    )
    select: int | None = whole(
        "ridge, enet: keep exactly this many features. bayes: at most this many, by default 30.",
        None,
        1,
    )
    plain_sum: bool = switch("bayes: add the top 100 features as if they were independent.")
    eb_method: str | None = choice(
        EB_METHODS, "ridge: how to learn from co-data. By default, moments."
    )


@dataclass(frozen=True, eq=False)
class DecisionOptions(Group):
    prevalence: float | None = real(
        "The share of class A among new samples. By default, as in training.", None, probability
    )
    stop_at: StopAt = option(
        "LOW,HIGH",
        "bayes: stop adding features once the probability leaves this range.",
        check=_thresholds,
    )


@dataclass(frozen=True, eq=False)
class PredictOptions(Group):
    per_file: bool | None = switch(
        "Whether a file is one sample, or each of its records is. By default, as in training.",
        None,
        flags="--per-file/--per-record",
    )
    contributions: TableTarget = option(
        "FILE", "bayes: write what each feature added for each sample.", file="written"
    )


@dataclass(frozen=True, eq=False)
class EvaluateOptions(Group):
    model: Any = option(
        "MODEL.kmm", "Test this trained model, in place of cross-validation.", file="read"
    )
    folds: Any = option(
        "N|FILE", "How many folds, by default 5; or a table of `sample` and `fold`.", file="read"
    )
    groups: str | None = option("COLUMN", "Keep each group, such as a lineage, in one fold.")
    predictions: TableTarget = option("FILE", "Write the held-out predictions.", file="written")

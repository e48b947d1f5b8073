"""The options that only ``train``, ``predict`` and ``evaluate`` share."""

from collections.abc import Callable
from typing import Any

import click

from kmerit.cli._common import check_inputs
from kmerit.cli._options import F, options

METHOD = click.Choice(["bayes", "ridge", "enet", "forest"], case_sensitive=False)

matrix = click.option(
    "--matrix", metavar="TABLE", help="Numeric features in place of DNA; first column `sample`."
)
prevalence = click.option(
    "--prevalence",
    metavar="X",
    type=float,
    help="The share of class A in new samples. [default: as in training]",
)
stop_at = click.option(
    "--stop-at",
    metavar="LOW,HIGH",
    help="bayes: stop adding features once the probability leaves this range.",
)

_TRAINING: list[Callable[[Any], Any]] = [
    options("CLASSES"),
    matrix,
    click.option(
        "--select",
        metavar="K",
        type=int,
        help="ridge, enet: keep exactly K features. bayes: at most K. [default for bayes: 30]",
    ),
    click.option(
        "--plain-sum",
        is_flag=True,
        default=None,
        help="bayes: add the top 100 features as if they were independent.",
    ),
    prevalence,
    stop_at,
    options("covariate codata codata_column"),
    click.option(
        "--eb-method",
        type=click.Choice(["moments", "laplace", "gibbs", "variational"], case_sensitive=False),
        help="ridge: how to learn from co-data. [default: moments]",
    ),
    options("reference gff genes k features stranded min_frequency"),
    options("class_prior sought causal_prior EXTENTS READS"),
]


def training(function: F) -> F:
    """Add the options that say what to fit, and to what."""
    for option in reversed(_TRAINING):
        function = option(function)
    return function


def check_training_inputs(inputs: tuple[str, ...], given: dict[str, Any]) -> None:
    if not given["matrix"]:
        check_inputs(inputs, given)

"""What each feature of a ``bayes`` model added for each sample."""

import numpy as np

from kmerit._bits import Columns, Floats, Indices, Values
from kmerit.models._rules import CategoryRule, LogOddsRule, Rule
from kmerit.models.outcomes import Amount, Outcome


def contributions(
    rule: Rule, outcome: Outcome, shift: float, values: Values, scores: Floats, used: Indices
) -> tuple[Indices, Indices, Columns]:
    """A row for each step: its sample, its feature and its columns.

    Among categories, the steps are those of the one that is predicted.
    """
    if isinstance(rule, CategoryRule):
        parts = list(zip(rule.rules, rule.features, strict=True))
    else:
        parts = [(rule, np.arange(values.shape[1]))]
    pieces = []
    for number, (own, features) in enumerate(parts):
        assert isinstance(own, LogOddsRule)
        rows = np.flatnonzero(scores.argmax(axis=1) == number)
        terms, totals, _ = own.walk(values[np.ix_(rows, features)], shift, None)
        row, step = np.nonzero(np.arange(len(features)) < used[rows, np.newaxis])
        pieces.append(
            (rows[row], features[step], step + 1, terms[row, step], totals[row, step + 1])
        )
    joined = [np.concatenate(each) for each in zip(*pieces, strict=True)]
    order = np.argsort(joined[0], kind="stable")
    sample, feature, steps, term, total = (each[order] for each in joined)
    value = values[sample, feature]
    columns = {
        "step": steps,
        "present": value == 1,
        "contribution": term,
        "total" if isinstance(outcome, Amount) else "log_odds": total,
        "uncalled": (value > 0) & (value < 1),
    }
    if isinstance(rule, CategoryRule):
        columns["category"] = outcome.columns(scores)["prediction"][sample]
    return sample, feature, columns

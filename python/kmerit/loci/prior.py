"""Co-data as a prior on which feature of a signal is its cause, by empirical Bayes.

Each source of co-data sorts features into groups. A group's weight is the causes that it seems to
hold over those that its size would give it, both with one made-up cause added.
"""

from dataclasses import dataclass

import numpy as np

from kmerit._bits import Floats, Indices

MOST_WEIGHT = 10.0
"""No feature weighs more than this many times another. So one that the data cannot tell from a
favoured feature stays in the credible set, and one with ten times its evidence stays ahead."""
_MADE_UP = 1.0
_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Source:
    """Features × groups, with rows that add up to 1."""

    name: str
    labels: list[str]
    members: Floats


@dataclass(frozen=True, eq=False)
class Layer:
    """Features of which at most one is a cause. `odds` are of each being it, against none."""

    features: Indices
    log_odds: Floats

    def chances(self, weights: Floats) -> Floats:
        log_odds = self.log_odds + np.log(weights[self.features])
        return np.asarray(np.exp(log_odds - np.logaddexp.reduce(log_odds, initial=0.0)))


def learn(
    sources: list[Source], layers: list[Layer], background: Indices, count: int
) -> tuple[Floats, dict[str, dict[str, float]]]:
    """The weight of each of `count` features, and of each source's groups.

    `background` is a fair sample of all the features, among which the mean weight is 1.
    """
    weights, learned = np.ones(count), dict[str, dict[str, float]]()
    for _ in range(_ROUNDS if sources else 0):
        causes = np.zeros(count)
        for layer in layers:
            np.add.at(causes, layer.features, layer.chances(weights))
        weights = np.ones(count)
        for source in sources:
            expected = causes.sum() * source.members[background].mean(axis=0)
            own = (causes @ source.members + _MADE_UP) / (expected + _MADE_UP)
            weights *= source.members @ own
            learned[source.name] = dict(zip(source.labels, own.round(3).tolist(), strict=True))
        weights **= np.log(MOST_WEIGHT) / np.log(max(weights.max() / weights.min(), MOST_WEIGHT))
        weights /= weights[background].mean()
    return weights, learned

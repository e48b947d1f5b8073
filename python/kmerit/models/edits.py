"""What a change to a short sequence does to a model's prediction.

An edit turns few of a model's features on or off. So features stay as rows of bits, and where the
score is a sum, only the terms that differ are added up.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits, Floats, Indices, Values, presence
from kmerit._errors import InputError
from kmerit.features import families
from kmerit.files.text import quoted
from kmerit.models._readers import Kmers, Reader, Words
from kmerit.models._rules import CategoryRule, ForestRule, LinearRule, LogOddsRule, OneRule, Rule
from kmerit.models.outcomes import Amount, Outcome
from kmerit.samples import Scale

BASES = "ACGT"

_BATCH_BITS = 1 << 28
_LARGEST_BATCH = 1 << 14


@dataclass(frozen=True, eq=False)
class Editor:
    """A model of short sequences, ready to compare pairs of them.

    Attributes
    ----------
    score
        From samples × features to their scores, with any covariates at 0.
    stops
        Whether the score stops early, which makes it no plain sum.
    measure
        What a prediction is, in words.
    scale
        For a quantity, the way from a score to the user's units.
    """

    reader: Kmers | Words
    rule: OneRule
    score: Callable[[Values], Floats]
    stops: bool
    measure: str
    scale: Scale
    threads: int

    @classmethod
    def of(
        cls,
        reader: Reader,
        rule: Rule,
        outcome: Outcome,
        scores: Callable[[Values, Floats, int], Floats],
        stops: bool,
        threads: int,
    ) -> Self:
        """From a model's parts. It refuses a model that gives a window no single number."""
        if isinstance(rule, CategoryRule):
            raise InputError(
                f"This model has {outcome}, so a change of bases has no one effect. Train a model "
                "of one category against the rest, with --positive."
            )
        covariates = len(rule.effects) if isinstance(rule, LinearRule) else 0
        if isinstance(outcome, Amount):
            scale, measure = outcome.scale, "the predicted quantity"
        else:
            scale, measure = Scale(), f"the log odds of class {quoted(outcome.names[0])}"
        if covariates and scale.transform != "none":
            raise InputError(
                "This model has covariates and a transform, so the effect of a change of bases "
                "depends on the sample. Train it without one of the two."
            )

        def score(values: Values) -> Floats:
            return scores(values, np.zeros((len(values), covariates)), threads)[:, 0]

        return cls(_of_short_sequences(reader), rule, score, stops, measure, scale, threads)

    @property
    def length(self) -> int:
        """The middle of the training sequences' lengths, from the range that counts as familiar."""
        assert self.reader.lengths is not None
        half_shortest, twice_longest = self.reader.lengths
        return (2 * half_shortest + twice_longest // 2 + 1) // 2

    def is_familiar(self, length: int) -> bool:
        assert self.reader.lengths is not None
        return self.reader.lengths[0] <= length <= self.reader.lengths[1]

    @property
    def batch_size(self) -> int:
        """How many pairs to `compare` at a time."""
        return int(np.clip(_BATCH_BITS // max(len(self._words[0]), 1), 64, _LARGEST_BATCH))

    def compare(self, before: Sequence[str], after: Sequence[str]) -> tuple[Floats, Indices]:
        """Each pair's change in prediction, and the feature that did most of it, or −1."""
        old, new, count = self._find(before), self._find(after), len(before)
        features, pairs = map(np.concatenate, zip(*_ones(old ^ new), strict=True))
        gained = new[features, pairs // 64] >> (pairs % 64).astype(np.uint64) & np.uint64(1)
        terms = self._weights[features] * np.where(gained, 1, -1)
        if isinstance(self.rule, ForestRule) or self.stops:
            start, end = (self.score(presence(bits, np.arange(count))) for bits in (old, new))
        else:
            # The units matter only under a transform, where a step's size depends on its start.
            start = np.zeros(count) if self.scale.transform == "none" else self._sum(old, count)
            end = start + np.bincount(pairs, terms, count)
        delta = self.scale.back(end) - self.scale.back(start)

        pushes = terms * np.sign(delta)[pairs]
        if isinstance(self.rule, ForestRule):
            pushes = np.abs(pushes)
        hardest, leader = np.full(count, -np.inf), np.full(count, len(self.reader))
        np.maximum.at(hardest, pairs, pushes)
        leads = pushes == hardest[pairs]
        np.minimum.at(leader, pairs[leads], features[leads])
        return delta, np.where(delta == 0, -1, leader)

    def substitutions(self, sequence: str) -> Floats:
        """Positions × `BASES`: the change in prediction if that base stood there."""
        deltas = []
        for first in range(0, len(sequence), self.batch_size // 4):
            places = range(len(sequence))[first : first + self.batch_size // 4]
            edited = [sequence[:at] + base + sequence[at + 1 :] for at in places for base in BASES]
            deltas.append(self.compare([sequence] * len(edited), edited)[0])
        return np.concatenate([np.empty(0), *deltas]).reshape(-1, len(BASES))

    @cached_property
    def _weights(self) -> Floats:
        """What having each feature adds. A forest has only importances."""
        if isinstance(self.rule, LogOddsRule):
            return self.rule.present - self.rule.absent
        return self.rule.coefficients if isinstance(self.rule, LinearRule) else self.rule.importance

    @cached_property
    def _words(self) -> tuple[list[str], NDArray[np.uint32] | None]:
        """The words to look for, and each one's feature if a feature may have several."""
        if isinstance(self.reader, Words):
            return self.reader.spellings, None
        k, runs = self.reader.k, self.reader.runs.tobytes().decode("ascii").split()
        kmers = [run[end - k : end] for run in runs for end in range(k, len(run) + 1)]
        return kmers, np.repeat(self.reader.owners, [len(run) + 1 - k for run in runs])

    def _find(self, sequences: Sequence[str]) -> Bits:
        """A row of bits for each feature."""
        words, owners = self._words
        samples = _core.Samples.from_strings([""] * len(sequences), sequences)
        bits = families.presence(
            samples, words, stranded=self.reader.stranded, threads=self.threads
        )
        if owners is None or not words:
            return bits
        voted = _core.vote_patterns(bits, np.ones(len(words), np.uint64), owners, len(self.reader))
        return voted.reshape(len(self.reader), -1)

    def _sum(self, bits: Bits, count: int) -> Floats:
        total = np.repeat(self.score(np.zeros((1, len(bits)), dtype=np.bool_)), count)
        for features, sequences in _ones(bits):
            total += np.bincount(sequences, self._weights[features], count)
        return total


def _of_short_sequences(reader: Reader) -> Kmers | Words:
    """Refuse a model that cannot score a window of a genome."""
    if not isinstance(reader, Kmers | Words):
        raise InputError(
            "This model was trained on a matrix, so it cannot say what a change of bases does. "
            "Train one on sequences, such as peaks."
        )
    if reader.lengths is None:
        raise InputError(
            "This model was trained on whole genomes or an index, so it cannot score a short "
            "window. Train one on short sequences, such as peaks; or put the variants into the "
            "genome with `bcftools consensus`, and predict that."
        )
    return reader


def _ones(bits: Bits) -> Iterator[tuple[Indices, Indices]]:
    """The rows and samples of the set bits: the lowest of each word, then the next, and so on."""
    places = np.flatnonzero(bits != 0)
    words = bits.ravel()[places]
    while True:
        rest = words & (words - np.uint64(1))
        rows, columns = np.divmod(places, bits.shape[1])
        yield rows, 64 * columns + np.bitwise_count((words ^ rest) - np.uint64(1))
        left = np.flatnonzero(rest != 0)
        if not len(left):
            return
        places, words = places[left], rest[left]

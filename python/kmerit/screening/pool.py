"""The presence features that one training set offers to a method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import (
    Bits,
    Floats,
    Indices,
    Values,
    blocks,
    expit,
    is_frequent,
    pack,
    presence,
    unpack,
    worthwhile,
)
from kmerit._errors import InputError
from kmerit.samples import Classes, Quantity
from kmerit.screening.pool_tallies import ClassTally, QuantityTally
from kmerit.screening.settings import Screening

_MAX_ROW_BYTES = 1 << 31


class Pool:
    """Candidate features, as patterns over every sample, and the training samples' phenotype.

    Other samples' bits ride along, so a fit can be tested on them, but never sway a choice.
    Candidates are numbered through `parts` end to end. Subclasses know what they stand for.
    `order` lists every sample, in an order that does not depend on that of the input.
    """

    def __init__(
        self,
        parts: Sequence[_core.Patterns],
        phenotype: Classes | Quantity,
        screening: Screening,
        order: Indices,
    ) -> None:
        self.parts, self.screening, self.threads = parts, screening, screening.threads
        self.phenotype, self.train = phenotype, phenotype.analysed
        self.samples: Indices = order[self.train[order]]
        self.tally = (
            ClassTally(parts, phenotype, screening)
            if isinstance(phenotype, Classes)
            else QuantityTally(parts, phenotype, screening)
        )
        have, total = self.tally.n, len(self.samples)
        self.frequency: Floats = have / total
        frequent = is_frequent(have, total, max(screening.min_frequency or 0, 1 / total))
        self.varying = np.flatnonzero(frequent)
        self._starts = np.cumsum([0, *map(len, parts)])

    def tokens(self, ids: Indices) -> list[Any]:
        """What stands for these candidates in every pool of the same source and samples."""
        return list(ids.tolist())

    def having(self, tokens: list[Any]) -> tuple["Pool", Indices]:
        """A pool of the same samples that has these candidates, and its numbers for them."""
        return self, np.array(tokens, dtype=np.intp)

    def others(self, ids: Indices) -> Indices:
        """The candidates that vary, but for these features."""
        return np.setdiff1d(self.varying, ids, assume_unique=True)

    def codata(self, ids: Indices, source: Any) -> Any:
        """A row of co-data for each of these features, from a `DnaCodata`."""
        raise NotImplementedError

    def screened(self, ids: Indices, *, later: bool) -> Floats:
        """How many features each of these is one of: in the first screen, or a `later` one."""
        return np.full(len(ids), float(len(self.frequency)))

    def split(self, ids: Indices) -> list[tuple[Indices, NDArray[np.uint32]]]:
        """For each part: which of `ids` it holds, and its own numbers for them."""
        part = np.searchsorted(self._starts, ids, side="right") - 1
        places = [np.flatnonzero(part == number) for number in range(len(self.parts))]
        return [
            (place, (ids[place] - start).astype(np.uint32))
            for place, start in zip(places, self._starts, strict=False)
        ]

    def rows(self, ids: Indices) -> Bits:
        """The candidates' own patterns."""
        width = -(-len(self.train) // 64)
        if 8 * width * len(ids) > _MAX_ROW_BYTES:
            raise InputError(
                f"{len(ids):,} patterns of {len(self.train):,} samples pass the limit of "
                f"{_MAX_ROW_BYTES >> 30} GiB of bits. Raise --min-frequency, or use --method bayes."
            )
        if len(self.parts) == 1:
            return self.parts[0].rows(ids.astype(np.uint32))
        rows = np.empty((len(ids), width), dtype=np.uint64)
        for part, (places, own) in zip(self.parts, self.split(ids), strict=True):
            rows[places] = part.rows(own)
        return rows

    def sums(self, ids: Indices, columns: Floats) -> Floats:
        """Each row of `columns`, summed over the samples that have each candidate."""
        sums = np.empty((len(columns), len(ids)))
        for block in blocks(len(ids), len(self.train) // 32):
            rows = self.rows(ids[block])
            flat = _core.sum_bits(rows, columns, worthwhile(self.threads, rows))
            sums[:, block] = flat.reshape(len(columns), -1)
        return sums

    def keys(self, ids: Indices) -> NDArray[np.void]:
        """Each pattern over the training samples as one big number, whatever else is in the set."""
        return _as_numbers(self.rows(ids) & pack(self.train))

    def scores(self, ids: Indices) -> dict[str, Floats]:
        """The screen's statistics of these candidates."""
        table = self.tally.scores(ids)
        q = expit(table["log_evidence"] + self.prior_log_odds(ids))
        return {**table, "p_causal": q, "score": q * table["merit"]}

    def prior_log_odds(self, ids: Indices, *, later: bool = False) -> Floats:
        """The log odds of each candidate's Q0."""
        sizes, size = np.unique(self.screened(ids, later=later), return_inverse=True)
        prior = np.array([self.screening.q0(screened) for screened in sizes])[size]
        return np.asarray(np.log(prior) - np.log1p(-prior))

    def best(self, count: int | None) -> Indices:
        """The `count` candidates of highest score that differ over the training samples."""
        return self.top(self.varying, self.scores(self.varying)["score"], count)

    def top(self, ids: Indices, scores: Floats, count: int | None) -> Indices:
        """The best of `ids` that differ over the training samples, best first.

        A tie goes to the feature that class A has more of, or that raises a quantity, and then by
        the samples that have it.
        """
        taken = len(ids) if count is None else 2 * count
        while True:
            near = np.arange(len(ids))
            if taken < len(ids):
                near = np.flatnonzero(scores >= np.partition(scores, -taken)[-taken])
            near = near[np.argsort(-scores[near], kind="stable")]
            near = near[np.unique(self.keys(ids[near]), return_index=True)[1]]
            if count is None or len(near) >= count or taken >= len(ids):
                break
            taken *= 4
        ids, scores = ids[near], scores[near]
        return ids[np.lexsort((self._ties(ids, scores), self.tally.lowers(ids), -scores))[:count]]

    def _ties(self, ids: Indices, scores: Floats) -> Indices:
        """Rank ties by their patterns over `samples`. `ids` come in the order of `keys`."""
        ranks = np.arange(len(ids))
        if (np.diff(self.samples) < 0).any():
            _, level, sizes = np.unique(scores, return_inverse=True, return_counts=True)
            tied = np.flatnonzero(sizes[level] > 1)
            ranks[tied[np.argsort(_as_numbers(take_bits(self.rows(ids[tied]), self.samples)))]] = (
                tied
            )
        return ranks

    def bits(self, ids: Indices) -> Bits:
        """The samples that have each feature, as a trained model would find them."""
        return self.rows(ids)

    def values(self, ids: Indices, samples: Indices) -> Values:
        return presence(self.bits(ids), samples)


def take_bits(rows: Bits, samples: Indices) -> Bits:
    """The same rows over these samples alone, in their order."""
    width = 64 * rows.shape[1]
    taken = np.empty((len(rows), -(-len(samples) // 64)), dtype=np.uint64)
    for block in blocks(len(rows), width):
        taken[block] = pack(unpack(rows[block], width).take(samples, axis=1))
    return taken


def _as_numbers(rows: Bits) -> NDArray[np.void]:
    return rows[:, ::-1].astype(">u8").view(f"V{8 * rows.shape[1]}").ravel()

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
    Mask,
    Values,
    blocks,
    expit,
    is_frequent,
    logit,
    pack,
    presence,
    worthwhile,
)
from kmerit._errors import InputError
from kmerit.screening.settings import Screening

_MAX_ROW_BYTES = 1 << 31


class Pool:
    """Candidate features, as patterns over every sample, and the labels of the training samples.

    Other samples' bits ride along, so a fit can be tested on them, but never sway a choice.
    Candidates are numbered through `parts` end to end. Subclasses know what they stand for.
    """

    def __init__(
        self, parts: Sequence[_core.Patterns], in_a: Mask, in_b: Mask, screening: Screening
    ) -> None:
        self.parts, self.screening, self.threads = parts, screening, screening.threads
        self.in_a, self.in_b, self.train = in_a, in_b, in_a | in_b
        self.total_a, self.total_b = int(in_a.sum()), int(in_b.sum())
        masks = pack(np.array([in_a, in_b]))
        counts = np.hstack([part.count(masks, self.threads) for part in parts]).astype(np.intp)
        self.n_a, self.n_b = counts
        have, total = counts.sum(axis=0), self.total_a + self.total_b
        self.frequency: Floats = have / total
        frequent = is_frequent(have, total, max(screening.min_frequency or 0, 1 / total))
        self.varying = np.flatnonzero(frequent)
        self._starts = np.cumsum([0, *map(len, parts)])

    def codata(self, ids: Indices, source: Any) -> Any:
        """A row of co-data for each of these features, from a `DnaCodata`."""
        raise NotImplementedError

    def screened(self, ids: Indices, *, later: bool) -> Floats:
        """How many features each of these is one of: in the first screen, or a `later` one."""
        return np.full(len(ids), float(len(self.n_a)))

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
        rows = (self.rows(ids) & pack(self.train))[:, ::-1].astype(">u8")
        return rows.view(f"V{8 * rows.shape[1]}").ravel()

    def scores(self, ids: Indices) -> dict[str, Floats]:
        """The screen's statistics of these candidates."""
        cells, cell = np.unique(self.cells(ids), return_inverse=True)
        n_a, n_b = np.divmod(cells, self.total_b + 1)
        table = self.score_counts(n_a, n_b, self.total_a, self.total_b)
        table = {name: column[cell] for name, column in table.items()}
        q = expit(table["log_evidence"] + self.prior_log_odds(ids))
        return {**table, "p_causal": q, "score": q * table["merit"]}

    def cells(self, ids: Indices) -> Indices:
        """Each pair of counts as one number."""
        return np.asarray(self.n_a[ids] * (self.total_b + 1) + self.n_b[ids])

    def score_counts(self, n_a: Any, n_b: Any, total_a: float, total_b: float) -> dict[str, Floats]:
        """Equations 19, 21 and 22. The counts may be fractional."""
        n_a, n_b = (np.ascontiguousarray(n, dtype=np.float64) for n in (n_a, n_b))
        prior = self.screening.class_prior
        return _core.score_cells(n_a, n_b, total_a, total_b, prior, 0.5, (1, 1), self.threads)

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

        A tie goes to the feature that class A has more of, and then by `keys`.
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
        in_b = self.n_a[ids[near]] * self.total_b < self.n_b[ids[near]] * self.total_a
        return ids[near[np.lexsort((in_b, -scores[near]))[:count]]]

    def bits(self, ids: Indices) -> Bits:
        """The samples that have each feature, as a trained model would find them."""
        return self.rows(ids)

    def values(self, ids: Indices, samples: Indices) -> Values:
        return presence(self.bits(ids), samples)

    @property
    def prior(self) -> float:
        """The training set's log odds of class A."""
        return logit(self.total_a / (self.total_a + self.total_b))

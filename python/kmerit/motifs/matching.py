"""Names a motif by the known one that is most like it, as Tomtom does (Gupta et al. 2007).

Two positions score by the distance between their frequencies. An alignment's p-value is the
chance of so high a sum if the known motif's positions were drawn at random from the whole file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from kmerit._bits import Floats
from kmerit.motifs.known import Known

_LEVELS = 100
_FAINT_BITS = 0.25
_FEW_POSITIONS = 1000
"""A file with fewer gives too coarse a null, so the null also has them with bases swapped."""


@dataclass(frozen=True, eq=False)
class Match:
    """`aligned` is the known matrix on the query's strand. It starts `offset` into the query."""

    known: Known
    aligned: Floats
    offset: int
    log10_p: float
    rivals: Sequence[str] = ()
    """The other names whose p-value is within ten times of this, best first."""


def best_match(query: Floats, library: Sequence[Known], *, stranded: bool) -> Match:
    """The p-value allows for every shift, strand and motif tried."""
    core = _core_of(query)
    query = query[core]
    targets = [known.frequencies for known in library]
    targets += [] if stranded else [matrix[::-1, ::-1] for matrix in targets]
    positions, widths = np.concatenate(targets), np.array([len(matrix) for matrix in targets])
    scores = null = _similarity(query, positions)
    if len(positions) < _FEW_POSITIONS:
        null = _similarity(query, positions[:, list(permutations(range(4)))].reshape(-1, 4))

    # Alignments are listed target by target, from the one that shares only the query's last
    # position to the one that shares only its first.
    width, shifts = len(query), widths + len(query) - 1
    target = np.repeat(np.arange(len(targets)), shifts)
    offsets = width - 1 - (np.arange(len(target)) - (np.cumsum(shifts) - shifts)[target])
    first, last = offsets.clip(0), np.minimum(offsets + widths[target], width)
    sums, starts = np.zeros(len(target)), (np.cumsum(widths) - widths)[target] - offsets
    for at in range(width):
        shared = (first <= at) & (at < last)
        sums[shared] += scores[at, starts[shared] + at]

    p = np.ones(len(target))
    chances = [
        np.bincount(row, minlength=_LEVELS + 1) / len(row) for row in np.rint(null).astype(np.intp)
    ]
    for start in range(width):
        total, rows = np.ones(1), np.flatnonzero(first == start)
        for end in range(start + 1, width + 1):
            total = np.convolve(total, chances[end - 1])
            own = rows[last[rows] == end]
            # The sums are not rounded, or rounding would choose between close matches.
            tail = np.cumsum(total[::-1])[::-1]
            tail = np.log(tail[tail > 0])
            p[own] = np.exp(np.interp(sums[own], np.arange(len(tail)), tail))
    # Each target has an equal share of the level, which its shifts divide among them.
    p *= shifts[target] * len(targets)
    best = int(p.argmin())
    chosen, log10_p = int(target[best]), float(np.log10(-np.expm1(-max(p[best], 1e-300))))
    offset = core.start + int(offsets[best])
    close = np.flatnonzero(p <= 10 * p[best])
    close = target[close[np.argsort(p[close], kind="stable")]] % len(library)
    _, *rivals = dict.fromkeys(library[each].name for each in close.tolist())
    return Match(library[chosen % len(library)], targets[chosen], offset, log10_p, rivals)


def _core_of(matrix: Floats) -> slice:
    """Without the faint flanks, which show what surrounds the sites more than what binds them."""
    bits = 2 + (matrix * np.log2(np.where(matrix > 0, matrix, 1))).sum(axis=1)
    before = np.concatenate([[0], np.cumsum(bits - _FAINT_BITS)])
    gains = np.triu(before - before[:, np.newaxis], 1)
    start, end = divmod(int(gains.argmax()), len(gains))
    return slice(start, end) if gains.max() > 0 else slice(0, len(matrix))


def _similarity(query: Floats, positions: Floats) -> Floats:
    """From 0, for two different fixed bases, to `_LEVELS` for equal frequencies."""
    squares = (query**2).sum(axis=1)[:, None] + (positions**2).sum(axis=1) - 2 * query @ positions.T
    return np.asarray(_LEVELS * (1 - np.sqrt(squares.clip(0, 2) / 2)))

"""Sites of known motifs, with exact p-values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Floats, Indices, Mask
from kmerit._errors import InputError
from kmerit.motifs.known import Known
from kmerit.resources.running import progress
from kmerit.samples.windows import Positions

PSEUDOCOUNT = 0.1
MAX_SITES = 50_000_000
FEW_BASES = 10_000
"""Fewer say too little of their GC content, so the background is uniform."""

_STEPS = 1000
"""Weights are rounded to about this many steps, as FIMO's are, so that scores can be counted."""


@dataclass(frozen=True, eq=False)
class Weights:
    """Whole-number weights, and for each sum of them its log odds, in nats, and its p-value."""

    units: NDArray[np.int64]
    log_odds: Floats
    p: Floats

    @classmethod
    def of(cls, motif: Known, background: Floats) -> "Weights":
        counts = motif.sites * motif.frequencies + PSEUDOCOUNT * background
        bits = np.log2(counts / (motif.sites + PSEUDOCOUNT) / background)
        lowest = np.floor(bits.min())
        per_bit = np.floor(_STEPS / max(bits.max() - lowest, 1))
        units = np.floor((bits - lowest) * per_bit + 0.5).astype(np.int64)
        chances = np.ones(1)
        for position in units.tolist():
            before, chances = chances, np.zeros(len(chances) + max(position))
            for weight, share in zip(position, background, strict=True):
                chances[weight : weight + len(before)] += share * before
        log_odds = (np.arange(len(chances)) / per_bit + len(units) * lowest) * np.log(2)
        return cls(units, log_odds, np.cumsum(chances[::-1])[::-1].clip(max=1))

    def threshold(self, max_p: float) -> int:
        """The least score of a site. It is past the best if no site is rare enough."""
        return int(np.count_nonzero(self.p > max_p))


@dataclass(frozen=True, eq=False)
class Sites:
    """By motif, sample and position. `silent` lists the motifs that can never reach the p-value."""

    motifs: Indices
    rows: Indices
    starts: Positions
    ends: Positions
    reverse: Mask
    log_odds: Floats
    log10_p: Floats
    words: list[str]
    background: Floats
    bases: int
    silent: list[str]


def scan_sites(
    library: Sequence[Known],
    sequences: _core.Samples,
    *,
    max_p: float,
    stranded: bool,
    spell: bool,
    threads: int,
) -> Sites:
    """The background has the GC content of all of `sequences`."""
    gc, bases = (int(n.sum()) for n in _core.count_gc(sequences, range(len(sequences)), threads))
    share = min(max(gc / bases, 0.02), 0.98) if bases >= FEW_BASES else 0.5
    background = np.array([1 - share, share, share, 1 - share]) / 2
    if (expected := bases * len(library) * (2 - stranded) * max_p) > MAX_SITES:
        raise InputError(
            f"Chance alone would give about {expected:,.0f} sites, and the limit is "
            f"{MAX_SITES:,}. Lower --site-p, or give fewer motifs or sequences."
        )
    weights = [Weights.of(motif, background) for motif in library]
    matrices = [(each.units.tolist(), each.threshold(max_p)) for each in weights]
    with progress("Finding sites", bases) as advance:
        motifs, rows, starts, reverse, scores, words = _core.find_sites(
            sequences, matrices, stranded=stranded, spell=spell, threads=threads, progress=advance
        )
    log_odds, p = np.empty((2, len(scores)))
    edges = np.searchsorted(motifs, np.arange(len(library) + 1, dtype=motifs.dtype)).tolist()
    for each, own in zip(weights, map(slice, edges, edges[1:]), strict=True):
        log_odds[own], p[own] = each.log_odds[scores[own]], each.p[scores[own]]
    widths = np.array([len(motif.frequencies) for motif in library])
    return Sites(
        motifs.astype(np.intp),
        rows.astype(np.intp),
        starts.astype(np.int64),
        starts.astype(np.int64) + widths[motifs],
        reverse,
        log_odds,
        np.log10(p),
        words,
        background,
        bases,
        [motif.id for motif, each in zip(library, weights, strict=True) if each.p[-1] > max_p],
    )

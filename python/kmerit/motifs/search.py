"""The search for motifs, in two classes or along the ranks of a quantity."""

import math
from dataclasses import dataclass

import numpy as np

from kmerit import _core
from kmerit._bits import Floats, Mask
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit.motifs._central import central_log10_p
from kmerit.motifs._matrix import frequencies
from kmerit.resources.running import Progress, progress, thread_count
from kmerit.samples import Classes, Cohort, Quantity
from kmerit.samples.windows import Positions

MAX_MOTIFS = 100
MAX_LENGTH = 100_000
MAX_BASES = 1_000_000_000

TOP_SHARES = (1 / 2, 1 / 8, 1 / 32, 1 / 128)
"""The shares of a quantity's samples, from the highest down, that are tried as class A."""
MIN_TOP = 50


@dataclass(frozen=True, eq=False)
class Found:
    """A motif, with its p-value corrected for any choice of class A."""

    motif: _core.Motif
    log10_p: float
    central_log10_p: float

    @property
    def frequencies(self) -> Floats:
        return np.array(frequencies(self.motif.counts))


@dataclass(frozen=True, eq=False)
class Findings:
    """`counted` marks the samples that fit and test motifs, and `overlapping` some that do not."""

    motifs: dict[str, Found]
    tried: int
    counted: Mask
    overlapping: Mask
    background: list[float]


def checked_lengths(sequences: _core.Samples, threads: int) -> Positions:
    lengths = sequences.lengths(MAX_LENGTH + 1, threads)
    if lengths.max(initial=0) > MAX_LENGTH:
        raise InputError(
            f"Sample {sequences.names()[lengths.argmax()]!r} is longer than {MAX_LENGTH:,} bases, "
            "so it would hold any motif by chance. Give regions such as peaks or promoters, one "
            "per record, or rank long words with `kmerit scan`."
        )
    if lengths.sum() > MAX_BASES:
        raise InputError(
            f"The samples hold {lengths.sum():,} bases, and motifs are found in at most "
            f"{MAX_BASES:,}. Give a random subset."
        )
    return lengths.astype(np.int64)


def search(
    cohort: Cohort, in_a: Mask, lengths: Positions, options: Options, cuts: int = 1
) -> Findings:
    """`in_a` is the best of so many `cuts`. Every sample is in A or in B."""
    with progress("Finding motifs", options.top or None) as advance:
        max_p = options.max_p / cuts if options.max_p < 1 else 1
        found = _run(cohort, in_a, options, options.top or MAX_MOTIFS, max_p, advance)
    counted, motifs = np.array(found.counted), {}
    for number, motif in enumerate(found.motifs, 1):
        rows, starts, _, log_odds = motif.sites()
        order = np.lexsort((-log_odds, rows))
        best = order[np.unique(rows[order], return_index=True)[1]]
        best = best[(in_a & counted)[rows[best]]]
        central = central_log10_p(
            starts[best].astype(np.int64), len(motif.counts), lengths[rows[best]]
        )
        motifs[f"motif_{number}"] = Found(motif, min(motif.log10_p + math.log10(cuts), 0), central)
    return Findings(motifs, found.tried, counted, _overlapping(cohort, in_a), found.background)


def divide(cohort: Cohort, quantity: Quantity, options: Options) -> tuple[Classes, int]:
    """The cut of the ranks whose first motif tests best, and how many cuts were tried."""
    rows = quantity.analysed
    # A censored value ranks just beyond its bound.
    pairs = np.column_stack([quantity.measured[rows], quantity.open_end[rows]])
    levels, ranks, sizes = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
    above = np.cumsum(sizes[::-1])[::-1]
    wanted = [max(share * len(pairs), min(MIN_TOP, len(pairs) / 2)) for share in TOP_SHARES]
    cuts = sorted({1 + int(np.abs(np.log(above[1:] / size)).argmin()) for size in wanted})
    cohort = cohort.select(rows)

    def strength(cut: int) -> float:
        found = _run(cohort, ranks.ravel() >= cut, options, 1, 1, None)
        return min((motif.log10_p for motif in found.motifs), default=0)

    cut = min(cuts, key=strength) if len(cuts) > 1 else cuts[0]
    in_a = rows.copy()
    in_a[rows] = ranks.ravel() >= cut
    least, is_open = float(levels[cut, 0]), levels[cut - 1, 0] == levels[cut, 0]
    name = f"above {least:g}" if is_open and levels[cut, 1] > 0 else f"{least:g} or more"
    return Classes(quantity.label, name, "lower", in_a, rows & ~in_a, quantity.left_out), len(cuts)


def _run(
    cohort: Cohort, in_a: Mask, options: Options, top: int, max_p: float, advance: Progress | None
) -> _core.MotifFindings:
    assert cohort.sequences is not None
    return _core.find_motifs(
        cohort.sequences,
        in_a.tolist(),
        range(cohort.size) if cohort.source is None else cohort.source.tolist(),
        cohort.units.tolist(),
        _overlapping(cohort, in_a).tolist(),
        top=top,
        max_p=max_p,
        stranded=options.stranded,
        seed=options.seed,
        threads=thread_count(options.threads),
        progress=advance,
    )


def _overlapping(cohort: Cohort, in_a: Mask) -> Mask:
    """Windows that share bases with a counted one of their class, and their shuffles."""
    overlaps = np.zeros(cohort.size, bool)
    if cohort.windows is None:
        return overlaps
    starts, ends = cohort.windows.on_one_line()
    reached = [-1, -1]
    for row in np.lexsort((cohort.windows.reverse, starts, ends)).tolist():
        side = int(in_a[row])
        overlaps[row] = starts[row] < reached[side]
        reached[side] = reached[side] if overlaps[row] else ends[row]
    return overlaps if cohort.source is None else overlaps[cohort.source]

"""Windows of the genome that lie outside the peaks, and match them in GC content and length."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from kmerit import _core
from kmerit._bits import Floats, Indices, Mask
from kmerit._errors import InputError
from kmerit.samples.genome import GenomeFile
from kmerit.samples.windows import Windows

CANDIDATES_PER_PEAK = 50
MIN_CANDIDATES = 20_000
CANDIDATE_BASES = 100_000_000
GC_BINS = 100
LENGTH_BINS_PER_DOUBLING = 8
MIN_KNOWN = 0.9
"""The share of a candidate's letters that must be A, C, G or T."""


def draw_background(
    genome: GenomeFile, peaks: Windows, sequences: _core.Samples, avoided: Windows, seed: int
) -> tuple[Windows, list[str], Floats]:
    """One window for each peak, on its strand. None overlaps another, or one of `avoided`.

    Returns the windows, their forward strands, and the mean GC content of the peaks and of them.
    """
    rng = np.random.default_rng(seed)
    starts, ends = peaks.on_one_line()
    order = np.lexsort((peaks.reverse, ends, starts))[rng.permutation(len(peaks))]
    pool = _candidates(genome, peaks.select(order), avoided, rng)
    cut = genome.cut(pool.contigs.tolist(), pool.starts, pool.ends)
    pool_gc, known = _gc(cut, genome.threads)
    peak_gc = _gc(sequences, genome.threads)[0][order]
    usable = rng.permutation(np.flatnonzero(known >= MIN_KNOWN * pool.lengths))
    if len(usable) < len(peaks):
        raise InputError(
            f"{genome.place}: too little lies outside the {len(peaks):,} peaks to draw a "
            "background from. Use --background shuffle, or give class B as a second input."
        )
    chosen = usable[_match(peak_gc, peaks.lengths[order], pool_gc[usable], pool.lengths[usable])]
    windows = replace(pool.select(chosen), reverse=peaks.reverse[order])
    strings = cut.select(chosen.tolist()).strings(genome.threads)
    return windows, strings, np.array([peak_gc.mean(), pool_gc[chosen].mean()])


def _gc(sequences: _core.Samples, threads: int) -> tuple[Floats, Floats]:
    gc, known = _core.count_gc(sequences, range(len(sequences)), threads)
    return gc / np.maximum(known, 1), known.astype(np.float64)


def _candidates(
    genome: GenomeFile, peaks: Windows, avoided: Windows, rng: np.random.Generator
) -> Windows:
    """Random windows of the peaks' lengths, on the contigs that have peaks."""
    names = np.array(sorted(set(peaks.contigs)), object)
    sizes = np.array([genome.lengths[name] for name in names], np.int64)
    mean = max(float(peaks.lengths.mean()), 20.0)
    count = max(CANDIDATES_PER_PEAK * len(peaks), MIN_CANDIDATES)
    count = min(count, max(int(CANDIDATE_BASES / mean), 5 * len(peaks)), int(sizes.sum() / mean))
    lengths = np.resize(peaks.lengths, count)
    rng.shuffle(lengths)
    # Random gaps go between windows laid end to end, so that no two overlap.
    before = np.cumsum(lengths) - lengths
    places = np.sort(rng.integers(max(sizes.sum() - lengths.sum(), 0) + 1, size=count)) + before
    contig = np.searchsorted(np.cumsum(sizes), places, side="right").clip(max=len(sizes) - 1)
    starts = places - (np.cumsum(sizes) - sizes)[contig]
    pool = Windows(names[contig], starts, starts + lengths, np.zeros(count, bool))
    return pool.select((pool.ends <= sizes[contig]) & ~_overlapping(pool, avoided))


def _overlapping(windows: Windows, others: Windows) -> Mask:
    starts, ends = Windows.joined([windows, others]).on_one_line()
    own, theirs = slice(len(windows)), slice(len(windows), None)
    begun = np.searchsorted(np.sort(starts[theirs]), ends[own])
    over = np.searchsorted(np.sort(ends[theirs]), starts[own], side="right")
    return begun > over


def _match(gc: Floats, lengths: Indices, pool_gc: Floats, pool_lengths: Indices) -> Indices:
    """For each peak in turn, the unused candidate that is nearest in GC content and length."""

    def cells(gc: Floats, lengths: Indices) -> list[tuple[int, int]]:
        scaled = GC_BINS * gc, LENGTH_BINS_PER_DOUBLING * np.log2(np.maximum(lengths, 1))
        return list(zip(*np.rint(scaled).astype(int).tolist(), strict=True))

    unused = defaultdict(list)
    for candidate, cell in enumerate(cells(pool_gc, pool_lengths)):
        unused[cell].append(candidate)
    chosen = []
    nearest: dict[tuple[int, int], tuple[int, int]] = {}
    for cell in cells(gc, lengths):
        if nearest.get(cell) not in unused:
            nearest[cell] = min(unused, key=lambda c: abs(c[0] - cell[0]) + abs(c[1] - cell[1]))
        chosen.append(unused[nearest[cell]].pop())
        if not unused[nearest[cell]]:
            del unused[nearest[cell]]
    return np.array(chosen, np.intp)

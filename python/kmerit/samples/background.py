"""Backgrounds: make one by shuffling, and keep GC content and length from driving a ranking."""

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Floats, Mask
from kmerit._errors import InputError, warn
from kmerit._options import Options, checked
from kmerit.resources.running import thread_count
from kmerit.samples._cohort import Cohort
from kmerit.samples._phenotypes import Classes

# A word's presence correlates with GC content or length by up to about 0.4, and a word needs
# about 4 standard errors to lead a ranking.
DRIVING_Z = 10.0
CLEAR_Z = 4.0
# Genomes of one species can differ by many standard errors and still by nothing that matters.
MIN_GC_GAP = 0.005
MIN_LENGTH_RATIO = 1.05

PROBED_BASES = 200_000
MIN_PROBED = 30
MAX_PROBED = 2000

BALANCED_Z = 0.75
MAX_BINS = 1024
CLASS_RATIOS = 2.0 ** np.linspace(-10, 10, 161)


def shuffled(sequences: _core.Samples, *, seed: int, threads: int) -> _core.Samples:
    """Shuffle each sample once, keeping its dinucleotide counts. Names gain ``_shuffled``."""
    return _core.shuffle_samples(sequences, checked("seed", seed), threads)


def compared(cohort: Cohort, classes: Classes, options: Options) -> Classes:
    """The classes, matched if `options` ask for it. If not, a telling difference is warned of."""
    assert cohort.sequences is not None
    given, threads = (cohort.sequences, classes.in_a, classes.in_b), thread_count(options.threads)
    if options.match_background:
        in_a, in_b = matched(*given, seed=options.seed, threads=threads)
        return classes.keeping(in_a | in_b)
    if cohort.source is None:
        check_background(*given, threads=threads)
    return classes


def check_background(sequences: _core.Samples, in_a: Mask, in_b: Mask, *, threads: int) -> None:
    """Warn when the classes differ in GC content or length by enough to drive the ranking.

    It reads a few thousand short samples of each class, or a few dozen long ones.
    """
    # By name, so that the same ones are read in any order. Sorting is far quicker than argsort.
    keys = _core.fingerprints(sequences, True, threads).astype(np.int64) << 31
    order = np.sort(keys | np.arange(len(keys))) & (2**31 - 1)
    rows_a, rows_b = order[in_a[order]], order[in_b[order]]
    if len(rows_a) == 0 or len(rows_b) == 0:
        return
    rng = np.random.default_rng(0)
    (gc_a, length_a), (gc_b, length_b) = (
        _composition(sequences, _probe(sequences, rows, rng, threads), threads)
        for rows in (rows_a, rows_b)
    )

    def drives(a: Floats, b: Floats) -> bool:
        return _z(a, b) >= CLEAR_Z and _z(a, b, (len(rows_a), len(rows_b))) >= DRIVING_Z

    differences = []
    gc_a, gc_b = gc_a[length_a > 0], gc_b[length_b > 0]
    if drives(gc_a, gc_b) and abs(gc_a.mean() - gc_b.mean()) >= MIN_GC_GAP:
        differences.append(f"GC content ({gc_a.mean():.1%} against {gc_b.mean():.1%})")
    means = length_a.mean(), length_b.mean()
    unequal = max(means) >= MIN_LENGTH_RATIO * min(means)
    if unequal and drives(np.log1p(length_a), np.log1p(length_b)):
        differences.append(f"mean length ({means[0]:,.0f} against {means[1]:,.0f} bases)")
    if differences:
        warn(
            f"Classes A and B differ in {' and '.join(differences)}, which can drive the ranking. "
            "--match-background compares samples of like GC content and length."
        )


def matched(
    sequences: _core.Samples, in_a: Mask, in_b: Mask, *, seed: int, threads: int
) -> tuple[Mask, Mask]:
    """Leave samples out until the classes agree in GC content and in length.

    Samples are binned by both, and every bin keeps the same ratio of A to B. The bins of a
    quantity are halved for as long as the classes differ in its mean or its spread.
    """
    order = np.lexsort([_core.fingerprints(sequences, names, threads) for names in (True, False)])
    rows = order[(in_a | in_b)[order]]
    gc, length = _composition(sequences, rows, threads)
    quantities = gc, np.log1p(length)
    is_a = in_a[rows]
    rng = np.random.default_rng(checked("seed", seed))
    kept = np.ones(len(rows), dtype=np.bool_)
    bins = np.ones(2, dtype=np.int64)
    while True:
        differs = np.array([_differ(x[kept & is_a], x[kept & ~is_a]) for x in quantities])
        refine = differs & (bins < MAX_BINS)
        if not refine.any():
            break
        bins[refine] *= 2
        strata = _bin(quantities[0], bins[0]) * (bins[1] + 1) + _bin(quantities[1], bins[1])
        kept = _equalise(np.unique(strata, return_inverse=True)[1], is_a, rng)
    if not (kept & is_a).any() or not (kept & ~is_a).any():
        raise InputError(
            "--match-background leaves no samples: the classes do not overlap in GC content and "
            "length. Choose a background more like class A, or give class A alone to compare it "
            "with its own shuffle."
        )
    keep = np.zeros(len(in_a), dtype=np.bool_)
    keep[rows[kept]] = True
    return in_a & keep, in_b & keep


def _probe(
    sequences: _core.Samples, rows: NDArray[np.intp], rng: np.random.Generator, threads: int
) -> NDArray[np.intp]:
    """Draw as many of `rows` as are quick to read."""
    drawn = rng.choice(rows, min(len(rows), MAX_PROBED), replace=False)
    lengths = sequences.select(drawn[:MIN_PROBED].tolist()).lengths(PROBED_BASES, threads)
    return drawn[: max(MIN_PROBED, int(PROBED_BASES / (lengths.mean() + 1)))]


def _composition(
    sequences: _core.Samples, rows: NDArray[np.intp], threads: int
) -> tuple[Floats, Floats]:
    """The GC fraction and the number of bases of each of `rows`."""
    gc, length = _core.count_gc(sequences, rows.tolist(), threads)
    return gc / np.maximum(length, 1), length.astype(np.float64)


def _z(a: Floats, b: Floats, sizes: tuple[int, int] | None = None) -> float:
    """The gap between two means, in standard errors of classes of these `sizes`."""
    if len(a) == 0 or len(b) == 0:
        return 0.0
    size_a, size_b = sizes or (len(a), len(b))
    error = np.sqrt(a.var() / size_a + b.var() / size_b)
    return float(abs(a.mean() - b.mean()) / max(error, 1e-9))


def _differ(a: Floats, b: Floats) -> bool:
    if len(a) == 0 or len(b) == 0:
        return False
    centre = np.concatenate([a, b]).mean()
    return max(_z(a, b), _z(abs(a - centre), abs(b - centre))) > BALANCED_Z


def _bin(values: Floats, count: int) -> NDArray[np.intp]:
    """Number the bins, of about equal size, that `values` fall in."""
    return np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)


def _equalise(strata: NDArray[np.intp], is_a: Mask, rng: np.random.Generator) -> Mask:
    """Keep a random subset with one ratio of B to A in all strata: the ratio with most power."""
    groups = 2 * strata + is_a
    sizes = np.bincount(groups, minlength=2 * (strata.max() + 1))
    size_b, size_a = sizes[0::2], sizes[1::2]
    # A test's power grows with n_a n_b / (n_a + n_b).
    ratio = max(CLASS_RATIOS, key=lambda r: np.minimum(size_a, size_b / r).sum() * r / (1 + r))
    wanted = np.outer(np.minimum(size_a, size_b / ratio), [ratio, 1]).ravel()
    quota = np.floor(wanted + rng.random(len(wanted)))
    order = np.lexsort((rng.random(len(groups)), groups))
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[groups[order]]
    return np.asarray(rank < quota[groups])

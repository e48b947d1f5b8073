import warnings
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from kmerit import InputError, _core
from kmerit.samples.background import check_background, matched, shuffled


def reads(rng, gc, lengths):
    """One random sequence per length. `gc` is one rate, or one for each."""
    letters = np.frombuffer(b"ATCG", np.uint8)
    return [
        letters[2 * (rng.random(length) < rate) + rng.integers(2, size=length)].tobytes().decode()
        for rate, length in zip(np.broadcast_to(gc, len(lengths)), lengths, strict=True)
    ]


def as_samples(sequences):
    return _core.Samples.from_strings([f"s{i}" for i in range(len(sequences))], sequences)


def two_classes(a, b):
    in_a = np.arange(len(a) + len(b)) < len(a)
    return as_samples(a + b), in_a, ~in_a


def gc_and_length(samples, mask):
    chosen = [s for s, kept in zip(samples.strings(1), mask, strict=True) if kept]
    return np.array([[(s.count("G") + s.count("C")) / len(s), len(s)] for s in chosen])


def test_shuffle_keeps_dinucleotides_and_other_letters():
    before = [*reads(np.random.default_rng(0), 0.4, [200]), "ACGGTCANNGGATCCATGAC", "A", ""]
    result = shuffled(as_samples(before), seed=0, threads=1)
    after = result.strings(1)
    assert [Counter(pairwise(s)) for s in after] == [Counter(pairwise(s)) for s in before]
    assert after[0] != before[0]
    assert after[1].index("NN") == 7
    assert result.names()[0] == "s0_shuffled"


def test_shuffle_depends_on_the_seed_and_not_on_threads():
    samples = as_samples(reads(np.random.default_rng(0), 0.5, [60]) * 300)
    first, again, other = (
        shuffled(samples, seed=seed, threads=threads).strings(1)
        for seed, threads in [(0, 1), (0, 3), (1, 1)]
    )
    assert first == again
    assert len({*first, *other}) == 600


def test_a_negative_seed_is_refused():
    with pytest.raises(InputError, match="seed must be a whole number"):
        shuffled(as_samples(["ACGT"]), seed=-1, threads=1)


@pytest.mark.parametrize(
    ("gc", "length", "message"),
    [(0.45, 100, r"GC content \(5\d\.\d% against 4\d\.\d%\), "), (0.51, 130, "100 against 130")],
)
def test_a_difference_that_can_drive_the_ranking_warns(gc, length, message):
    rng = np.random.default_rng(0)
    classes = two_classes(reads(rng, 0.51, [100] * 500), reads(rng, gc, [length] * 500))
    with pytest.warns(UserWarning, match=f"{message}.*--match-background"):
        check_background(*classes, threads=1)


@pytest.mark.parametrize(
    ("gc", "length_a", "length_b", "count"),
    [(0.5, 100, 100, 2000), (0.49, 100, 100, 200), (0.5, 100, 101, 500), (0.5, 0, 0, 5)],
)
def test_a_harmless_difference_is_silent(gc, length_a, length_b, count):
    rng = np.random.default_rng(0)
    classes = two_classes(reads(rng, 0.5, [length_a] * count), reads(rng, gc, [length_b] * count))
    with warnings.catch_warnings(action="error"):
        check_background(*classes, threads=1)


def test_matching_equalises_gc_and_length():
    rng = np.random.default_rng(0)
    a = reads(rng, rng.normal(0.55, 0.06, 1500), rng.integers(100, 300, 1500))
    b = reads(rng, rng.normal(0.47, 0.09, 4000), rng.integers(50, 260, 4000))
    samples, in_a, in_b = two_classes(a, b)
    in_b[-100:] = False
    kept_a, kept_b = matched(samples, in_a, in_b, seed=0, threads=1)

    assert not (kept_a & ~in_a).any() and not (kept_b & ~in_b).any()
    assert min(kept_a.sum(), kept_b.sum()) > 750
    a, b = gc_and_length(samples, kept_a), gc_and_length(samples, kept_b)
    assert (abs(a.mean(axis=0) - b.mean(axis=0)) < [0.003, 2]).all()
    np.testing.assert_allclose(a.std(axis=0), b.std(axis=0), rtol=0.06)
    np.testing.assert_array_equal(matched(samples, in_a, in_b, seed=0, threads=2), (kept_a, kept_b))


def test_matching_keeps_classes_that_already_agree():
    a = reads(np.random.default_rng(0), 0.5, range(50, 150))
    b = shuffled(as_samples(a), seed=0, threads=1).strings(1)
    samples, in_a, in_b = two_classes(a, b)
    np.testing.assert_array_equal(matched(samples, in_a, in_b, seed=0, threads=1), (in_a, in_b))


@pytest.mark.parametrize(("gc", "length"), [(0.9, 200), (0.2, 300)])
@pytest.mark.parametrize("count", [40, 150])
def test_classes_that_do_not_overlap_are_refused(gc, length, count):
    rng = np.random.default_rng(0)
    classes = two_classes(reads(rng, 0.2, [200] * 100), reads(rng, gc, [length] * count))
    with pytest.raises(InputError, match="do not overlap"):
        matched(*classes, seed=0, threads=1)

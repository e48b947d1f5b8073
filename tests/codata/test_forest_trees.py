"""Weighted trees, bit-packed matrices, and trees that have been through a file."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse, stats

from kmerit import InputError
from kmerit.codata import CoDataForestClassifier
from kmerit.codata._forest_trees import ForestMatrix, Trees, grow


def noise(n, p):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, p)), rng.random(n) < 0.5


def grown(X, y, weights=None, **options):
    weights = np.ones(X.shape[1]) if weights is None else np.array(weights, dtype=float)
    options = {"n_trees": 20, "candidates": 3, "node_size": 2, "seed": 0, "threads": 1} | options
    return grow(ForestMatrix.from_array(X), y, weights, **options)


def pack(X):
    words = range(0, len(X), 64)
    rows = [[sum(int(x) << i for i, x in enumerate(row[w : w + 64])) for w in words] for row in X.T]
    return np.array(rows, dtype=np.uint64)


def test_single_candidates_follow_the_weights_and_zero_weights_are_never_used():
    weights = np.array([5, 0, 1, 0.2, 3, 0])
    counts = grown(*noise(200, 6), weights, n_trees=300, candidates=1).trees.split_counts(6)
    used = weights > 0
    assert not counts[~used].any()
    assert stats.chisquare(counts[used], counts.sum() * weights[used] / weights.sum()).pvalue > 0.01


def test_candidates_are_drawn_at_every_node():
    tree = grown(*noise(200, 50), n_trees=1, candidates=3).trees
    assert np.count_nonzero(tree.split_counts(50)) > 10


def test_ties_favour_no_column():
    X, y = noise(100, 1)
    counts = grown(np.tile(X, 4), y, n_trees=200, candidates=4).trees.split_counts(4)
    assert stats.chisquare(counts).pvalue > 0.01


def test_a_stump_by_hand():
    X, y = np.repeat([[1.0], [4.0]], 50, axis=0), np.repeat([False, True], 50)
    forest = grown(X, y, n_trees=1)
    assert [array.tolist() for array in forest.trees] == [
        [0, 3],
        [0, -1, -1],
        [2.5, 0, 1],
        [1, 0, 0],
    ]
    left_out = ~np.isnan(forest.out_of_bag)
    assert 25 < left_out.sum() < 50
    assert_array_equal(forest.out_of_bag[left_out], y[left_out])
    assert grown(X, y, n_trees=1, node_size=99).trees.feature.tolist() == [0, -1, -1]
    assert grown(X, y, n_trees=1, node_size=100).trees.feature.tolist() == [-1]


def test_out_of_bag_predictions_have_not_seen_their_labels():
    X, y = noise(400, 10)
    forest = grown(X, y, n_trees=100)
    assert np.mean((forest.trees.predict(ForestMatrix.from_array(X), 1) > 0.5) == y) > 0.99
    assert np.mean((forest.out_of_bag > 0.5) == y) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("n", [1, 7, 63, 64, 65, 200])
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_binary_input_is_packed(n, form):
    X = noise(n, 9)[0] > 0
    rows, n_samples = ForestMatrix.from_array(form(X)).stored
    assert n_samples == n
    assert_array_equal(rows, pack(X))


def test_one_other_value_prevents_packing():
    X = np.eye(20)
    X[15, 3] = 2
    assert_array_equal(ForestMatrix.from_array(X).stored, X.T)
    repeated = sparse.csr_array(([1, 1], [0, 0], [0, 2]), shape=(1, 1))
    assert ForestMatrix.from_array(repeated).stored[2].tolist() == [2]
    assert repeated.data.tolist() == [1, 1]


def test_a_fold_of_packed_rows_equals_the_sliced_matrix():
    X, y = noise(700, 40)
    X = X > 0.8
    train, test = np.split(np.random.default_rng(1).permutation(700), [500])
    rows = pack(X)
    rows[:, -1] |= np.uint64(0b1111 << 60)  # Bits past the last sample mean nothing.
    bits = ForestMatrix.from_bits(rows, 700)
    options = {"codata": {"rank": np.arange(40)}, "n_estimators": 10, "n_jobs": 1}
    packed = CoDataForestClassifier(**options).fit(bits.take(train), y[train])
    sliced = CoDataForestClassifier(**options).fit(3.0 * X[train], y[train])
    assert_array_equal(packed.predict_proba(bits.take(test)), sliced.predict_proba(3.0 * X[test]))
    assert_array_equal(packed.oob_decision_function_, sliced.oob_decision_function_)


def test_misshapen_packed_input_is_refused():
    rows, model = np.zeros((3, 2), np.uint64), CoDataForestClassifier(n_estimators=1)
    with pytest.raises(InputError, match=r"\(features, 1\)"):
        ForestMatrix.from_bits(rows, 64)
    bits = ForestMatrix.from_bits(rows, 65)
    with pytest.raises(InputError, match="listed twice"):
        model.fit(bits.take([0, 1, 1]), [0, 1, 1])
    with pytest.raises(InputError, match="has 2 features"):
        model.fit(bits.take([0, 1]), [0, 1]).predict(ForestMatrix.from_bits(rows[:2], 65))


def test_trees_are_stored_without_pickle_or_unused_features(tmp_path):
    X, y = noise(30, 500)
    trees = grown(X, y).trees
    used, compact = trees.compact()
    assert len(used) < 250
    np.savez(tmp_path / "trees.npz", **compact._asdict())
    with np.load(tmp_path / "trees.npz", allow_pickle=False) as arrays:
        loaded = Trees.from_arrays(arrays, len(used))
    assert_array_equal(
        loaded.predict(ForestMatrix.from_array(X[:, used]), 1),
        trees.predict(ForestMatrix.from_array(X), 1),
    )


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("left", np.zeros_like),
        ("left", lambda array: array + 1000),
        ("left", lambda array: array[:-1]),
        ("left", lambda array: None),
        ("feature", lambda array: array - 1),
        ("feature", lambda array: np.where(array < 0, array, 5)),
        ("feature", lambda array: array.astype(float)),
        ("value", lambda array: array * np.nan),
        ("value", lambda array: array + 2),
        ("value", lambda array: array[None]),
        ("starts", lambda array: array[:0]),
        ("starts", lambda array: array[:-1]),
        ("starts", lambda array: array[::-1]),
        ("starts", lambda array: np.repeat(array, 2)),
    ],
)
def test_damaged_trees_are_refused(name, damage):
    X, y = noise(30, 5)
    arrays = grown(X, y).trees._asdict()
    arrays[name] = damage(arrays[name])
    with pytest.raises(InputError, match="damaged"):
        Trees.from_arrays(arrays, 5)
    with pytest.raises(InputError, match="damaged"):
        Trees(**arrays).predict(ForestMatrix.from_array(X), 1)

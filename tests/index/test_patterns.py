"""Operations on patterns against dense NumPy, in all three stored forms."""

import numpy as np
import pytest

from kmerit import _core
from kmerit._bits import pack, unpack


@pytest.fixture(params=[1, 63, 64, 65, 300])
def x(request):
    rng = np.random.default_rng(request.param)
    rates = rng.choice([0, 0.005, 0.5, 0.995, 1], size=(700, 1))
    return rng.random((700, request.param)) < rates


def test_rows_counts_sums_and_gram(x):
    rng = np.random.default_rng(0)
    n, ids = x.shape[1], np.arange(len(x), dtype=np.uint32)
    patterns = _core.Patterns.from_rows(pack(x), n)
    masks, values = rng.random((3, n)) < 0.5, rng.normal(size=(n, 4))
    assert (unpack(patterns.rows(ids), n) == x).all()
    assert (patterns.count(pack(masks), 2) == masks.astype(int) @ x.T).all()
    np.testing.assert_allclose(patterns.sums(ids, values, 2), x @ values, atol=1e-12)
    weights = np.where(rng.random(len(x)) < 0.5, 31, rng.integers(0, 2**32, len(x)))
    chosen = rng.permutation(n)[: n // 2 + 1]
    gram = patterns.gram(weights.astype(np.uint64), chosen.astype(np.uint32), 2)
    assert (gram == (x[:, chosen].T * weights) @ x[:, chosen]).all()


def test_groups_are_the_distinct_masked_rows(x):
    mask = np.arange(x.shape[1]) % 7 == 0
    patterns = _core.Patterns.from_rows(pack(x), x.shape[1])
    numbers = {}
    expected = [numbers.setdefault(row.tobytes(), len(numbers)) for row in x[:, mask]]
    assert patterns.groups(np.arange(len(x), dtype=np.uint32), pack(mask)).tolist() == expected


def test_forms_tie_with_their_complements(x):
    rng = np.random.default_rng(0)
    mask = np.arange(x.shape[1]) % 5 != 1
    linear = rng.normal(size=(mask.sum(), 3))
    linear -= linear.mean(axis=0)
    patterns = _core.Patterns.from_rows(pack(np.vstack([x, ~x])), x.shape[1])
    ids = np.arange(2 * len(x), dtype=np.uint32)
    forms, flipped = np.split(patterns.forms(ids, pack(mask), linear, linear @ linear.T, 2), 2)
    sums = x[:, mask] @ linear
    np.testing.assert_allclose(forms, np.column_stack([sums, (sums**2).sum(axis=1)]), atol=1e-9)
    assert (forms == flipped * [-1, -1, -1, 1]).all()

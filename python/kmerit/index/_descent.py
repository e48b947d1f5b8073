"""A tree in which each sample hangs from a close relative, to shorten products with the kinship.

It need not be the true tree: a worse one only makes the products slower.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kmerit._bits import Bits, Ids, Indices, blocks, pack, presence

SKETCH = 4096
"""The patterns by which samples are compared."""
_ORDERS, _NEIGHBOURS = 16, 4


@dataclass(frozen=True, eq=False)
class Descent:
    """Node 0 is a root with no k-mers. Node i + 1 is `samples[i]`, and hangs from `parents[i]`."""

    samples: Ids
    parents: Ids

    @classmethod
    def of(cls, rows: Bits, samples: Indices) -> Self:
        """The shortest tree among pairs that lie close when the samples are sorted by their bits in
        these `rows`, starting at several places."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import depth_first_order, minimum_spanning_tree

        n, rows = len(samples), np.random.default_rng(0).permutation(rows)
        words = (presence(rows[start : start + 64], samples) for start in range(0, len(rows), 64))
        sketches, tree = np.hstack([*map(pack, words)]), csr_array((n, n))
        for start in range(0, sketches.shape[1], -(-sketches.shape[1] // _ORDERS)):
            keys = np.roll(sketches, -start, axis=1).view(f"V{8 * sketches.shape[1]}")
            ranked = np.argsort(keys[:, 0])
            pairs = [[ranked[:-gap], ranked[gap:]] for gap in range(1, _NEIGHBOURS + 1)]
            one, other = np.sort(np.hstack(pairs), axis=0)
            lengths = np.ones(len(one))  # An edge of length 0 would be no edge.
            for some in blocks(len(one), keys.itemsize):
                differing = sketches[one[some]] ^ sketches[other[some]]
                lengths[some] += np.bitwise_count(differing).sum(axis=1)
            tree = minimum_spanning_tree(tree.maximum(csr_array((lengths, (one, other)), (n, n))))
        order, above = depth_first_order(tree, 0, directed=False)
        nodes = np.argsort(order) + 1
        parents = np.r_[0, nodes[above[order[1:]]]]
        return cls(samples[order].astype(np.uint32), parents.astype(np.uint32))

"""A tree of the samples, built from their kinship: its main lineages, and a pattern's origins."""

from functools import cached_property

import numpy as np

from kmerit._bits import Floats, Indices, Mask, blocks
from kmerit.association.relatedness import Relatedness

MOST_TIPS = 2000
LINEAGES = 20
_SMALLEST = 0.01
_COMPONENTS = 64


class Tree:
    """Average linkage, on the changes that two samples share since the most outlying one (Farris
    1977). Unlike their distance, that does not depend on how fast each has changed.

    Of a larger cohort it holds an even spread, the `tips`. Nodes are numbered as in SciPy: the
    tips, then each join in the order of its height.
    """

    def __init__(self, related: Relatedness) -> None:
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        self.related, n = related, related.size
        self.tips = np.arange(min(n, MOST_TIPS)) * n // min(n, MOST_TIPS)
        kinship = related.among(self.tips)
        own = kinship.diagonal()
        root = kinship[own.round(9).argmax()]
        shared = kinship - root[:, np.newaxis] - root
        distances = squareform(shared.max() - shared, checks=False)
        joins = linkage(np.maximum(distances, 0).round(9), "average")
        self.children, self._heights = joins[:, :2].astype(np.intp), joins[:, 2].round(9)
        self._members = np.eye(2 * len(own) - 1, len(own), dtype=np.bool_)
        for node, pair in enumerate(self.children, len(own)):
            self._members[node] = self._members[pair].any(axis=0)
        self._sizes = self._members.sum(axis=1)

    @cached_property
    def _nearest(self) -> Indices:
        """Each sample's nearest tip."""
        if len(self.tips) == self.related.size:
            return self.tips
        values, vectors = self.related.components(_COMPONENTS)
        places = vectors * np.sqrt(values)
        tips = places[self.tips]
        halves = np.square(tips).sum(axis=1) / 2
        steps = blocks(len(places), 8 * len(tips))
        return np.concatenate([(places[some] @ tips.T - halves).argmax(axis=1) for some in steps])

    @cached_property
    def lineages(self) -> Mask:
        """Samples × the deepest clades that part from a sister, where neither is tiny."""
        parting = (self._sizes[self.children] >= max(_SMALLEST * len(self.tips), 2)).all(axis=1)
        nodes = self.children[parting & (self._heights > 0)][::-1].ravel()[:LINEAGES]
        return np.asarray(self._members[nodes][:, self._nearest].T)

    def likeness(self, pattern: Floats) -> float:
        """A pattern's r² with the clade that it is most like."""
        own, n = pattern[self.tips] - pattern[self.tips].mean(), len(self.tips)
        sizes = self._sizes[:-1]
        alike = np.square(self._members[:-1] @ own) / (sizes * (1 - sizes / n) * (own @ own or 1))
        return float(alike.max())

    def origins(self, pattern: Mask) -> int:
        """The fewest gains and losses that give a pattern (Sankoff 1975). Joins of one height are
        one node, since their order is arbitrary."""
        n = len(self.tips)
        costs = [(n, 0) if has else (0, n) for has in pattern[self.tips].tolist()]
        heights = [-1.0] * n + self._heights.tolist()
        for node, pair in enumerate(self.children.tolist(), n):
            without = having = 0
            for child in pair:
                step = n if heights[child] == heights[node] else 1
                lacks, has = costs[child]
                without, having = without + min(lacks, has + step), having + min(has, lacks + step)
            costs.append((without, having))
        return max(min(costs[-1]), 1)

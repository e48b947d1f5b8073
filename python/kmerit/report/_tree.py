"""The user's tree, beside the phenotype and the samples that have each feature."""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from Bio.Phylo import NewickIO
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from kmerit._bits import Floats, Indices, Mask
from kmerit._errors import InputError
from kmerit.files.text import decode, place_of, quoted, read_bytes, some
from kmerit.files.writing import PathLike
from kmerit.report._drawing import COLOUR_A, COLOUR_B, GREY, literal, new_figure
from kmerit.samples import Classes, Quantity

_NAMED_TIPS = 60
_PRESENCE = ListedColormap(["#F2F2F2", "#222222"])


@dataclass(frozen=True)
class Tree:
    """Nodes in preorder, so a parent precedes its children. Only tips have `names`."""

    place: str
    parents: list[int]
    depths: list[float]
    names: list[str | None]

    @classmethod
    def read(cls, path: PathLike) -> Self:
        place = place_of(path)
        text = decode(read_bytes(path), place).strip()
        try:
            [tree] = NewickIO.parse(io.StringIO(text))  # type: ignore[no-untyped-call]
        except (NewickIO.NewickError, ValueError):
            tree = None
        if tree is None or not tree.root.clades:
            raise InputError(f"{place}: it is not one Newick tree, such as ((a:1,b:1):2,c:3);")
        self, stack = cls(place, [], [], []), [(tree.root, -1, 0.0)]
        while stack:  # A ladder of a thousand tips is too deep for recursion.
            node, parent, depth = stack.pop()
            self.parents.append(parent)
            self.depths.append(depth)
            self.names.append(None if node.clades else node.name or "")
            number = len(self.parents) - 1
            stack += [(child, number, depth + _length(child)) for child in node.clades[::-1]]
        [(name, count)] = Counter(filter(None, self.names)).most_common(1) or [("", 0)]
        if count > 1:
            raise InputError(f"{place}: {count} tips are named {quoted(name)}. Keep one.")
        return self

    def samples(self, names: Sequence[str], analysed: Mask) -> Indices:
        """Each node's analysed sample, or −1. Refuses a tree that has none of them."""
        rows = {names[row]: row for row in np.flatnonzero(analysed).tolist()}
        found = np.array([rows.get(name or "", -1) for name in self.names], dtype=np.intp)
        if found.max() < 0:
            raise InputError(
                f"{self.place}: no tip is a labelled sample. It has "
                f"{some(filter(None, self.names))}, and the samples are {some(rows)}. Make the "
                "names agree."
            )
        return found


def _length(node: Any) -> float:
    return 1.0 if node.branch_length is None else float(node.branch_length)


def draw_tree(
    tree: Tree,
    names: Sequence[str],
    phenotype: Classes | Quantity,
    present: Mask,
    titles: Sequence[str],
) -> Figure:
    """`present` has a row for each of `titles`, over the samples `names`."""
    samples = tree.samples(names, phenotype.analysed)
    order = samples[samples >= 0]
    is_named, strips = len(order) <= _NAMED_TIPS, max(len(titles), 1)
    figure = new_figure(min(6 + 0.4 * strips, 11), 8)
    branches, label, features = figure.subplots(1, 3, sharey=True, width_ratios=[12, 1, strips])
    lines = _branches(tree, samples >= 0)
    width = 0.8 if is_named else 0.4
    branches.add_collection(LineCollection(lines.tolist(), colors="#333333", linewidths=width))
    branches.set_xlim(lines[..., 0].min(), 1.01 * lines[..., 0].max() or 1)
    _phenotype(label, phenotype, order)
    image: dict[str, Any] = {"aspect": "auto", "interpolation": "none", "vmin": 0, "vmax": 1}
    if len(titles):
        features.imshow(present[:, order].T, cmap=_PRESENCE, **image)
        features.vlines(np.arange(0.5, strips - 1), -0.5, len(order) - 0.5, color="white")
    for axes, headings in (
        (branches, []),
        (label, [phenotype.label or "class"]),
        (features, titles),
    ):
        axes.xaxis.tick_top()
        shown = [literal(heading, 30) for heading in headings]
        axes.set_xticks(range(len(shown)), shown, rotation=90, fontsize=9)
        axes.tick_params(length=0, labelleft=False)
        axes.spines[:].set_visible(False)
    if is_named:
        features.set_yticks(range(len(order)), [literal(names[row]) for row in order], fontsize=7)
        features.tick_params(labelright=True)
    features.set_ylim(len(order) - 0.5, -0.5)
    return figure


def _branches(tree: Tree, kept: Mask) -> Floats:
    """Line segments of the tree of the `kept` tips, which stand at 0, 1, 2 and so on."""
    heights = np.where(kept, np.cumsum(kept) - 1.0, np.nan)
    spans: dict[int, list[float]] = {}
    lines = []
    for node in reversed(range(len(kept))):
        depth, parent = tree.depths[node], tree.parents[node]
        if below := spans.get(node):
            heights[node] = (min(below) + max(below)) / 2
            lines.append([(depth, min(below)), (depth, max(below))])
        if parent >= 0 and not np.isnan(height := heights[node]):
            spans.setdefault(parent, []).append(height)
            lines.append([(tree.depths[parent], height), (depth, height)])
    return np.array(lines)


def _phenotype(axes: Axes, phenotype: Classes | Quantity, order: Indices) -> None:
    image: dict[str, Any] = {"aspect": "auto", "interpolation": "none"}
    if isinstance(phenotype, Quantity):
        shown = axes.imshow(phenotype.values[order, np.newaxis], cmap="viridis", **image)
        scale = "" if phenotype.transform == "none" else f" ({phenotype.transform})"
        bar = axes.figure.colorbar(shown, ax=axes.figure.axes, location="bottom", shrink=0.4)
        bar.set_label(literal(phenotype.label, 40) + scale, color=GREY)
        return
    colours = ListedColormap([COLOUR_B, COLOUR_A])
    axes.imshow(phenotype.in_a[order, np.newaxis], cmap=colours, vmin=0, vmax=1, **image)
    sides = (phenotype.name_a, COLOUR_A), (phenotype.name_b, COLOUR_B)
    patches = [Patch(color=colour, label=literal(name)) for name, colour in sides]
    axes.figure.legend(handles=patches, loc="outside lower center", ncols=2, frameon=False)

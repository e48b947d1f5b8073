"""What is known of each of some features: its place, its gene and its changes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from kmerit import _core
from kmerit.genes.gene import Gene

if TYPE_CHECKING:
    import polars as pl

PLACE_COLUMNS = ("contig", "start", "end", "strand", "n_places")
GENE_COLUMNS = ("gene", "product", "distance")
CHANGE_COLUMNS = ("change", "change_in", "consequence")
COLUMNS = (*PLACE_COLUMNS, *GENE_COLUMNS, *CHANGE_COLUMNS, "known", "known_gene")

_NUMBERS = ("start", "end", "n_places", "distance")
_SILENT = ("synonymous_variant", "start_retained_variant", "stop_retained_variant")
_IN_TITLE = 3


class Change(NamedTuple):
    """`name` is relative to `gene`. `position` is on that gene's contig, from 1."""

    gene: Gene
    name: str
    consequence: str
    position: int

    def spelled(self, gene: Gene | None) -> str:
        """Its name in a row of `gene`."""
        return (
            self.name if self.gene is gene else f"{self.gene.name or self.gene.title}:{self.name}"
        )


def gravest(consequences: Sequence[str]) -> str | None:
    return min(consequences, key=_core.CONSEQUENCES.index, default=None)


@dataclass
class Row:
    """One feature. Positions count from 1. Placed by its flanks, it has an `n_places` of 0.

    `element` is the sequence that the carriers of a feature off the reference share around it.
    `extended` is the same for any feature, and is filled only when it is to be written.
    """

    contig: str | None = None
    start: int | None = None
    end: int | None = None
    strand: str | None = None
    n_places: int | None = None
    gene: Gene | None = None
    distance: int | None = None
    changes: list[Change] = field(default_factory=list)
    in_others: bool = False
    burden: str | None = None
    known: str | None = None
    known_gene: str | None = None
    element: str | None = None
    extended: str | None = None

    def cell(self, column: str) -> Any:
        match column:
            case "gene":
                return self.gene and self.gene.name
            case "product":
                return self.gene and self.gene.product
            case "change":
                return ",".join(change.spelled(self.gene) for change in self.changes) or None
            case "change_in":
                return ("others" if self.in_others else "carriers") if self.changes else None
            case "consequence":
                return gravest([change.consequence for change in self.changes])
        return getattr(self, column)

    def title(self) -> str | None:
        name = self.gene.title if self.gene else None
        if self.known_gene and not self.changes:
            return self.known_gene
        if name is None or self.burden:
            return name and f"{name} {self.burden}"
        if self.n_places == 0:
            return f"other sequence {'in' if self.distance == 0 else 'near'} {name}"
        shown = [each for each in self.changes if each.consequence not in _SILENT] or self.changes
        names = ", ".join(change.spelled(self.gene) for change in shown[:_IN_TITLE])
        more = f" and {len(shown) - _IN_TITLE} more" * (len(shown) > _IN_TITLE)
        return f"{name} {names}{more}".strip()


@dataclass(frozen=True)
class Places:
    """A row per feature, the `headers` of the columns that a result gains, and any `notes`."""

    rows: list[Row]
    headers: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def concat(cls, several: Sequence[Places]) -> Places:
        """The rows of each in turn."""
        notes = dict.fromkeys(note for each in several for note in each.notes)
        return cls([row for each in several for row in each.rows], several[0].headers, (*notes,))

    @cached_property
    def columns(self) -> dict[str, list[Any]]:
        """With None for no value."""
        return {name: [row.cell(name) for row in self.rows] for name in self.headers}

    @cached_property
    def genes(self) -> list[Gene | None]:
        """Each feature's gene: the one that it lies in, or else the nearest."""
        return [row.gene for row in self.rows]

    @cached_property
    def elements(self) -> list[str | None]:
        """Equal for the features of one stretch of sequence that the reference lacks."""
        return [row.element for row in self.rows]

    @cached_property
    def sites(self) -> list[list[tuple[str, int, str]]]:
        """The contig, position from 1 and name of each feature's changes."""
        return [[(c.gene.contig, c.position, c.name) for c in row.changes] for row in self.rows]

    def titles(self) -> list[str | None]:
        """What a reader should be shown for each row, such as ``gyrA S91F``."""
        return [row.title() for row in self.rows]

    def in_others(self) -> list[bool]:
        """Per row, whether the samples that lack the feature are those with the change."""
        return [row.in_others for row in self.rows]

    def series(self) -> list[pl.Series]:
        """The columns with their types. Building them is safe in a forked child."""
        import polars as pl

        return [
            pl.Series(name, values, dtype=pl.Int64 if name in _NUMBERS else pl.String)
            for name, values in self.columns.items()
        ]

    def regions(self) -> list[str | None]:
        """``coding``, ``RNA`` or ``intergenic``; None off the reference, or without genes."""
        return [
            None
            if not row.n_places or "gene" not in self.headers
            else row.gene.kind
            if row.gene and row.distance == 0
            else "intergenic"
            for row in self.rows
        ]

    def gene_names(self) -> list[tuple[str, ...]]:
        """Every name of each feature's gene: symbol, locus tag, ID and synonyms."""
        return [gene.names if gene else () for gene in self.genes]

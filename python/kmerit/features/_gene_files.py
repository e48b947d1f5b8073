"""The files of ``--by-gene`` and ``--extended-fasta``."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from kmerit.files.output import write_frame
from kmerit.files.writing import PathLike, writing
from kmerit.genes.places import COLUMNS, Places, Row, gravest

if TYPE_CHECKING:
    import polars as pl

_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_TEXT = ("gene", "product", "contig", "change", "consequence", "known")


def write_by_gene(frame: pl.DataFrame, places: Places, path: PathLike) -> None:
    """A row per label and gene. A hit off the reference counts towards its known gene."""
    import polars as pl

    groups: dict[tuple[object, object], list[int]] = {}
    for at, (label, row) in enumerate(zip(_labels(frame), places.rows, strict=True)):
        if gene := (row.gene if row.n_places else None) or row.known_gene:
            groups.setdefault((label, gene), []).append(at)
    headers = ["gene", "product", "contig", "start", "end", "n_hits", "best_hit"]
    headers += [name for name in ("change", "consequence", "known") if name in places.headers]
    summaries = [_summary([places.rows[at] for at in own], own[0]) for own in groups.values()]
    series = [
        pl.Series(name, [s.get(name) for s in summaries], pl.String if name in _TEXT else pl.Int64)
        for name in headers
    ]
    for column in frame.get_columns():
        if column.name not in COLUMNS:
            cells = column.to_list()
            best = [cells[own[0]] for own in groups.values()]
            series.append(pl.Series(column.name, best, column.dtype))
    write_frame(pl.DataFrame(series), path)


def _summary(rows: list[Row], first: int) -> dict[str, Any]:
    counts = {"n_hits": len(rows), "best_hit": first + 1}
    if (gene := rows[0].gene) is None or not rows[0].n_places:
        return {"gene": rows[0].known_gene, **counts}
    changes = [change for row in rows for change in row.changes]
    return {
        "gene": gene.name,
        "product": gene.product,
        "contig": gene.contig,
        "start": gene.start + 1,
        "end": gene.end,
        **counts,
        "change": _distinct(",", (change.spelled(gene) for change in changes)),
        "consequence": gravest([change.consequence for change in changes]),
        "known": _distinct(
            " | ", (fact for row in rows for fact in (row.known or "").split(" | "))
        ),
    }


def _distinct(separator: str, texts: Iterable[str]) -> str | None:
    return separator.join(dict.fromkeys(filter(None, texts))) or None


def _labels(frame: pl.DataFrame) -> list[Any]:
    return frame["label"].to_list() if "label" in frame.columns else [None] * frame.height


def write_extended(frame: pl.DataFrame, places: Places, path: PathLike) -> None:
    """Each hit within its flanks, on its own strand, and named ``hit_N`` by its row."""
    hits = zip(frame["feature"].to_list(), _labels(frame), places.rows, strict=True)
    with writing(path) as file:
        for number, (feature, label, row) in enumerate(hits, 1):
            text = row.extended or feature
            if not text.isalpha():
                continue
            if feature not in text:
                text = text.translate(_COMPLEMENT)[::-1]
            start = text.find(feature)
            facts = {
                "feature": f"{start + 1}-{start + len(feature)}",
                "label": label,
                "gene": row.cell("gene"),
                "known_gene": row.known_gene,
            }
            words = (f"{key}={'_'.join(value.split())}" for key, value in facts.items() if value)
            file.write(f">hit_{number} {' '.join(words)}\n{text}\n".encode())

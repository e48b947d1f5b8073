"""Writes results as TSV, CSV, Parquet, FASTA and BED."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from kmerit._errors import InputError
from kmerit.files.writing import PathLike, replacing, writing

if TYPE_CHECKING:
    import polars as pl

_FORMATS = {
    ".tsv": "tsv",
    ".tsv.gz": "tsv",
    ".txt": "tsv",
    ".txt.gz": "tsv",
    ".csv": "csv",
    ".csv.gz": "csv",
    ".parquet": "parquet",
}
_FASTA_NOTES = ("label", "n_a", "n_b", "enriched", "n", "difference", "gene")
_CHUNK_BYTES = 16 << 20
# A spreadsheet evaluates a cell that starts like this, unless it is a number or a lone sign.
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@])"
_HARMLESS = r"^(?:[+-]|[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)$"


def check_output(path: PathLike | None, *, table: bool = True) -> None:
    """Refuse, before the work, a path that cannot be written.

    With ``table=False`` any ending will do.
    """
    if path is None or os.fspath(path) == "-":
        return
    target = Path(path)
    if os.path.isdir(target):
        raise InputError(f"{path}: it is a folder. Give the name of a file to write.")
    if table:
        _format(path)
    if _is_stream(path):
        return
    folder = os.path.dirname(os.path.realpath(target))
    if not os.path.isdir(folder):
        raise InputError(f"{path}: there is no folder {target.parent}. Create it first.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{path}: cannot write in {target.parent}. Choose another folder.")


def check_files(*targets: PathLike | dict[str, Any] | None) -> None:
    """`check_output` for files of any ending. A dict is one that the caller wants filled."""
    for target in targets:
        check_output(None if isinstance(target, dict) else target, table=False)


def check_apart(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse to write one file twice, or over an input."""
    uses = {os.path.realpath(path): "an input" for path in inputs if os.path.isfile(path)}
    for path in outputs:
        if _is_stream(path) or os.fspath(path) == "/dev/stdout":
            continue
        if use := uses.get(real := os.path.realpath(path)):
            raise InputError(
                f"{path}: it is {use} too, and would be overwritten. Give the output another name."
            )
        uses[real] = "another output"


def write_frame(frame: pl.DataFrame | Iterator[pl.DataFrame], path: PathLike | None) -> None:
    """Write a table, or one or more pieces of one, in the format that the ending names.

    None is TSV on standard output.
    """
    kind = "tsv" if path is None else _format(path)
    pieces = frame if isinstance(frame, Iterator) else iter([frame])
    if path is not None and kind == "parquet":
        write_parquet(pieces, path)
    elif kind == "csv":
        _write(_delimited(map(_without_formulas, pieces), ","), path)
    else:
        _write(_delimited(pieces, "\t"), path)


def write_parquet(pieces: Iterable[pl.DataFrame], path: PathLike) -> None:
    """Several pieces wait on disk beside `path`, so that only one is in memory."""
    import polars as pl

    rest = iter(pieces)
    first, second = next(rest), next(rest, None)
    with replacing(path) as temporary, temporary.open("wb") as file:
        try:
            if second is None:
                first.write_parquet(file)
                return
            with TemporaryDirectory(prefix=".kmerit-", dir=temporary.parent) as folder:
                paths = []
                for number, piece in enumerate(chain([first, second], rest)):
                    paths.append(Path(folder, f"{number}.parquet"))
                    piece.write_parquet(paths[-1], compression="lz4")
                pl.scan_parquet(paths, glob=False).sink_parquet(file)
        except pl.exceptions.ComputeError as error:  # Polars' name for a failed write.
            raise OSError(str(error).rpartition("error: ")[2]) from error


def write_fasta(frame: pl.DataFrame, path: PathLike) -> None:
    """Write the features of a ranking that are DNA words, named ``hit_N`` by their row."""
    notes = [name for name in _FASTA_NOTES if name in frame.columns]

    def record(hit: str, feature: str, *values: object) -> bytes:
        given = ((name, v) for name, v in zip(notes, values, strict=True) if v is not None)
        words = (f"{name}={'_'.join(str(value).split())}" for name, value in given)
        return f">{' '.join([hit, *words])}\n{feature}\n".encode()

    _write((record(*row) for row in _hits(frame, "feature", *notes) if row[1].isalpha()), path)


def write_bed(frame: pl.DataFrame, path: PathLike) -> None:
    """Write the placed features of a ranking as BED6, named as `write_fasta` names them."""
    if "contig" not in frame.columns:
        raise InputError("A BED file needs positions. Give a genome with --reference.")
    lines = (
        f"{contig}\t{start - 1}\t{end}\t{hit}\t0\t{strand}\n".encode()
        for hit, contig, start, end, strand in _hits(frame, "contig", "start", "end", "strand")
        if contig is not None
    )
    _write(lines, path)


def _hits(frame: pl.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Each row's name and cells. A Polars query in their place would hang in a forked child."""
    names = (f"hit_{row + 1}" for row in range(frame.height))
    return zip(names, *(frame.get_column(name).to_list() for name in columns), strict=True)


def _is_stream(path: PathLike) -> bool:
    return os.fspath(path) == "-" or (os.path.exists(path) and not os.path.isfile(path))


def _format(path: PathLike) -> str:
    name = os.fspath(path).lower()
    for ending, kind in _FORMATS.items():
        if name.endswith(ending):
            return kind
    if _is_stream(path) or name == "/dev/stdout":
        return "tsv"
    raise InputError(
        f"{path}: the ending names no format. Use .tsv, .csv, .tsv.gz, .csv.gz or .parquet."
    )


def _without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text, header included, that a spreadsheet would evaluate."""
    import polars as pl

    def guarded(column: pl.Series) -> pl.Series:
        if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return column
        text = column.cast(pl.String)
        risky = (text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)).fill_null(False)
        return ("'" + text).zip_with(risky, text) if risky.any() else text

    headers = guarded(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame(
        [guarded(column).alias(name) for column, name in zip(frame, headers, strict=True)]
    )


def _delimited(frames: Iterable[pl.DataFrame], separator: str) -> Iterator[bytes]:
    """The text in pieces, so that memory stays flat and Python sees a closed pipe itself."""
    is_first = True
    for frame in frames:
        pieces = 1 + int(frame.estimated_size()) // _CHUNK_BYTES
        step = 1 + frame.height // pieces
        for start in range(0, max(frame.height, 1), step):
            buffer = io.BytesIO()
            frame.slice(start, step).write_csv(buffer, separator=separator, include_header=is_first)
            is_first = False
            yield buffer.getvalue()


def _write(chunks: Iterable[bytes], path: PathLike | None) -> None:
    with writing(path) as file:
        file.writelines(chunks)

"""Writing an index in the formats of other tools."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Mask, is_frequent, pack, unpack
from kmerit._errors import InputError
from kmerit.files.output import write_parquet
from kmerit.files.writing import PathLike, writing
from kmerit.index.kinship import COMMON, kinship
from kmerit.index.parts import Parts
from kmerit.resources.running import counted

FORMATS = ("pyseer", "rtab", "kinship", "parquet")

# Features × samples in memory at once.
_BATCH_CELLS = 1 << 26

_UNREADABLE = {
    "pyseer": (r"[\s:|]|^$", "white space, : or |"),
    "rtab": (r"\s|^$", "white space"),
    "kinship": (r'[\t\r\n"]|^$', "a tab, a line end or a quote"),
}
_NUMBER = {
    int: re.compile(r"[+-]?[0-9]{1,18}"),
    float: re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"),
}
_MISSING = re.compile(r"#?N/?A|<NA>|n/a|-?(NaN|nan)|NULL|null|None")


def export(
    parts: Parts,
    path: PathLike | None,
    kind: str,
    min_frequency: float | None,
    collapse: bool,
    threads: int,
) -> None:
    names = parts.samples
    _check_names(names, kind)
    if kind == "kinship":
        least = COMMON if min_frequency is None else min_frequency
        matrix = kinship(parts, np.ones(len(names), dtype=np.bool_), threads, least)
        with writing(path) as file:
            file.write(_line("", *names))
            for name, row in zip(names, matrix, strict=True):
                file.write(_line(name, *map(repr, row.tolist())))
        return
    batches = _batches(parts, min_frequency or 0.0, collapse, threads)
    if kind == "parquet":
        _write_parquet(path, names, batches)
    elif kind == "rtab":
        _write_rtab(path, names, batches)
    else:
        _write_pyseer(path, names, batches)


def _check_names(names: list[str], kind: str) -> None:
    """Refuse sample names that a table of this kind could not tell apart."""
    reserved = ["feature"] if kind == "parquet" else []
    for name, count in Counter([*reserved, *names]).items():
        if count > 1:
            raise InputError(f"Two columns would be named {name!r}. Rename a sample and reindex.")
    if kind in _UNREADABLE:
        pattern, what = _UNREADABLE[kind]
        if bad := [name for name in names if re.search(pattern, name)]:
            raise InputError(
                f"Sample {bad[0]!r} is unnamed or has {what} in its name ({len(bad):,} such in "
                "all), which pyseer would misread. Rename these samples and reindex."
            )
        if bad := _changed_by_pandas(names):
            raise InputError(
                f"Sample {bad[0]!r} has a name that pyseer would misread as a number or a missing "
                f"value ({len(bad):,} such in all). Start these names with a letter, such as s_, "
                "and reindex."
            )


def _changed_by_pandas(names: list[str]) -> list[str]:
    """pyseer reads its phenotypes with pandas: if every name is a number, 007 becomes 7."""
    for kind in (int, float):
        if all(_NUMBER[kind].fullmatch(name) for name in names):
            return [name for name in names if str(kind(name)) != name]
    return [name for name in names if _MISSING.fullmatch(name)]


Batch = tuple[list[str], NDArray[np.uint32], Mask]
"""Features in order of pattern, each one's pattern, and each pattern's samples."""


def _batches(parts: Parts, min_frequency: float, collapse: bool, threads: int) -> Iterator[Batch]:
    n = len(parts.samples)
    everyone = pack(np.ones(n, dtype=np.bool_))
    # A run can cross parts, so they are joined for collapsing.
    joined = collapse and len(parts) > 1
    for part in [_core.Index.concat(list(parts.parts()))] if joined else parts.parts():
        counts = part.patterns.count(everyone[np.newaxis], threads)[0]
        kept = np.flatnonzero(is_frequent(counts, n, min_frequency)).astype(np.uint32)
        batch_of = np.cumsum(part.pattern_kmers()[kept]) // (_BATCH_CELLS // (n + 256) + 1)
        for ids in counted(np.split(kept, np.flatnonzero(np.diff(batch_of)) + 1), "Exporting"):
            levels = np.arange(len(ids), dtype=np.uint32)
            features, patterns = part.spell(ids, levels, everyone if collapse else None, 0, threads)
            yield features, patterns, unpack(part.patterns.rows(ids), n)


def _write_pyseer(path: PathLike | None, names: list[str], batches: Iterator[Batch]) -> None:
    marks = np.array([f" {name}:1".encode() for name in names], dtype=object)
    # pyseer expects gzip, whatever the file is called.
    with writing(path, zipped=path is not None) as file:
        for features, patterns, present in batches:
            tails = [b" |" + b"".join(marks[row]) + b"\n" for row in present]
            _write_rows(file, features, [tails[pattern] for pattern in patterns])


def _write_rtab(path: PathLike | None, names: list[str], batches: Iterator[Batch]) -> None:
    with writing(path) as file:
        file.write(_line("Gene", *names))
        for features, patterns, present in batches:
            tails = [row.tobytes() + b"\n" for row in np.where(present, b"\t1", b"\t0")]
            _write_rows(file, features, [tails[pattern] for pattern in patterns])


def _write_parquet(path: PathLike | None, names: list[str], batches: Iterator[Batch]) -> None:
    if path is None:
        raise InputError("Parquet is written to a file. Name one with -o.")
    write_parquet((_frame(names, *batch) for batch in batches), path)


def _frame(
    names: list[str], features: list[str], patterns: NDArray[np.uint32], present: Mask
) -> pl.DataFrame:
    columns = (pl.Series(name, has[patterns]) for name, has in zip(names, present.T, strict=True))
    return pl.DataFrame([pl.Series("feature", features, dtype=pl.String), *columns])


def _write_rows(file: IO[bytes], features: list[str], tails: list[bytes]) -> None:
    file.writelines(feature.encode() + tail for feature, tail in zip(features, tails, strict=True))


def _line(*cells: str) -> bytes:
    return ("\t".join(cells) + "\n").encode()

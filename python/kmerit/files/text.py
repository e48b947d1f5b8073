"""Users' files as bytes and as text, and their values quoted in messages."""

import os
from collections.abc import Iterable, Iterator

from kmerit import _core
from kmerit._errors import InputError
from kmerit.files.writing import PathLike

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def place_of(path: PathLike) -> str:
    """How a message names a file."""
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def read_bytes(path: PathLike) -> bytes:
    """Read a file or pipe once, and decompress it."""
    data = _core.read_bytes(path)
    if not data or data.isspace():
        raise InputError(f"{place_of(path)}: the file is empty. Check the step that wrote it.")
    return data


def decode(data: bytes, place: str) -> str:
    """Turn bytes into text."""
    from charset_normalizer import from_bytes

    # The library ranks by how much like prose the result is, and names and numbers are none.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            f"{place}: this is not text that kmerit can read. Save it as UTF-8, plain or gzipped."
        )
    return text


def fasta_records(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each record's name and its letters as typed, which the core's packing parser never holds."""
    for record in ("\n" + "\n".join(map(str.strip, lines))).split("\n>")[1:]:
        header, _, letters = record.partition("\n")
        yield (header.split() or [""])[0], "".join(letters.split())


def quoted(value: object) -> str:
    """A user's value for a message: in quotes, on one line, and cut if long."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value)[:81])
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'


def some(values: Iterable[object], limit: int = 5) -> str:
    """The first few values, quoted, and how many more there are."""
    items = list(values)
    shown = ", ".join(map(quoted, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"

"""Reads motifs from MEME, JASPAR and HOMER files."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit.files.text import decode, place_of, quoted, read_bytes

MAX_WIDTH = 100
USUAL_SITES = 20.0
"""How many sites stand behind frequencies that come without a count."""

_SUM_TOLERANCE = 0.02
_BASE_ROW = re.compile(r"([ACGTU])\s*[\s\[|:]", re.IGNORECASE)
_FORMATS = "Give a file in MEME's text format, or JASPAR's or HOMER's."

Line = tuple[str, str]
"""Where a line is, and its text."""


@dataclass(frozen=True, eq=False)
class Known:
    """`frequencies` has a row of A, C, G and T for each position."""

    id: str
    name: str
    frequencies: Floats
    sites: float


def read_motifs(path: Any) -> list[Known]:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Motifs must be the path of a file, got {type(path).__name__}.")
    place = place_of(path)
    text = decode(read_bytes(path), place).replace("\ufeff", "").replace("\x1a", "")
    lines = [
        (f"{place}, line {number}", line.strip())
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]
    if any(_opens_meme(line) for _, line in lines):
        _check_alphabet(lines)
        motifs = [_meme(block) for block in _blocks(lines, [_opens_meme(t) for _, t in lines])]
    elif lines and lines[0][1].startswith(">"):
        motifs = [_headed(block) for block in _blocks(lines, [t[0] == ">" for _, t in lines])]
    else:
        raise InputError(f"{place}: found no motif. {_FORMATS}")
    return motifs


def _opens_meme(line: str) -> bool:
    return line.split()[0] == "MOTIF"


def _blocks(lines: list[Line], opens: list[bool]) -> Iterator[list[Line]]:
    starts = [at for at, is_first in enumerate(opens) if is_first]
    return (lines[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))


def _check_alphabet(lines: list[Line]) -> None:
    for where, line in lines:
        found = re.fullmatch(r"ALPHABET\s*=\s*(\w+)", line)
        if found and found[1].upper() not in ("ACGT", "ACGU"):
            raise InputError(f"{where}: the alphabet is {quoted(found[1])}. Give motifs of DNA.")


def _meme(block: list[Line]) -> Known:
    where, (_, *words) = block[0][0], block[0][1].split()
    header = next((at for at, (_, t) in enumerate(block) if t.startswith("letter-prob")), None)
    if header is None or not words:
        raise InputError(
            f"{where}: a motif needs a name, and a letter-probability matrix after it. {_FORMATS}"
        )
    stated = dict(re.findall(r"(\w+)\s*=\s*(\S+)", block[header][1]))
    rows = []
    for line in block[header + 1 :]:
        if line[1][0] not in "0123456789." and not re.match(r"[-+]\d", line[1]):
            break
        rows.append(_position(line))
    if "w" in stated and _numbers((block[header][0], stated["w"])) != [len(rows)]:
        raise InputError(
            f"{block[header][0]}: w is {stated['w']}, but {len(rows)} rows follow. The file may "
            "be cut short: download it again."
        )
    sites = sum(_numbers((block[header][0], stated.get("nsites", "0")))) or USUAL_SITES
    # MEME's own output goes on with `width = 8`, and has no second name in old versions.
    name = words[1] if len(words) > 1 and words[1] != "width" else words[0]
    return _known(where, words[0], name, rows, sites)


def _headed(block: list[Line]) -> Known:
    """JASPAR has a row for each base, and HOMER one for each position."""
    (where, header), body = block[0], block[1:]
    fields = header[1:].strip().split("\t" if "\t" in header else None) or [""]
    bases = [match[1].upper().replace("U", "T") for _, t in body if (match := _BASE_ROW.match(t))]
    if not bases and len(fields) > 2 and re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", fields[2].strip()):
        name = fields[1].strip()
        short = re.split(r"[/,]", name)[0]
        return _known(where, name, short, [_position(line) for line in body], USUAL_SITES)
    if len(body) != 4 or (bases and sorted(bases) != list("ACGT")):
        raise InputError(
            f"{where}: this is no motif. JASPAR's has one row for each of A, C, G and T, and "
            f"HOMER's a threshold as the third field of its header. {_FORMATS}"
        )
    counts = {
        base: _numbers((at, re.sub(r"[\[\]|:]", " ", text[bool(bases) :])))
        for base, (at, text) in zip(bases or "ACGT", body, strict=True)
    }
    if len({len(row) for row in counts.values()}) > 1:
        raise InputError(
            f"{where}: its four rows differ in length. Give each a count per position."
        )
    rows = np.array([counts[base] for base in "ACGT"]).T
    totals = rows.sum(axis=1)
    if not totals.all():
        raise InputError(f"{where}: one of its positions has no counts. Remove that position.")
    sites = float(totals.mean()) if totals.max(initial=0) > 1 + _SUM_TOLERANCE else USUAL_SITES
    name = " ".join(field.strip() for field in fields[1:]).strip() or fields[0]
    return _known(where, fields[0].strip(), name, rows.tolist(), sites)


def _numbers(line: Line) -> list[float]:
    numbers = []
    for word in line[1].split():
        number = float(word) if re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", word) else -1
        if not 0 <= number < math.inf:
            raise InputError(f"{line[0]}: {quoted(word)} is no count or frequency. {_FORMATS}")
        numbers.append(number)
    return numbers


def _position(line: Line) -> list[float]:
    row = _numbers(line)
    if len(row) != 4 or abs(sum(row) - 1) > _SUM_TOLERANCE:
        raise InputError(
            f"{line[0]}: a position needs frequencies of A, C, G and T that sum to 1, but has "
            f"{len(row)} numbers that sum to {sum(row):g}. Correct the row."
        )
    return row


def _known(where: str, id: str, name: str, rows: list[list[float]], sites: float) -> Known:
    if not 1 <= len(rows) <= MAX_WIDTH:
        raise InputError(
            f"{where}: motif {quoted(id)} has {len(rows):,} positions, and 1 to {MAX_WIDTH} are "
            "allowed. Remove it."
        )
    matrix = np.array(rows)
    return Known(id, name, matrix / matrix.sum(axis=1, keepdims=True), sites)

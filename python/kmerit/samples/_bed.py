"""Reads BED and narrowPeak."""

import re
from dataclasses import dataclass

import numpy as np

from kmerit._errors import InputError
from kmerit.files.text import quoted
from kmerit.samples.windows import Positions, Windows

_NO_ROW = re.compile(r"\s*($|[#\x1a]|(track|browser)(\s|$))")
# R writes 100000 as 1e+05. A spreadsheet's 1.23E+08 has lost digits, and is refused.
_POSITION = re.compile(r"[0-9]{1,10}(\.0)?|[0-9](\.[0-9]+)?e\+0[0-9]")
_BLOCKS = re.compile(r"(\d+,)*\d+,? 0(,\d+)*,?")


@dataclass(frozen=True, eq=False)
class Peaks:
    """The rows of one file. `centres` holds each summit, or else the interval's middle."""

    place: str
    lines: list[int]
    names: list[str]
    intervals: Windows
    centres: Positions
    has_summits: bool

    def where(self, row: int) -> str:
        return f"{self.place}, line {self.lines[row]}"


def parse_bed(text: str, place: str) -> Peaks:
    rows = [
        (number, _cells(line))
        for number, line in enumerate(re.split(r"\r\n?|\n", text.replace("\ufeff", "")), 1)
        if not _NO_ROW.match(line)
    ]
    if rows and "abs_summit" in rows[0][1]:
        raise InputError(f"{place}: this is MACS's table, not BED. Give its narrowPeak file.")
    rows = [(number, cells) for number, cells in rows if any(cells) and not _is_header(cells)]
    if not rows:
        raise InputError(f"{place}: the file has no peaks. Check the step that wrote it.")
    spans = [_span(cells, f"{place}, line {number}") for number, cells in rows]
    starts, ends = np.array(spans, np.int64).T
    names = [
        cells[3] if cells[3:4] not in ([], [""], ["."]) else f"{cells[0]}:{start}-{end}"
        for (_, cells), (start, end) in zip(rows, spans, strict=True)
    ]
    contigs = np.array([cells[0] for _, cells in rows], object)
    reverse = np.array([cells[5:6] in (["-"], ["−"], ["–"], ["-1"]) for _, cells in rows])
    summits = _summits(rows, ends - starts, place)
    return Peaks(
        place,
        [number for number, _ in rows],
        names,
        Windows(contigs, starts, ends, reverse),
        np.where(summits < 0, (starts + ends) // 2, starts + summits),
        bool((summits >= 0).any()),
    )


def _cells(line: str) -> list[str]:
    """Split at tabs, as the format asks, or else as a person or a spreadsheet would."""
    for separator in ("\t", ";", ",", None):
        cells = [cell.strip().strip('"') for cell in line.strip(" \t").split(separator)]
        if len(cells) >= 3 and " " not in cells[0] + cells[1] + cells[2]:
            break
    return cells


def _is_header(cells: list[str]) -> bool:
    return len(cells) >= 3 and "start" in cells[1].lower() and not cells[2][:1].isdigit()


def _span(cells: list[str], where: str) -> tuple[int, int]:
    if len(cells) < 3:
        raise InputError(
            f"{where}: expected BED, but found {quoted(' '.join(cells))}. Give a contig, a start "
            "and an end, with tabs between."
        )
    for name, cell in zip(("start", "end"), cells[1:3], strict=True):
        if not _POSITION.fullmatch(cell) or not float(cell).is_integer():
            raise InputError(
                f"{where}: the {name} is {quoted(cell)}, which is no position. BED has a contig, "
                "then a start and an end as whole numbers from 0."
            )
    start, end = int(float(cells[1])), int(float(cells[2]))
    if end < start:
        raise InputError(
            f"{where}: the end, {end:,}, comes before the start, {start:,}. Swap them, and give "
            "the strand in column 6."
        )
    return start, end


def _summits(rows: list[tuple[int, list[str]]], lengths: Positions, place: str) -> Positions:
    """Column 10, if the file is narrowPeak: each summit from its peak's start, or -1."""
    none = np.full(len(rows), -1, np.int64)
    first = rows[0][1]
    if len(first) < 10 or _BLOCKS.fullmatch(" ".join(first[10:12])):
        return none
    summits = none.copy()
    for row, (number, cells) in enumerate(rows):
        cell = "".join(cells[9:10]).removesuffix(".0")
        if re.fullmatch(r"-1|[0-9]{1,10}", cell) and int(cell) <= lengths[row]:
            summits[row] = int(cell)
        elif "narrowpeak" in place.lower():
            raise InputError(
                f"{place}, line {number}: the summit, in column 10, is {quoted(cell)}. It must "
                f"count from the start of the peak, which has {lengths[row]:,} bases, or be -1."
            )
        else:
            return none
    return summits

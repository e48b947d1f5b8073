"""Which row of a table is its header, and which column names its rows."""

import re
from collections.abc import Sequence

from kmerit.samples._table import fold

Row = tuple[int, list[str]]
"""A line number and its cells."""

HEADER_SEARCH = 100  # rows

_THING = "isolate|strain|genome|assembly|accession|run|biosample|specimen|individual|library"
_TAG = "ids?|names?|no|number|code|identifier|accession"
# These are compared with a header's letters alone. PLINK's IID follows the family's FID.
_ALIASES = {"sample": (re.compile(r"samples?"), re.compile(r"sampleid"), re.compile(r"samplename"))}
_NO_LETTER = re.compile(r"[\W_]")
_SAMPLE = re.compile(rf"({_THING}|sample)s?({_TAG})?|ids?|names?|iid")
_SAMPLE_ELSEWHERE = re.compile(rf"({_THING}|sample)id|iid")


def key_position(headers: Sequence[str], keys: Sequence[str]) -> int | None:
    """Which of these columns names the rows. Each of `keys` is tried in turn."""
    folded = [fold(header) for header in headers]
    letters = [_NO_LETTER.sub("", header) for header in folded]
    for key in map(fold, keys):
        if key in folded:
            return folded.index(key)
        for alias in _ALIASES.get(key, ()):
            if found := _matching(alias, letters):
                return found[0]
        # Further right, a column such as "strain" could be a label.
        if key == "sample" and _matching(_SAMPLE, letters[:1]):
            return 0
    if "sample" in keys and len(found := _matching(_SAMPLE_ELSEWHERE, letters)) == 1:
        return found[0]
    # pandas saves an unnamed index under this name.
    return headers.index("__index_level_0__") if "__index_level_0__" in headers else None


def header_row(rows: Sequence[Row], keys: Sequence[str], *, strict: bool = False) -> Row | None:
    """The header among filled rows. Unless `strict`, that of R's row names will do."""
    top = rows[:HEADER_SEARCH]
    # A title can hold the key too, but is narrower than the header.
    for row in sorted(top, key=filled, reverse=True):
        if key_position(_from_first_filled(row[1]), keys) is not None:
            return row
    # R and pandas leave the header of the row names empty, or R leaves it out.
    if len(top) > 1 and len(top[0][1]) > 1 and not top[0][1][0] and top[1][1][0]:
        return top[0]
    return top[0] if top and not strict and lacks_row_names(top[0], top[1:], keys) else None


def lacks_row_names(header: Row, body: Sequence[Row], keys: Sequence[str]) -> bool:
    """Whether each row starts with a name that has no header, as ``write.table`` saves them."""
    headers = header[1]
    if len(body) < 2 or any(len(cells) != len(headers) + 1 for _, cells in body):
        return False
    if len({cells[0] for _, cells in body} - {""}) < len(body):
        return False
    key = key_position(headers, keys)
    if key is None:
        return True
    # The header may instead lack its last name, or each row end in a separator.
    pairs = [(cells[0], cells[key + 1]) for _, cells in body]
    is_numbered = all(first.isdigit() for first, _ in pairs) and any(c[-1] for _, c in body)
    are_distinct = len({name for _, name in pairs}) == len(body)
    return all(first == name for first, name in pairs) or (is_numbered and are_distinct)


def filled(row: Row) -> int:
    return sum(map(bool, row[1]))


def _matching(pattern: re.Pattern[str], headers: Sequence[str]) -> list[int]:
    return [position for position, header in enumerate(headers) if pattern.fullmatch(header)]


def _from_first_filled(cells: list[str]) -> list[str]:
    return cells[next(position for position, cell in enumerate(cells) if cell) :]

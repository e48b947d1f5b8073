"""Options that say which features are screened, and what is known of them beforehand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from kmerit._errors import InputError
from kmerit._options import checks
from kmerit._options.checks import Names
from kmerit._options.declare import Group, option, whole

SEARCHED = ("gapped", "iupac", "anchored", "pairs")
FAMILIES = ("exact", *SEARCHED, "burden")


def _families(name: str, features: Names) -> list[str]:
    given = (family.strip() for item in checks.names(features) for family in item.split(","))
    return sorted({checks.one_of(name, family, FAMILIES) for family in given}, key=FAMILIES.index)


def _whole_set(name: str, values: int | Sequence[int]) -> tuple[int, ...]:
    given = values if isinstance(values, Iterable) else [values]
    if not (distinct := {checks.whole(name, value) for value in given}):
        raise InputError(f"{name} needs at least one value.")
    return tuple(sorted(distinct))


def _typed_numbers(text: str) -> tuple[int, ...]:
    if not all(number.strip().isdigit() for number in text.split(",")):
        raise ValueError("give whole numbers with commas between.")
    return tuple(map(int, text.split(",")))


@dataclass(frozen=True, eq=False)
class Extents(Group):
    """How far each searched family reaches. A search checks the limits of its own family's."""

    max_length: int = whole("iupac: the most letters in a word.", 12)
    max_degenerate: int = whole("iupac: the most letters that are not A, C, G or T.", 1)
    gapped_bases: int = whole("gapped: the bases in a word.", 6)
    gapped_span: int = whole("gapped: the letters that they lie within.", 10)
    half_length: int = whole("gapped: the bases in each half of a word with a spacer.", 3)
    max_spacer: int = whole("gapped: the most letters between the halves.", 20)
    anchored_length: int = whole("anchored: the most bases in a word.", 6)
    anchored_ranges: Sequence[int] = option(
        "N,M",
        "anchored: the numbers of starts in a range.",
        (1, 3, 7),
        check=_whole_set,
        parse=_typed_numbers,
    )


@dataclass(frozen=True, eq=False)
class FamilyOptions(Extents):
    features: Names = option(
        "FAMILIES", f"The families of features: any of {','.join(FAMILIES)}.", check=_families
    )
    budget: int | None = whole("The most features that the search of a family may visit.", None, 1)


@dataclass(frozen=True, eq=False)
class CodataOptions(Group):
    codata: Any = option(
        "TABLE", "Facts about features, in a table with a column `feature`.", file="read"
    )
    codata_column: Names = option(
        "NAME[:TYPE]",
        "The co-data to use: a column or a built-in source, as groups, increasing or decreasing.",
        repeatable=True,
    )
    genes: Any = option("FILE", "Names of genes, one per line, to use as co-data.", file="read")

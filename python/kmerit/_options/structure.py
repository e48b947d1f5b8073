"""Options that allow for population structure."""

from dataclasses import dataclass
from typing import Any

from kmerit._options import checks
from kmerit._options.declare import Group, choice, option, whole

# Fewer cannot reach a family-wise level of 0.05.
MIN_PERMUTATIONS, MAX_PERMUTATIONS = 19, 100_000


def _permutations(name: str, count: int) -> int:
    return count and checks.whole(name, count, MIN_PERMUTATIONS, MAX_PERMUTATIONS)


@dataclass(frozen=True, eq=False)
class StructureOptions(Group):
    adjust: str | None = choice(
        ("pcs", "lmm"), "Allow for kinship, by principal components or by a mixed model."
    )
    components: int = whole("How many principal components.", 10, 1)
    strata: str | None = option("COLUMN", "Compare within these groups, such as lineages.")
    permutations: int = option(
        "N",
        "Permute the labels this often, for a family-wise threshold in the summary.",
        0,
        check=_permutations,
        parse=int,
    )
    condition: Any = option(
        "FEATURES",
        "Take these features as covariates: a list, or the output of scan or loci.",
        file="read",
    )

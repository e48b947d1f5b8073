"""Options for finding the independent causes."""

from dataclasses import dataclass

from kmerit._options.checks import PathLike
from kmerit._options.declare import Group, option


@dataclass(frozen=True, eq=False)
class LociOptions(Group):
    members: PathLike | None = option(
        "FILE", "Write every run of every credible set.", file="written"
    )

"""Which features are screened, with every default settled."""

from dataclasses import dataclass
from typing import Self

from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import lengths, names
from kmerit._options.features import Extents
from kmerit.features.families import Parsed, parse
from kmerit.index.inputs import Inputs
from kmerit.samples import read_list


@dataclass(frozen=True)
class Features:
    """`only` replaces the families."""

    families: list[str]
    lengths: list[int]
    pair_lengths: list[int] | None
    stranded: bool
    only: list[Parsed] | None
    extents: Extents
    budget: int | None

    @classmethod
    def of(cls, inputs: Inputs, options: Options) -> Self:
        stranded, listed = inputs.strandedness(options.stranded), None
        if options.only is not None:
            listed = parse(read_list(options.only), stranded=stranded)
            if not listed:
                raise InputError("--only lists no feature. Give one per line.")
        chosen = cls(
            names(options.features) or ["exact"],
            inputs.lengths(options.k),
            None if options.k is None else lengths(options.k),
            stranded,
            listed,
            Extents.of(options),
            options.budget,
        )
        if chosen.searched and listed is not None:
            raise InputError("--only lists the features, of any family. Drop --features.")
        if chosen.searched and inputs.saved is not None:
            raise InputError(
                "An index holds exact k-mers only. Drop --features, or give the sequences to "
                f"search for {chosen.searched[0]} features."
            )
        return chosen

    @property
    def searched(self) -> list[str]:
        return [family for family in self.families if family != "exact"]

"""The options of a screen."""

from dataclasses import dataclass

from kmerit._errors import InputError
from kmerit._options.screening import RankingOptions
from kmerit.association.cells import Priors


@dataclass(frozen=True, eq=False)
class Screening(RankingOptions, Priors):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.causal_prior is not None and self.prior == "empirical":
            raise InputError("--prior empirical estimates Q0 itself. Drop --causal-prior.")

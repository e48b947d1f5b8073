"""The options that `train` and `evaluate` share."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from kmerit._checks import Lengths, Names
from kmerit._errors import InputError
from kmerit.features.families import Extents
from kmerit.files.writing import PathLike
from kmerit.models.settings import METHODS, StopAt

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    """Each is described in `kmerit.train`."""

    samples: Any = None
    label: Names = None
    positive: object = None
    negative: object = None
    matrix: Any = None
    k: Lengths | None = None
    features: Names = None
    stranded: bool = False
    min_frequency: float = 0.0
    max_length: int = Extents.max_length
    max_degenerate: int = Extents.max_degenerate
    gapped_bases: int = Extents.gapped_bases
    gapped_span: int = Extents.gapped_span
    half_length: int = Extents.half_length
    max_spacer: int = Extents.max_spacer
    anchored_length: int = Extents.anchored_length
    anchored_ranges: Sequence[int] = Extents.anchored_ranges
    budget: int | None = None
    min_quality: int | None = None
    min_depth: int | None = None
    class_prior: float = 0.5
    sought: float = 10
    causal_prior: float | None = None
    plain_sum: bool = False
    select: int | None = None
    prevalence: float | None = None
    stop_at: StopAt = None
    covariate: Names = None
    codata: Any = None
    codata_column: Names = None
    eb_method: str | None = None
    reference: Any = None
    gff: Any = None
    genes: Any = None
    threads: int | None = None
    memory: str | int | None = None
    temp_dir: PathLike | None = None
    scheduler: str | None = None
    client: Any = None
    seed: int = 0

    @property
    def extents(self) -> Extents:
        return Extents(**{field.name: getattr(self, field.name) for field in fields(Extents)})

    def refuse(self, names: str, reason: str) -> None:
        """Refuse any of the options `names` that is set: it would have no effect."""
        for name in names.split():
            value, default = getattr(self, name), getattr(Options, name)
            if (value is not None) if default is None else (value != default):
                raise InputError(f"{_flag(name)} {reason}. Leave it out.")

    def check_methods(self, methods: list[str]) -> None:
        """Refuse options that none of `methods` takes, or that the kind of input does not."""
        for name, takers in _TAKERS.items():
            if not set(methods) & set(takers):
                self.refuse(name, f"is for --method {' or '.join(takers)}")
        if not set(methods) <= set(_TAKERS["covariate"]):
            self.refuse("covariate", "is for --method ridge or enet only")
        if self.matrix is not None:
            self.refuse(f"{FEATURES} {READS} reference gff genes", "is for DNA, not a matrix")
            if "bayes" not in methods:
                self.refuse(SCREEN, "is for the screen, which on a matrix only bayes uses")


FEATURES = f"k features stranded budget {' '.join(field.name for field in fields(Extents))}"
READS = "min_quality min_depth"
SCREEN = "min_frequency class_prior sought causal_prior"
CODATA = "codata codata_column reference gff genes"

_TAKERS = {
    "plain_sum stop_at": ("bayes",),
    "select": ("bayes", "ridge", "enet"),
    "covariate": ("ridge", "enet"),
    "eb_method": ("ridge",),
    CODATA: METHODS[1:],
}


def takes_options(function: F) -> F:
    """Show each of `Options` in the signature of a function that takes them as ``**options``."""
    signature = inspect.signature(function)
    parameters = [*list(signature.parameters.values())[:-1]]
    parameters += inspect.signature(Options).parameters.values()
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return function


def _flag(name: str) -> str:
    return "-k" if name == "k" else f"--{name.replace('_', '-')}"

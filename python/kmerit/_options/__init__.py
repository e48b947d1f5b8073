"""Every option, declared once: its default, its check and its help.

Signatures, docstrings and flags are all made from these. Nothing here imports NumPy, so that
``kmerit --help`` is quick.
"""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any, TypeVar

from kmerit._errors import InputError
from kmerit._options import (
    features,
    genes,
    index,
    loci,
    models,
    motifs,
    samples,
    screening,
    structure,
    variants,
)
from kmerit._options.declare import Group, Option

T = TypeVar("T")

_GROUPS: dict[str, type[Group]] = {
    "SAMPLES": samples.SampleOptions,
    "LABELS": samples.LabelOptions,
    "COVARIATES": samples.CovariateOptions,
    "MATRIX": samples.MatrixOptions,
    "KMERS": index.KmerOptions,
    "READS": index.ReadOptions,
    "SCALING": index.ScalingOptions,
    "INDEX": index.IndexOptions,
    "FAMILIES": features.FamilyOptions,
    "CODATA": features.CodataOptions,
    "REFERENCE": genes.ReferenceOptions,
    "SCREEN": screening.ScreenOptions,
    "RANKING": screening.RankingOptions,
    "RUN": screening.RunOptions,
    "STRUCTURE": structure.StructureOptions,
    "BACKGROUND": motifs.BackgroundOptions,
    "MOTIFS": motifs.MotifOptions,
    "FIT": models.FitOptions,
    "DECISION": models.DecisionOptions,
    "PREDICT": models.PredictOptions,
    "EVALUATE": models.EvaluateOptions,
    "NAMING": genes.NamingOptions,
    "GENE_FILES": genes.GeneOutputOptions,
    "PEAKS": motifs.PeakOptions,
    "SITES": motifs.SiteOptions,
    "LOCI": loci.LociOptions,
    "VARIANTS": variants.VariantOptions,
}


@dataclass(frozen=True, eq=False, repr=False)
class Options(
    samples.SampleOptions,
    samples.LabelOptions,
    samples.CovariateOptions,
    samples.MatrixOptions,
    index.KmerOptions,
    index.ReadOptions,
    index.ScalingOptions,
    index.IndexOptions,
    features.FamilyOptions,
    features.CodataOptions,
    genes.ReferenceOptions,
    screening.ScreenOptions,
    screening.RankingOptions,
    screening.RunOptions,
    screening.OutputOptions,
    structure.StructureOptions,
    motifs.BackgroundOptions,
    motifs.MotifOptions,
    models.FitOptions,
    models.DecisionOptions,
    models.PredictOptions,
    models.EvaluateOptions,
    genes.NamingOptions,
    genes.GeneOutputOptions,
    motifs.PeakOptions,
    motifs.SiteOptions,
    loci.LociOptions,
    variants.VariantOptions,
):
    """The checked options of one call. `given` has those that the caller changed, as given."""

    given: Any = ()

    def refuse(self, names: str, reason: str) -> None:
        """Refuse any of these options, or groups of them, that is set: it would have no effect."""
        for name in expand(names):
            if name in self.given:
                raise InputError(f"{flags(name)[-1]} {reason}. Leave it out.")


_FIELDS = {each.name: each for each in fields(Options) if each.metadata}


def declared(name: str) -> Option:
    option: Option = _FIELDS[name].metadata["option"]
    return option


def file_use(name: str) -> str | None:
    return declared(name).file if name in _FIELDS else None


def flags(name: str) -> list[str]:
    own = declared(name).flags
    return [f"--{name.replace('_', '-')}"] if own is None else own.split()


def expand(names: str) -> list[str]:
    """The options meant by these names of options and of groups, with spaces between."""
    groups = ([f.name for f in fields(_GROUPS[n])] if n.isupper() else [n] for n in names.split())
    return list(dict.fromkeys(name for group in groups for name in group))


def checked(name: str, value: T) -> T:
    """Apply an option's check where it arrives another way, as an estimator's parameter does."""
    check = declared(name).check
    if check is None or (value is None and _FIELDS[name].default is None):
        return value
    result: T = check(name, value)
    return result


class Takes:
    """The options of one command, by name or by group, and any defaults of its own.

    It decorates a function whose last parameter is ``options``. Callers see a keyword for each
    option in its place, and each one's help at the end of the docstring's parameters.
    """

    def __init__(self, names: str, **defaults: Any) -> None:
        self.defaults: dict[str, Any] = {name: _FIELDS[name].default for name in expand(names)}
        self.defaults |= defaults

    def __call__(self, function: Callable[..., T]) -> Callable[..., T]:
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> T:
            own = {name: keywords.pop(name) for name in self.defaults if name in keywords}
            options = self.options(**own)
            with index.small_heaps(options.memory):
                return function(*arguments, **keywords, options=options)

        signature = inspect.signature(function)
        parameters = [*signature.parameters.values()][:-1] + [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=_FIELDS[name].type
            )
            for name, default in self.defaults.items()
        ]
        call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        before, heading, after = (inspect.getdoc(function) or "").partition("\n\nReturns\n")
        call.__doc__ = "\n".join([before, *map(self._entry, self.defaults)]) + heading + after
        return call

    def options(self, **given: Any) -> Options:
        changed = {name: v for name, v in given.items() if not _same(v, self.defaults[name])}
        return Options(**self.defaults | given, given=changed)

    def _entry(self, name: str) -> str:
        default, option = self.defaults[name], declared(name)
        kind = "optional" if default is None else f"default={default!r}"
        if option.choices:
            kind = f"{{{', '.join(map(repr, option.choices))}}}, {kind}"
        text = option.help + " A list gives several." * option.repeatable
        return f"{name} : {kind}\n{textwrap.indent(textwrap.fill(text, 92), '    ')}"


def _same(value: Any, default: Any) -> bool:
    """Only plain values are compared: ``==`` on a frame gives a frame."""
    if default is None:
        return value is None or (isinstance(value, list | tuple) and not value)
    return isinstance(value, str | float | int | tuple) and bool(value == default)

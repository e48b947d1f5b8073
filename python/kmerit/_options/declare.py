"""How an option is declared: as a field of a `Group`, with its default, its check and its help."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal, Self

from kmerit._options import checks

Check = Callable[[str, Any], Any]
"""Takes an option's name and value. Refuses the value, or returns it in its plain form."""


@dataclass(frozen=True)
class Option:
    """What is known of an option besides its name and default.

    Attributes
    ----------
    help : str
        For the docstring and for ``--help``.
    metavar : str or None
        How ``--help`` shows its value; None for a switch or for `choices`.
    parse : callable
        From the command line's text to the value.
    repeatable : bool
        Whether the command line takes it several times, as a tuple.
    flags : str or None
        Where they are not ``--its-name``. Empty keeps it off the command line.
    file : {"read", "written"} or None
        What happens to the files that it names. No command may write over another of its files.
    """

    help: str
    metavar: str | None = None
    check: Check | None = None
    parse: Callable[[str], Any] = str
    choices: Sequence[str] = ()
    repeatable: bool = False
    flags: str | None = None
    file: Literal["read", "written"] | None = None


def option(metavar: str | None, help: str, default: Any = None, **more: Any) -> Any:
    return field(default=default, metadata={"option": Option(help, metavar, **more)})


def switch(help: str, default: bool | None = False, **more: Any) -> Any:
    return option(None, help, default, **more)


def whole(help: str, default: int | None, least: int = 0, most: int = checks.LARGEST) -> Any:
    check = partial(checks.whole, least=least, most=most)
    return option("N", help, default, check=check, parse=int)


def real(help: str, default: float | None, check: Check) -> Any:
    return option("X", help, default, check=check, parse=float)


def choice(choices: Sequence[str], help: str, default: str | None = None) -> Any:
    check = partial(checks.one_of, choices=choices)
    return option(None, help, default, check=check, choices=choices)


@dataclass(frozen=True, eq=False)
class Group:
    """Options that commands take together. Making one checks each value that is not None."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value, declared = getattr(self, each.name), each.metadata.get("option")
            if declared and declared.check and not (value is None and each.default is None):
                object.__setattr__(self, each.name, declared.check(each.name, value))

    @classmethod
    def of(cls, options: "Group", **more: Any) -> Self:
        """The part of `options` that this class has fields for, with `more` in place of some."""
        shared = {f.name: getattr(options, f.name) for f in fields(cls) if hasattr(options, f.name)}
        return cls(**shared | more)

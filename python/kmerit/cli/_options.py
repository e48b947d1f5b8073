"""Flags, made from the options' declarations."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Any, TypeVar

import click

from kmerit._options import Takes, declared, flags

F = TypeVar("F", bound=Callable[..., Any])


def options(*taken: Takes | str) -> Callable[[F], F]:
    """Add the options of a command, or others by name."""
    each = (Takes(item) if isinstance(item, str) else item for item in taken)
    defaults = {name: default for takes in each for name, default in takes.defaults.items()}

    def decorate(function: F) -> F:
        for name, default in reversed(defaults.items()):
            function = _flag(name, default)(function) if flags(name) else function
        return function

    return decorate


def refuse_repeats(command: click.Command, arguments: list[str]) -> None:
    """Of an option that takes one value, click would keep the last and drop the rest."""
    parameters = [copy(parameter) for parameter in command.params]
    single = [each for each in parameters if isinstance(each, click.Option) and not each.multiple]
    for option in single:
        option.multiple = True
    probe, found = click.Command(command.name, params=parameters), dict[str, Any]()
    with suppress(click.UsageError):  # The real parsing reports it, with the command's usage.
        found = probe.make_parser(click.Context(probe)).parse_args(list(arguments))[0]
    for option in single:
        if len(values := dict.fromkeys(found.get(option.name or "") or ())) > 1:
            spelled = "/".join([option.opts[-1], *option.secondary_opts])
            listed = "" if option.is_flag else f", as {' and '.join(map(repr, values))}"
            raise click.UsageError(f"{spelled} is given more than once{listed}. Give it once.")


def _flag(name: str, default: Any) -> Callable[[F], F]:
    option, settings = declared(name), dict[str, Any]()
    text = option.help + " Repeatable." * option.repeatable
    if option.choices:
        settings["type"] = click.Choice(option.choices, case_sensitive=False)
    elif option.metavar:
        settings["type"] = option.parse
    else:
        settings["is_flag"] = True
    if default is not None and "type" in settings:
        shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
        text += f" [default: {shown}]"
    # An option that is not set is left out of the call, so that the function's default applies.
    return click.option(
        *flags(name),
        metavar=option.metavar,
        help=text,
        default=None,
        multiple=option.repeatable,
        **settings,
    )

"""The one exception that bad input raises."""

import warnings
import weakref
from contextvars import ContextVar


class InputError(ValueError):
    """Input that kmerit cannot use. The message names the place, the cause and the remedy."""

    __module__ = "kmerit"


class Caveats:
    """Collects the warnings given in this context, for as long as it lives."""

    def __init__(self) -> None:
        self.messages: list[str] = []
        _listener.set(weakref.ref(self))


_listener: ContextVar[weakref.ref[Caveats]] = ContextVar("listener")


def warn(message: str) -> None:
    reference = _listener.get(None)
    if reference and (caveats := reference()) and message not in caveats.messages:
        caveats.messages.append(message)
    warnings.warn(message, stacklevel=3)

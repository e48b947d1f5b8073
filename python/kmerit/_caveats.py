"""Warnings about the user's data, which a report must repeat: it is read without the terminal."""

import warnings
import weakref
from contextvars import ContextVar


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

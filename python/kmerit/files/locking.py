"""Keeping two runs that read a file and then replace it from losing each other's work."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

from kmerit.files.writing import PathLike

_held: ContextVar[frozenset[str]] = ContextVar("held", default=frozenset())


@dataclass(frozen=True)
class Version:
    """A file as it was at one moment. Replacing it gives another version."""

    path: str
    stamp: tuple[int, int, int] | None

    @classmethod
    def of(cls, path: PathLike) -> Self:
        stamp = None
        with suppress(OSError):
            status = os.stat(path)
            stamp = status.st_ino, status.st_size, status.st_mtime_ns
        return cls(os.path.realpath(path), stamp)


@contextmanager
def locked(path: PathLike, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Wait until no other run holds this file, and hold it. The lock dies with its process.

    A missing file, or one on a file system without locks, is not held. Compare a `Version` too.
    """
    real, held = os.path.realpath(path), _held.get()
    descriptor = None if real in held or not os.path.isfile(real) else _lock(real, on_wait)
    token = _held.set(held | {real})
    try:
        yield
    finally:
        _held.reset(token)
        if descriptor is not None:
            os.close(descriptor)


def _lock(path: str, on_wait: Callable[[], None]) -> int | None:
    with suppress(OSError):
        while True:
            # NFS grants an exclusive lock only to a writer.
            with open(path, "r+b" if os.access(path, os.W_OK) else "rb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    on_wait()
                    fcntl.flock(file, fcntl.LOCK_EX)
                # The run before may have put a new file there, which has a lock of its own.
                if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                    return os.dup(file.fileno())
    return None

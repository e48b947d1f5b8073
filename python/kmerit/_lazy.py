"""Public names load on first use, so that no command waits for a library that it does not need."""

import sys
from collections.abc import Callable
from importlib import import_module

from kmerit._cpu import check_cpu


def on_first_use(
    package: str, **homes: str
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`, given the module that holds each name."""

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        check_cpu()
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return load, lambda: sys.modules[package].__all__

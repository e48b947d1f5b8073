"""Public names load on first use, so that no command waits for a library that it does not need."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

from kmerit._core import CPU_RUNS_POLARS
from kmerit._errors import InputError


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


def check_cpu() -> None:
    """Call this before anything imports Polars."""
    if not CPU_RUNS_POLARS and find_spec("_polars_runtime_compat") is None:
        raise InputError(
            "This CPU lacks AVX2, which the default build of Polars needs. Install kmerit with "
            'its compat extra, such as pip install ".[compat]" in a clone.'
        )

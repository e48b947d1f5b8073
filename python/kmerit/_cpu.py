"""A message in place of the illegal instruction that Polars would meet on an older CPU."""

from importlib.util import find_spec

from kmerit._core import CPU_RUNS_POLARS
from kmerit._errors import InputError


def check_cpu() -> None:
    """Call this before anything imports Polars."""
    if not CPU_RUNS_POLARS and find_spec("_polars_runtime_compat") is None:
        raise InputError(
            "This CPU lacks AVX2, which the default build of Polars needs. Install kmerit with "
            'its compat extra, such as pip install ".[compat]" in a clone.'
        )

"""Keeping BLAS to one thread."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401 - SciPy's own BLAS must be loaded for the controller to find it.
from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    """Pin BLAS: its rounding depends on the thread count, and can steer a search."""
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit

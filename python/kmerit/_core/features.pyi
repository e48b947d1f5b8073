from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .samples import Samples

def search_family(
    samples: Samples,
    family: str,
    rows: Sequence[Sequence[int]],
    k: Sequence[int],
    stranded: bool,
    extents: object,
    top: int,
    class_prior: float,
    sought: float,
    causal_prior: float | None,
    shape: tuple[float, float],
    min_count: int,
    budget: int | None,
    threads: int,
) -> list[dict[str, Any]]:
    """The fields of one ``Found`` per length. `rows` lists class A's samples, then class B's."""

def parse_features(spellings: Sequence[str], stranded: bool) -> list[tuple[str, str, int]]:
    """Each feature's canonical spelling, family and length."""

def feature_presence(
    samples: Samples, spellings: Sequence[str], stranded: bool, threads: int
) -> NDArray[np.uint64]: ...

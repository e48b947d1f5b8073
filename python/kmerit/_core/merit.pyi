from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def score_cells(
    n_a: NDArray[np.float64],
    n_b: NDArray[np.float64],
    total_a: float,
    total_b: float,
    class_prior: float,
    causal_prior: float,
    shape: tuple[float, float],
    threads: int,
) -> dict[str, NDArray[np.float64]]:
    """score, merit, log_evidence, p_causal, log_odds_present and log_odds_absent.

    Counts may be fractional. `shape` is the Beta prior's; (1, 1) is the paper's.
    """

def fisher_cells(
    n_a: NDArray[np.uint32], n_b: NDArray[np.uint32], total_a: int, total_b: int, threads: int
) -> NDArray[np.float64]:
    """log10 of the two-sided p of Fisher's exact test."""

def score_tables(
    counts: Sequence[NDArray[np.uint32]], priors: Sequence[NDArray[np.float64]]
) -> dict[str, NDArray[np.float64]]:
    """Both of the above, where each row has its own totals and priors.

    Takes checked columns: (n_a, n_b, total_a, total_b) and (class_prior, causal_prior).
    """

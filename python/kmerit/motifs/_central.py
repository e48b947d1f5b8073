"""Whether sites gather at the middle of their samples, after CentriMo (Bailey & Machanick 2012)."""

import numpy as np

from kmerit.samples.windows import Positions

_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7])


def central_log10_p(starts: Positions, width: int, lengths: Positions) -> float:
    """Of one site per sample: the best binomial test of central regions, times their number."""
    places = lengths - width + 1
    # The share of a sample's places that are at least as central as its site.
    shares = (np.abs(2 * starts - (places - 1)) + 1) / places
    least = min(_log_tail(int((shares <= share).sum()), len(shares), share) for share in _SHARES)
    return min(float((least + np.log(len(_SHARES))) / np.log(10)), 0.0)


def _log_tail(count: int, trials: int, rate: float) -> float:
    log_factorials = np.concatenate([[0], np.cumsum(np.log(np.arange(1, trials + 1)))])
    hits = np.arange(count, trials + 1)
    ways = log_factorials[-1] - log_factorials[hits] - log_factorials[trials - hits]
    return float(
        np.logaddexp.reduce(ways + hits * np.log(rate) + (trials - hits) * np.log1p(-rate))
    )

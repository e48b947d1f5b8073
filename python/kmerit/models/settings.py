"""The options that shape a fit, checked once and before the work."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmerit._bits import logit
from kmerit._checks import check_probability, one_of, whole
from kmerit._errors import InputError
from kmerit.resources.running import thread_count

METHODS = ("bayes", "ridge", "enet", "forest")
EB_METHODS = ("moments", "laplace", "gibbs", "variational")

StopAt = str | Sequence[float] | None


@dataclass(frozen=True)
class Decision:
    """The options that apply to a model that is fitted already."""

    prevalence: float | None = None
    stop_at: tuple[float, float] | None = None

    def shift(self, frequency: float) -> float:
        """The change in prior log odds from a training set with this share of class A."""
        return 0.0 if self.prevalence is None else logit(self.prevalence) - logit(frequency)


def decision(prevalence: float | None, stop_at: StopAt) -> Decision:
    """Check the two options as users give them."""
    check_probability("prevalence", prevalence)
    prevalence = None if prevalence is None else float(prevalence)
    if stop_at is None:
        return Decision(prevalence)
    try:
        low, high = sorted(map(float, stop_at.split(",") if isinstance(stop_at, str) else stop_at))
    except (TypeError, ValueError):
        low = high = np.nan
    if not 0 <= low < high <= 1:
        raise InputError(
            f"stop_at must be two different probabilities, such as 0.001,0.999; got {stop_at!r}."
        )
    return Decision(prevalence, (low, high))


@dataclass(frozen=True)
class Settings:
    """What every method may need besides the data."""

    select: int | None = None
    plain_sum: bool = False
    eb_method: str | None = None
    seed: int = 0
    threads: int = 1

    def __post_init__(self) -> None:
        if self.select is not None:
            whole("select", self.select, 1)
        if self.eb_method is not None:
            one_of("eb_method", self.eb_method, EB_METHODS)
        whole("seed", self.seed, 0, 2**64 - 1)

    @property
    def random_state(self) -> int:
        """The seed, within scikit-learn's range."""
        return self.seed % 2**32


def job_threads(n_jobs: int | None) -> int:
    """Resolve scikit-learn's ``n_jobs``, where −1 is all the CPUs and −2 all but one."""
    if n_jobs is not None and n_jobs < 0:
        return max(1, thread_count(None) + 1 + n_jobs)
    return thread_count(n_jobs)

"""The options that shape a fit, checked once and before the work."""

from dataclasses import dataclass
from typing import cast

from kmerit._bits import logit
from kmerit._options.models import DecisionOptions, FitOptions, StopAt
from kmerit._options.screening import RunOptions
from kmerit.resources.running import thread_count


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
    given = DecisionOptions(prevalence, stop_at)
    return Decision(given.prevalence, cast("tuple[float, float] | None", given.stop_at))


@dataclass(frozen=True, eq=False)
class Settings(FitOptions, RunOptions):
    """What every method may need besides the data."""

    threads: int = 1

    @property
    def random_state(self) -> int:
        """The seed, within scikit-learn's range."""
        return self.seed % 2**32


def job_threads(n_jobs: int | None) -> int:
    """Resolve scikit-learn's ``n_jobs``, where −1 is all the CPUs and −2 all but one."""
    if n_jobs is not None and n_jobs < 0:
        return max(1, thread_count(None) + 1 + n_jobs)
    return thread_count(n_jobs)

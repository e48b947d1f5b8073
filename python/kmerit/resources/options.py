"""The options that say how work runs. No result depends on them."""

import os
from copy import copy
from typing import Any, Self

from kmerit._errors import InputError
from kmerit._options.index import ScalingOptions
from kmerit.files.writing import PathLike
from kmerit.resources.budget import Budget
from kmerit.resources.cluster import Cluster, OwnThreads
from kmerit.resources.running import thread_count


class Resources:
    """Whatever cannot work is refused here, before any input is read."""

    def __init__(
        self,
        threads: int | None = None,
        memory: str | int | None = None,
        temp_dir: PathLike | None = None,
        scheduler: str | None = None,
        client: Any = None,
    ) -> None:
        self.threads, self.temp_dir = threads, temp_dir
        if temp_dir is not None and not (os.path.isdir(temp_dir) and os.access(temp_dir, os.W_OK)):
            raise InputError(f"{temp_dir}: --temp-dir must be a folder that you can write in.")
        self.cluster = None if scheduler is None and client is None else Cluster(scheduler, client)
        self.budget = Budget.of(memory)

    @classmethod
    def of(cls, given: ScalingOptions) -> Self:
        return cls(given.threads, given.memory, given.temp_dir, given.scheduler, given.client)

    def local(self) -> Self:
        """The same, without the cluster."""
        other = copy(self)
        other.cluster = None
        return other

    @property
    def n_threads(self) -> int:
        count = thread_count(self.threads)
        return count if self.cluster is None else OwnThreads(count)

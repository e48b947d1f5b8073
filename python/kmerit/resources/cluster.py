"""Running tasks on dask.distributed, which does the scheduling, retries and transport."""

import pickle
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from kmerit import _core
from kmerit._errors import InputError

Item = TypeVar("Item")
T = TypeVar("T")


class OwnThreads(int):
    """This process's thread count. It reaches a worker as 1, since Dask gives a task one thread."""

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (1,)


class Cluster:
    """The user's client, or one of our own that closes with this object."""

    def __init__(self, scheduler: str | None, client: Any) -> None:
        if scheduler is not None and client is not None:
            raise InputError("Give a scheduler or a client, not both.")
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "A cluster needs Dask. Install kmerit with its cluster extra, such as "
                'pip install ".[cluster]" in a clone.'
            ) from None
        if client is None:
            try:
                client = Client(scheduler, set_as_default=False)  # type: ignore[no-untyped-call]
            except (OSError, ValueError, TypeError) as error:
                raise InputError(
                    f"{scheduler}: cannot reach a Dask scheduler there: {error}. Give the address "
                    "that `dask scheduler` prints, such as tcp://node1:8786."
                ) from None
            weakref.finalize(self, client.close)
        elif not isinstance(client, Client):
            raise InputError(f"client must be a distributed.Client, got {type(client).__name__}.")
        self._client: Any = client

    def lanes(self) -> int:
        """How many tasks can run at once now."""
        return max(1, sum(self._client.nthreads().values()))

    def map(self, work: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
        """Apply `work` to each item on the workers, and yield the results in order."""
        from distributed import KilledWorker

        client = self._client
        if not client.nthreads():
            warnings.warn("The Dask cluster has no worker yet. Waiting for one.", stacklevel=2)
        # A task and not scattered data, so that Dask can make it again if its worker dies.
        shared = client.submit(_unpack, _core.__version__, pickle.dumps(work), pure=False)
        futures = deque(
            client.map(_apply, [pickle.dumps(item) for item in items], work=shared, pure=False)
        )
        try:
            while futures:
                yield futures.popleft().result()
        except KilledWorker as error:
            raise InputError(
                f"Workers keep dying on one task, probably for lack of memory: {error}"
            ) from None
        finally:
            if futures and client.status == "running":
                client.cancel(list(futures))


def task_room() -> int | None:
    """On a worker with a memory limit: the bytes that one task may take."""
    from distributed import get_worker

    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    # Dask starts to spill and pause well below the limit.
    return limit // worker.state.nthreads // 2 if limit else None


def _unpack(version: str, work: bytes) -> Any:
    if version != _core.__version__:
        raise InputError(
            f"A worker has kmerit {_core.__version__}, and the client has {version}. Install the "
            "same version on all."
        )
    return pickle.loads(work)


def _apply(item: bytes, work: Callable[[Any], T]) -> T:
    return work(pickle.loads(item))

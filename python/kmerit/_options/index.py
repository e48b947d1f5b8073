"""Options for reading sequences into an index, and for how any work runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from kmerit import _core
from kmerit._options.checks import Lengths, PathLike, lengths
from kmerit._options.declare import Group, option, switch, whole

MAX_QUALITY = 93
MAX_THREADS = 1024

_budgets: list[object] = []


@contextmanager
def small_heaps(memory: object) -> Iterator[None]:
    """While any call has a `memory` budget, freed memory goes back to the system at once.

    That slows every allocation in the process, so it must end with the last such call.
    """
    if memory is None:
        yield
        return
    _budgets.append(memory)
    _core.keep_heaps_small(True)
    try:
        yield
    finally:
        _budgets.pop()
        _core.keep_heaps_small(bool(_budgets))


def _checked_lengths(_name: str, k: Lengths) -> list[int]:
    return lengths(k)


def _typed_lengths(text: str) -> int | str:
    if not all(end.strip().isdigit() for end in text.replace("–", "-").split("-", 1)):
        raise ValueError("give a number, or a range such as 6-10.")
    return int(text) if text.strip().isdigit() else text


@dataclass(frozen=True, eq=False)
class KmerOptions(Group):
    k: Lengths | None = option(
        "N[-M]",
        "The length of exact k-mers, from 1 to 63, or a range such as 6-10. By default 31 if the "
        "median sample has 5,000 bases or more, else 8.",
        check=_checked_lengths,
        parse=_typed_lengths,
        flags="-k",
    )
    stranded: bool = switch("Keep a word apart from its reverse complement, as for RNA.")


@dataclass(frozen=True, eq=False)
class ReadOptions(Group):
    min_quality: int | None = whole(
        "For read sets: the least Phred quality of a base.", None, 0, MAX_QUALITY
    )
    min_depth: int | None = whole(
        "For read sets: how often a k-mer must occur. By default, from each sample's spectrum.",
        None,
        1,
        2**32 - 1,
    )


@dataclass(frozen=True, eq=False)
class ScalingOptions(Group):
    threads: int | None = whole(
        "The most threads to use. By default, the CPUs allotted.", None, 1, MAX_THREADS
    )
    memory: str | int | None = option(
        "SIZE", "Peak memory, such as 2G. By default, what the machine allows."
    )
    temp_dir: PathLike | None = option("FOLDER", "Where to put what does not fit in memory.")
    scheduler: str | None = option("ADDRESS", "Run shards on this Dask scheduler.")
    client: Any = option(None, "Run shards on this `distributed.Client`.", flags="")


@dataclass(frozen=True, eq=False)
class IndexOptions(Group):
    shard: str | tuple[int, int] | None = option(
        "I/N", "Keep share I of N of the k-mers, such as 2/8. Save all N, then merge them."
    )

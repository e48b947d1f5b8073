"""Temporary files, and turning the bins of a spill into parts, here or on a cluster."""

import os
import secrets
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._errors import InputError
from kmerit.files.writing import PathLike
from kmerit.index._manifest import Manifest, Part
from kmerit.resources.budget import MB, threads_within
from kmerit.resources.cluster import task_room
from kmerit.resources.options import Resources
from kmerit.resources.running import progress

Bin = tuple[Path, int, int, int]
Written = tuple[list[Part], NDArray[np.uint64]]

# Small parts can be scanned in little memory, and spread evenly over workers.
_PART_BYTES = 128 * MB
_TASKS_PER_LANE = 4


class Scratch:
    """The name of a temporary folder, which goes when this object or its process does."""

    def __init__(self, parent: PathLike | None) -> None:
        parent = parent or os.environ.get("TMPDIR") or "/tmp"
        self.path = Path(parent).absolute() / f"kmerit-{secrets.token_hex(8)}"
        self.remove = weakref.finalize(self, _remove, self.path, os.getpid())

    @contextmanager
    def removed_on_failure(self) -> Iterator[None]:
        """A traceback would keep this object alive, and the disk full."""
        try:
            yield
        except BaseException:
            self.remove()
            raise


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)


def index_bins(
    blank: _core.Index, bins: list[Bin], folder: Path, room: int, resources: Resources
) -> Manifest:
    """Replace the files of `bins` with parts. `blank` gives the samples."""
    cluster, n_samples = resources.cluster, len(blank.depths())
    threads = threads_within(room, resources.n_threads)
    # Each part repeats the samples' names, and may yield a kinship matrix.
    part_bytes = max(_PART_BYTES, min(2 * n_samples**2, 1024 * MB))
    try:
        folder.mkdir(0o700, exist_ok=True)
        size = sum(path.stat().st_size for path, *_ in bins)
        if cluster is not None:
            blank.save(folder / "blank")
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write temporary files: {error}. Give --temp-dir a folder with room."
        ) from error
    lanes = threads if cluster is None else cluster.lanes() * _TASKS_PER_LANE
    # A part takes about twice the bytes of its bins.
    n_groups = max(1, min(len(bins), (2 * size // part_bytes // lanes + 1) * lanes))
    edges = [len(bins) * group // n_groups for group in range(n_groups + 1)]
    groups = [bins[start:end] for start, end in pairwise(edges)]

    parts: list[Part] = []
    results: Iterator[Written]
    kmers, done = np.zeros(n_samples, dtype=np.uint64), 0
    with progress("Writing shards", len(bins)) as report:
        if cluster is None:
            waves = [groups[i : i + 4 * threads] for i in range(0, n_groups, 4 * threads)]
            results = map(partial(_write, blank, folder, room, part_bytes, threads), waves)
        else:
            waves = [[group] for group in groups]
            results = cluster.map(partial(_write_on_worker, folder, room, part_bytes), waves)
        for wave, (more_parts, more_kmers) in zip(waves, results, strict=True):
            parts += more_parts
            kmers += more_kmers
            for path, *_ in chain.from_iterable(wave):
                path.unlink()
                done += 1
            if report is not None:
                report(done)
    facts = blank.sample_letters().tolist(), kmers.tolist(), blank.depths().tolist()
    return Manifest(blank.k, blank.stranded, blank.names(), *facts, parts)


def _write(
    blank: _core.Index,
    folder: Path,
    room: int,
    part_bytes: int,
    threads: int,
    groups: list[list[Bin]],
) -> Written:
    # New names at each attempt: Dask may run a task twice, even at the same time.
    named = [(folder / f"part-{secrets.token_hex(8)}", group) for group in groups]
    _core.release_memory()
    written, kmers = _core.write_parts(blank, named, room, part_bytes, threads)
    return [Part.of_file(*part) for part in written], kmers


def _write_on_worker(folder: Path, room: int, part_bytes: int, groups: list[list[Bin]]) -> Written:
    if not folder.is_dir():
        raise InputError(
            f"{folder}: a worker cannot see this folder. Give --temp-dir a folder on a file "
            "system that the workers share."
        )
    room = min(room, task_room() or room)
    return _write(_core.Index.open(folder / "blank"), folder, room, part_bytes, 1, groups)

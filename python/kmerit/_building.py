"""Getting an index: by reading sequences, or by opening a saved one."""

import os
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmerit import _core
from kmerit._checks import whole
from kmerit._files import PathLike
from kmerit._parts import Parts
from kmerit._running import progress, thread_count

MAX_QUALITY = 93


@dataclass(frozen=True)
class Reads:
    """Which k-mers of a read set count. No `min_depth` takes it from each set's spectrum."""

    min_quality: int = 0
    min_depth: int | None = None

    def __post_init__(self) -> None:
        whole("min_quality", self.min_quality, 0, MAX_QUALITY)
        if self.min_depth is not None:
            whole("min_depth", self.min_depth, 1, 2**32 - 1)


@dataclass(frozen=True)
class Resources:
    """The options that say how work runs. No result depends on them."""

    threads: int | None = None
    memory: str | int | None = None
    temp_dir: PathLike | None = None
    scheduler: str | None = None
    client: Any = None

    @property
    def n_threads(self) -> int:
        return thread_count(self.threads)


def build_parts(
    sequences: _core.Samples,
    k: int,
    stranded: bool,
    reads: Reads,
    resources: Resources,
    base: Parts | None = None,
) -> Parts:
    """Index `sequences`, after the samples of `base` if given."""
    with progress(f"Indexing {k}-mers", len(sequences)) as report:
        part = _core.Index.build(
            sequences,
            k,
            stranded,
            reads.min_quality,
            reads.min_depth,
            None if base is None else next(base.parts()),
            resources.n_threads,
            report,
        )
    parts = Parts(part)
    if reads != Reads() and not parts.depths().any():
        warnings.warn(
            "--min-quality and --min-depth had no effect: they apply to samples that are whole "
            "FASTQ files, and there is none.",
            stacklevel=2,
        )
    return parts


def depth_notes(parts: Parts) -> list[str]:
    """What was done to read sets, for a summary."""
    depths = parts.depths()[parts.depths() > 0]
    if not len(depths):
        return []
    low, high = depths.min(), depths.max()
    span = f"{low}" if low == high else f"{low} to {high}"
    notes = [f"Read sets: {len(depths):,}, with a minimum depth of {span}."]
    if unfiltered := np.count_nonzero(depths == 1):
        notes.append(
            f"{unfiltered:,} of them kept every k-mer, errors included. If they are thin read "
            "sets and not contigs, try --min-depth 2."
        )
    return notes


def is_saved_index(source: object) -> bool:
    """Whether `source` is a path to an index, even a damaged one. Pipes are left unread."""
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return False
    if os.fspath(source).lower().endswith(".kmi") or not os.access(source, os.R_OK):
        return os.fspath(source).lower().endswith(".kmi")
    with open(source, "rb") as file:
        return file.read(len(_core.INDEX_MAGIC)) == _core.INDEX_MAGIC


def open_parts(path: PathLike, resources: Resources) -> Parts:
    return Parts(_core.Index.open(path))

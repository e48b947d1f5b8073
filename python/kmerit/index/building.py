"""Getting an index: by reading sequences, or by opening a saved one."""

import os
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kmerit import _core
from kmerit._errors import warn
from kmerit._options.index import ReadOptions, small_heaps
from kmerit.files.writing import PathLike
from kmerit.index._manifest import MAGIC, WHOLE, Manifest, Shard, is_manifest
from kmerit.index._spilling import Scratch, index_bins
from kmerit.index.parts import REBUILD, HeldParts, Parts, StoredParts
from kmerit.resources.budget import threads_within
from kmerit.resources.options import Resources
from kmerit.resources.running import progress


@dataclass(frozen=True)
class Reads:
    """Which k-mers of a read set count. No `min_depth` takes it from each set's spectrum."""

    min_quality: int = 0
    min_depth: int | None = None

    def __post_init__(self) -> None:
        ReadOptions(self.min_quality, self.min_depth)

    @classmethod
    def of(cls, given: ReadOptions) -> Self:
        return cls(given.min_quality or 0, given.min_depth)


def build_parts(
    sequences: _core.Samples,
    k: int,
    stranded: bool,
    reads: Reads,
    resources: Resources,
    base: Parts | None = None,
    shard: Shard | None = None,
) -> Parts:
    """Index `sequences`, after the samples of `base` if given: in memory if that fits."""
    must_spill = shard is not None or resources.cluster is not None
    room = resources.budget.room(len(sequences) + (len(base.samples) if base else 0))
    scratch = Scratch(resources.temp_dir)
    with small_heaps(resources.budget.limit), scratch.removed_on_failure():
        with progress(f"Indexing {k}-mers", len(sequences)) as report:
            index, bins, digest = _core.gather(
                sequences,
                base.source() if base else [],
                (k, stranded),
                (reads.min_quality, reads.min_depth),
                shard or WHOLE,
                must_spill,
                scratch.path,
                room,
                threads_within(room, resources.n_threads),
                report,
            )
        parts: Parts
        if bins is None:
            scratch.remove()
            parts = HeldParts(index, resources)
        else:
            digest += base.manifest.digest if isinstance(base, StoredParts) else 0
            manifest = index_bins(index, bins, scratch.path, room, resources)
            manifest = replace(manifest, shard=shard or WHOLE, digest=digest % 2**64)
            parts = StoredParts(manifest, resources, scratch)
    if reads != Reads() and not parts.depths().any():
        warn(
            "--min-quality and --min-depth had no effect: they apply to samples that are whole "
            "FASTQ files, and there is none."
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
        return file.read(len(MAGIC)).startswith((_core.INDEX_MAGIC, MAGIC))


def open_parts(path: PathLike, resources: Resources) -> Parts:
    if is_manifest(path):
        return StoredParts(Manifest.read(path), resources).using(resources)
    # Opening reads all of it, so the budget is asked first.
    if os.path.isfile(path):
        resources.budget.require(os.path.getsize(path), f"The index {path}", REBUILD)
    index = _core.Index.open(path)
    return HeldParts(index, resources).using(resources)

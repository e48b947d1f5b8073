"""The INPUTS of a command: its samples, their index, and the defaults that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import Lengths, lengths
from kmerit.index.building import Reads, build_parts, is_saved_index, open_parts
from kmerit.index.parts import Parts
from kmerit.resources.options import Resources
from kmerit.samples import Cohort
from kmerit.samples.peaks import load_inputs, with_default_background

LONG_SAMPLE = 5000
LONG_K, SHORT_K = 31, 8


@dataclass(frozen=True, eq=False)
class Inputs:
    """A cohort with what is needed to index it. `saved` is set if it came as an index."""

    cohort: Cohort
    saved: Parts | None
    reads: Reads
    resources: Resources

    @cached_property
    def are_long(self) -> bool:
        """Whether the median sample is a genome's length. Such samples collapse by default."""
        if self.saved is not None:
            return median_is_long(self.saved.sample_letters())
        assert self.cohort.sequences is not None
        # With this cap the mean of two middle lengths still falls on the right side.
        letters = self.cohort.sequences.lengths(2 * LONG_SAMPLE, self.resources.n_threads)
        return median_is_long(letters)

    def lengths(self, k: Lengths | None) -> list[int]:
        """Resolve the option ``k``."""
        if self.saved is None:
            return [LONG_K if self.are_long else SHORT_K] if k is None else lengths(k)
        if k is not None and (other := [n for n in lengths(k) if n != self.saved.k]):
            raise InputError(
                f"The index was built with k = {self.saved.k}, not {other[0]}. Drop -k, or build "
                "another index."
            )
        return [self.saved.k]

    def strandedness(self, stranded: bool) -> bool:
        """Resolve the option ``stranded``. A saved index keeps its own."""
        if self.saved is None:
            return stranded
        if stranded and not self.saved.stranded:
            raise InputError(
                "The index merges the two strands. Drop --stranded, or build another index with it."
            )
        return self.saved.stranded

    def index(self, k: int, stranded: bool) -> Parts:
        """The saved index, or a new one. Its samples are the cohort's."""
        if self.saved is not None:
            return self.saved
        assert self.cohort.sequences is not None
        return build_parts(self.cohort.sequences, k, stranded, self.reads, self.resources)


def median_is_long(letters: NDArray[np.uint64]) -> bool:
    middle = [(len(letters) - 1) // 2, len(letters) // 2]
    return len(letters) > 0 and bool(np.partition(letters, middle)[middle].mean() >= LONG_SAMPLE)


def saved_parts(source: Any, resources: Resources) -> Parts | None:
    """The parts of `source` if it is a `kmerit.Index` or the path of one."""
    if is_saved_index(source):
        return open_parts(source, resources)
    parts = getattr(source, "_parts", None)
    return parts.using(resources) if isinstance(parts, Parts) else None


def open_cohort(a: Any, b: Any, options: Options) -> Inputs:
    """Read any form of INPUTS. One input with no table gets a class B made for it."""
    reads, resources = Reads.of(options), Resources.of(options)
    saved = saved_parts(a, resources)
    if b is not None and (saved is not None or is_saved_index(b)):
        raise InputError("An index is the only input. Give its classes with --samples and --label.")
    if saved is not None and reads != Reads():
        raise InputError(
            "--min-quality and --min-depth apply when reads are indexed. Give them to kmerit index."
        )
    cohort = load_inputs(a if saved is None else saved, b, options)
    return Inputs(with_default_background(cohort, options), saved, reads, resources)

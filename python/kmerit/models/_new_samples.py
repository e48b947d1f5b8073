"""From the inputs of `predict` to samples that a model can read."""

import os
from typing import Any

import numpy as np

from kmerit._bits import Mask
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit.index.building import Reads, is_saved_index
from kmerit.index.inputs import saved_parts
from kmerit.models._readers import Columns, Data, Reader
from kmerit.resources.options import Resources
from kmerit.resources.running import thread_count
from kmerit.samples import (
    Cohort,
    has_sequence_ending,
    is_path,
    load_cohort,
    read_matrix,
)
from kmerit.samples.peaks import load_regions


def open_new(
    inputs: tuple[Any, ...], options: Options, reader: Reader, per_file: bool | None, reads: Reads
) -> tuple[Cohort, Data, Mask]:
    """The samples, their data, and which of them to predict."""
    samples, matrix, threads = options.sample_table, options.matrix, thread_count(options.threads)
    if isinstance(reader, Columns) and matrix is None:
        if len(inputs) != 1 or _names_dna(inputs[0]):
            raise InputError("This model was trained on a matrix. Give one with --matrix.")
        inputs, matrix = (), next(iter(inputs))
    if matrix is not None and inputs:
        raise InputError("Give sequences or a matrix, not both.")
    index = saved_parts(next(iter(inputs)), Resources(threads)) if len(inputs) == 1 else None
    table = None if matrix is None else read_matrix(matrix)
    if index is None and table is None:
        per_file = per_file if options.per_file is None else options.per_file
        cohort = load_regions(inputs, options, per_file=per_file)
    else:
        options.refuse("PEAKS", "is for files of peaks, not an index or a matrix")
        cohort = load_cohort(table or index, samples=samples, threads=threads)
        cohort.require_present()
    rows = np.ones(cohort.size, dtype=np.bool_) if cohort.table is None else cohort._entries >= 0
    return cohort, Data(cohort.sequences, index, table, reads, threads), rows


def _names_dna(source: Any) -> bool:
    """Whether this is the path of a folder, a sequence file or an index."""
    return is_path(source) and (
        os.path.isdir(source) or has_sequence_ending(os.fspath(source)) or is_saved_index(source)
    )

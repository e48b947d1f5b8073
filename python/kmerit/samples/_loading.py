"""Turns each input form into a `Cohort`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from kmerit import _core
from kmerit._errors import InputError
from kmerit._options.samples import SampleTables
from kmerit.files.text import place_of, quoted
from kmerit.resources.running import progress, thread_count
from kmerit.samples._cohort import Cohort
from kmerit.samples._file_names import has_sequence_ending, sample_name
from kmerit.samples._folders import check_separate, folder_samples
from kmerit.samples._joined import Joined
from kmerit.samples._reading import is_frame, is_path
from kmerit.samples._sheet import Sheet

_TABLE_ENDINGS = (".tsv", ".csv", ".xlsx", ".xls", ".parquet")


def load_cohort(
    a: Any = None, b: Any = None, *, samples: Any = None, threads: int | None = None
) -> Cohort:
    """Describe the samples of one input, two inputs, a sample table, or inputs and a table.

    Parameters
    ----------
    a, b : path, list, dict or DataFrame, optional
        A FASTA or FASTQ (each record is a sample), a folder or a list of paths (each file is),
        a list of sequences, a dict of name to sequence, or a frame with a column ``sequence`` or
        ``path``. `a` may be any object whose ``samples`` lists names, such as an index.
    samples : path, DataFrame, dict, a list of them or SampleTables, optional
        The sample table. An input keeps all of its samples, in its own order, listed or not.
    threads : int, optional

    Notes
    -----
    A listed sample that cannot be found is refused only once `Cohort.classes` needs it.
    """
    threads = thread_count(threads)
    tables = _tables(samples)
    _check_standard_input([a, b, *tables.sources])
    if a is None and b is not None:
        raise InputError("The second input is given without the first. Give class A too.")
    if b is None and not tables.sources and is_frame(a):
        a, tables = None, replace(tables, sources=(a,))
    sheet = _sheet(tables)
    if a is None:
        return _from_sheet(sheet, threads)
    if not is_frame(a) and hasattr(a, "samples"):
        if b is not None:
            raise InputError("An index or a matrix takes its classes from --samples and --label.")
        names = list(a.samples)
        cohort = Cohort(None, len(names), _names=names)
    elif b is None:
        sequences = _read(a, threads)
        cohort = Cohort(sequences, len(sequences))
    else:
        first, second = _read(a, threads), _read(b, threads)
        size = len(first) + len(second)
        cohort = Cohort(first.concat(second), size, _first=np.arange(size) < len(first))
    return _matched(cohort, sheet, place_of(a) if is_path(a) and b is None else "the input")


def load_unlabelled(
    inputs: Sequence[Any],
    *,
    samples: Any = None,
    threads: int | None = None,
    per_file: bool | None = None,
) -> Cohort:
    """Describe the samples of any number of inputs, which need no classes.

    Parameters
    ----------
    inputs : sequence
        Each is any input of `load_cohort` that holds sequences.
    samples : path, DataFrame or dict, optional
        A sample table. Alone, it gives the files; with inputs, it picks among their samples.
        Every sample that it lists must be there.
    threads : int, optional
    per_file : bool, optional
        Whether a file is one sample, or each of its records is. By default the records of a
        lone file are samples, and several files are one sample each.
    """
    threads = thread_count(threads)
    if is_path(inputs) or is_frame(inputs) or isinstance(inputs, Mapping):
        inputs = [inputs]
    tables = _tables(samples)
    _check_standard_input([*inputs, *tables.sources])
    if len(inputs) == 1 and not tables.sources and is_frame(inputs[0]):
        inputs, tables = [], replace(tables, sources=(inputs[0],))
    sheet = _sheet(tables)
    if not inputs:
        cohort = _from_sheet(sheet, threads)
        cohort.require_present()
        return cohort
    if per_file is None:
        per_file = len(inputs) > 1
    is_file = [per_file and is_path(item) and not os.path.isdir(item) for item in inputs]
    if all(is_file):
        sequences = _from_paths(inputs, threads)
    else:
        parts = (
            _from_paths([item], threads) if whole else _read(item, threads)
            for item, whole in zip(inputs, is_file, strict=True)
        )
        sequences = reduce(_core.Samples.concat, parts)
    cohort = _matched(Cohort(sequences, len(sequences)), sheet, "the input")
    cohort.require_present()
    return cohort.select(cohort._entries >= 0) if sheet else cohort


def _tables(samples: Any) -> SampleTables:
    return samples if isinstance(samples, SampleTables) else SampleTables.of(samples)


def _sheet(tables: SampleTables) -> Sheet | None:
    if not tables.sources and (tables.name_column or tables.allow_missing):
        flag = "--sample-column" if tables.name_column else "--allow-missing"
        raise InputError(f"{flag} applies to a sample table. Give one with --samples.")
    return Sheet(tables) if tables.sources else None


def _check_standard_input(sources: Iterable[Any]) -> None:
    if sum(is_path(source) and os.fspath(source) == "-" for source in sources) > 1:
        raise InputError("Standard input (-) can be read only once. Give the others as files.")


def _matched(cohort: Cohort, sheet: Sheet | None, place: str) -> Cohort:
    if sheet is None:
        return cohort
    entries = sheet.match(cohort.names, place)
    absent = np.setdiff1d(np.arange(len(sheet.names)), entries).tolist()
    return replace(cohort, _sheet=sheet, _entries=entries, _absent=dict.fromkeys(absent))


def _from_sheet(sheet: Sheet | None, threads: int) -> Cohort:
    """The samples of a table that holds their sequences or names their files."""
    if sheet is None:
        raise InputError("No samples are given. Give FASTA files, folders, or --samples TABLE.")
    table = sheet.table
    faults: dict[int, str] = {}
    if sheet.path_columns:
        files, faults = sheet.files()
        entries = list(files)
        names = [sheet.names[entry] for entry in entries]
        sequences = _core.Samples.from_files(names, list(files.values()), threads)
    elif "sequence" in table:
        cells, rows = table.column("sequence"), sheet.telling_rows("sequence")
        if isinstance(table, Joined):  # An empty cell may come from a table without the column.
            bare = (entry for entry, row in enumerate(rows) if not cells[row])
            faults = {entry: f"{table.where(rows[entry])}: there is no sequence" for entry in bare}
        entries = [entry for entry in range(len(rows)) if entry not in faults]
        names, strings = [sheet.names[e] for e in entries], [cells[rows[e]] for e in entries]
        sequences = _core.Samples.from_strings(names, strings)
    else:
        raise InputError(
            f'{table.place}: there is no column "path" or "sequence". Add a column "path" that '
            "names each sample's file, or give a FASTA, a folder or an index as well."
        )
    return Cohort(
        sequences, len(entries), _sheet=sheet, _entries=np.array(entries, np.intp), _absent=faults
    )


def _read(source: Any, threads: int) -> _core.Samples:
    """The samples of one input."""
    if isinstance(source, _core.Samples):
        return source
    if is_frame(source):
        cohort = _from_sheet(Sheet(SampleTables.of(source)), threads)
        cohort.require_present()
        assert cohort.sequences is not None
        return cohort.sequences
    if is_path(source):
        if os.path.isdir(source):
            files = folder_samples(source)
            return _core.Samples.from_files(list(files), list(files.values()), threads)
        try:
            with progress(f"Reading {place_of(source)}"):
                return _core.Samples.from_records(source, threads)
        except InputError as error:
            if os.fspath(source).lower().endswith(_TABLE_ENDINGS) and os.path.exists(source):
                raise InputError(f"{error} A sample table goes after --samples.") from None
            raise
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise InputError(
            "An input must be a path, a list of sequences, a dict of name to sequence or a "
            f"DataFrame, got {type(source).__name__}."
        )
    is_named = isinstance(source, Mapping)
    items = list(source.values() if isinstance(source, Mapping) else source)
    if not items:
        raise InputError("An input has no samples. Give at least one sequence.")
    if is_named:
        names = [str(name) for name in source]
    else:  # Biopython's records have an id.
        names = [str(getattr(item, "id", number)) for number, item in enumerate(items, 1)]
    if _names_a_file(items[0]) and all(map(is_path, items)):
        if is_named:
            return _core.Samples.from_files(names, [[item] for item in items], threads)
        return _from_paths(items, threads)
    return _core.Samples.from_strings(names, list(map(_sequence, names, items)))


def _names_a_file(item: object) -> bool:
    if isinstance(item, str):
        return len(item) < 4096 and ("/" in item or has_sequence_ending(item))
    return is_path(item)


def _sequence(name: str, item: object) -> str:
    if isinstance(item, str):
        return item
    item = getattr(item, "seq", item)
    if hasattr(item, "reverse_complement"):
        return str(item)
    raise InputError(
        f"Sample {quoted(name)} is {type(item).__name__}, not a sequence. Give it as a string."
    )


def _from_paths(paths: Sequence[Any], threads: int) -> _core.Samples:
    check_separate([Path(path) for path in paths])
    names = [sample_name(path) for path in paths]
    return _core.Samples.from_files(names, [[path] for path in paths], threads)

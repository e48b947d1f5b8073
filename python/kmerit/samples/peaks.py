"""Inputs that may be peak files, and the class B that a lone input is given."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kmerit import _core
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit.files.text import decode, fasta_records, place_of, read_bytes
from kmerit.resources.running import thread_count
from kmerit.samples._bed import Peaks, parse_bed
from kmerit.samples._cohort import Cohort
from kmerit.samples._loading import load_cohort, load_unlabelled
from kmerit.samples._peaks_background import draw_background
from kmerit.samples._reading import is_frame, is_path
from kmerit.samples.background import shuffled
from kmerit.samples.genome import GenomeFile, reverse_complement
from kmerit.samples.windows import Windows

WINDOW = 100
_PEAK_FILE = re.compile(r"\.(bed|narrowpeak|broadpeak)(\.\w+)?$", re.IGNORECASE)
_SEQUENCES = re.compile(r"(\s*[#;].*\n)*[\s\ufeff]*[>@]")


def load_inputs(a: Any, b: Any, options: Options) -> Cohort:
    """As `load_cohort`, with peak files too. Lone peaks get their background from the genome."""
    threads, table = thread_count(options.threads), options.sample_table
    is_lone = b is None and options.samples is None and not is_frame(a)
    if not is_lone or hasattr(a, "samples"):
        options.refuse("background", "makes class B for a lone input of sequences or peaks")

    def load(inputs: Sequence[Any]) -> Cohort:
        return load_cohort(*inputs, samples=table, threads=threads)

    if options.genome is None:
        if options.background == "genome":
            raise InputError("--background genome needs peaks as BED, and their --genome.")
        return _without_genome([a, b], options, load)
    genome = GenomeFile(options.genome, threads)
    parts = _cut([a] if b is None else [a, b], genome, options)
    if is_lone and options.background != "shuffle":
        parts.append(_background(parts[0], genome, options.seed))
    return _placed(load([part.source for part in parts]), parts)


def with_default_background(cohort: Cohort, options: Options) -> Cohort:
    """Give samples that have no classes their own shuffle as class B."""
    if cohort.split is not None or cohort.table is not None or cohort.sequences is None:
        return cohort
    threads, windows = thread_count(options.threads), cohort.windows
    if windows is not None:
        windows = Windows.joined([windows, Windows.nowhere(cohort.size)])
    class_b = shuffled(cohort.sequences, seed=options.seed, threads=threads)
    return replace(cohort.with_background(class_b), windows=windows)


def load_regions(inputs: Any, options: Options, *, per_file: bool | None = None) -> Cohort:
    """As `load_unlabelled`, with peak files too. Each peak is a sample."""
    threads, table = thread_count(options.threads), options.sample_table
    if is_path(inputs) or is_frame(inputs) or isinstance(inputs, Mapping):
        inputs = [inputs]

    def load(inputs: Sequence[Any]) -> Cohort:
        return load_unlabelled(inputs, samples=table, threads=threads, per_file=per_file)

    if options.genome is None:
        return _without_genome(inputs, options, load)
    parts = _cut(inputs, GenomeFile(options.genome, threads), options)
    cohort = load([part.source for part in parts])
    if cohort.table is None:
        return _placed(cohort, parts)
    # The table has picked among the samples, and a name that it lists is only one sample's.
    rows = {name: row for row, name in enumerate(n for part in parts for n in part.names())}
    windows = _windows(parts, len(rows)) if all(part.windows for part in parts) else None
    picked = np.array([rows.get(name, 0) for name in cohort.names], np.intp)
    return replace(_placed(cohort, parts), windows=windows and windows.select(picked))


@dataclass(frozen=True, eq=False)
class _Part:
    """One input as the loaders take it. Only peaks have windows."""

    source: Any
    windows: Windows | None = None
    intervals: Windows | None = None
    note: str | None = None

    def names(self) -> list[str]:
        return [] if self.windows is None else self.source.names()


def _without_genome(
    inputs: Sequence[Any], options: Options, load: Callable[[Sequence[Any]], Cohort]
) -> Cohort:
    for item in inputs:
        if is_path(item) and _PEAK_FILE.search(os.fspath(item)) and os.path.isfile(item):
            raise InputError(
                f"{item}: peaks hold positions, not sequences. Name their genome's FASTA file "
                "with --genome."
            )
    options.refuse("window", "applies to peaks, with --genome")
    return load(inputs)


def _cut(inputs: Sequence[Any], genome: GenomeFile, options: Options) -> list[_Part]:
    """Put sequences in the place of each peak file, reading the genome once for all."""
    read = [_read(item) for item in inputs]
    files = [item for item in read if isinstance(item, Peaks)]
    if not files:
        raise InputError("--genome applies to BED or narrowPeak, and no input is. Leave it out.")
    size = WINDOW if options.window is None else options.window
    asked = [_around(peaks, size) for peaks in files]
    every = Windows.joined(asked)
    strings = genome.fetch(every.contigs.tolist(), every.starts, every.ends)
    parts = {}
    for peaks, windows in zip(files, asked, strict=True):
        # An interval without bases may sit at a contig's very end.
        positions = np.minimum(peaks.centres, peaks.intervals.ends - 1)
        genome.require(windows.contigs.tolist(), positions, peaks.where)
        own, strings = strings[: len(windows)], strings[len(windows) :]
        starts = windows.starts.clip(0)
        kept = replace(windows, starts=starts, ends=starts + [len(string) for string in own])
        note = _note(peaks, size, int(np.count_nonzero(kept.lengths < windows.lengths)))
        parts[peaks] = _Part(_named(peaks.names, own, kept), kept, peaks.intervals, note)
    return [parts[item] if isinstance(item, Peaks) else _Part(item) for item in read]


def _read(item: Any) -> Any:
    """The peaks of an input that is a peak file, or else something that the loaders take."""
    if not is_path(item) or os.path.isdir(item):
        return item
    text = decode(read_bytes(item), place_of(item))
    if not _SEQUENCES.match(text):
        return parse_bed(text, place_of(item))
    if os.path.isfile(item):
        return item
    records = list(fasta_records(text.splitlines()))  # A pipe cannot be read again.
    if not records:
        raise InputError(f"{place_of(item)}: with --genome, give FASTQ as a file, not a pipe.")
    return _core.Samples.from_strings([name for name, _ in records], [s for _, s in records])


def _around(peaks: Peaks, size: int) -> Windows:
    if not size:
        return peaks.intervals
    # On either strand, the centre is read as base `size // 2`, counting from 0.
    starts = peaks.centres - np.where(peaks.intervals.reverse, (size - 1) // 2, size // 2)
    return replace(peaks.intervals, starts=starts, ends=starts + size)


def _named(names: Sequence[str], forward: Sequence[str], windows: Windows) -> _core.Samples:
    strands = zip(forward, windows.reverse.tolist(), strict=True)
    return _core.Samples.from_strings(
        names, [reverse_complement(string) if minus else string for string, minus in strands]
    )


def _note(peaks: Peaks, size: int, clipped: int) -> str:
    centre = "summit" if peaks.has_summits else "middle"
    extent = f"{size:,} bases around each {centre}" if size else "each read whole"
    minus = int(np.count_nonzero(peaks.intervals.reverse))
    return (
        f"{peaks.place}: {len(peaks.names):,} peaks, {extent}"
        + f"; {minus:,} read on the minus strand" * bool(minus)
        + f"; {clipped:,} cut short by the end of a contig" * bool(clipped)
        + "."
    )


def _background(peaks: _Part, genome: GenomeFile, seed: int) -> _Part:
    assert peaks.windows is not None and peaks.intervals is not None
    avoided = Windows.joined([peaks.windows, peaks.intervals])
    windows, strings, gc = draw_background(genome, peaks.windows, peaks.source, avoided, seed)
    places = zip(windows.contigs, windows.starts.tolist(), windows.ends.tolist(), strict=True)
    names = [f"{contig}:{start}-{end}" for contig, start, end in places]
    note = (
        f"Class B is {len(names):,} windows of the genome outside the peaks, with {gc[1]:.1%} GC "
        f"against the peaks' {gc[0]:.1%}."
    )
    return _Part(_named(names, strings, windows), windows, note=note)


def _windows(parts: Sequence[_Part], size: int) -> Windows | None:
    """Where the `size` samples lie. None if two inputs of unknown size leave that open."""
    known = [part.windows for part in parts if part.windows is not None]
    if len(parts) - len(known) > 1:
        return None
    rest = Windows.nowhere(max(size - sum(map(len, known)), 0))
    return Windows.joined([part.windows or rest for part in parts])


def _placed(cohort: Cohort, parts: Sequence[_Part]) -> Cohort:
    notes = (*cohort.notes, *(part.note for part in parts if part.note))
    return replace(cohort, windows=_windows(parts, cohort.size), notes=notes)

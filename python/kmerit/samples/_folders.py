"""Which files of a folder are samples, and which belong together."""

import re
from collections.abc import Sequence
from pathlib import Path

from kmerit._errors import InputError, warn
from kmerit.files.text import quoted, some
from kmerit.files.writing import PathLike
from kmerit.samples._file_names import (
    COMPRESSED,
    assembly_name,
    by_products,
    has_sequence_ending,
    look_alike,
    read_sets,
    sample_name,
)

# An annotator's genes and an editor's copies are FASTA too, but no further samples.
_NO_SAMPLE = re.compile(r"(\.(ffn|faa|frn|bak|orig|old|tmp|part)|~)$", re.IGNORECASE)
_DNA_START = re.compile(rb"\s*>[^\r\n]*\s+[ACGTUN]{10}", re.IGNORECASE)
# What assemblers call their result, among their other FASTA files.
_RESULTS = ("contigs", "assembly", "final.contigs", "scaffolds", "consensus")

Files = dict[str, list[Path]]


def folder_samples(folder: PathLike) -> Files:
    """The samples of a folder and their files, by name. With no such file, its folders are."""
    files, folders, entries = _listing(Path(folder))
    if files:
        if passed := [each.name for each in folders if _holds_samples(each)]:
            warn(f"{folder}: its files are the samples, so its folders {some(passed)} are not.")
        return _grouped(folder, files)
    found = {each.name: own_files(each) for each in folders}
    samples = {name: paths for name, paths in found.items() if paths}
    if not samples:
        listed = f", only {some(path.name for path in entries)}" if entries else ""
        raise InputError(
            f"{folder}: the folder holds no FASTA or FASTQ files{listed}. Give a folder of files "
            "that end in .fa, .fasta, .fna, .fq or .fastq, or list the files in a sample table."
        )
    warn(f"{folder}: each folder in it is one sample, such as {next(iter(samples.values()))[0]}.")
    if empty := [name for name in found if name not in samples]:
        warn(f"{folder}: {some(empty)} left out, for lack of a FASTA or FASTQ file.")
    return samples


def own_files(folder: Path) -> list[Path]:
    """The files of a folder that is one sample."""
    files = _listing(folder)[0]
    for name in (folder.name, *_RESULTS):
        chosen = [path for path in files if sample_name(path) == name]
        if len(chosen) == 1 and (name != folder.name or _are_its_own(folder, files)):
            return chosen
    samples = _grouped(folder, files, quiet=True)
    if len(samples) > 1:
        raise InputError(
            f"{folder}: as one sample, it must hold one assembly or one read set, but it has "
            f"{some(samples)}. If those are samples, give this folder itself. If not, list the "
            "files in a sample table."
        )
    return next(iter(samples.values()), [])


def check_separate(paths: Sequence[Path]) -> None:
    """Warn if files that were given one by one, each as a sample, seem to belong together."""
    groups = ([file.path for file in group] for group in read_sets(paths).values())
    if pair := next((group for group in groups if len({p.name for p in group}) > 1), None):
        warn(
            f"{pair[0]} and {pair[1]} look like paired reads or lanes, but count as two samples. "
            "To join them, give their folder or a sample table with a column of names."
        )
    if derived := by_products(paths):
        warn(f"{derived[0]} looks like the genes of a genome, but counts as a sample of its own.")


def _are_its_own(folder: Path, files: list[Path]) -> bool:
    """Whether no file is a mate of the one that has the folder's name."""
    return folder.name not in read_sets(files)


def _grouped(folder: PathLike, files: list[Path], *, quiet: bool = False) -> Files:
    derived = by_products(files)
    sets = read_sets(files)
    taken = {*derived, *(file.path for group in sets.values() for file in group)}
    singles = [path for path in files if path not in taken]
    for name, group in sets.items():
        _require_distinct(folder, [((name, file.part), name, file.path) for file in group])
    named = [(name, name, group[0].path) for name, group in sets.items()]
    _require_distinct(folder, named + [(assembly_name(p), assembly_name(p), p) for p in singles])
    samples = {name: [f.path for f in group if not f.is_barcode] for name, group in sets.items()}
    if derived and not quiet:
        warn(f"{folder}: {some((p.name for p in derived), 2)} left out, as made from a genome.")
    if samples and not quiet:
        name, paths = next(iter(samples.items()))
        warn(
            f"{folder}: mates and lanes count as one sample, such as "
            f"{some((path.name for path in paths), 4)} as {quoted(name)}. To group them "
            "otherwise, use a sample table."
        )
    samples |= {sample_name(path): [path] for path in singles}
    if not quiet and (pair := look_alike(paths[0] for paths in samples.values())):
        warn(
            f"{folder}: {pair[0].name} and {pair[1].name} count as two samples. If they are "
            "parts of one, list the files in a sample table."
        )
    return dict(sorted(samples.items()))


def _require_distinct(folder: PathLike, files: Sequence[tuple[object, str, Path]]) -> None:
    """Each file comes with what must be its own, and with its sample's name."""
    seen: dict[object, Path] = {}
    for key, name, path in files:
        if seen.setdefault(key, path) != path:
            raise InputError(
                f"{folder}: {seen[key].name} and {path.name} would both be the sample "
                f"{quoted(name)}. Remove or rename one, or list the files in a sample table."
            )


def _listing(folder: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """A folder's sequence files, its folders, and all that it shows."""
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        files = [path for path in entries if not path.is_dir() and _is_sample(path)]
    except OSError as error:
        raise InputError(
            f"{error.filename}: cannot read it: {error.strerror}. Check its permissions."
        ) from None
    return files, [path for path in entries if path.is_dir()], entries


def _holds_samples(folder: Path) -> bool:
    return any(map(has_sequence_ending, folder.glob("[!.]*")))


def _is_sample(path: Path) -> bool:
    if has_sequence_ending(path):
        return True
    if COMPRESSED.search(path.name):
        return "." not in path.stem and not path.stem.upper().startswith("README")
    if _NO_SAMPLE.search(path.name) or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_DNA_START.match(file.read(4096)))

"""Which files are samples, and what they are called."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from kmerit._errors import InputError, warn
from kmerit.files.text import quoted, some
from kmerit.files.writing import PathLike

_COMPRESSED = re.compile(r"\.(gz|bgz|gzip|zst|zstd|bz2|xz)$", re.IGNORECASE)
_SEQUENCES = re.compile(r"\.(fa|fas|fasta|fna|fsa|mfa|seq|fq|fastq)$", re.IGNORECASE)
_READS = re.compile(r"\.(fq|fastq)$", re.IGNORECASE)
_MATE = re.compile(r"(.+)[._]R?(\d+)", re.IGNORECASE)
# An annotator's genes and an editor's copies are FASTA too, but no further samples.
_BY_PRODUCTS = re.compile(r"(\.(ffn|faa|frn|bak|orig|old|tmp|part)|~)$", re.IGNORECASE)
_DNA_START = re.compile(rb"\s*>[^\r\n]*\s+[ACGTUN]{10}", re.IGNORECASE)


def sample_name(path: PathLike) -> str:
    """``x`` for ``folder/x.fasta.gz``."""
    name = _COMPRESSED.sub("", re.split(r"[/\\]", os.fspath(path))[-1])
    return _SEQUENCES.sub("", name) or name


def has_sequence_ending(path: PathLike) -> bool:
    return bool(_SEQUENCES.search(_COMPRESSED.sub("", os.fspath(path))))


def folder_samples(folder: PathLike) -> dict[str, list[Path]]:
    """The samples of a folder and their files, by name. Two files of mates are one sample."""
    try:
        entries = sorted(path for path in Path(folder).iterdir() if not path.name.startswith("."))
        files = [path for path in entries if not path.is_dir() and _is_sample(path)]
    except OSError as error:
        raise InputError(
            f"{error.filename}: cannot read it: {error.strerror}. Check its permissions."
        ) from None
    if not files:
        found = f", only {some(path.name for path in entries)}" if entries else ""
        raise InputError(
            f"{folder}: the folder holds no FASTA or FASTQ files{found}. Give a folder of files "
            "that end in .fa, .fasta, .fna, .fq or .fastq, or list the files in a sample table."
        )
    pairs = mates(files)
    if pairs:
        name, (first, second) = next(iter(pairs.items()))
        warn(
            f"{folder}: paired read files count as one sample, such as {first.name} and "
            f"{second.name} as {quoted(name)}. To group them otherwise, use a sample table."
        )
    paired = {path for pair in pairs.values() for path in pair}
    singles = [(sample_name(path), [path]) for path in files if path not in paired]
    samples: dict[str, list[Path]] = {}
    for name, paths in sorted([*pairs.items(), *singles]):
        if name in samples:
            raise InputError(
                f"{folder}: {samples[name][0].name} and {paths[0].name} would both be the sample "
                f"{quoted(name)}. Remove or rename one, or list the files in a sample table."
            )
        samples[name] = paths
    return samples


def mates(files: Iterable[Path]) -> dict[str, list[Path]]:
    """Pairs of FASTQ files such as ``x_R1.fq`` and ``x_R2.fq``, by the name that they share."""
    numbered: dict[str, list[tuple[str, Path]]] = {}
    for path in files:
        is_reads = _READS.search(_COMPRESSED.sub("", path.name))
        if is_reads and (mate := _MATE.fullmatch(sample_name(path).removesuffix("_001"))):
            numbered.setdefault(mate[1], []).append((mate[2], path))
    return {
        name: [path for _, path in sorted(group)]
        for name, group in numbered.items()
        if sorted(number for number, _ in group) == ["1", "2"]
    }


def _is_sample(path: Path) -> bool:
    if has_sequence_ending(path):
        return True
    if _COMPRESSED.search(path.name):
        return "." not in path.stem and not path.stem.upper().startswith("README")
    if _BY_PRODUCTS.search(path.name) or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_DNA_START.match(file.read(4096)))

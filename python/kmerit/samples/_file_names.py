"""What the names of sequence files say: their sample, mate and lane, or that they are none."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kmerit.files.writing import PathLike

COMPRESSED = re.compile(r"\.(gz|bgz|gzip|zst|zstd|bz2|xz)$", re.IGNORECASE)
_SEQUENCES = re.compile(r"\.(fa|fas|fasta|fna|fsa|mfa|seq|fq|fastq)$", re.IGNORECASE)
_READS = re.compile(r"\.(fq|fastq)$", re.IGNORECASE)


def _tokens(words: str) -> re.Pattern[str]:
    """Whole words after the first, each with the separator before it."""
    return re.compile(rf"(?<=.)[._-](?:{words})(?![^._-])", re.IGNORECASE)


_STEP = _tokens(
    r"val_[12]|trim(?:med|momatic|galore)?|clean(?:ed)?|filt(?:er|ered)?|fastp|cutadapt|bbduk|qc"
    r"|pass(?:ed)?|dedup|cor(?:rected)?|paired|pe|raw|reads|sequence|f(?:ast)?q|gz"
)
_LEFT_OVER = _tokens(r"unpaired|unmatched|single(?:s|tons?)?|orphans?|merged")
_LANE = _tokens(r"L0\d\d|lane_?\d+")
_LANES = 8
_POSITION = re.compile(r"_S\d+$")
_CHUNK = re.compile(r"[._-]\d{3}$")
_NAMED_MATE = _tokens(
    r"(?:R|read_?|pair_?|mate_?|end_?)(\d+)([PU]?)|(forward|reverse|fwd|rev|I[12])"
)
_BARE_MATE = re.compile(r"(?<=.)[._](?:(\d+)([PU]?)|([FR]))$", re.IGNORECASE)
_BEFORE_CHUNK = re.compile(r"[._-](R?[12]|I[12]|L0\d\d)$", re.IGNORECASE)
_MATES = {"forward": "1", "fwd": "1", "f": "1", "reverse": "2", "rev": "2", "r": "2"}
_MAYBE_PART = _tokens(r"R[12]|L\d(?=[._-]R?[12])|run_?\d+|part_?\d+")

_FROM_GENOME = re.compile(r"(^|_)(cds|rna)_from_genomic$", re.IGNORECASE)
_GENES = re.compile(
    r"(^|[._-])(cds|cdna|(nc|m)?rna|genes?|pep|proteins?|transcripts?)(\.all|\.abinitio)?$",
    re.IGNORECASE,
)
_ASSEMBLY = re.compile(
    r"([._-](genomic|genome|contigs|scaffolds|assembly|dna(_[rs]m)?\.(toplevel|primary_assembly)))$",
    re.IGNORECASE,
)


def sample_name(path: PathLike) -> str:
    """``x`` for ``folder/x.fasta.gz``."""
    name = COMPRESSED.sub("", re.split(r"[/\\]", os.fspath(path))[-1])
    return _SEQUENCES.sub("", name) or name


def has_sequence_ending(path: PathLike) -> bool:
    return bool(_SEQUENCES.search(COMPRESSED.sub("", os.fspath(path))))


def is_reads(path: Path) -> bool:
    return bool(_READS.search(COMPRESSED.sub("", path.name)))


def assembly_name(path: Path) -> str:
    """``x`` for both ``x.contigs.fa`` and ``x_genomic.fna``."""
    return _ASSEMBLY.sub("", sample_name(path))


def by_products(files: Sequence[Path]) -> list[Path]:
    """Files made from a genome that is among `files` too: its genes, or Prokka's second copy."""
    files = [path for path in files if not is_reads(path)]
    genes = {p: found for p in files if (found := _GENES.search(sample_name(p)))}
    from_genome = {path for path in files if _FROM_GENOME.search(sample_name(path))}
    others = [path for path in files if path not in genes and path not in from_genome]
    genomes, present = {assembly_name(path) for path in others}, set(files)
    genomes.add("")  # NCBI's datasets tool writes a plain rna.fna beside each genome.
    derived = from_genome | {p for p in genes if sample_name(p)[: genes[p].start()] in genomes}
    copies = {p for p in files if p.suffix == ".fsa" and p.with_suffix(".fna") in present}
    return sorted(derived | copies) if others else []


@dataclass(frozen=True)
class ReadFile:
    """A FASTQ file's name, taken apart.

    Attributes
    ----------
    sample : str
        Without the lane, the mate and words such as ``trimmed``.
    stem : str
        The same with the mate, in case that is part of the sample's name.
    part : tuple of str
        The lane, the mate, and what else tells it from the other files of one copy of the reads.
    pair_name : str or None
        All that comes before the mate, if the name ends with that.
    """

    path: Path
    sample: str
    stem: str
    part: tuple[str, str, str]
    pair_name: str | None

    @classmethod
    def of(cls, path: Path, paired: Container[str] = ()) -> Self:
        """A name among the `paired` samples is their unpaired reads, whatever it ends in."""
        whole = sample_name(path)
        name = _LEFT_OVER.sub("", _STEP.sub("", whole))
        rest = "".join(_LEFT_OVER.findall(whole))
        if (chunk := _CHUNK.search(name)) and _BEFORE_CHUNK.search(name[: chunk.start()]):
            name, rest = name[: chunk.start()], rest + chunk[0]
        lane, stem, mate = "".join(_LANE.findall(name)), _LANE.sub("", name), ""
        found = [*_NAMED_MATE.finditer(name)] or [*_BARE_MATE.finditer(name)]
        if found and name not in paired:
            number, kind, word = found[-1].groups("")
            mate, rest = number or _MATES.get(word.lower(), word.upper()), rest + kind.upper()
            name = name[: found[-1].start()] + name[found[-1].end() :]
        ending = re.fullmatch(r"(.+)[._]R?[12](_001)?", whole, re.IGNORECASE)
        part = lane, mate, rest.removesuffix("P")
        return cls(path, _LANE.sub("", name), stem, part, ending[1] if ending else None)

    @property
    def is_barcode(self) -> bool:
        return self.part[1].startswith("I")


def read_sets(files: Iterable[Path]) -> dict[str, list[ReadFile]]:
    """The FASTQ files that are several to a sample, by its name."""
    reads = [path for path in files if is_reads(path)]
    paired = {file.sample for file in map(ReadFile.of, reads) if file.part[1] == "2"}
    found = _by(lambda file: file.sample, (ReadFile.of(path, paired) for path in reads))
    groups = {name: each for sample, group in found.items() for name, each in _sets(sample, group)}
    if not any(len({file.part[0] for file in group}) > 1 for group in groups.values()):
        named = {_pair_name(group) or name: group for name, group in groups.items()}
    else:
        # Illumina puts the sample's place in the run before the lane.
        named = {
            _POSITION.sub("", name) if group[0].part[0] else name: group
            for name, group in groups.items()
        }
    return named if len(named) == len(groups) else groups


def _sets(sample: str, group: list[ReadFile]) -> Iterable[tuple[str, list[ReadFile]]]:
    """Numbers that go too high for mates or lanes tell samples apart."""
    lanes = _by(lambda file: file.part[0], group)
    mates = {file.part[1] for file in group if not file.is_barcode}
    if len(lanes) > 1 and any(int(re.sub(r"\D", "", lane) or 0) > _LANES for lane in lanes):
        for lane, own in lanes.items():
            yield from _sets(sample + lane, own)
    elif len(mates) > 1 and mates - {""} != {"1", "2"}:
        by_stem = _by(lambda file: file.stem, group)
        yield from ((stem, own) for stem, own in by_stem.items() if len(own) > 1)
    elif len(group) > 1 and mates:
        yield sample, group


def _by(key: Callable[[ReadFile], str], files: Iterable[ReadFile]) -> dict[str, list[ReadFile]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return groups


def _pair_name(group: list[ReadFile]) -> str | None:
    names = {file.pair_name for file in group}
    return names.pop() if len(names) == 1 else None


def look_alike(files: Iterable[Path]) -> list[Path]:
    """Two files, each taken as a sample, that may be parts of one. Empty if none are."""
    found = defaultdict(list)
    for path in files:
        name = sample_name(path)
        if _MAYBE_PART.search(name) or _LANE.search(name):
            found[_LANE.sub("", _MAYBE_PART.sub("", name))].append(path)
    # More than a few are a series of samples.
    return next((paths[:2] for paths in found.values() if 1 < len(paths) <= _LANES), [])

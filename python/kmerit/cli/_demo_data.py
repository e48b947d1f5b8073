"""Generates the small data set that the demo and the manual's examples run on."""

import random
from dataclasses import dataclass
from pathlib import Path

from kmerit._errors import InputError
from kmerit.files.writing import PathLike, replacing

CAUSAL_GENE = "gyrA"
PASSENGER_GENE = "porB"
MOTIF = "TGACGTCA"

_CONTIG = "chromosome"
_PRODUCTS = {
    "dnaA": "chromosomal replication initiator protein",
    "dnaN": "DNA polymerase III subunit beta",
    "gyrB": "DNA gyrase subunit B",
    CAUSAL_GENE: "DNA gyrase subunit A",
    "adk": "adenylate kinase",
    "fumC": "fumarate hydratase",
    "rrs": "16S ribosomal RNA",
    "rpsL": "30S ribosomal protein S12",
    "tuf": "elongation factor Tu",
    PASSENGER_GENE: "outer membrane porin",
    "recA": "recombinase A",
    "pgm": "phosphoglucomutase",
}
# How many of each clade's samples carry the causal variant, by lineage.
_CARRIERS = {"L1": 8, "L2": 7, "L3": 2, "L4": 1}
_CLADES, _CLADE_SIZE = 4, 10
_LINEAGE_CHANGES, _CLADE_CHANGES = 12, 8
# Variants that cross lineages, as recombination makes them. Without any, the causal variant would
# be all that tells relatives apart, and adjusting for kinship would remove it.
_MOBILE_SITES, _MOBILE_PER_SAMPLE = 200, 20
_MISLABELLED = 4
_PEAKS, _PEAK_LENGTH, _PEAKS_WITH_MOTIF = 300, 100, 0.6
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


@dataclass(frozen=True)
class _Gene:
    name: str
    start: int  # from 0
    end: int
    strand: str


def write_demo(folder: PathLike, seed: int = 0) -> Path:
    """Write the data set into `folder`, and return that.

    A file that is there already is kept if it is what would be written, and refused otherwise.
    """
    root = Path(folder)
    files = {root / name: text.encode() for name, text in demo_files(seed).items()}
    try:
        strays = [path for path in root.glob("genomes/*.fa") if path not in files]
        for path in [*files, *strays]:
            if path.is_symlink() or (path.exists() and path.read_bytes() != files.get(path)):
                raise InputError(
                    f"{path} exists and is not the demo's own file. Name a new folder for the demo."
                )
        (root / "genomes").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{error.filename}: cannot put the demo there: {error.strerror}. Name another folder."
        ) from None
    for path, content in files.items():
        if not path.exists():
            with replacing(path) as temporary:
                temporary.write_bytes(content)
    return root


def demo_files(seed: int = 0) -> dict[str, str]:
    """The text of each file, by its path."""
    rng = random.Random(seed)
    reference, genes = _reference(rng)
    return {
        "reference.fa": _fasta({_CONTIG: reference}),
        "reference.gff": _gff(genes, len(reference)),
        **_cohort(rng, reference, genes),
        **_peaks(rng),
    }


def _reference(rng: random.Random) -> tuple[str, list[_Gene]]:
    sequence, genes = _dna(rng, 300), []
    for name in _PRODUCTS:
        start = len(sequence)
        sequence += _dna(rng, 3 * rng.randrange(300, 600))
        genes.append(_Gene(name, start, len(sequence), rng.choice("+-")))
        sequence += _dna(rng, rng.randrange(150, 400))
    return sequence, genes


def _cohort(rng: random.Random, reference: str, genes: list[_Gene]) -> dict[str, str]:
    """Resistance follows one variant. A second marks the lineages where that one is common."""
    middles = {gene.name: (gene.start + gene.end) // 2 for gene in genes}
    causal, passenger = middles[CAUSAL_GENE], middles[PASSENGER_GENE]
    # No 31-mer spans two sites, so each allele is one unbroken run of k-mers.
    free = [
        i for i in range(32, len(reference), 32) if min(abs(i - causal), abs(i - passenger)) > 31
    ]
    rng.shuffle(free)

    def new_sites(count: int) -> list[int]:
        return [free.pop() for _ in range(count)]

    mobile = new_sites(_MOBILE_SITES)
    samples: list[tuple[str, list[int]]] = []
    for lineage, carriers in _CARRIERS.items():
        inherited = new_sites(_LINEAGE_CHANGES) + [passenger] * (2 * carriers > _CLADE_SIZE)
        for _ in range(_CLADES):
            clade = inherited + new_sites(_CLADE_CHANGES)
            for member in range(_CLADE_SIZE):
                own = rng.sample(mobile, _MOBILE_PER_SAMPLE) + [causal] * (member < carriers)
                samples.append((lineage, clade + own))
    rng.shuffle(samples)

    mislabelled = set(rng.sample(range(len(samples)), _MISLABELLED))
    files, rows = {}, ["sample\tpath\tdrug\tlineage\n"]
    for number, (lineage, changes) in enumerate(samples):
        name = f"s{number + 1:03}"
        path = f"genomes/{name}.fa"
        files[path] = _fasta({name: _changed(reference, changes)})
        resistant = (causal in changes) != (number in mislabelled)
        rows.append(f"{name}\t{path}\t{'R' if resistant else 'S'}\t{lineage}\n")
    return {**files, "samples.tsv": "".join(rows)}


def _peaks(rng: random.Random) -> dict[str, str]:
    peaks, background = {}, {}
    for number in range(1, _PEAKS + 1):
        peak = _dna(rng, _PEAK_LENGTH)
        if rng.random() < _PEAKS_WITH_MOTIF:
            start = rng.randrange(_PEAK_LENGTH - len(MOTIF) + 1)
            peak = peak[:start] + MOTIF + peak[start + len(MOTIF) :]
        peaks[f"peak{number}"] = peak
        background[f"background{number}"] = _dna(rng, _PEAK_LENGTH)
    return {"peaks.fa": _fasta(peaks), "background.fa": _fasta(background)}


def _dna(rng: random.Random, length: int) -> str:
    return "".join(rng.choices("ACGT", k=length))


def _changed(reference: str, sites: list[int]) -> str:
    bases = list(reference)
    for site in sites:
        bases[site] = reference[site].translate(_COMPLEMENT)
    return "".join(bases)


def _fasta(records: dict[str, str]) -> str:
    lines = []
    for name, sequence in records.items():
        lines += [f">{name}", *(sequence[i : i + 80] for i in range(0, len(sequence), 80))]
    return "\n".join(lines) + "\n"


def _gff(genes: list[_Gene], length: int) -> str:
    lines = ["##gff-version 3", f"##sequence-region {_CONTIG} 1 {length}"]
    for gene in genes:
        product = _PRODUCTS[gene.name]
        kind, phase = ("rRNA", ".") if product.endswith("RNA") else ("CDS", "0")
        span = f"{gene.start + 1}\t{gene.end}\t.\t{gene.strand}"
        lines += [
            f"{_CONTIG}\tkmerit\tgene\t{span}\t.\tID={gene.name};gene={gene.name}",
            f"{_CONTIG}\tkmerit\t{kind}\t{span}\t{phase}\tParent={gene.name};product={product}",
        ]
    return "\n".join(lines) + "\n"

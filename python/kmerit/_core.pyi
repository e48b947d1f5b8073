from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__version__: str
CPU_RUNS_POLARS: bool

def available_cpus() -> int:
    """The CPUs that this process may use, by its affinity and its cgroup's quota."""

@final
class Samples:
    """An ordered list of DNA samples, held in memory or read from their files when needed."""

    @staticmethod
    def from_records(path: str | PathLike[str], threads: int, keep_gaps: bool = False) -> Samples:
        """Read one FASTA or FASTQ now (``-`` is standard input). Each record is a sample."""
    @staticmethod
    def from_files(
        names: Sequence[str], paths: Sequence[Sequence[str | PathLike[str]]], threads: int
    ) -> Samples:
        """Each list of files is a sample. Pipes are read now, regular files when needed."""
    @staticmethod
    def from_strings(
        names: Sequence[str], sequences: Sequence[str], keep_gaps: bool = False
    ) -> Samples:
        """With `keep_gaps`, an alignment gap is an unknown base, and is not dropped."""
    def __len__(self) -> int: ...
    def names(self) -> list[str]:
        """A record's name is its header up to the first white space."""
    def concat(self, other: Samples) -> Samples: ...
    def select(self, rows: Sequence[int]) -> Samples: ...
    def lengths(self, cap: int, threads: int) -> NDArray[np.uint64]:
        """Letters per sample, counted no further than `cap`."""
    def strings(self, threads: int) -> list[str]:
        """Upper-case sequences, with N for any other letter and between a sample's records."""

def read_bytes(path: str | PathLike[str]) -> bytes:
    """A file or a pipe (``-`` is standard input), decompressed."""

MAX_K: int
MAX_TABLE_K: int
INDEX_MAGIC: bytes

@final
class Patterns:
    """Sets of samples. In a row of bits, sample i is bit i % 64 of word i // 64."""

    @staticmethod
    def from_rows(rows: NDArray[np.uint64], n_samples: int) -> Patterns: ...
    def __len__(self) -> int: ...
    def rows(self, ids: NDArray[np.uint32]) -> NDArray[np.uint64]:
        """The chosen patterns as rows of bits."""
    def count(self, masks: NDArray[np.uint64], threads: int) -> NDArray[np.uint32]:
        """For each mask (a row of bits) and pattern, the samples that are in both."""
    def groups(self, ids: NDArray[np.uint32], mask: NDArray[np.uint64]) -> NDArray[np.uint32]:
        """Number the chosen patterns so that those equal within `mask` share a number."""
    def sums(
        self, ids: NDArray[np.uint32], values: NDArray[np.float64], threads: int
    ) -> NDArray[np.float64]:
        """X @ values, with X the chosen patterns × samples and `values` samples × columns."""
    def select(
        self, ids: NDArray[np.uint32], samples: NDArray[np.uint32], threads: int
    ) -> Patterns:
        """The chosen patterns over the chosen samples, in the orders given."""
    def totals(
        self, ids: NDArray[np.uint32], values: NDArray[np.float64], threads: int
    ) -> NDArray[np.float64]:
        """X.T @ values, with X the chosen patterns × samples."""
    def changes(
        self,
        ids: NDArray[np.uint32],
        samples: NDArray[np.uint32],
        parents: NDArray[np.uint32],
        threads: int,
    ) -> NDArray[np.uint32]:
        """For each pattern, its numbers of gains and of losses along a tree, then their nodes."""
    @staticmethod
    def product_of_changes(
        changes: tuple[NDArray[np.uint32], NDArray[np.uint64]],
        parents: NDArray[np.uint32],
        values: NDArray[np.float64],
        coarser: float,
        threads: int,
    ) -> NDArray[np.float64]:
        """X.T @ (weights * rint(X @ values / coarser)), from the changes and their weights."""
    def linear_tails(
        self,
        ids: NDArray[np.uint32],
        z: NDArray[np.float64],
        whitening: tuple[bool, NDArray[np.float32]],
        cumulants: NDArray[np.float64],
        threads: int,
    ) -> NDArray[np.float64]: ...
    def stratified_tails(
        self,
        ids: NDArray[np.uint32],
        z: NDArray[np.float64],
        strata: NDArray[np.uint32],
        cumulants: NDArray[np.float64],
        threads: int,
    ) -> NDArray[np.float64]: ...
    def exact_tails(
        self,
        ids: NDArray[np.uint32],
        z: NDArray[np.float64],
        strata: NDArray[np.uint32],
        cases: NDArray[np.uint32],
        threads: int,
    ) -> NDArray[np.float64]: ...
    def gram(
        self, weights: NDArray[np.uint64], samples: NDArray[np.uint32], threads: int
    ) -> NDArray[np.int64]:
        """X.T @ diag(weights) @ X over the chosen samples; one weight per pattern."""
    def forms(
        self,
        ids: NDArray[np.uint32],
        mask: NDArray[np.uint64],
        linear: NDArray[np.float64],
        quadratic: NDArray[np.float64] | None,
        threads: int,
    ) -> NDArray[np.float64]:
        """Per pattern x within `mask`: x @ linear, then x @ quadratic @ x as a last column.

        The matrices have a row per sample in `mask`, and their columns must sum to zero. A
        pattern and its complement then give results that differ in sign alone, bit for bit.
        """

@final
class Index:
    """Every distinct k-mer of some samples, with the pattern of samples that have it."""

    @staticmethod
    def open(path: str | PathLike[str]) -> Index: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    @staticmethod
    def concat(parts: Sequence[Index]) -> Index:
        """Join indexes of the same samples that share no k-mer.

        Equal patterns become one, and are numbered in the order that they first occur.
        """
    def subset(self, ids: NDArray[np.uint32]) -> Index:
        """Only the k-mers of the chosen patterns; pattern `ids[i]` becomes pattern i."""
    @property
    def k(self) -> int: ...
    @property
    def stranded(self) -> bool: ...
    @property
    def patterns(self) -> Patterns: ...
    def names(self) -> list[str]: ...
    def depths(self) -> NDArray[np.uint32]:
        """Per sample: the minimum depth applied to a read set, else 0."""
    def sample_letters(self) -> NDArray[np.uint64]: ...
    def sample_kmers(self) -> NDArray[np.uint64]:
        """Per sample: its distinct k-mers."""
    def pattern_kmers(self) -> NDArray[np.uint64]:
        """Per pattern: the k-mers that have it."""
    def spell(
        self,
        ids: NDArray[np.uint32],
        levels: NDArray[np.uint32],
        mask: NDArray[np.uint64] | None,
        top: int,
        threads: int,
    ) -> tuple[list[str], NDArray[np.uint32]]:
        """The first `top` features (0: all) of the chosen patterns, by level, then spelling.

        With a `mask`, k-mers whose patterns are equal within it collapse into runs. Returns the
        features and, for each, the position in `ids` of its pattern.
        """
    def count_shared(self, sequences: Samples, threads: int) -> NDArray[np.uint64]:
        """Per sequence and sample: how many of the sequence's k-mers the sample has."""
    def query(
        self, sequences: Samples, threads: int
    ) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        """Per sequence: the row of samples that have all those of its k-mers that are in this
        index, and how many of its k-mers (repeats included) that is."""

def count_words(
    samples: Samples,
    mask: NDArray[np.bool_],
    k: int,
    stranded: bool,
    min_quality: int,
    min_depth: int | None,
    threads: int,
    progress: Callable[[int], None] | None,
) -> tuple[NDArray[np.uint32], int]:
    """Per code of a short k-mer, the chosen samples that have it; and how many have none."""

def spell_words(codes: NDArray[np.uint32], k: int) -> list[str]:
    """Codes sort as their spellings do."""

MINIMIZER_LEN: int

# A file, and the offset and length of a part in it.
_Place: TypeAlias = tuple[Path, int, int]
# A file, the first and past the last of its keys, and its k-mers with repeats.
_Bin: TypeAlias = tuple[Path, int, int, int]

def gather(
    samples: Samples,
    base: Index | Sequence[_Place],
    shape: tuple[int, bool],
    filter: tuple[int, int | None],
    shard: tuple[int, int],
    must_spill: bool,
    folder: Path,
    bytes: int,
    threads: int,
    progress: Callable[[int], None] | None,
) -> tuple[Index, list[_Bin] | None, int]:
    """Read `samples`, after those of `base`, within `bytes` of memory.

    Returns their index; or, if that does not fit, one without k-mers and the bins in `folder`.
    With `must_spill`, the last item is a digest of the samples' bases.
    """

def write_parts(
    blank: Index,
    groups: Sequence[tuple[Path, Sequence[_Bin]]],
    bytes: int,
    part_bytes: int,
    threads: int,
) -> tuple[list[tuple[Path, int, int]], NDArray[np.uint64]]:
    """Write each group of bins as parts, whose names start with the group's path.

    Returns each part's file, k-mers and `scan_bytes`; and each sample's k-mers in them all.
    """

def open_part(place: _Place) -> Index: ...
def index_to_bytes(index: Index) -> bytes: ...
def index_from_bytes(bytes: bytes) -> Index: ...
def keep_heaps_small(small: bool) -> None:
    """Whether the allocator hands large blocks back at once."""

def release_memory() -> None:
    """Hand freed memory back to the system."""

def held_bytes(index: Index) -> int: ...
def scan_bytes(index: Index) -> int:
    """The memory that a scan of `index` takes."""

def score_cells(
    n_a: NDArray[np.float64],
    n_b: NDArray[np.float64],
    total_a: float,
    total_b: float,
    class_prior: float,
    causal_prior: float,
    shape: tuple[float, float],
    threads: int,
) -> dict[str, NDArray[np.float64]]:
    """score, merit, log_evidence, p_causal, log_odds_present and log_odds_absent.

    Counts may be fractional. `shape` is the Beta prior's; (1, 1) is the paper's.
    """

def causal_prior(given: float | None, sought: float, screened: float) -> float:
    """Q0 for a feature that is one of `screened`."""

def log_normal_cdf(z: NDArray[np.float64]) -> NDArray[np.float64]: ...

@final
class Quantity:
    """The values of the analysed samples, ready to score any cell."""

    def __new__(cls, values: NDArray[np.float64], threads: int) -> Self: ...
    def gains(
        self, n: NDArray[np.float64], sums: NDArray[np.float64], threads: int
    ) -> dict[str, NDArray[np.float64]]:
        """merit, log_evidence and log10_p, from the count and the sum of each feature's samples."""

def fisher_cells(
    n_a: NDArray[np.uint32], n_b: NDArray[np.uint32], total_a: int, total_b: int, threads: int
) -> NDArray[np.float64]:
    """log10 of the two-sided p of Fisher's exact test."""

def score_tables(
    counts: Sequence[NDArray[np.uint32]], priors: Sequence[NDArray[np.float64]]
) -> dict[str, NDArray[np.float64]]:
    """Both of the above, where each row has its own totals and priors.

    Takes checked columns: (n_a, n_b, total_a, total_b) and (class_prior, causal_prior).
    """

def search_family(
    samples: Samples,
    family: str,
    rows: Sequence[Sequence[int]],
    k: Sequence[int],
    stranded: bool,
    extents: object,
    top: int,
    class_prior: float,
    sought: float,
    causal_prior: float | None,
    shape: tuple[float, float],
    min_count: int,
    budget: int | None,
    quantity: Quantity | None,
    threads: int,
) -> list[dict[str, Any]]:
    """The fields of one ``Found`` per length. `rows` lists class A's samples, then class B's.

    With a `quantity`, which has a value for each of them, features are ranked by that.
    """

def kmers_after(
    index: Index, last: str | None, top: int, threads: int
) -> tuple[list[str], NDArray[np.uint32]]:
    """The first `top` k-mers that follow `last` in the alphabet, and the pattern of each."""

def parse_features(spellings: Sequence[str], stranded: bool) -> list[tuple[str, str, int]]:
    """Each feature's canonical spelling, family and length."""

def feature_presence(
    samples: Samples, spellings: Sequence[str], stranded: bool, threads: int
) -> NDArray[np.uint64]: ...

CONSEQUENCES: list[str]

# Contig, start from 0, end, 1 if reversed, number of places, and score. All zeros for no place.
_Match: TypeAlias = Sequence[int]
# Gene, name, position in CONSEQUENCES, and position in the contig from 0.
_Change: TypeAlias = tuple[int, str, int, int]
# A whole index, and its analysed samples as a row of bits.
_Cohort: TypeAlias = tuple[Index, list[int]]

@final
class Genome:
    """Contigs with a table of their seeds, and their genes."""

    def __new__(cls, contigs: Samples, genes: Sequence[tuple[Any, ...]], threads: int) -> Self:
        """A gene is (contig, is circular), (start, end, is reversed), its parts, its genetic code
        or None, and whether it is in doubt that it is translated."""
    def place(self, features: Sequence[str], threads: int) -> NDArray[np.int64]:
        """A `_Match` per feature."""
    def changes(
        self, hits: Sequence[tuple[str, _Match, int]], cohort: _Cohort | None, threads: int
    ) -> list[tuple[list[_Change], bool]]:
        """Per feature, match and gene: the changes, and whether the other samples have them."""
    def burdens(
        self, cohort: _Cohort, genes: Sequence[int], most: int, threads: int
    ) -> list[tuple[int, bool, list[_Change], list[int]]]:
        """Gene, whether it is a loss, its changes in at most `most` samples, and their row."""
    def gravest(
        self, runs: Sequence[str], carriers: NDArray[np.uint64], threads: int
    ) -> NDArray[np.uintp]:
        """Per run, a place in CONSEQUENCES; the next if unchanged, and the next if unplaced."""
    def best_records(self, features: Sequence[tuple[str, str]], threads: int) -> list[int | None]:
        """The contig that each feature matches, helped by the sequence around it."""

def extend_features(
    cohort: _Cohort, genome: Genome | None, features: Sequence[str], threads: int
) -> tuple[list[tuple[str, int, int]], list[tuple[int, _Match | None] | None]]:
    """Shared sequences, with the carriers' own part; and each feature's, with its place."""

def read_genbank(
    text: str, place: str, keys: Sequence[str]
) -> list[
    tuple[
        str | None,
        str | None,
        str,
        list[tuple[str, list[tuple[int, int, bool]], list[tuple[str, str]]]],
    ]
]:
    """Each record's name, version, letters and features, with the qualifiers that have `keys`."""

@final
class Finder:
    """Features made of k-mers. A sample has one when it has at least half of its k-mers."""

    def __new__(
        cls,
        runs: NDArray[np.uint8],
        features: NDArray[np.uint32],
        n_features: int,
        k: int,
        stranded: bool,
    ) -> Self:
        """`runs` is text with a line of bases for each entry of `features`."""

def find_features(
    finders: Sequence[Finder],
    samples: Samples,
    min_quality: int,
    min_depth: int | None,
    threads: int,
) -> NDArray[np.bool_]:
    """Sample after sample, whether it has each feature of each finder."""

def vote_patterns(
    rows: NDArray[np.uint64],
    sizes: NDArray[np.uint64],
    features: NDArray[np.uint32],
    n_features: int,
) -> NDArray[np.uint64]:
    """Feature after feature, its row of bits, from patterns that hold `sizes` of its k-mers."""

def sum_bits(
    rows: NDArray[np.uint64], columns: NDArray[np.float64], threads: int
) -> NDArray[np.float64]:
    """For each row of `columns` in turn, its sum over the set bits of each of `rows`."""

@final
class BitLists:
    """Sparse rows of bits, in a form that is quicker to sum over."""

    def __new__(cls, rows: NDArray[np.uint64], threads: int) -> Self: ...
    def sums(self, columns: NDArray[np.float64], threads: int) -> NDArray[np.float64]:
        """As `sum_bits`."""

def are_files(samples: Samples) -> bool:
    """Whether any sample is whole files, not a record."""

_Matrix: TypeAlias = (
    tuple[NDArray[np.uint64], int]
    | NDArray[np.float32]
    | tuple[NDArray[np.uint64], NDArray[np.uint32], NDArray[np.float32], int]
)

class _Trees(Protocol):
    @property
    def starts(self) -> NDArray[np.int64]: ...
    @property
    def feature(self) -> NDArray[np.int32]: ...
    @property
    def value(self) -> NDArray[np.float32]: ...
    @property
    def left(self) -> NDArray[np.uint32]: ...

def forest_grow(
    matrix: _Matrix,
    samples: NDArray[np.uint32],
    labels: NDArray[np.float32],
    weights: NDArray[np.float64],
    trees: int,
    candidates: int,
    node_size: int,
    seed: int,
    threads: int,
    progress: Callable[[int], None] | None,
) -> tuple[
    tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32], NDArray[np.uint32]],
    NDArray[np.float64],
    NDArray[np.float64],
]:
    """Grow trees. Returns their arrays, each feature's Gini gain and out-of-bag predictions."""

def forest_check(trees: _Trees, features: int) -> None:
    """Raise InputError unless the arrays describe trees on so many features."""

def forest_predict(
    trees: _Trees, matrix: _Matrix, samples: NDArray[np.uint32], threads: int
) -> NDArray[np.float64]:
    """The mean of the leaves reached by each of `samples`."""

@final
class Motif:
    """Pairs of counts are for classes A and B."""

    counts: list[list[int]]
    cell: list[int]
    held_out_cell: list[int]
    score: float
    log10_p: float
    homer_threshold: float
    def sites(
        self,
    ) -> tuple[NDArray[np.uintp], NDArray[np.uint32], NDArray[np.bool_], NDArray[np.float64]]:
        """Each site's sample, start from 0, whether it is on the reverse strand, and log odds."""

@final
class MotifFindings:
    motifs: list[Motif]
    tried: int
    counted: list[bool]
    background: list[float]

def read_windows(
    path: str | PathLike[str], contigs: Sequence[str], windows: NDArray[np.uint64], threads: int
) -> tuple[Samples, list[tuple[str, int]], bool]:
    """Cut rows of (place in `contigs`, start, end) from a FASTA.

    Also returns the length of every contig, and whether an index was used.
    """

def fingerprints(samples: Samples, of_names: bool, threads: int) -> NDArray[np.uint32]:
    """A checksum of the bases of each sample, or of its name, to order samples by."""

def shuffle_samples(samples: Samples, seed: int, threads: int) -> Samples: ...
def count_gc(
    samples: Samples, rows: Sequence[int], threads: int
) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """For each of `rows`, the number of G and C, and of all four bases."""

def find_motifs(
    samples: Samples,
    in_a: Sequence[bool],
    sources: Sequence[int],
    units: Sequence[int],
    redundant: Sequence[bool],
    *,
    top: int,
    max_p: float,
    stranded: bool,
    seed: int,
    threads: int,
    progress: Callable[[int], None] | None,
) -> MotifFindings:
    """`sources` holds the row that each sample is a shuffle of, or else its own."""

def find_sites(
    samples: Samples,
    motifs: Sequence[tuple[Sequence[Sequence[int]], int]],
    *,
    stranded: bool,
    spell: bool,
    threads: int,
    progress: Callable[[int], None] | None,
) -> tuple[
    NDArray[np.uint32],
    NDArray[np.uint32],
    NDArray[np.uint64],
    NDArray[np.bool_],
    NDArray[np.uint32],
    list[str],
]:
    """Given weights and least scores: each site's motif, sample, start, strand, score and bases."""

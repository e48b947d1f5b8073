"""Read sets as samples: errors stay out of the index."""

import random
from collections import Counter

import pytest

import kmerit
import plain
from support import random_dna, reverse_complement

K = 21
RNG = random.Random(0)
GENOME = random_dna(RNG, 4000)


def write_reads(path, depth, rng):
    """Reads of a circular genome, with 1% errors, all of low quality."""
    reads, records = [], []
    for number in range(depth * len(GENOME) // 100):
        start = rng.randrange(len(GENOME))
        true = (GENOME * 2)[start : start + 100]
        true = reverse_complement(true) if number % 2 else true
        read = plain.mutated(rng, true, sum(rng.random() < 0.01 for _ in true))
        quality = "".join("I" if x == y else "#" for x, y in zip(read, true, strict=True))
        records.append(f"@{number}\n{read}\n+\n{quality}\n")
        reads.append(read)
    path.write_text("".join(records))
    return reads


def kmers_of(table, **options):
    table = {"sample": ["x", "y"], "y": [1, 0]} | table
    frame = kmerit.scan(samples=table, label="y", top=0, collapse=False, **{"k": K} | options)
    return set(frame.filter(n_a=1)["feature"])


@pytest.fixture
def pair(tmp_path):
    reads = [
        read for n in "12" for read in write_reads(tmp_path / f"r{n}.fq", 20, random.Random(n))
    ]
    other = str(plain.write_fasta(tmp_path / "y.fa", ["ACGT" * 10]))
    return {"path": [str(tmp_path / "r1.fq"), other], "path2": [str(tmp_path / "r2.fq"), ""]}, reads


def test_the_spectrum_or_the_quality_removes_the_errors(pair):
    true = plain.kmers(GENOME + GENOME[: K - 1], K)
    assert kmers_of(pair[0]) == true
    assert kmers_of(pair[0], min_depth=1, min_quality=20) == true
    assert len(kmers_of(pair[0], min_depth=1)) > 3 * len(true)


@pytest.mark.parametrize(("k", "depth"), [(8, 3), (K, 1), (K, 2), (K, 30), (40, 2)])
def test_min_depth_equals_a_plain_count(pair, k, depth):
    seen = Counter(plain.canonical(r[i : i + k]) for r in pair[1] for i in range(len(r) + 1 - k))
    expected = {kmer for kmer, count in seen.items() if count >= depth}
    assert kmers_of(pair[0], k=k, min_depth=depth) == expected


def test_contigs_saved_as_fastq_keep_every_kmer(tmp_path):
    contig = GENOME + GENOME[:100] * 3
    (tmp_path / "x.fq").write_text(f"@c\n{contig}\n+\n{'I' * len(contig)}\n")
    assert kmers_of({"path": [str(tmp_path / "x.fq")] * 2}) == plain.kmers(contig, K)


def test_a_filter_with_no_read_set_is_not_ignored_silently():
    for k in (5, K):
        with pytest.warns(UserWarning, match="no effect"):
            kmerit.scan([GENOME], [GENOME], k=k, min_depth=3)

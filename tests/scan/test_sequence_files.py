"""Sequence files as users bring them: the clean file's result, or a refusal that says why."""

import bz2
import gzip
import lzma
import os
import random
import threading

import pyarrow as pa
import pytest

import kmerit
from kmerit import _core
from support import random_dna

RNG = random.Random(0)
RECORDS = [random_dna(RNG, length) for length in (150, 5, 0, 4, 64, 333)]
OTHER = [random_dna(RNG, 90) for _ in range(6)]


def fasta(width=60, change=str):
    lines = []
    for number, record in enumerate(RECORDS):
        lines.append(f">r{number} a comment > with a sign")
        lines += [change(record[i : i + width]) for i in range(0, len(record), width)]
    return "\n".join([*lines, ""]).encode()


def fastq(first_quality):
    qualities = [(first_quality + "I" * len(record))[: len(record)] for record in RECORDS]
    pairs = enumerate(zip(RECORDS, qualities, strict=True))
    return "".join(f"@r{n}\n{record}\n+\n{quality}\n" for n, (record, quality) in pairs).encode()


def in_two_members(compress):
    return compress(fasta()[:200]) + compress(fasta()[200:])


def bgzip(*parts):
    blocks = []
    for part in parts:
        body = gzip.compress(part)[10:]
        size = (len(body) + 17).to_bytes(2, "little")
        blocks.append(b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + size + body)
    return b"".join(blocks)


SAME = {
    "crlf": fasta().replace(b"\n", b"\r\n"),
    "cr": fasta().replace(b"\n", b"\r"),
    "no final newline": fasta().rstrip(),
    "bom": b"\xef\xbb\xbf" + fasta(),
    "utf-16": fasta().decode().encode("utf-16"),
    "blank lines": b"\n \n" + fasta().replace(b"\n", b"\n\n"),
    "narrow": fasta(1),
    "one line": fasta(10_000),
    "lower case": fasta(change=str.lower),
    "rna": fasta(change=lambda line: line.replace("T", "U")),
    "trailing spaces": fasta(change=lambda line: line + " \t"),
    "gaps": fasta(change=lambda line: f"{line[:2]}--.{line[2:]}"),
    "joined by cat": fasta().replace(b"\n>r1", b">r1").replace(b">r5", b"\xef\xbb\xbf>r5"),
    "comments": b"; old style\n" + fasta().replace(b">r4", b";ACGTACGT\n>r4"),
    "gzip": in_two_members(gzip.compress),
    "gzip padded": gzip.compress(fasta()) + bytes(512),
    "bgzip": bgzip(fasta()[:200], fasta()[200:], b""),
    "bgzip joined by cat": bgzip(fasta()[:200], b"", fasta()[200:], b""),
    "bzip2": in_two_members(bz2.compress),
    "xz": in_two_members(lzma.compress),
    "zstd": in_two_members(lambda data: pa.compress(data, "zstd", asbytes=True)),
    "fastq @": fastq("@"),
    "fastq >": fastq(">"),
    "fastq +": fastq("+"),
    "fastq crlf and blank lines": fastq("I").replace(b"@r", b"\n@r").replace(b"\n", b"\r\n"),
}

ZIPPED = gzip.compress(fasta() * 20)
REFUSED = {
    "empty": (b"\n", "empty"),
    "cut gzip": (ZIPPED[:-20], "truncated or damaged"),
    "flipped gzip": (ZIPPED[:50] + bytes([ZIPPED[50] ^ 1]) + ZIPPED[51:], "damaged"),
    "bgzip cut between blocks": (bgzip(fasta()), "end-of-file block is missing"),
    "bgzip cut and padded": (bgzip(fasta(), b"", fasta()) + bytes(28), "end-of-file block"),
    "cut xz": (lzma.compress(fasta())[:-20], "truncated or damaged"),
    "cut bzip2": (bz2.compress(fasta())[:-20], "truncated or damaged"),
    "cut zstd": (pa.compress(fasta(), "zstd", asbytes=True)[:-9], "truncated or damaged"),
    "cut fastq": (fastq("I")[:-30], "line 21: .*truncated"),
    "protein": (b">p\nMKVLAAGIVGLEEFQPLSTRHDN\n", "protein"),
    "genbank": (b"LOCUS       X 10 bp\nORIGIN\n 1 acgtacgtac\n//\n", "GenBank"),
    "bam": (gzip.compress(b"BAM\x01\x00\x00"), "BAM"),
    "sam": (b"@HD\tVN:1.6\n", "SAM"),
    "no header": (b"ACGTACGT\n", "line 1: .*header"),
    "digits": (b">a\nACGT\nACGT\n61 ACGT\n", "line 4: .*'6'"),
    "zeros": (b">a\nACGT\n\0\0\0\0", "line 3: .*0x00"),
}


def scan(source, **options):
    return kmerit.scan(source, OTHER, k=5, top=0, **options)


@pytest.mark.parametrize("form", SAME)
def test_the_same_result_as_the_clean_file(form, tmp_path):
    (tmp_path / "a.fa").write_bytes(SAME[form])
    summary = {}
    assert scan(tmp_path / "a.fa", summary=summary).equals(scan(RECORDS))
    assert (summary["labels"][0]["total_a"], summary["labels"][0]["empty_samples"]) == (6, 2)


@pytest.mark.parametrize("form", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(form, tmp_path):
    content, cause = REFUSED[form]
    (tmp_path / "a.fa").write_bytes(content)
    with pytest.raises(kmerit.InputError, match=rf"a\.fa.*{cause}"):
        scan(tmp_path / "a.fa")


def test_records_cross_the_read_buffer(tmp_path):
    records = [random_dna(RNG, RNG.randrange(200)) for _ in range(4000)]
    text = "".join(f">{'n' * RNG.randrange(90)}\r\n{record}\r\n" for record in records)
    (tmp_path / "a.fa").write_text(text, newline="")
    assert scan(tmp_path / "a.fa").equals(scan(records))


def test_other_letters_break_kmers_and_gaps_do_not():
    found = kmerit.scan(["AAARCCC", "AA-C"], ["GNG"], k=3, stranded=True)
    assert sorted(found["feature"]) == ["AAA", "AAC", "CCC"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("no_call", ".-")
def test_a_no_call_in_a_read_breaks_kmers(no_call, newline, tmp_path):
    (tmp_path / "a.fq").write_text(f"@r\nAAA{no_call}CCC\n+\nIII!III\n", newline=newline)
    found = kmerit.scan(tmp_path / "a.fq", ["GNG"], k=3, stranded=True)
    assert sorted(found["feature"]) == ["AAA", "CCC"]


def test_gaps_can_keep_their_places(tmp_path):
    (tmp_path / "a.fa").write_text(">a\nAC-\n.GT\n")
    for keep, expected in [(False, "ACGT"), (True, "ACNNGT")]:
        assert _core.Samples.from_records(tmp_path / "a.fa", 1, keep).strings(1) == [expected]
        assert _core.Samples.from_strings(["a"], ["AC-.GT"], keep).strings(1) == [expected]


def test_no_kmer_spans_two_records_or_files_of_a_sample(tmp_path):
    for name, text in {"a1": ">x\nAAAC\n>y\nCCA", "a2": ">z\nGGA\n", "b": ">w\nTT\n"}.items():
        (tmp_path / name).write_text(text)
    paths = [str(tmp_path / name) for name in ("a1", "a2", "b")]
    table = {"sample": ["a", "a", "b"], "path": paths, "y": [1, 1, 0]}
    found = kmerit.scan(samples=table, label="y", k=3, stranded=True)
    assert found["feature"].to_list() == ["AAA", "AAC", "CCA", "GGA"]


def test_a_named_pipe_is_read_once_even_for_a_range_of_k(tmp_path):
    pipe, other = tmp_path / "pipe", tmp_path / "b.fa"
    os.mkfifo(pipe)
    other.write_text(">b\n" + OTHER[0])
    threading.Thread(target=pipe.write_bytes, args=[gzip.compress(fasta())], daemon=True).start()
    table = {"sample": ["a", "b"], "path": [str(pipe), str(other)], "y": ["A", "B"]}
    found = kmerit.scan(samples=table, positive="A", k="10-12", top=0)
    assert found.equals(kmerit.scan(["N".join(RECORDS)], OTHER[:1], k="10-12", top=0))

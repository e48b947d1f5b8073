import gzip
import random
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kmerit
from kmerit import InputError, find_motifs
from kmerit._options import Options
from kmerit.index.inputs import open_cohort
from kmerit.samples.genome import GenomeFile
from kmerit.samples.peaks import load_regions
from support import random_dna, reverse_complement, shared

WORD = "GATTCCGACA"
SUMMITS = range(500, 100_000, 1000)


@pytest.fixture(scope="module")
def contigs():
    """Each summit of chr1 lies in a GC-rich stretch and just after `WORD`. So do no others."""
    rng, pieces = random.Random(0), []
    for _ in SUMMITS:
        rich = ["".join(rng.choices("ACGT", [3, 7, 7, 3], k=n)) for n in (90, 100, 300)]
        pieces += [random_dna(rng, 400), rich[0], WORD, rich[1], random_dna(rng, 100), rich[2]]
    return {"chr1": "".join(pieces), "chr2": random_dna(rng, 150) + "N" * 20 + random_dna(rng, 30)}


def fasta(contigs, width=60):
    return "".join(
        f">{name} about it\n" + "".join(f"{s[at : at + width]}\n" for at in range(0, len(s), width))
        for name, s in contigs.items()
    )


@pytest.fixture
def genome(contigs, tmp_path):
    (tmp_path / "genome.fa").write_text(fasta(contigs).replace("TT", "tt"))
    return tmp_path / "genome.fa"


def write(genome, text, name="peaks.bed"):
    (genome.parent / name).write_bytes(text.encode())
    return genome.parent / name


def read(genome, text, name="peaks.bed", **options):
    cohort = load_regions([write(genome, text, name)], Options(genome=genome, **options))
    return dict(zip(cohort.names, cohort.sequences.strings(1), strict=True))


@pytest.mark.parametrize("form", ["plain", "gzip", "indexed", "stale index", "bgzip"])
def test_every_form_of_genome_gives_the_same_windows(contigs, genome, form):
    if form == "gzip":
        genome.write_bytes(gzip.compress(genome.read_bytes()))
    elif form == "bgzip":
        if not (shutil.which("bgzip") and shutil.which("samtools")):
            pytest.skip("needs bgzip and samtools")
        subprocess.run(["bgzip", genome], check=True)
        genome = genome.with_suffix(".fa.gz")
        subprocess.run(["samtools", "faidx", genome], check=True)
    elif form != "plain":
        text = genome.read_text()
        firsts = {name: text.index(f">{name}") + len(f">{name} about it\n") for name in contigs}
        rows = (f"{name}\t{len(contigs[name])}\t{at}\t60\t61\n" for name, at in firsts.items())
        write(genome, "".join(rows), "genome.fa.fai")
        if form == "stale index":
            genome.write_text(fasta(contigs, 70))
    rng = random.Random(1)
    names = rng.choices([*contigs, "absent"], k=300)
    starts = [rng.randrange(-30, len(contigs.get(name, "")) + 30) for name in names]
    ends = [start + rng.randrange(130) for start in starts]
    file = GenomeFile(genome, 1)
    assert file.fetch(names, starts, ends) == [
        contigs.get(name, "")[max(start, 0) : max(end, 0)]
        for name, start, end in zip(names, starts, ends, strict=True)
    ]
    assert file.lengths == {name: len(bases) for name, bases in contigs.items()}
    assert file.indexed == (form in ("indexed", "bgzip"))


def test_windows_follow_summits_strands_and_the_ends_of_contigs(contigs, genome):
    one, two = contigs.values()
    bed = "chr1\t500\t501\nchr1\t100\t300\tminus\t0\t-\nchr2\t2\t3\tfirst\nchr2\t198\t200\tlast\n"
    assert read(genome, bed, window=10) == {
        "chr1:500-501": one[495:505],
        "minus": reverse_complement(one[196:206]),
        "first": two[:7],
        "last": two[194:],
    }
    assert read(genome, bed, window=0)["minus"] == reverse_complement(one[100:300])
    narrow = "chr1\t100\t300\tx\t0\t.\t1\t1\t1\t20\nchr1\t100\t300\ty\t0\t.\t1\t1\t1\t-1\n"
    assert read(genome, narrow) == {"x": one[70:170], "y": one[150:250]}
    blocks = "chr1\t100\t300\tx\t0\t+\t100\t300\t0\t2\t10,10,\t0,190,\n"
    assert read(genome, blocks) == {"x": one[150:250]}


@pytest.mark.parametrize(
    "text",
    [
        'browser position chr1\ntrack name="my peaks"\n# made today\n\nchr1\t1000\t2000\tx',
        "\ufeffchr1\t1000\t2000\tx\r\n",
        "chr1  1000 2000 x\n",
        "chrom,chromStart,chromEnd,name\nchr1,1000,2000,x\n",
        '"chr1"\t1e+03\t2000.0\t"x"\n',
    ],
)
def test_peaks_as_users_save_them(contigs, genome, text):
    assert read(genome, text) == {"x": contigs["chr1"][1450:1550]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t1\t2\n1\t5\t6\n", 'line 2: .* no contig "1"; it calls it "chr1"'),
        ("chr2\t900\t901\n", "line 1: this lies past the end .* one assembly"),
        ("chr1\t9\t5\n", "line 1: the end, 5, comes before"),
        ("chr1\t1.23E+04\t20000\n", "line 1: the start is"),
        ("chr1\t-5\t20\n", "line 1: the start is"),
        ("chr1\t12.000\t13.000\n", "line 1: the start is"),
        ("chr1:5-20\n", "line 1: expected BED"),
        ("track name=x\n", "no peaks"),
        ("chr1\t10\t30\tx\t0\t.\t1\t1\t1\t21\n", "line 1: the summit"),
        (">x\nACGT\n", "--genome applies to BED"),
    ],
)
def test_bad_peaks_are_refused(genome, text, message):
    with pytest.raises(InputError, match=message):
        read(genome, text, "peaks.narrowPeak")


@pytest.fixture
def peaks(genome):
    rows = (f"chr1\t{at}\t{at + 1}\tp{at}\t0\t{'+-'[at // 1000 % 2]}\n" for at in SUMMITS)
    return write(genome, "".join(rows))


def test_options_for_peaks_are_never_ignored(genome, peaks):
    with pytest.raises(InputError, match="with --genome"):
        kmerit.scan(peaks)
    with pytest.raises(InputError, match="--window applies to peaks"):
        kmerit.scan(["ACGT"], window=5)
    with pytest.raises(InputError, match="--background makes class B for a lone input"):
        kmerit.scan(peaks, peaks, genome=genome, background="shuffle")


def test_the_background_avoids_the_peaks_and_matches_their_gc(contigs, genome, peaks):
    cohort = open_cohort(peaks, None, Options(genome=genome)).cohort
    assert (cohort.split, cohort.size, len(set(cohort.units))) == (100, 200, 200)
    gc = [(s.count("C") + s.count("G")) / 100 for s in cohort.sequences.strings(1)]
    assert np.mean(gc[100:]) == pytest.approx(np.mean(gc[:100]), abs=0.02)
    assert np.mean(gc[100:]) > 0.65
    peaks.write_text("".join(reversed(peaks.read_text().splitlines(keepends=True))))
    assert open_cohort(peaks, None, Options(genome=genome)).cohort.names[100:] == cohort.names[100:]


def test_overlapping_peaks_and_their_shuffles_are_one_unit(genome):
    bed = write(genome, "".join(f"chr1\t{at}\t{at + 1}\n" for at in (280, 100, 380, 190)))
    units = open_cohort(bed, None, Options(genome=genome, background="shuffle")).cohort.units
    assert (units == units[0]).tolist() == [True, True, False, True] * 2


def test_sites_are_placed_on_the_genome_and_overlaps_are_no_evidence(contigs, genome, peaks):
    once = find_motifs(peaks, genome=genome, background="shuffle", top=1)
    peaks.write_text(peaks.read_text() + "".join(f"chr1\t{at + 9}\t{at + 10}\n" for at in SUMMITS))
    bed, summary = genome.parent / "sites.bed", {}
    twice = find_motifs(peaks, genome=genome, background="shuffle", top=1, bed=bed, summary=summary)

    columns = ["consensus", "held_out_n_a", "log10_p", "central_log10_p"]
    assert_frame_equal(once[columns], twice[columns])
    assert (twice[0, "n_a"], summary["overlapping"]) == (200, 200)
    sites = pl.read_csv(bed, separator="\t", has_header=False).rows()
    assert sorted(start for _, start, *_ in sites) == [at - 10 for at in SUMMITS]
    for contig, start, end, _, _, strand in sites:
        bases = contigs[contig][start:end]
        assert (bases if strand == "+" else reverse_complement(bases)) == twice[0, "consensus"]


def test_sites_of_known_motifs_in_peaks_are_the_genome_s(genome, peaks):
    rows = "".join("\t".join(str(int(b == base)) for b in "ACGT") + "\n" for base in WORD)
    motif = write(genome, f">{WORD}\tword\t5\n{rows}", "word.motif")
    peaks.write_text(peaks.read_text() + "chr1\t510\t511\n")
    sites = kmerit.find_sites(motif, peaks, genome=genome, site_p=2e-6)
    assert sites.select("contig", "start", "end", "strand", "sequence").rows() == [
        ("chr1", at - 9, at, "+", WORD) for at in SUMMITS
    ]


@pytest.mark.parametrize("factor", ["Reb1", "Abf1"])
def test_yeast_peaks_name_their_factor(factor):
    found = find_motifs(
        shared("binding", "yeast", f"{factor}.bed"),
        genome=shared("binding", "yeast", "genome.fa.gz"),
        known_motifs=shared("binding", "jaspar", "JASPAR2024_CORE_fungi.meme"),
        top=1,
    )
    assert found[0, "match_name"] == factor.upper()
    assert max(found[0, "match_log10_p"], found[0, "central_log10_p"]) < -2

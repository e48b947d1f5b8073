"""Positions and genes of features."""

import gzip
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import kmerit
from kmerit.genes._nearest import nearest_genes
from kmerit.genes.gene import Gene
from kmerit.genes.genome import load_genome
from support import random_dna, reverse_complement, shared

CHROMOSOME = random_dna(random.Random(1), 3000)
PLASMID = random_dna(random.Random(2), 500) + reverse_complement(CHROMOSOME[2800:2900])
FASTA = f">chr\n{CHROMOSOME}\n"


def gff(*rows, contig="chr"):
    lines = [row.split(" ", 4) for row in rows]
    return "".join(f"{contig}\tx\t{t}\t{a}\t{b}\t.\t{s}\t.\t{rest}\n" for t, a, b, s, rest in lines)


PROKKA = gff(
    "CDS 501 1000 + ID=1;locus_tag=T1;gene=abcA;product=pump%2C outer",
    "rRNA 1501 2000 - ID=2;locus_tag=T2;product=23S",
)
DIALECTS = {
    "no gene rows": PROKKA,
    "windows": "\ufeff##gff-version 3\r\n\r\n" + PROKKA.replace("\n", " \r\n"),
    "spaces": PROKKA.replace("\t", "  "),
    "ncbi": gff(
        "region 1 3000 + ID=chr;Name=ANONYMOUS",
        "gene 501 1000 + ID=gene-T1;Name=abcA;gene=abcA;locus_tag=T1",
        "CDS 501 1000 + ID=cds-WP1;Parent=gene-T1;Name=WP1;product=pump%2C outer",
        "gene 1501 2000 - ID=gene-T2;Name=T2",
        "rRNA 1501 2000 - ID=rna-T2;Parent=gene-T2;product=23S",
    ),
    "ensembl": gff(
        "CDS 601 900 + ID=CDS:T1;Parent=transcript:T1",
        "mRNA 501 1000 + ID=transcript:T1;Parent=gene:T1;Name=abcA-1",
        "gene 501 1000 + ID=gene:T1;Name=abcA;description=pump%2C outer",
        "rRNA_gene 1501 2000 - ID=gene:T2;description=23S",
    ),
    "no parents": gff("gene 501 1000 + gene=abcA", "gene 1490 2000 - locus_tag=T2")
    + PROKKA.replace(";gene=abcA", ""),
    "gtf": gff(
        'gene 501 1000 + gene_id "T1"; gene_name "abcA";',
        'CDS 501 997 + gene_id "T1"; product "pump, outer";',
        'gene 1501 2000 - gene_id "T2"; gene_biotype "rRNA";',
        'exon 1501 2000 - gene_id "T2"; product "23S";',
    ),
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ref.fa").write_text(FASTA)
    Path("ref.gff").write_text(PROKKA)


def around(middle, flank=15):
    """The word whose middle base is at this position, counted from 1."""
    return CHROMOSOME[middle - 1 - flank : middle + flank]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_genes_in_each_dialect(dialect):
    Path("ref.gff").write_text(DIALECTS[dialect], encoding="utf-8")
    words = [around(700), around(486, 30), around(1010), around(1700), around(2005), "GT@3"]
    places = load_genome("ref.fa", "ref.gff").place(words)
    assert places.columns["gene"] == ["abcA"] * 3 + ["T2"] * 2 + [None]
    assert places.columns["product"] == ["pump, outer"] * 3 + ["23S"] * 2 + [None]
    assert places.columns["distance"] == [0, -15, 10, 0, -5, None]
    assert places.regions() == ["coding", "intergenic", "intergenic", "RNA", "intergenic", None]
    assert {"abcA", "T1"} <= set(places.gene_names()[0])


def test_positions_over_several_references():
    Path("plasmid.fa.gz").write_bytes(gzip.compress(f">p\n{PLASMID.lower()}\n".encode()))
    changed = CHROMOSOME[100:115] + reverse_complement(CHROMOSOME[115]) + CHROMOSOME[116:131]
    absent = random_dna(random.Random(3), 31)
    words = [reverse_complement(changed), CHROMOSOME[2810:2850], PLASMID[:31], absent]
    frame = kmerit.annotate(words, reference=["ref.fa", "plasmid.fa.gz"], gff="ref.gff")
    assert frame.drop("feature", "product", "change", "change_in", "consequence").rows() == [
        ("chr", 101, 131, "-", 1, "abcA", -385),
        ("chr", 2811, 2850, "+", 2, "T2", -830),
        ("p", 1, 31, "+", 1, None, None),
        (None,) * 7,
    ]


def test_a_frame_keeps_its_rows_and_columns():
    ranking = pl.DataFrame({"n_a": [1, 2], "feature": [None, around(700)]})
    once = kmerit.annotate(ranking, "ref.fa", "ref.gff")
    assert once.select(ranking.columns).equals(ranking)
    assert once["gene"].to_list() == [None, "abcA"]
    assert kmerit.annotate(once, "ref.fa", "ref.gff").equals(once)
    assert kmerit.annotate(ranking.clear(), "ref.fa", "ref.gff").schema == once.schema
    assert kmerit.annotate(ranking, "ref.fa").columns == once.columns[:-6]


@pytest.mark.parametrize("reference", [None, "ref.gff", "ref.fa"])
def test_sequences_inside_the_gff(reference):
    Path("ref.gff").write_text(f"{PROKKA}##FASTA\n{FASTA}")
    frame = kmerit.annotate([around(700)], reference, "ref.gff")
    assert frame.select("start", "gene").row(0) == (685, "abcA")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (gff("CDS 1 9 + ID=1", contig="NC_1"), r'line 1: .* do not match.*"NC_1".*"chr"'),
        (gff("CDS 3001 3009 + ID=1"), "one version"),
        ("##sequence-region chr 1 3001\n" + PROKKA, "one version"),
        (gff("CDS 9 1 + ID=1"), "line 1: start 9"),
        (PROKKA + "chr\tx\tCDS\t21", "line 3: .* not a GFF row"),
        ("LOCUS       NC_000962  4411532 bp\n", "not a GFF row"),
        (FASTA, "no gene, CDS or RNA rows"),
    ],
)
def test_bad_annotations_are_refused(text, message):
    Path("ref.gff").write_text(text)
    with pytest.raises(kmerit.InputError, match=message):
        load_genome("ref.fa", "ref.gff")


def test_bad_references_are_refused():
    Path("copy.fa").write_text(FASTA)
    with pytest.raises(kmerit.InputError, match=r'"chr" is in ref\.fa already'):
        load_genome(["ref.fa", "copy.fa"], None)
    with pytest.raises(kmerit.InputError, match="--reference"):
        load_genome(None, "ref.gff")


def test_nearest_genes_agree_with_a_plain_search():
    rng = random.Random(4)
    for _ in range(200):
        spans = [(rng.randrange(100), length) for length in rng.sample(range(1, 40), 4)]
        genes = [Gene("c", a, a + n, rng.random() < 0.5, (), None, "coding", 0) for a, n in spans]
        bases = np.arange(150)
        for base, chosen, distance in zip(
            bases, *nearest_genes(genes, bases, bases + 1), strict=True
        ):
            gaps = [max(gene.start - base, base - gene.end + 1, 0) for gene in genes]
            gene = genes[chosen]
            assert abs(distance) == gaps[chosen] == min(gaps)
            if distance:
                assert (distance < 0) == ((base < gene.start) != gene.reverse)
            else:
                holders = [n for (_, n), gap in zip(spans, gaps, strict=True) if not gap]
                assert gene.end - gene.start == min(holders)


@pytest.mark.parametrize("study", ["mtb_isoniazid", "ngono_gisp"])
def test_known_resistance_alleles(study):
    folder = shared("genomes", study)
    expected = pl.read_csv(folder / "expected.tsv", separator="\t").rename({"kmer": "feature"})
    frame = kmerit.annotate(expected, folder / "reference.fa.gz", folder / "reference.gff.gz")
    for row in frame.iter_rows(named=True):
        assert row["start"] == row["ref_start"], row
        if row["locus"] == "23S_rRNA":
            assert row["product"] == "23S ribosomal RNA"
        elif row["locus"] == "fabG1-inhA_promoter":
            assert (row["gene"], row["distance"]) == ("fabG1", row["start"] + 15 - 1673440)
        else:
            assert (row["gene"], row["distance"]) == (row["locus"], 0)

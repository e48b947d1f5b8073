"""GFF3, GTF and GenBank against their specifications, and several references at once."""

import gzip
import os
import random
import threading
from pathlib import Path

import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqFeature import CompoundLocation, SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord

import kmerit
from kmerit.genes.genome import load_genome
from planting import coding
from support import random_dna, reverse_complement, shared

RNG = random.Random(1)
GENE = coding(RNG)
PLAIN = random_dna(RNG, 500) + GENE + random_dna(RNG, 600)
INTRON = "GT" + random_dna(RNG, 96) + "AG"
# The second codon of the gene lies in its first exon, and the fourth is cut by the intron.
SPLICED = PLAIN[:510] + INTRON + PLAIN[510:]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(sequence, *rows, name="ref", contig="chr"):
    cells = (row.split(" ", 5) for row in rows)
    lines = (
        f"{contig}\t.\t{t}\t{a}\t{b}\t.\t{s}\t{phase}\t{rest}\n"
        for t, a, b, s, phase, rest in cells
    )
    Path(f"{name}.fa").write_text(f">{contig}\n{sequence}\n")
    Path(f"{name}.gff").write_text("".join(lines))
    return f"{name}.fa", f"{name}.gff"


def word(sequence, at, base):
    return sequence[at - 30 : at] + base + sequence[at + 1 : at + 31]


def named(words, *files, columns=("gene", "change")):
    return kmerit.annotate(words, *files).select(columns).rows()


def genbank(sequence, *features, name="chr", path="ref.gbk"):
    facts = {"molecule_type": "DNA", "topology": "circular"}
    record = SeqRecord(Seq(sequence), id=f"{name}.1", name=name, annotations=facts)
    for kind, spans, strand, qualifiers in features:
        parts = [SimpleLocation(*span, strand) for span in spans]
        location = parts[0] if len(parts) == 1 else CompoundLocation(parts)
        record.features.append(SeqFeature(location, kind, qualifiers=qualifiers))
    SeqIO.write(record, path, "genbank")
    return path


@pytest.mark.parametrize(
    ("attributes", "gene", "product"),
    [
        ('ID=a;gene="acrB";product="pump; inner part"', "acrB", "pump; inner part"),
        (
            'gene_id "a"; product "pump; gene_name x"; gene_name "acrB";',
            "acrB",
            "pump; gene_name x",
        ),
        ('gene_id "a"; product "a \\"b\\""; gene "acrB"; gene "mexB";', "acrB", 'a "b"'),
        ("ID=a;gene=acrB;product=inner\xa0pump", "acrB", "inner pump"),
        ("gene_id a; gene_name acrB; product inner pump;", "acrB", "inner pump"),
        ("ID=a;gene=acrB;gene=mexB;product=one;product=two", "acrB", "one"),
        ("ID=a;gene=acrB;product=5%25 a%3Bb%3Dc 3'-5\" end", "acrB", "5% a;b=c 3'-5\" end"),
        ("ID=T_05;Name=inner pump;locus_tag=T_05;product=inner pump", "T_05", "inner pump"),
        (
            "ID=T_05;Name=inner pump;locus_tag=T_05;product=inner pump;gene=acrB",
            "acrB",
            "inner pump",
        ),
    ],
)
def test_attributes(attributes, gene, product):
    files = write(PLAIN, f"CDS 501 1400 + 0 {attributes}")
    columns = ("gene", "product", "change")
    assert named([word(PLAIN, 504, "T")], *files, columns=columns) == [(gene, product, "S2F")]


def test_titles_and_other_names():
    files = write(
        PLAIN,
        "CDS 1 90 + 0 ID=1;locus_tag=T_1;gene=abcA_2;gene=abcB",
        "rRNA 101 190 + . ID=2;locus_tag=T_2;product=23S ribosomal RNA",
        "CDS 201 290 + 0 ID=3;locus_tag=T_3;product=hypothetical protein",
        "gene 301 390 + . ID=4;Name=T_4;locus_tag=T_4;description=pump",
    )
    genes = load_genome(*files).numbered
    titles = ["abcA_2", "23S ribosomal RNA", "hypothetical protein T_3", "pump"]
    assert [gene.title for gene in genes] == titles
    assert genes[0].spellings() == {"abca_2", "abca", "abcb", "t_1", "1"}


SPLICED_ROWS = {
    "one ID": ["CDS 501 510 + 0 ID=c;gene=g1", "CDS 611 1500 + 2 ID=c;gene=g1"],
    "a missing parent": ["CDS 611 1500 + 2 ID=b;Parent=g1", "CDS 501 510 + 0 ID=a;Parent=g1"],
    "two transcripts": [
        "gene 451 1550 + . ID=g1",
        "mRNA 451 1550 + . ID=short;Parent=g1",
        "CDS 700 1500 + 0 ID=s;Parent=short",
        "mRNA 451 1550 + . ID=long;Parent=g1",
        "CDS 501 510 + 0 ID=a;Parent=long",
        "CDS 611 1500 + 2 ID=b;Parent=long",
    ],
    "gtf without genes": [
        'CDS 501 510 + 0 gene_id "g1"; transcript_id "t";',
        'CDS 611 1497 + 2 gene_id "g1"; transcript_id "t";',
        'stop_codon 1498 1500 + 0 gene_id "g1"; transcript_id "t";',
    ],
    "braker": [
        "gene 501 1500 + . g1",
        "transcript 501 1500 + . g1.t1",
        'CDS 501 510 + 0 transcript_id "g1.t1"; gene_id "g1";',
        'intron 511 610 + . transcript_id "g1.t1"; gene_id "g1";',
        "CDS 611 1500 + 2 transcript_id g1.t1; gene_id g1;",
        'stop_codon 1498 1500 + 0 transcript_id "g1.t1"; gene_id "g1";',
    ],
}
IN_SPLICED = {
    (504, "T"): ("S2F", "missense_variant"),
    (610, "A"): ("W4Ter", "stop_gained"),
    (615, "C"): ("D6H", "missense_variant"),
    (510, "A"): ("G10+1A", "splice_donor_variant"),
    (609, "C"): ("G11-1C", "splice_acceptor_variant"),
    (1497, "C"): ("Ter300Q", "stop_lost"),
}


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("dialect", [*SPLICED_ROWS, "genbank"])
def test_a_gene_of_several_parts(dialect, reverse):
    size, sequence = len(SPLICED), reverse_complement(SPLICED) if reverse else SPLICED

    def turned(row):
        kind, start, end, _, rest = row.split(" ", 4)
        return f"{kind} {size + 1 - int(end)} {size + 1 - int(start)} - {rest}"

    if dialect == "genbank":
        spans = [(500, 510), (610, 1500)]
        spans = [(size - b, size - a) for a, b in spans] if reverse else spans
        files = [genbank(sequence, ("CDS", spans, -1 if reverse else 1, {"gene": "g1"}))]
    else:
        files = write(sequence, *map(turned if reverse else str, SPLICED_ROWS[dialect]))
    assert [gene.name for gene in load_genome(files[0], files[1:]).numbered] == ["g1"]
    words = [word(SPLICED, *site) for site in IN_SPLICED]
    found = named(words, *files, columns=("distance", "change", "consequence"))
    assert found == [(0, *expected) for expected in IN_SPLICED.values()]


@pytest.mark.parametrize("form", ["past the end", "two rows", "gene rows", "genbank"])
def test_a_gene_over_the_origin(form):
    circle, other = PLAIN[600:] + PLAIN[:600], "CDS 1000 1200 + 0 ID=b;gene=dnaN"
    rows = {
        "past the end": ["CDS 1901 2800 + 0 ID=a;gene=dnaA"],
        "two rows": ["CDS 1 800 + 2 ID=a;gene=dnaA", "CDS 1901 2000 + 0 ID=a;gene=dnaA"],
        "gene rows": ["gene 1901 2800 + . ID=a;gene=dnaA", "CDS 1901 2800 + 0 Parent=a"],
    }
    if form == "genbank":
        spans = [(1900, 2000), (0, 800)]
        files = [genbank(circle, *((k, spans, 1, {"gene": "dnaA"}) for k in ("gene", "CDS")))]
    else:
        files = write(circle, "region 1 2000 + . ID=chr;Is_circular=true", *rows[form], other)
    words = [
        word(PLAIN, 504, "T"),
        word(PLAIN, 1397, "C"),
        word(PLAIN, 485, reverse_complement(PLAIN[485])),
    ]
    upstream = f"{PLAIN[485]}-15{reverse_complement(PLAIN[485])}"
    found = named(words, *files, columns=("gene", "distance", "change"))
    assert found == [("dnaA", 0, "S2F"), ("dnaA", 0, "Ter300Q"), ("dnaA", -15, upstream)]


def test_a_promoter_across_the_origin():
    circle, base = PLAIN[490:] + PLAIN[:490], reverse_complement(PLAIN[450])
    files = write(circle, "region 1 2000 + . Is_circular=true", "CDS 11 910 + 0 gene=dnaA")
    assert named([word(PLAIN, 450, base)], *files) == [("dnaA", f"{PLAIN[450]}-50{base}")]


def test_genetic_codes_and_phases():
    words = [word(PLAIN, 511, "A"), word(PLAIN, 500, "A")]
    for code, changes in [(11, ["W4Ter", "M1M"]), (4, ["W4W", "M1M"]), (1, ["W4Ter", "V1M"])]:
        files = write(PLAIN, f"CDS 501 1400 + 0 gene=a;transl_table={code}")
        assert named(words, *files) == [("a", change) for change in changes]
        path = genbank(PLAIN, ("CDS", [(500, 1400)], 1, {"gene": "a", "transl_table": code}))
        assert named(words, path) == [("a", change) for change in changes]
    assert named(words[:1], *write(PLAIN, "CDS 502 1400 + 2 gene=a")) == [("a", "W3Ter")]
    path = genbank(PLAIN, ("CDS", [(501, 1400)], 1, {"gene": "a", "codon_start": 3}))
    assert named(words[:1], path) == [("a", "W3Ter")]
    with pytest.raises(kmerit.InputError, match='transl_table "99"'):
        load_genome(*write(PLAIN, "CDS 501 1400 + 0 gene=a;transl_table=99"))


def test_only_what_codes_is_translated():
    words = [word(PLAIN, 504, "T")]
    assert named(words, *write(PLAIN, "gene 501 1400 + . ID=a")) == [("a", "S2F")]
    assert named(words, *write(PLAIN, "gene 501 1403 + . ID=a")) == [("a", "C5T")]
    assert named(words, *write(PLAIN, "CDS 501 1400 + 0 ID=a;pseudo=true")) == [("a", "C5T")]


def test_genbank_as_it_is_saved():
    product = "a very long name of a product, " * 3 + "at last"
    facts = {"locus_tag": "T1", "product": product}
    path = genbank(
        PLAIN,
        ("gene", [(500, 1400)], 1, {"gene": "a", "locus_tag": "T1"}),
        ("CDS", [(500, 1400)], 1, facts),
    )
    text = Path(path).read_text()
    prokka = "LOCUS       NODE_1_length_2000_cov_27.622000 bp   DNA linear\n"
    prokka += text.partition("\n")[2].replace("VERSION     chr.1", "VERSION")
    forms = [
        ("chr.1", text.encode()),
        ("chr.1", gzip.compress(text.encode())),
        ("chr.1", text.replace("\n", " \r\n").encode("utf-8-sig")),
        ("chr.1", text.encode("utf-16")),
        ("NODE_1_length_2000_cov_27.62", prokka.encode()),
    ]
    for contig, data in forms:
        Path("any name").write_bytes(data)
        columns = ("contig", "gene", "product", "change")
        found = named([word(PLAIN, 504, "T")], "any name", columns=columns)
        assert found == [(contig, "a", product, "S2F")]

    for cut in (text[:300], text[:-200], text + text[:30]):
        Path("cut.gbk").write_text(cut)
        with pytest.raises(kmerit.InputError, match=r"cut\.gbk.*Get the file again"):
            load_genome("cut.gbk", None)
    Path("bare.gbk").write_text(text[: text.index("ORIGIN")] + "//\n")
    with pytest.raises(kmerit.InputError, match="has no sequence"):
        load_genome("bare.gbk", None)


@pytest.mark.parametrize("form", ["fasta", "genbank"])
def test_a_reference_through_a_pipe(form):
    path = write(PLAIN)[0] if form == "fasta" else genbank(PLAIN)
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=[Path(path).read_text()]).start()
    assert named([PLAIN[100:140]], "pipe", columns=["start"]) == [(101,)]


def test_a_draft_from_prokka_agrees_with_biopython():
    path = shared("genomes", "draft_prokka.gbk.gz")
    with gzip.open(path, "rt") as file:
        expected = {
            (record.name, int(f.location.start), int(f.location.end), f.qualifiers["product"][0])
            for record in SeqIO.parse(file, "genbank")
            for f in record.features
            if f.type == "CDS" or f.type.endswith("RNA")
        }
    genes = load_genome(path, None).numbered
    assert {(gene.contig, gene.start, gene.end, gene.product) for gene in genes} == expected


@pytest.mark.parametrize("inside", [False, True])
def test_a_gap_keeps_its_position(inside):
    fasta, gff = write(PLAIN[:100] + "--.--" + PLAIN[105:], "CDS 501 1400 + 0 gene=a")
    if inside:
        Path(gff).write_text(f"{Path(gff).read_text()}##FASTA\n{Path(fasta).read_text()}")
    found = named(
        [word(PLAIN, 504, "T")], None if inside else fasta, gff, columns=("start", "change")
    )
    assert found == [(475, "S2F")]


@pytest.mark.parametrize("order", [1, -1])
def test_an_unannotated_reference_takes_no_name_away(order):
    fasta, gff = write(PLAIN, "CDS 501 1400 + 0 gene=a")
    plasmid = random_dna(random.Random(2), 100)
    other, _ = write(PLAIN[:504] + "T" + PLAIN[505:] + plasmid, name="other", contig="c")
    words = [word(PLAIN, 504, "T"), PLAIN[700:760], plasmid]
    found = named(
        words, [fasta, other][::order], gff, columns=("contig", "gene", "change", "n_places")
    )
    assert found == [("chr", "a", "S2F", 1), ("chr", "a", None, 2), ("c", None, None, 1)]


def test_drafts_that_share_contig_names():
    second = random_dna(random.Random(3), len(PLAIN))
    a = write(PLAIN, "CDS 501 1400 + 0 gene=a", name="a.v1", contig="contig_1")
    b = write(second, "rRNA 501 1400 + . gene=b", name="b", contig="contig_1")
    words = [PLAIN[700:760], second[700:760]]
    found = named(words, [a[0], b[0]], [b[1], a[1]], columns=("contig", "gene"))
    assert found == [("a.v1:contig_1", "a"), ("b:contig_1", "b")]
    with pytest.raises(kmerit.InputError, match=r"could describe any of a\.v1\.fa, b\.fa"):
        load_genome([a[0], b[0]], Path(a[1]).rename("genes.gff"))

"""The names of changes, from a feature's own bases and from an index."""

import random
import shutil
import subprocess

import polars as pl
import pytest
from Bio.Seq import Seq

import kmerit
from planting import CODONS, Genome
from support import random_dna, reverse_complement, shared

GENOME = Genome()
ELEMENT = random_dna(random.Random(5), 1500)

# An offset in the gene, the bases lost, the bases gained, the name and the consequence.
PROTEIN_CHANGES = [
    (4, 1, "T", "S2F", "missense_variant"),
    (5, 1, "G", "S2S", "synonymous_variant"),
    (3, 3, "AGT", "S2S", "synonymous_variant"),
    (3, 3, "GCA", "S2A", "missense_variant"),
    (5, 2, "AA", "S2S,Q3K", "missense_variant"),
    (6, 1, "T", "Q3Ter", "stop_gained"),
    (0, 1, "A", "M1M", "start_retained_variant"),
    (1, 1, "C", "M1A", "start_lost"),
    (15, 3, "", "D6del", "inframe_deletion"),
    (15, 9, "", "DAE6del", "inframe_deletion"),
    (10, 3, "", "WK4Ter", "stop_gained"),
    (16, 3, "", "D6del", "inframe_deletion"),
    (7, 3, "", "QW3R", "inframe_deletion"),
    (15, 0, "GAT", "D6DD", "inframe_insertion"),
    (18, 0, "CCGTTT", "D6DPF", "inframe_insertion"),
    (3 * CODONS - 3, 1, "C", f"Ter{CODONS}Q", "stop_lost"),
    (3 * CODONS - 1, 1, "G", f"Ter{CODONS}Ter", "stop_retained_variant"),
    (-16, 1, "T", "C-16T", "upstream_gene_variant"),
    (-10, 1, "", "T-9del", "upstream_gene_variant"),
    (-10, 0, "T", "T-9TT", "upstream_gene_variant"),
]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return GENOME.write(tmp_path_factory.mktemp("reference"))


def scan(cases, controls, **options):
    genomes = {f"s{number}": own for number, own in enumerate([*cases, *controls])}
    table = {"sample": [*genomes], "r": [1] * len(cases) + [0] * len(controls)}
    options = {"k": 31, "collapse": True, "min_frequency": 0.001} | options
    return kmerit.scan(genomes, samples=table, label="r", **options)


def names(frame):
    return frame.select("gene", "change", "change_in", "consequence").rows()


@pytest.mark.parametrize("gene", ["fwd", "rev"])
@pytest.mark.parametrize("turn", [str, reverse_complement])
def test_each_kind_of_change(reference, gene, turn):
    words = [turn(GENOME.word(gene, *change[:3])) for change in PROTEIN_CHANGES]
    expected = [(gene, name, "carriers", term) for *_, name, term in PROTEIN_CHANGES]
    assert names(kmerit.annotate(words, **reference)) == expected


@pytest.mark.parametrize("gene", ["fwd", "rev"])
def test_the_lost_run_names_the_same_change(reference, gene):
    for *change, name, term in PROTEIN_CHANGES:
        frame = scan([GENOME.mutant((gene, *change))] * 4, [GENOME.sequence] * 4, **reference)
        assert set(names(frame)) == {(gene, name, who, term) for who in ("carriers", "others")}


def test_an_rna_gene_and_an_unchanged_word(reference):
    changes = [(4, 1, "T"), (6, 3, ""), (8, 0, "C"), (4, 1, "C")]
    frame = kmerit.annotate([GENOME.word("rrl", *change) for change in changes], **reference)
    assert frame["change"].to_list() == ["C5T", "CAG7del", "A8AC", None]
    assert frame["consequence"].to_list() == ["non_coding_transcript_exon_variant"] * 3 + [None]
    assert frame["change_in"][3] is None


def test_frameshifts_agree_with_translating_the_whole_gene(reference):
    rng, (_, start, _, _) = random.Random(1), GENOME.genes["fwd"]
    before = str(Seq(GENOME.sequence[start : start + 3 * CODONS]).translate())
    words, expected = [], []
    for _ in range(60):
        size = rng.choice([1, 2, 4, 5, 70])
        bases = rng.choice([(size, ""), (0, random_dna(rng, size % 69))])
        change = ("fwd", rng.randrange(40, 700), *bases)
        after = str(Seq(GENOME.mutant(change)[start : start + 1500]).translate())
        at = next(at for at in range(CODONS) if before[at] != after[at])
        new = "Ter" if after[at] == "*" else f"{after[at]}fsTer{after.index('*') - at + 1}"
        words.append(GENOME.word(*change))
        expected.append(("fwd", f"{before[at]}{at + 1}{new}", "carriers", "frameshift_variant"))
    assert names(kmerit.annotate(words, **reference)) == expected


@pytest.mark.skipif(not shutil.which("bcftools"), reason="needs bcftools")
def test_substitutions_agree_with_bcftools(reference, tmp_path):
    rows = []
    for name in ("fwd", "rev"):
        _, start, end, strand = GENOME.genes[name]
        for kind, facts in [
            ("gene", f"ID=gene:{name};Name={name};biotype=protein_coding"),
            ("mRNA", f"ID=transcript:{name};Parent=gene:{name};biotype=protein_coding"),
            ("CDS", f"Parent=transcript:{name}"),
        ]:
            rows.append(f"chr\t.\t{kind}\t{start + 1}\t{end}\t.\t{strand}\t0\t{facts}\n")
    (gff := tmp_path / "ensembl.gff").write_text("".join(rows))
    rng, bases = random.Random(2), GENOME.sequence
    inside = [at for g in ("fwd", "rev") for at in range(*GENOME.genes[g][1:3])[3:-3]]
    sites = sorted(rng.sample(inside, 200))
    new = [rng.choice("ACGT".replace(bases[at], "")) for at in sites]
    vcf = "##fileformat=VCFv4.2\n##contig=<ID=chr>\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    pairs = list(zip(sites, new, strict=True))
    vcf += "".join(f"chr\t{at + 1}\t.\t{bases[at]}\t{base}\t.\t.\t.\n" for at, base in pairs)
    command = ["bcftools", "csq", "--local-csq", "-f", reference["reference"], "-g", gff, "-"]
    out = subprocess.run(command, input=vcf, capture_output=True, text=True, check=True).stdout
    expected = []
    for line in out.splitlines()[-len(sites) :]:
        residues = line.split("|")[5]
        old = residues.partition(">")[0]
        expected.append(f"{old[-1]}{old[:-1]}{residues[-1]}".replace("*", "Ter"))
    words = [bases[at - 30 : at] + base + bases[at + 1 : at + 31] for at, base in pairs]
    assert kmerit.annotate(words, reference["reference"], gff)["change"].to_list() == expected


def test_the_others_changes_come_commonest_first(reference):
    kinds = [("fwd", 4, 1, "T")] * 2 + [("fwd", 4, 1, "A")] * 5 + [("fwd", 3, 2, "GA")]
    # Another change close by does not hide a sample's own.
    cases = [GENOME.mutant(kind, ("fwd", -40, 2, "")) for kind in kinds[:3]]
    cases += [GENOME.mutant(kind) for kind in kinds[3:]]
    frame = scan(cases, [GENOME.sequence] * 8, **reference)
    assert names(frame)[0] == ("fwd", "S2Y,S2F,S2D", "others", "missense_variant")


def test_carriers_complete_a_codon_that_a_kmer_cuts(reference):
    mutant = GENOME.mutant(("fwd", 3, 3, "GCA"))
    frame = scan([mutant] * 4, [GENOME.sequence] * 4, collapse=False, **reference)
    assert frame.height == 66
    assert set(frame["change"]) == {"S2A"}


def test_a_change_that_every_sample_has_explains_nothing(reference):
    everyone = ("fwd", 8, 1, "A")
    cases = [GENOME.mutant(everyone, ("fwd", 4, 1, "T"))] * 4
    frame = scan(cases, [GENOME.mutant(everyone)] * 4, **reference)
    assert {row[1:3] for row in names(frame)} == {("S2F", "others"), ("S2F,Q3Q", "carriers")}


def test_a_long_deletion_and_a_long_insertion(reference):
    frame = scan([GENOME.mutant(("rev", 18, 300, ""))] * 4, [GENOME.sequence] * 4, **reference)
    last = Seq(GENOME.codon("rev", 106)).translate()
    assert {row[1:] for row in names(frame)} == {
        (f"A7_{last}106del", who, "inframe_deletion") for who in ("carriers", "others")
    }
    frame = scan([GENOME.mutant(("fwd", 17, 0, ELEMENT))] * 4, [GENOME.sequence] * 4, **reference)
    assert ("fwd", "D6ins", "others", "feature_truncation") in names(frame)


def test_a_sharded_index_gives_the_same_names(reference, tmp_path):
    changes = [("fwd", 4, 1, "T"), ("rev", 15, 3, ""), ("rrl", 500, 0, ELEMENT)]
    genomes = {f"s{n}": GENOME.mutant(*changes[: 3 * (n < 5)]) for n in range(10)}
    table = {"sample": [*genomes], "r": [1] * 5 + [0] * 5}
    for name, sequence in genomes.items():
        (tmp_path / f"{name}.fa").write_text(f">c\n{sequence}\n")
    table["path"] = [str(tmp_path / f"{name}.fa") for name in genomes]
    shards = [tmp_path / f"{number}.kmi" for number in (1, 2, 3)]
    for number, path in enumerate(shards, 1):
        kmerit.Index.build(samples=table, k=31, shard=f"{number}/3").save(path)
    options = {"samples": table, "label": "r", "collapse": True, **reference}
    whole = kmerit.scan(k=31, **options)
    assert {"S2F", "D6del"} <= set(whole.filter(change_in="others")["change"])
    assert kmerit.scan(kmerit.Index.merge(shards, tmp_path / "all.kmi"), **options).equals(whole)


def test_known_changes(reference, tmp_path):
    (table := tmp_path / "known.csv").write_text(
        "Gene,Change,drug,note\nFWD,p.Ser2Phe,cip,\nfwd,fwd_S2F,lev,seen once\nrev,Q3*,rif,\n"
        "rev,c.-16C>T,inh,\nrrl,n.5C>T,azm,\nfwd,p.Asp6fs,pza,\n"
    )
    changes = [("fwd", 4, 1, "T"), ("rev", 6, 1, "T"), ("rev", -16, 1, "T"), ("rrl", 4, 1, "T")]
    words = [GENOME.word(*c) for c in [*changes, ("fwd", 15, 1, ""), ("rev", 4, 1, "T")]]
    frame = kmerit.annotate(words, **reference, known_changes=table)
    assert frame["known"].to_list() == ["cip | lev; seen once", "rif", "inh", "azm", "pza", None]

    with pytest.warns(UserWarning, match=r"can match nothing.*c\.944G>C"):
        kmerit.annotate(words, **reference, known_changes={"gene": ["fwd"], "change": ["c.944G>C"]})
    with pytest.raises(kmerit.InputError, match=r'none of its genes \("katG"'):
        kmerit.annotate(words, **reference, known_changes={"gene": ["katG"], "change": ["S315T"]})
    with pytest.raises(kmerit.InputError, match="--known-changes needs"):
        kmerit.annotate(words, reference["reference"], known_changes=table)


def acquired(sites):
    """Carriers of the element, in which a third differ at one base, each at the given site."""
    variant = ELEMENT[:700] + reverse_complement(ELEMENT[700]) + ELEMENT[701:]
    own = [variant if number % 3 == 0 else ELEMENT for number in range(len(sites))]
    return [GENOME.mutant(("fwd", at, 0, e)) for at, e in zip(sites, own, strict=True)]


def test_an_acquired_gene_is_extended_placed_and_named(reference, tmp_path):
    other = random_dna(random.Random(6), 600)
    gene = ELEMENT[800:1300]
    allele = gene[:400] + reverse_complement(gene[400]) + gene[401:]
    (known := tmp_path / "genes.fa").write_text(
        f">tetM\n{other}\n>ermB_2\n{allele}\n>ermB_1 methylase\n{reverse_complement(gene)}\n"
    )
    files = {"extended_fasta": tmp_path / "extended.fa", "by_gene": tmp_path / "genes.tsv"}
    frame = scan(
        acquired([-150] * 9), [GENOME.sequence] * 9, **reference, known_genes=known, **files
    )
    off = frame.with_row_index(offset=1).filter(n_places=0, n_a=9)
    site = GENOME.genes["fwd"][1] - 150
    assert off.height == 2
    for row in off.iter_rows(named=True):
        assert (row["gene"], row["known_gene"], row["consequence"]) == ("fwd", "ermB_1", None)
        assert abs(row["start"] - site) <= 3
    lines = files["extended_fasta"].read_text().splitlines()
    assert [line.split()[0] for line in lines[::2]] == [f">hit_{n + 1}" for n in range(len(frame))]
    for number, feature in off.select("index", "feature").rows():
        text = lines[2 * number - 1]
        assert feature in text
        carrier = GENOME.mutant(("fwd", -150, 0, ELEMENT))
        text = text if text in carrier else reverse_complement(text)
        assert text in carrier
        assert carrier[site - 50 : site + len(ELEMENT) + 50] in text
    by_gene = pl.read_csv(files["by_gene"], separator="\t")
    assert sorted(by_gene["gene"]) == ["ermB_1", "fwd"]
    assert by_gene["n_hits"].sum() == frame.height


def test_an_element_at_several_sites_ends_with_itself(reference, tmp_path):
    path = tmp_path / "extended.fa"
    frame = scan(
        acquired([-150] * 6 + [1000] * 3), [GENOME.sequence] * 9, **reference, extended_fasta=path
    )
    assert frame.row(0, named=True)["contig"] is None
    text = path.read_text().splitlines()[1]
    assert ELEMENT in text or reverse_complement(ELEMENT) in text
    assert len(text) < len(ELEMENT) + 10


def test_one_row_per_gene(reference, tmp_path):
    changes = [("fwd", 4, 1, "T"), ("fwd", 3 * CODONS - 3, 1, "C"), ("rev", 5, 1, "G")]
    cases = [GENOME.mutant(*changes)] * 5 + [GENOME.mutant(*changes[:2])]
    frame = scan(cases, [GENOME.sequence] * 6, **reference, by_gene=tmp_path / "genes.tsv")
    table = pl.read_csv(tmp_path / "genes.tsv", separator="\t")
    assert table.select("gene", "n_hits", "best_hit", "consequence").rows() == [
        ("fwd", 4, 1, "stop_lost"),
        ("rev", 2, 5, "synonymous_variant"),
    ]
    assert sorted(table["change"][0].split(",")) == ["S2F", f"Ter{CODONS}Q"]
    assert table["feature"].to_list() == frame["feature"].gather([0, 4]).to_list()
    with pytest.raises(kmerit.InputError, match="--by-gene needs"):
        scan(cases, cases, by_gene=tmp_path / "genes.tsv")


def test_a_gene_knocked_out_in_many_ways(reference):
    rng = random.Random(3)
    ways = [
        ("rev", 27 * number + 42, *rng.choice([(3, "TAG"), (1, ""), (0, "AC")]))
        for number in range(27)
    ]
    ways += [("rev", 400, 0, ELEMENT), ("rev", -100, 1100, ""), ("rev", -60, 200, "")]
    common = ("fwd", 4, 1, "T")
    cases = [GENOME.mutant(way, *[common] * (n % 2)) for n, way in enumerate(ways)]
    controls = [GENOME.mutant(*[common] * (n % 2)) for n in range(88)]
    controls += [GENOME.mutant(("rev", 4, 1, "T")), GENOME.mutant(("rev", 5, 1, "G"))]
    frame = scan(cases, controls, **reference, features="burden", min_frequency=0)
    assert frame.select("feature", "n_a", "n_b").rows() == [
        ("rev:loss", 30, 0),
        ("rev:missense", 0, 1),
    ]
    assert frame["gene"].to_list() == ["rev", "rev"]
    assert len(frame["change"][0].split(",")) == 30
    assert frame["change"][1] == "S2F"


@pytest.mark.parametrize("annotation", ["gff", "genbank"])
def test_known_resistance_changes(annotation):
    folder = shared("genomes", "mtb_isoniazid")
    expected = pl.read_csv(folder / "expected.tsv", separator="\t").rename({"kmer": "feature"})
    files = ["reference.fa.gz", "reference.gff.gz"] if annotation == "gff" else ["reference.gbk.gz"]
    frame = kmerit.annotate(expected, *(folder / name for name in files)).drop_nulls("change")
    found = set(frame.select("gene", "change").rows())
    assert found == {("katG", "S315T"), ("fabG1", "C-15T"), ("rpoB", "S450L")}

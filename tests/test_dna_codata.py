"""Co-data for words and for the patterns of an index."""

import math
import random

import numpy as np
import polars as pl
import pytest

import kmerit
from kmerit import InputError
from kmerit._bits import unpack
from kmerit.codata._sources import Groups, Scores, read_sources
from kmerit.features.dna_codata import DnaCodata
from planting import Genome
from support import random_dna, reverse_complement

K = 31
REFERENCE = random_dna(random.Random(0), 6000)
PLASMID = random_dna(random.Random(1), 300)
GFF = """##gff-version 3
chr\t.\tgene\t1001\t2000\t.\t+\t.\tID=g1;Name=gyrA;locus_tag=T1
chr\t.\tCDS\t1001\t2000\t.\t+\t0\tParent=g1
chr\t.\tgene\t3001\t3500\t.\t-\t.\tID=g2;Name=rrl
chr\t.\trRNA\t3001\t3500\t.\t-\t.\tParent=g2
chr\t.\tCDS\t5001\t5500\t.\t+\t0\tID=g3;gene=porB
"""
# In gyrA, in its promoter, in rrl, in its promoter, just past its end, and in porB.
SITES = [1500, 900, 3200, 3600, 2900, 5200]


def mutant(site):
    return REFERENCE[:site] + reverse_complement(REFERENCE[site]) + REFERENCE[site + 1 :]


def of_words(spellings, *arguments, **options):
    dna = DnaCodata(*arguments, **options)
    return dna.of_words(spellings, ["exact"] * len(spellings), np.full(len(spellings), 0.5))


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    folder = tmp_path_factory.mktemp("genome")
    (folder / "ref.fa").write_text(f">chr\n{REFERENCE}\n")
    (folder / "ref.gff").write_text(GFF)
    return {"reference": folder / "ref.fa", "gff": folder / "ref.gff"}


@pytest.fixture(scope="module")
def index():
    """Sample i alone has the variant at SITES[i]. The last sample alone has the plasmid."""
    sequences = [*map(mutant, SITES), f"{REFERENCE}N{PLASMID}"]
    built = kmerit.Index.build(dict(zip("abcdefg", sequences, strict=True)), k=K)
    return next(built._parts.parts())


def of_private_patterns(dna, parts, features=range(7)):
    """The pattern that only sample i has is part of ``features[i]``."""
    rows = [part.patterns.rows(np.arange(len(part.patterns), dtype=np.uint32)) for part in parts]
    present = unpack(np.concatenate(rows), 7)
    feature_of = np.where(present.sum(axis=1) == 1, np.array(features)[present.argmax(axis=1)], -1)
    return dna.of_patterns(parts, feature_of, np.full(max(features) + 1, 1 / 7))


def test_facts_from_spellings():
    dna = DnaCodata(columns=["GC", "complexity:increasing", "run-length", "family", "frequency"])
    assert dna.columns == [
        "gc",
        "complexity:increasing",
        "run_length",
        "family:groups",
        "frequency",
    ]
    words = ["AAAA", "ACACA", "GCNNNAT", "GT@31", "ASB", "AAC&GGG"]
    families = ["exact", "exact", "gapped", "anchored", "iupac", "pairs"]
    facts = dna.of_words(words, families, np.arange(6) / 10)
    assert facts["gc"].to_list() == pytest.approx([0, 0.4, 0.5, 0.5, 5 / 9, 4 / 6])
    assert facts["complexity"].to_list() == [0, 1, 1, 0, 0, 1.5]
    assert facts["run_length"].to_list() == [4, 5, 7, 2, 3, 6]
    assert facts["family"].to_list() == families
    assert facts["frequency"].to_list() == [0, 0.1, 0.2, 0.3, 0.4, 0.5]
    kinds = [type(source) for source in read_sources(facts, dna.columns, None, 6)]
    assert kinds == [Scores, Scores, Scores, Groups, Scores]


def test_no_options_give_no_codata(genome):
    assert DnaCodata(**genome).columns == []


def test_facts_about_patterns(index, genome):
    dna = DnaCodata(None, ["region", "run_length", "gc"], genes=["t1", "RRL"], **genome)
    facts = of_private_patterns(dna, [index])
    assert dna.columns[-1] == "genes:increasing"
    assert facts["genes"].to_list() == [1, 1, 1, 1, 0, 0, 0]
    between = "intergenic"
    regions = ["coding", between, "RNA", between, between, "coding", "unplaced"]
    assert facts["region"].to_list() == regions
    runs = [*(mutant(site)[site - K + 1 : site + K] for site in SITES), PLASMID]
    assert facts["run_length"].to_list() == list(map(len, runs))
    gc = [run.count("G") + run.count("C") for run in runs]
    assert facts["gc"].to_list() == pytest.approx(np.divide(gc, [61] * 6 + [300]))

    merged = of_private_patterns(dna, [index], [0, 1, 1, -1, -1, 1, 0])
    assert merged.drop("gc").rows() == [("unplaced", 300, 1), ("coding", 61, 1)]
    assert merged["gc"][0] == pytest.approx((gc[0] + gc[6]) / 361)


def test_parts_give_what_the_whole_index_gives(index, genome):
    ids = np.arange(len(index.patterns), dtype=np.uint32)
    parts = [index.subset(ids[1::2].copy()), index.subset(ids[::2].copy())]
    dna = DnaCodata({"feature": [PLASMID]}, ["region", "complexity", "listed"], **genome)
    assert of_private_patterns(dna, parts).equals(of_private_patterns(dna, [index]))


def test_random_runs_are_in_no_listed_gene(genome):
    rng = random.Random(2)
    runs = [random_dna(rng, length) for length in (31, 61, 500) for _ in range(2000)]
    assert of_words(runs, genes=["gyrA", "rrl", "porB"], **genome)["genes"].sum() == 0


def test_a_table_describes_every_pattern_that_shares_a_kmer(index):
    first, second = (mutant(site) for site in SITES[:2])
    table = {
        "feature": [
            reverse_complement(first[1480:1511]).lower(),
            first[1490:1521],
            second[800:1000],
            "A" * 40,
            "ACGT",
        ],
        "p": [0.5, 0.01, 0.2, 0.3, 0.4],
        "kind": ["snp", "known", "snp", "other", "other"],
    }
    dna = DnaCodata(table, ["p:decreasing", "kind", "listed"])
    with pytest.warns(UserWarning, match='"ACGT" is not used. With k = 31'):
        facts = of_private_patterns(dna, [index])
    assert facts.rows() == [(0.01, "known;snp", 1), (0.2, "snp", 1), *[(None, None, 0)] * 5]


@pytest.mark.parametrize(("kind", "expected"), [("", 2), (":increasing", 3), (":decreasing", 1)])
def test_words_match_on_either_strand(kind, expected):
    table = {"feature": ["aacc", "GGUU", "TNNAC", "GT@31"], "x": [1, 3, 5, 7]}
    words = ["AACC", "GTNNA", "GT@31", "AC@31"]
    assert of_words(words, table, [f"x{kind}"])["x"].to_list() == [expected, 5, 7, None]
    assert of_words(words, table, stranded=True)["x"].to_list() == [1, None, 7, None]


def test_a_spreadsheet_gives_the_same_facts(tmp_path):
    path = tmp_path / "facts.csv"
    text = "Feature;P;Known;Code\r\naacc;0,25;TRUE;007\r\nAAAA;NA;false;1e5\r\n"
    path.write_text(text, encoding="utf-8-sig")
    facts = of_words(["AACC", "AAAA"], path, ["p", "known:increasing", "code:groups"])
    assert facts.rows() == [(0.25, 1, "007"), (None, 0, "1e5")]


def test_defaults_and_names_that_the_table_shares():
    assert DnaCodata({"feature": ["AC"]}).columns == ["listed:increasing"]
    table = pl.DataFrame({"feature": ["AC"], "gc": [math.pi], "family": ["mine"]})
    assert DnaCodata(table).columns == ["gc", "family:groups"]
    assert of_words(["AC"], table).rows() == [(math.pi, "mine")]


def test_what_cannot_be_matched_is_reported(genome):
    with pytest.warns(UserWarning, match="has no effect"):
        assert of_words(["AC", "AG"], {"feature": ["AAA"], "x": [1]})["x"].to_list() == [0, 0]
    with pytest.warns(UserWarning, match='lacks some listed genes: "parC"'):
        DnaCodata(genes=["gyrA", "parC"], **genome)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["length"]}, '"run_length"'),
        ({"columns": ["gc:up"]}, "groups or increasing or decreasing"),
        ({"columns": ["family:increasing"]}, "must be groups"),
        ({"columns": ["gc", "GC:groups"]}, "twice"),
        ({"columns": ["listed"]}, "Add --codata"),
        ({"columns": ["genes"]}, "Add --genes"),
        ({"columns": ["region"], "gff": None}, "Add --gff"),
        ({"genes": ["parC"]}, 'Name them as it does: "gyrA"'),
        ({"genes": []}, "the list is empty"),
        ({"codata": {"feature": ["AC"], "x": [1]}, "columns": ["gc"]}, "no --codata-column"),
        ({"codata": {"feature": ["AC", "gene7"], "x": [1, 2]}}, "row 2"),
        ({"codata": {"feature": ["A", "C", "AC"], "x": ["1", "2", "<0.001"]}}, "row 3"),
        ({"codata": {"feature": ["AC"], "x": ["NA"]}}, "is empty"),
    ],
)
def test_bad_options_are_refused(genome, options, message):
    with pytest.raises(InputError, match=message):
        DnaCodata(**genome | options)


def test_groups_are_read_as_elsewhere():
    table = {"feature": ["AACC", "AAAA", "ACAC", "AGAG"], "site": ["Oslo", "oslo ", "1", "1.0"]}
    groups = of_words(table["feature"], table, ["site:groups"])["site"].to_list()
    assert groups[0] == groups[1] != groups[2] == groups[3]


def test_a_listed_gene_matches_prokkas_numbered_copies(genome, tmp_path):
    (gff := tmp_path / "prokka.gff").write_text(
        GFF.replace("gyrA", "abcA_1").replace("porB", "abcA_2")
    )
    words = [REFERENCE[site - 30 : site + 30] for site in (1500, 3200, 5200)]
    facts = of_words(words, reference=genome["reference"], gff=gff, genes=["abcA"])
    assert facts["genes"].to_list() == [1, 0, 1]


def test_a_run_and_the_one_that_it_replaces_share_a_consequence(tmp_path):
    planted = Genome()
    changes = {
        "missense": ("fwd", 4, 1, "T"),
        "loss": ("rev", 300, 1, ""),
        "synonymous": ("rev", 5, 1, "G"),
        "RNA": ("rrl", 300, 2, ""),
        "upstream": ("fwd", -100, 1, ""),
    }
    sequences = [planted.mutant(change) for change in changes.values()]
    sequences += [planted.sequence + "N" + PLASMID, planted.sequence]
    index = kmerit.Index.build({str(n): own for n, own in enumerate(sequences)}, k=K)
    (part,) = index._parts.parts()
    count = len(part.patterns)
    dna = DnaCodata(None, ["consequence"], **planted.write(tmp_path))
    groups = dna.of_patterns([part], np.arange(count), np.zeros(count))["consequence"]
    rows = unpack(part.patterns.rows(np.arange(count, dtype=np.uint32)), len(sequences))
    expected = [*changes, "unplaced"]
    for row, group in zip(rows, groups, strict=True):
        odd = np.flatnonzero(row if row.sum() == 1 else ~row)
        assert group == (expected[odd[0]] if len(odd) else "unchanged")
    assert count == 2 * len(changes) + 2

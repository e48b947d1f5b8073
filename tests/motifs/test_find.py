import math
import random

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import binom, fisher_exact

import kmerit
from kmerit import InputError, _core, find_motifs
from kmerit.motifs._central import central_log10_p
from kmerit.motifs._matrix import consensus
from kmerit.samples.background import shuffled
from support import random_dna, reverse_complement, shared

pytestmark = pytest.mark.filterwarnings("ignore:Classes A and B differ")

IUPAC = {
    **{base: base for base in "ACGT"},
    **{"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"},
    **{"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"},
}


def with_sites(rng, count, sites, length=80):
    """Random sequences. Each takes one of `sites`, whose IUPAC letters are drawn at random."""
    sequences = []
    for _ in range(count):
        site = "".join(rng.choice(IUPAC[letter]) for letter in rng.choice(sites))
        before = rng.randrange(length - len(site) + 1)
        sequences.append(
            random_dna(rng, before) + site + random_dna(rng, length - len(site) - before)
        )
    return sequences


def holds(matrix, known, stranded):
    """Whether, at some shift, the commonest base of each position is one that `known` allows."""
    word = "".join("ACGT"[base] for base in np.argmax(matrix, axis=1))
    return any(
        all(base in IUPAC[letter] for base, letter in zip(strand[shift:], known, strict=False))
        for strand in ([word] if stranded else [word, reverse_complement(word)])
        for shift in range(len(word) - len(known) + 1)
    )


def test_a_planted_word_is_found_with_its_counts_and_statistics(planted):
    a, b, places = planted
    summary = {}
    (row,) = find_motifs(a, b, summary=summary).iter_rows(named=True)

    assert row["consensus"] in ("GATTCCGACA", "TGTCGGAATC")
    assert (row["n_a"], row["n_b"]) == (len(places), 0)
    assert (summary["held_out_a"], summary["held_out_b"]) == (300, 400)
    present = [row["held_out_n_a"], row["held_out_n_b"]]
    table = [present, [300 - present[0], 400 - present[1]]]
    assert row["log10_p"] == pytest.approx(math.log10(fisher_exact(table).pvalue))
    assert row["score"] == pytest.approx(kmerit.score(150, 0, 300, 400)["merit"].item())


def test_details_place_every_site(planted):
    a, b, places = planted
    (row,) = find_motifs(a, b, details=True).iter_rows(named=True)

    assert {(s["sample"], s["start"] - 1) for s in row["sites"]} == {p[:2] for p in places}
    for site in row["sites"]:
        bases = a[site["sample"]][site["start"] - 1 : site["end"]]
        assert (bases if site["strand"] == "+" else reverse_complement(bases)) == row["consensus"]
        assert (site["length"], site["in_a"]) == (80, True)
    assert row["matrix"] == [[float(x == base) for x in "ACGT"] for base in row["consensus"]]


@pytest.mark.parametrize(
    "known", ["TGTAHATAC", "CGG" + "N" * 11 + "CCG", "TCAGCACCNNGGACAGCGCC", "CACGTG"]
)
def test_degenerate_spaced_wide_and_palindromic_motifs_are_recovered(known):
    rng = random.Random(1)
    found = find_motifs(with_sites(rng, 600, [known]), with_sites(rng, 600, [""]), stranded=True)
    assert found["consensus"].to_list() == [known]


@pytest.mark.parametrize("with_site", [slice(None, None, 3), slice(1, 400, 2)])
def test_a_large_study_finds_a_motif_whether_or_not_its_pilot_samples_show_it(with_site):
    rng = random.Random(9)
    a, b = ([random_dna(rng, 400) for _ in range(4200)] for _ in "ab")
    a[with_site] = with_sites(rng, len(a[with_site]), ["GATTCCGACA"], 400)
    found = find_motifs(a, b, stranded=True, top=1)
    assert found["consensus"].to_list() == ["GATTCCGACA"]
    assert found[0, "n_a"] >= len(a[with_site])


@pytest.mark.parametrize("length", [14, 20, 30])
def test_a_motif_that_nearly_fills_its_reads_is_found_whole(length):
    rng = random.Random(length)
    a, b = (with_sites(rng, 1000, [word], length) for word in ("TAATTTAATTA", ""))
    assert find_motifs(a, b)["consensus"].to_list() in (["TAATTTAATTA"], ["TAATTAAATTA"])


def test_a_site_in_one_sample_of_fifty_is_found():
    rng = random.Random(10)
    a = with_sites(rng, 20, ["GCGTACCTAG"], 100) + with_sites(rng, 980, [""], 100)
    found = find_motifs(a, with_sites(rng, 1000, [""], 100), top=1, details=True)
    assert holds(found[0, "matrix"].to_list(), "GCGTACCTAG", False)
    assert found[0, "held_out_n_a"] > 15


def test_results_do_not_depend_on_the_order_of_the_samples(planted):
    a, b = (list(side.values()) for side in planted[:2])
    for one, other in (([a], [a[::-1]]), ([a, b], [a[::-1], b[::-1]])):
        found = (find_motifs(*inputs, top=2, max_p=1) for inputs in (one, other))
        assert_frame_equal(*found, check_exact=True)


def test_a_quantity_is_taken_by_its_ranks():
    rng = random.Random(11)
    sequences = with_sites(rng, 100, ["GATTCCGA"], 30) + with_sites(rng, 700, [""], 30)
    signal = np.array([rng.gauss(4 * (row < 100), 1) for row in range(800)])
    summary, found = {}, []
    for values in (signal, np.exp(signal)):
        table = pl.DataFrame({"sample": range(800), "sequence": sequences, "signal": values})
        found.append(find_motifs(samples=table, stranded=True, top=1, summary=summary))
    assert_frame_equal(*found)
    assert (found[0][0, "consensus"], summary["total_a"]) == ("GATTCCGA", 100)


def test_the_central_p_value_is_a_corrected_binomial_tail():
    # Of 100 places, the two middle ones hold 9 of 40 sites, and the first has the rest.
    starts, lengths = np.array([49] * 4 + [50] * 5 + [0] * 31), np.full(40, 109)
    expected = math.log10(8 * binom.sf(8, 40, 0.02))
    assert central_log10_p(starts, 10, lengths) == pytest.approx(expected)
    assert central_log10_p(np.arange(100), 10, np.full(100, 109)) == 0


def test_erasing_one_motif_uncovers_the_next():
    rng = random.Random(2)
    a = with_sites(rng, 800, ["GATTCCGA"] * 3 + ["CCATAGGC", ""])
    assert find_motifs(a, stranded=True)["consensus"].to_list() == ["GATTCCGA", "CCATAGGC"]
    assert find_motifs(a, stranded=True, top=1)["motif"].to_list() == ["motif_1"]


def test_only_a_stranded_search_tells_a_word_from_its_reverse_complement():
    rng = random.Random(3)
    a, b = with_sites(rng, 200, ["GATTCCGA"]), with_sites(rng, 200, ["TCGGAATC"])
    assert find_motifs(a, b, stranded=True)["consensus"].to_list() == ["GATTCCGA"]
    assert find_motifs(a, b).is_empty()


def test_no_site_spans_another_letter():
    rng = random.Random(4)
    a = with_sites(rng, 200, ["GATTCCGA"])
    a += [s.replace("GATTCCGA", "GNTTCCGA") for s in with_sites(rng, 50, ["GATTCCGA"])]
    a += ["", "ACG", "NNNNNNNNNNNN"]
    found = find_motifs(dict(zip(map(str, range(253)), a, strict=True)), top=1, details=True)
    sites = [site for site in found[0, "sites"] if site["in_a"]]
    assert len(sites) >= 200
    assert all("N" not in a[int(s["sample"])][s["start"] - 1 : s["end"]] for s in sites)


def test_results_do_not_depend_on_threads(planted):
    one, three = (find_motifs(planted[0], max_p=1, details=True, threads=n) for n in (1, 3))
    assert one.height == 5
    assert_frame_equal(one, three, check_exact=True)


def test_a_table_gives_the_classes(planted):
    a, b, _ = planted
    table = pl.DataFrame(
        {
            "sample": ["unlabelled", *a, *b],
            "sequence": ["GATTCCGACA", *a.values(), *b.values()],
            "bound": [None] + ["yes"] * len(a) + ["no"] * len(b),
        }
    )
    assert_frame_equal(
        find_motifs(samples=table, label="bound", details=True), find_motifs(a, b, details=True)
    )


def test_copies_of_a_sequence_are_not_evidence():
    rng = random.Random(5)
    summary = {}
    a, b = with_sites(rng, 20, [""]) * 30, with_sites(rng, 20, [""]) * 30
    assert find_motifs(a, b, summary=summary).is_empty()
    assert summary["repeats"] == 1160


def test_held_out_p_values_are_not_inflated_by_the_search():
    rng = random.Random(6)
    p = [
        10
        ** find_motifs(*(with_sites(rng, 200, [""], 50) for _ in "ab"), top=1, max_p=1)[
            0, "log10_p"
        ]
        for _ in range(100)
    ]
    assert sum(value <= 0.05 for value in p) <= 5


def test_two_shuffles_of_one_set_have_no_motif():
    peaks = _core.Samples.from_records(shared("sequences", "ctcf", "train_pos.fa.gz"), 1)
    with_motif = 0
    for seed in range(20):
        a, b = (shuffled(peaks, seed=2 * seed + side, threads=1) for side in (0, 1))
        with_motif += not find_motifs(a, b, seed=seed).is_empty()
    assert with_motif <= 1


def test_sets_that_differ_only_in_gc_have_no_motif_once_matched():
    rng = random.Random(7)
    a, b = (
        ["".join(rng.choices("ATCG", [1 - gc] * 2 + [gc] * 2, k=100)) for _ in range(3000)]
        for gc in (0.55, 0.47)
    )
    with pytest.warns(UserWarning, match="--match-background"):
        assert not find_motifs(a, b, top=1).is_empty()
    summary = {}
    assert find_motifs(a, b, match_background=True, summary=summary).is_empty()
    assert summary["unmatched"] == 6000 - summary["total_a"] - summary["total_b"]
    assert min(summary["total_a"], summary["total_b"]) > 1000

    words = {"k": "4-8", "top": 1}
    assert kmerit.scan(a, b, **words)["p_causal"].max() > 0.95
    words["top"] = 0
    assert kmerit.scan(a, b, match_background=True, **words)["p_causal"].max() < 0.95


@pytest.mark.parametrize(
    ("name", "known", "stranded"),
    [
        ("ctcf", "CCASYAGRKGGC", False),
        ("myc", "CACGTG", False),
        ("gabpa", "CCGGAAGT", False),
        ("rest", "TCAGCACCNNGGACAGCGCC", False),
        ("pum2_clip", "TGTAHATA", True),
        ("splice_donor", "MAGGTRAGT", True),
        ("splice_acceptor", "YYYYYYNYAGG", True),
    ],
)
def test_the_first_motif_of_real_data_is_the_known_one(name, known, stranded):
    files = (shared("sequences", name, f"train_{side}.fa.gz") for side in ("pos", "neg"))
    (row,) = find_motifs(*files, stranded=stranded, top=1, details=True).iter_rows(named=True)
    assert holds(row["matrix"], known, stranded)
    assert row["log10_p"] < -20


def test_an_empty_result_keeps_its_columns_and_says_why(planted):
    rng = random.Random(8)
    summary = {}
    found = find_motifs(with_sites(rng, 100, [""], 5), details=True, summary=summary)
    assert found.is_empty()
    assert found.schema == find_motifs(*planted[:2], details=True).schema
    assert "too short" in summary["notes"][-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": -1}, "top must be a whole number"),
        ({"top": 101}, "top must be a whole number, from 0 to 100"),
        ({"max_p": math.nan}, "max_p must be from 0 to 1"),
        ({"b": ["ACGTTGCA"] * 9}, "class B has 1. Each needs at least 4"),
        ({"b": {"genome": "ACGT" * 30_000}}, "'genome' is longer than 100,000"),
        ({"label": ["x", "y"]}, "one --label at a time"),
        ({"meme": "no/such/folder/x.meme"}, "there is no folder"),
    ],
)
def test_bad_input_is_refused(planted, options, message):
    with pytest.raises(InputError, match=message):
        find_motifs(planted[0], **options)


def test_consensus_letters():
    counts = [[7, 1, 1, 1], [0, 5, 0, 5], [4, 3, 0, 3], [3, 3, 2, 2], [0, 4, 6, 0]]
    assert consensus(counts) == "AYHNS"

import itertools
import math
import random

import numpy as np
import pytest

import kmerit
from kmerit import InputError, find_motifs, find_sites
from kmerit.motifs.known import Known, read_motifs
from kmerit.motifs.matching import best_match
from kmerit.motifs.scanning import Weights
from support import cli, random_dna, reverse_complement, shared

MEME = """MEME version 4

ALPHABET= ACGT

MOTIF M1 Fox
letter-probability matrix: alength= 4 w= 2 nsites= 20 E= 0
 0.5 0.25 0.25 0
 0 0 0.1 0.9
URL http://example.org
"""
FORMS = [
    MEME,
    "\ufeff" + MEME.replace("\n", "\r\n").replace("w= 2", "w=2"),
    ">M1\tFox\nA  [ 10  0 ]\nC  [  5  0 ]\nG  [  5  2 ]\nT  [  0 18 ]\n",
    ">M1 Fox\nT [0 18]\nG [5 2]\nC [5 0]\nA [10 0]",
    ">M1 Fox\n10.00 0.00\n5 0\n5 2\n0 18\n",
]


def saved(tmp_path, text):
    (tmp_path / "motifs").write_bytes(text.encode())
    return tmp_path / "motifs"


def jaspar(**words):
    return "".join(
        f">{id} {id.lower()}\n"
        + "".join(f"{b} [{' '.join('17' if x == b else '1' for x in word)}]\n" for b in "ACGT")
        for id, word in words.items()
    )


@pytest.mark.parametrize("text", FORMS)
def test_every_format_gives_the_same_motif(tmp_path, text):
    [motif] = read_motifs(saved(tmp_path, text))
    assert (motif.id, motif.name, motif.sites) == ("M1", "Fox", 20)
    assert motif.frequencies.tolist() == [[0.5, 0.25, 0.25, 0], [0, 0, 0.1, 0.9]]


def test_homer_s_four_rows_are_positions(tmp_path):
    text = ">AAAA\tFox(Forkhead)/Liver/Homer\t6.5\t-1e3\t0\tT:1\n" + "0.7\t0.1\t0.1\t0.1\n" * 4
    [motif] = read_motifs(saved(tmp_path, text))
    assert motif.name == "Fox(Forkhead)"
    assert motif.frequencies == pytest.approx(np.tile([0.7, 0.1, 0.1, 0.1], (4, 1)))


def test_jaspar_s_two_formats_agree():
    meme, counts = (
        read_motifs(shared("binding", "jaspar", f"JASPAR2024_CORE_fungi.{ending}"))
        for ending in ("meme", "jaspar")
    )
    assert [(m.id, m.name) for m in meme] == [(m.id, m.name) for m in counts]
    for one, other in zip(meme, counts, strict=True):
        assert one.frequencies == pytest.approx(other.frequencies, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MEME.replace("w= 2", "w= 3"), "line 6: w is 3, but 2 rows"),
        (MEME.replace("0.9", "0.5"), "line 8: .* sum to 0.6"),
        (MEME.replace("0.9", "0,9"), 'line 8: "0,9" is no count'),
        (MEME.replace("= ACGT", "= ACDEFGHIKL"), "line 3: the alphabet"),
        (FORMS[2].replace("18", ""), "line 1: its four rows differ"),
        (">x\nACGTACGT\n", "line 1: this is no motif"),
        ("<html>", "found no motif"),
    ],
)
def test_bad_motifs_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_motifs(saved(tmp_path, text))


def test_a_found_motif_is_named_and_its_files_are_read_back(planted, tmp_path):
    known = saved(tmp_path, jaspar(X="CACGTGAC", Y="TGTCGGAAT", Z="TTTTGGGG", V="TGTCGGAAT"))
    summary = {}
    files = {kind: tmp_path / kind for kind in ("meme", "homer")}
    found = find_motifs(*planted[:2], known_motifs=known, details=True, summary=summary, **files)
    assert summary["notes"][-1] == 'motif_1 matches nearly as well: "v".'
    assert found.select("match", "match_name").rows() == [("Y", "y")]
    for path in files.values():
        assert read_motifs(path)[0].frequencies.tolist() == found[0, "matrix"].to_list()


def test_matches_are_aligned_and_their_p_values_calibrated():
    rng = np.random.default_rng(0)
    library = [Known(str(n), "", rng.dirichlet([0.3] * 4, 6 + n % 9), 20) for n in range(120)]
    query = np.vstack([np.full((1, 4), 0.25), library[8].frequencies[::-1, ::-1][3:]])
    match = best_match(query, library, stranded=False)
    assert (match.known.id, match.offset) == ("8", -2)
    queries = rng.dirichlet([0.3] * 4, (200, 9))
    p = np.array([10 ** best_match(query, library, stranded=False).log10_p for query in queries])
    assert np.mean(p <= 0.05) < 0.09
    assert 0.25 < np.mean(p <= 0.5) < 0.6


def test_site_p_values_equal_a_count_of_all_words():
    background = np.array([0.3, 0.2, 0.2, 0.3])
    motif = Known("", "", np.random.default_rng(1).dirichlet([0.5] * 4, 5), 30)
    weights, words = (
        Weights.of(motif, background),
        np.array([*itertools.product(range(4), repeat=5)]),
    )
    scores, chances = weights.units[range(5), words].sum(axis=1), background[words].prod(axis=1)
    assert weights.p[scores] == pytest.approx([chances[scores >= each].sum() for each in scores])
    odds = (30 * motif.frequencies + 0.1 * background) / 30.1 / background
    assert weights.log_odds[scores] == pytest.approx(np.log(odds)[range(5), words].sum(1), abs=0.03)


def test_sites_are_found_across_a_long_sequence_on_both_strands(tmp_path):
    word, bases = "GATTCCGACATTGA", list(random_dna(random.Random(2), 140_000))
    # The core cuts a sequence after every 65,536 bases.
    places = {0: "+", 65_530: "-", 131_072: "+", 139_986: "-"}
    for start, strand in places.items():
        bases[start : start + 14] = word if strand == "+" else reverse_complement(word)
    motif, genome = saved(tmp_path, jaspar(W=word)), {"short": word[:9], "long": "".join(bases)}
    sites = find_sites(motif, genome, site_p=1e-8)
    assert sites.drop("log_odds", "log10_p").rows() == [
        ("W", "w", "long", start + 1, start + 14, strand, word) for start, strand in places.items()
    ]
    assert sites["log10_p"].to_list() == pytest.approx([14 * math.log10(0.25)] * 4, abs=0.02)
    assert find_sites(motif, genome, site_p=1e-8, stranded=True)["start"].to_list() == [1, 131_073]


def test_enrichment_ranks_motifs_by_the_merit_of_a_scan(planted, tmp_path):
    motifs, summary = saved(tmp_path, jaspar(X="CACGTGACTA", Y="GATTCCGACA", Z="ACG")), {}
    ranked = find_sites(motifs, *planted[:2], enrichment=True, site_p=2e-6, summary=summary)
    assert ranked.select("feature", "name", "n_a", "n_b").row(0) == ("Y", "y", 150, 0)
    assert ranked[0, "merit"] == pytest.approx(kmerit.score(150, 0, 300, 400)["merit"].item())
    assert any("too short or vague" in note and '"Z"' in note for note in summary["notes"])


def test_the_command_writes_sites_as_a_table_and_as_bed(tmp_path):
    (tmp_path / "x.fa").write_text(">x\nNNTGTCGGAATCAA\n")
    motif, bed = saved(tmp_path, jaspar(W="GATTCCGACA")), tmp_path / "x.bed"
    done = cli("sites", motif, tmp_path / "x.fa", "--bed", bed)
    assert done.stdout.splitlines()[1].startswith("W\tw\tx\t3\t12\t-\t")
    assert bed.read_text() == "x\t2\t12\tW\t122\t-\n"

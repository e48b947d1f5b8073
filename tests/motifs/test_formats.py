import math

import numpy as np
import pytest
from Bio import motifs as bio

from kmerit import find_motifs
from kmerit.motifs.formats import _power_of_ten
from support import reverse_complement


@pytest.fixture(scope="module")
def written(planted, tmp_path_factory):
    """One real motif and two fitted to noise, whose matrices are far from 0 and 1."""
    folder = tmp_path_factory.mktemp("formats")
    files = {kind: folder / kind for kind in ("meme", "homer", "bed")}
    return find_motifs(*planted[:2], top=3, max_p=1, details=True, **files), files


def test_biopython_reads_the_same_matrices_from_the_meme_file(written):
    table, files = written
    with files["meme"].open() as file:
        record = bio.parse(file, "minimal")
    assert len(record) == 3
    assert sum(record.background.values()) == pytest.approx(1, abs=1e-5)
    for read, row in zip(record, table.iter_rows(named=True), strict=True):
        assert (read.name, read.num_occurrences) == (row["motif"], row["n_a"])
        assert np.array([read.pwm[base] for base in "ACGT"]).T.tolist() == row["matrix"]
        assert read.evalue == pytest.approx(3 * 10 ** row["log10_p"], rel=0.05, abs=0)


def test_the_meme_file_says_which_strands_were_read(planted, written, tmp_path):
    find_motifs(*planted[:2], stranded=True, meme=tmp_path / "meme")
    assert "\nstrands: +\n" in (tmp_path / "meme").read_text()
    assert "\nstrands: + -\n" in written[1]["meme"].read_text()


def test_the_homer_file_holds_the_same_matrices(written):
    table, files = written
    with files["homer"].open() as file:
        record = bio.parse(file, "pfm-four-columns")
    for read, matrix in zip(record, table["matrix"].to_list(), strict=True):
        np.testing.assert_allclose(np.array([read.pwm[b] for b in "ACGT"]).T, matrix, atol=2e-6)


def test_the_homer_threshold_picks_the_planted_samples(planted, written):
    (a, b, places), (table, files) = planted, written
    row = table.row(0, named=True)
    header = files["homer"].read_text().splitlines()[0].split("\t")
    assert header[:2] == [">" + row["consensus"], "motif_1"]
    assert float(header[3]) == pytest.approx(row["log10_p"] * math.log(10))
    assert header[4:] == ["0", f"T:150.0(50.00%),B:0.0(0.00%),P:1e{int(row['log10_p'])}"]

    weights = np.log(np.maximum(row["matrix"], 0.001) / 0.25)

    def best(sequence):
        codes = ["ACGT".index(base) for base in sequence]
        windows = np.lib.stride_tricks.sliding_window_view(codes, len(weights))
        return weights[np.arange(len(weights)), windows].sum(axis=1).max()

    passing = {
        name
        for name, sequence in (a | b).items()
        if max(best(sequence), best(reverse_complement(sequence))) >= float(header[2])
    }
    assert passing == {name for name, _, _ in places}


def test_bed_rows_cut_out_the_sites_of_class_a(planted, written):
    (a, _, places), (table, files) = planted, written
    rows = [line.split("\t") for line in files["bed"].read_text().splitlines()]
    assert {row[0] for row in rows} <= set(a)
    first = [row for row in rows if row[3] == "motif_1"]
    assert len(first) == len(places)
    for name, start, end, _, score, strand in first:
        site = a[name][int(start) : int(end)]
        assert (site if strand == "+" else reverse_complement(site)) == table[0, "consensus"]
        assert abs(int(score) - 100 * math.log(4)) < 3


@pytest.mark.parametrize(
    ("exponent", "text"), [(0, "1.0e+00"), (-2.0001, "1.0e-02"), (-523.5, "3.2e-524")]
)
def test_tiny_e_values_are_spelled_out(exponent, text):
    assert _power_of_ten(exponent) == text

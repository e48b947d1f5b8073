import numpy as np
import polars as pl
import pytest

import kmerit
from kmerit import report
from kmerit.motifs.known import Known
from kmerit.motifs.matching import Match
from kmerit.report._motifs import draw_matches
from kmerit.report._motifs_spacing import draw_spacing
from kmerit.report._rows import Rows


@pytest.fixture(scope="module")
def motifs(demo):
    inputs = demo.folder / "peaks.fa", demo.folder / "background.fa"
    return kmerit.find_motifs(*inputs, top=1, details=True, threads=1)


def test_letters_are_as_tall_as_their_information(motifs):
    matrix = [[1.0, 0, 0, 0], [0.5, 0, 0.5, 0], [0.25] * 4]
    logo = report.plot_motifs(motifs.with_columns(pl.Series("matrix", [matrix]))).axes[0]
    boxes = [letter.get_path().get_extents() for letter in logo.patches]
    drawn = [(round((box.x0 + box.x1) / 2), round(box.height, 6)) for box in boxes]
    assert drawn == [(1, 2), (2, 0.5), (2, 0.5)]


def test_every_site_is_counted_in_its_class(motifs):
    in_a = motifs["sites"][0].struct.field("in_a")
    stairs = report.plot_motifs(motifs).axes[1].patches
    assert [own.get_data().values.sum() for own in stairs] == [in_a.sum(), (~in_a).sum()]


@pytest.mark.parametrize(("start", "offset"), [(1, -6), (7, 0), (13, 6)])
def test_positions_count_from_the_middle(motifs, start, offset):
    sites = [{"in_a": True, "length": 20, "start": start, "end": start + 7}]
    figure = report.plot_motifs(motifs.with_columns(pl.Series("sites", [sites])))
    counts, edges, _ = figure.axes[1].patches[0].get_data()
    assert (edges[np.flatnonzero(counts)] + 0.5).tolist() == [offset]


def test_motifs_without_details_are_refused(motifs):
    with pytest.raises(kmerit.InputError, match="details=True"):
        report.plot_motifs(motifs.drop("matrix", "sites"))


def test_spacing_is_read_along_the_first_motif():
    def site(sample, start, strand):
        place = {"start": start, "end": start + 7, "strand": strand}
        return {"sample": sample, "in_a": True, "log_odds": 9.0, **place}

    sites = [[site("x", 11, "+"), site("y", 41, "-")], [site("x", 23, "+"), site("y", 29, "-")]]
    figure = draw_spacing(Rows.of(pl.DataFrame({"motif": ["one", "two"], "sites": sites})))
    counts, edges, _ = figure.axes[0].patches[0].get_data()
    assert {edges[at] + 0.5: counts[at] for at in np.flatnonzero(counts)} == {5: 2}


def test_a_known_motif_is_drawn_in_line_with_its_match():
    known = Known("M1", "Fox", np.eye(4)[[0, 1, 2, 3]], 20)
    rows = Rows.of(pl.DataFrame({"motif": ["one"], "matrix": [np.eye(4)[2:].tolist()]}))
    found, match = draw_matches(rows, [Match(known, known.frequencies, -2, -3)]).axes
    assert (found.get_xlim(), match.get_xlim()) == ((-1.5, 2.5), (0.5, 4.5))

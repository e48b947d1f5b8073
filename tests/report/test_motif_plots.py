import numpy as np
import polars as pl
import pytest

import kmerit
from kmerit import report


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

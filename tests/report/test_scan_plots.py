"""What the scan's plots draw, against plain computation from the ranking."""

import io
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import kmerit
from kmerit import report
from kmerit.association.cells import Histogram
from kmerit.association.classes import cell_keys
from kmerit.report._rates import draw_rates
from kmerit.report._reference import draw_reference
from kmerit.report._rows import ranked


def points(axes):
    return np.vstack([dots.get_offsets() for dots in axes.collections])


def as_set(pairs):
    return {(round(x, 9), round(y, 9)) for x, y in pairs}


def test_rates_are_counts_over_class_sizes(demo):
    top, facts = demo.ranking.head(50), demo.summary["labels"][0]
    axes = report.plot_rates(top, demo.summary).axes[0]
    for dots, name in zip(axes.collections, "RS", strict=True):
        own = top.filter(enriched=name)
        expected = zip(own["n_b"] / facts["total_b"], own["n_a"] / facts["total_a"], strict=True)
        assert as_set(dots.get_offsets()) == as_set(expected)
        assert dots.get_label() == f"commoner in {name}"
    assert "class S" in axes.get_xlabel()
    assert axes.texts[0].get_text() == "1. gyrA G176A"


@pytest.mark.parametrize("largest", [1, 79, 80, 81, 1000])
def test_shading_counts_every_feature(demo, largest):
    n = np.arange(largest + 1, dtype=np.uint32)
    cells = Histogram.of(cell_keys(n, n[::-1]), n + 1.0)
    figure = draw_rates(ranked(demo.ranking.head(1), None), demo.summary["labels"][0], cells)
    assert figure.axes[0].collections[0].get_array().sum() == cells.weights.sum()


@pytest.mark.parametrize("adjust", [None, "pcs"])
def test_qq_counts_each_kmer_as_a_test(demo, adjust):
    options = demo.classes | {"adjust": adjust, "threads": 1}
    column = "adjusted_log10_p" if adjust else "log10_p"
    every = kmerit.scan(demo.index, **options, top=0, collapse=False)[column].to_numpy()
    expected = as_set((-np.log10(np.mean(every <= p)), -p) for p in np.unique(every))
    summary = {}
    collapsed = kmerit.scan(demo.index, **options, top=0, summary=summary)
    drawn = as_set(points(report.plot_qq(collapsed, summary).axes[0]))
    assert drawn <= expected
    assert max(drawn) == max(expected)
    assert len(drawn) > len(expected) / 2
    assert as_set(points(report.plot_qq(collapsed.head(2), summary).axes[0])) <= expected


def test_hits_lie_at_their_positions_under_their_genes(demo):
    top = demo.ranking.head(100)
    figure = report.plot_reference(top)
    middles = (top["start"] + top["end"]) / 2000
    assert as_set(points(figure.axes[0])) == as_set(zip(middles, -top["log10_p"], strict=True))
    names = {text.get_text(): text for text in figure.axes[0].texts}
    assert names["gyrA"].xy == pytest.approx((middles[0], -top["log10_p"][0]))
    places = sorted(text.xyann[0] for text in names.values())
    assert all(b - a > 0.03 for a, b in pairwise(places))


def test_contigs_lie_end_to_end_and_unplaced_rows_have_a_lane_after_them():
    ranking = pl.DataFrame(
        {
            "contig": ["plasmid", None, "chromosome"],
            "start": [10, None, 100],
            "end": [20, None, 110],
            "log10_p": [-5.0, -4.0, -3.0],
            "enriched": ["R", "R", None],
        }
    )
    figure = draw_reference(ranked(ranking, None), {"chromosome": 500, "plasmid": 200})
    placed, unplaced = sorted(as_set(figure.axes[0].collections[0].get_offsets()))
    assert placed == (515, 5)
    assert unplaced[0] > 700 and unplaced[1] == 4
    assert as_set(figure.axes[0].collections[1].get_offsets()) == {(105, 3)}


def test_patterns_show_each_class_count(demo):
    figure = report.plot_patterns(demo.ranking, demo.index, **demo.classes)
    rows = [int(tick.get_text().split(".")[0]) - 1 for tick in figure.axes[0].get_yticklabels()]
    assert demo.ranking["pattern"][rows].to_list() == list(range(1, 26))
    for axes, column in zip(figure.axes, ("n_a", "n_b"), strict=True):
        assert axes.images[0].get_array().sum(axis=1).tolist() == list(demo.ranking[column][rows])


def test_sample_names_stand_under_their_own_columns(odd):
    index = kmerit.Index.build(odd.sequences, k=10, stranded=True, threads=1)
    ranking = kmerit.scan(index, **odd.options, top=1, threads=1)
    axes = report.plot_patterns(ranking, index, **odd.options).axes[1]
    names = [tick.get_text() for tick in axes.get_xticklabels()]
    assert [names[column] for column in np.flatnonzero(axes.images[0].get_array())] == ["<script>"]


def test_an_empty_ranking_gives_a_figure_that_says_so(demo):
    empty = demo.ranking.clear()
    for figure in (
        report.plot_rates(empty, demo.summary),
        report.plot_qq(empty, demo.summary),
        report.plot_reference(empty),
        report.plot_patterns(empty, demo.index, **demo.classes),
    ):
        figure.savefig(io.BytesIO())
        assert "no row" in figure.texts[0].get_text().lower()


def test_one_of_several_labels_must_be_chosen(demo):
    table = pl.read_csv(demo.classes["samples"], separator="\t")
    table = table.with_columns(first=pl.col("lineage") == "L1")
    summary = {}
    options = {"samples": table, "top": 3, "threads": 1}
    ranking = kmerit.scan(demo.index, label=["drug", "first"], summary=summary, **options)
    with pytest.raises(kmerit.InputError, match=r"label=.*drug.*first"):
        report.plot_rates(ranking, summary)
    assert as_set(points(report.plot_rates(ranking, summary, label="first").axes[0])) <= {
        (0, 1),
        (1, 0),
    }


def test_the_wrong_table_is_refused_with_the_remedy(demo):
    with pytest.raises(kmerit.InputError, match="reference="):
        report.plot_reference(demo.ranking.drop("contig", "start"))
    with pytest.raises(kmerit.InputError, match="summary"):
        report.plot_rates(demo.ranking, {})
    with pytest.raises(kmerit.InputError, match="got str"):
        report.plot_qq("hits.tsv", demo.summary)

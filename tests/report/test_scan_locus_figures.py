"""The zoom on a locus, the tree, and the page of a quantity."""

import re

import numpy as np
import polars as pl
import pytest

import kmerit
from kmerit import InputError
from kmerit.cli._demo_data import write_demo
from kmerit.report._rows import Rows, gene_titles
from kmerit.report._tree import Tree, draw_tree
from kmerit.report.scan_page import _top_rows
from kmerit.samples import Classes


def tree(tmp_path, text):
    (tmp_path / "t.nwk").write_bytes(text.encode())
    return Tree.read(tmp_path / "t.nwk")


@pytest.mark.parametrize(
    "text",
    [
        "((c:1,'007':2)90:1,(x:1,a b:3):1);".replace("a b", "'a b'"),
        "\ufeff((c:1, 007:2)[&support=1]:1,\r\n(x:1,'a b':3):1);\r\n",
    ],
)
def test_samples_stand_in_the_order_of_the_tips(tmp_path, text):
    names, in_a = ["a b", "007", "c", "not in the tree"], np.array([1, 0, 0, 1], dtype=bool)
    classes = Classes("drug", "R", "S", in_a, ~in_a, 0)
    figure = draw_tree(tree(tmp_path, text), names, classes, np.array([[1, 1, 0, 0]]), ["gyrA"])
    branches, label, features = figure.axes
    assert [tick.get_text() for tick in features.get_yticklabels()] == ["c", "007", "a b"]
    assert label.images[0].get_array().ravel().tolist() == [0, 0, 1]
    assert features.images[0].get_array().ravel().tolist() == [0, 1, 1]
    ends = {tuple(segment[1]) for segment in branches.collections[0].get_segments()}
    assert {(2, 0), (3, 1), (4, 2)} <= ends


def test_a_ladder_of_many_tips_is_read(tmp_path):
    text = "(" * 3000 + "t" + "".join(f",t{n})" for n in range(3000)) + ";"
    assert sum(name is not None for name in tree(tmp_path, text).names) == 3001


@pytest.mark.parametrize(
    ("text", "message"),
    [("((a,b),c", "not one Newick"), (">a\nACGT", "not one Newick"), ("(a,(a,b));", "2 tips")],
)
def test_a_bad_tree_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        tree(tmp_path, text)


def test_a_locus_tag_gives_way_to_the_product():
    genes = {"gene": ["gyrA", "WHO_F_00484", "Rv0001"], "product": ["gyrase", "porin", None]}
    assert gene_titles(Rows.of(genes)) == ["gyrA", "porin", "Rv0001"]


def test_a_change_never_reads_as_protective():
    row = {"n_a": [1], "n_b": [28], "enriched": ["S"], "effect": [-0.8], "change_in": ["others"]}
    facts = {
        "class_a": "R",
        "class_b": "S",
        "total_a": 20,
        "total_b": 30,
        "screens": [],
        "test": "",
    }
    [cells] = _top_rows(Rows.of(row), facts).body
    assert [cell.text for cell in cells] == ["1", "others", "19", "2", "R", "0.8"]


def test_the_page_of_a_quantity_has_a_zoom_and_the_tree(tmp_path):
    demo = write_demo(tmp_path / "demo")
    table = pl.read_csv(demo / "samples.tsv", separator="\t")
    mics = ["4" if drug == "R" else "<=0.06" for drug in table["drug"][:-1]] + ["0.5"]
    (tmp_path / "t.nwk").write_text(f"({','.join(table['sample'][:40])});")
    options = {"reference": demo / "reference.fa", "gff": demo / "reference.gff", "top": 2}
    options |= {"samples": {"sample": table["sample"], "mic": mics}, "report": tmp_path / "r.html"}
    kmerit.scan(demo / "genomes", tree=tmp_path / "t.nwk", **options)
    page = (tmp_path / "r.html").read_text()
    assert re.search(r"Around gyrA \w\d+\w", page)
    assert "The tree has 40 of the 160" in page
    (tmp_path / "t.nwk").write_text("(a,b);")
    with pytest.raises(InputError, match="no tip is a labelled sample"):
        kmerit.scan(demo / "genomes", tree=tmp_path / "t.nwk", **options)

"""The pages of scans and motif searches, and what all pages promise."""

import multiprocessing
import random
import subprocess
import sys

import matplotlib
import polars as pl
import pytest

import kmerit
from support import cli, random_dna

REFERENCE, RATES = "Hits along the reference", "How common each feature is in each class"
QQ, PATTERNS = "QQ plot", "Which samples have the top features"


def test_a_genome_scan(demo, page_of):
    page = page_of(kmerit.scan, demo.index, **demo.classes, **demo.genes, top=40)
    assert page.titles[:2] == [REFERENCE, "Around gyrA G176A"]
    assert page.titles[5:] == [RATES, QQ, PATTERNS]
    assert "gyrA" in page.plots[0][1]
    first, best = dict(zip(*page.rows[:2], strict=True)), demo.ranking.row(0, named=True)
    assert (first["feature"], first["n_a"]) == (best["feature"], str(best["n_a"]))
    assert f"The p-values of {demo.index.n_kmers:,} features" in page.text
    assert ["top", "40"] in page.rows
    assert all(link.startswith("data:image/") for link in page.links)


def test_an_adjusted_scan_shows_both_tests(demo, page_of):
    page = page_of(kmerit.scan, demo.index, **demo.classes, adjust="pcs", permutations=19)
    assert page.titles == [RATES, QQ, PATTERNS]
    assert {"Fisher's test", "Adjusted", "Family-wise 5%"} <= set(dict(page.plots)[QQ])
    assert "adjusted_log10_p" in page.rows[0]


def test_each_label_has_its_own_rows_and_the_first_have_plots(demo, page_of, monkeypatch):
    monkeypatch.setattr("kmerit.report.scan_page._PLOTTED_LABELS", 1)
    table = pl.read_csv(demo.classes["samples"], separator="\t")
    options = {"samples": table.with_columns(first=pl.col("lineage") == "L1"), "top": 2}
    options |= {"label": ["drug", "first"], "collapse": False}
    page = page_of(kmerit.scan, demo.index, **options)
    features = [row[1] for row in page.rows if row[0].isdigit()]
    assert features == kmerit.scan(demo.index, **options)["feature"].to_list()
    assert page.titles == [RATES, QQ, PATTERNS]
    assert page.links[:2] == ["#section-0", "#section-1"]


def test_a_searched_family_has_no_qq_plot(odd, page_of):
    page = page_of(kmerit.scan, odd.sequences, **odd.options, features="gapped", top=5)
    assert page.titles == [RATES, PATTERNS]
    assert "There is no QQ plot" in page.text


def test_no_rows(page_of):
    page = page_of(kmerit.scan, ["ACGT"], ["TGCA"], k=8)
    assert not page.plots
    assert "all sequences are shorter than k" in page.text
    assert ["input", "a list of 1"] in page.rows


def test_a_feature_of_a_megabase_leaves_the_page_small(demo, page_of, tmp_path):
    rng = random.Random(5)
    a, b = [random_dna(rng, 1_000_000)] * 2, [random_dna(rng, 6000)] * 2
    page = page_of(kmerit.scan, a, b, **demo.genes)
    assert max(len(cell) for row in page.rows for cell in row) == 1000
    assert (tmp_path / "page.html").stat().st_size < 300_000
    assert page.titles == [RATES, QQ, PATTERNS]


def test_motifs(demo, page_of):
    page = page_of(kmerit.find_motifs, demo.folder / "peaks.fa", top=1)
    assert page.titles == ["Logos and site positions"]
    assert page.rows[1][:3] == ["1", "motif_1", "TGACGTCA"]


def test_no_motifs(page_of):
    rng = random.Random(0)
    page = page_of(kmerit.find_motifs, [random_dna(rng, 50) for _ in range(40)])
    assert not page.plots
    assert "No motif" in page.text


def test_a_page_is_the_same_under_any_style_and_in_a_forked_child(odd, tmp_path):
    here, there = tmp_path / "here.html", tmp_path / "there.html"
    options = odd.options | {"samples": tmp_path / "samples.tsv", "top": 3}
    odd.options["samples"].write_csv(options["samples"], separator="\t")
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        kmerit.scan(odd.sequences, **options, report=here, threads=1)
    child = multiprocessing.get_context("fork").Process(
        target=kmerit.scan, args=[odd.sequences], kwargs=options | {"report": there, "threads": 2}
    )
    child.start()
    child.join(120)
    child.kill()
    assert there.read_bytes() == here.read_bytes()


@pytest.mark.parametrize(
    ("name", "message"), [("a.fa", r"ends in \.html"), ("absent/a.html", "no folder")]
)
def test_a_bad_name_is_refused_before_the_inputs_are_read(tmp_path, name, message):
    with pytest.raises(kmerit.InputError, match=message):
        kmerit.scan(tmp_path / "absent.fa", report=tmp_path / name)


def test_without_the_extra_the_message_comes_first(tmp_path):
    script = "import sys; sys.modules['logomaker'] = None; from kmerit.cli import main; main()"
    command = [sys.executable, "-c", script, "scan", "absent.fa", "--report", tmp_path / "a.html"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "need logomaker. Install kmerit with its report extra" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_command_gives_the_same_table_with_a_report(demo, tmp_path):
    command = "motifs", demo.folder / "peaks.fa", "--top", 1, "--threads", 1
    done, plain = cli(*command, "--report", tmp_path / "a.html"), cli(*command)
    assert (done.stdout, done.stderr) == (plain.stdout, plain.stderr)
    assert "TGACGTCA" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_a_page_repeats_the_warnings_of_its_own_run(page_of):
    rng = random.Random(0)
    short, long, alike = ([random_dna(rng, n) for _ in range(200)] for n in (50, 400, 50))
    with pytest.warns(UserWarning, match="mean length"):
        page = page_of(kmerit.scan, short, long, k=5, top=5)
    assert "Classes A and B differ in mean length (50 against 400 bases)" in page.text
    assert "Warning" not in page_of(kmerit.scan, short, alike, k=5, top=5).text

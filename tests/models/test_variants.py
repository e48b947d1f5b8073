"""The effects of variants, against two plain predictions for each."""

import gzip
import re
from functools import cache

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import kmerit
from kmerit import InputError
from kmerit._options import Options
from kmerit.cli.predict import command

SITE, LENGTH = "TTACCCG", 40
HEADER = "##fileformat=VCFv4.3\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


def bases(rng, count):
    return "".join(rng.choice(list("ACGT"), count))


# The site has positions 101 to 107, and one change at position 203 would make another.
_RNG = np.random.default_rng(1)
CONTIG = bases(_RNG, 100) + SITE + bases(_RNG, 93) + "TTGCCCG" + bases(_RNG, 93)


@cache
def model(kind):
    rng, bound = np.random.default_rng(0), np.arange(240) % 2 == 0
    texts = [bases(rng, LENGTH) for _ in bound]
    starts = rng.integers(12, 22, len(bound))
    texts = [
        t[:at] + SITE + t[at + 7 :] if b else t
        for t, at, b in zip(texts, starts, bound, strict=True)
    ]
    named = {f"s{i}": text for i, text in enumerate(texts)}
    level = 2 ** (3 * bound + rng.normal(size=len(bound)) / 2)
    table = pl.DataFrame({"sample": list(named), "bound": bound, "level": level})
    table = table.with_columns(kind=pl.Series(["a", "b", "c", "b"] * 60))
    options = {
        "bayes": {"stranded": True},
        "stopping": {"stop_at": (0.01, 0.99), "k": 5},
        "ridge": {"method": "ridge", "features": "exact,gapped", "k": 5, "gapped_bases": 4},
        "patterns": {"method": "ridge", "k": 7},
        "forest": {"method": "forest", "k": 4},
        "quantity": {"label": "level", "k": 5},
        "log2": {"label": "level", "transform": "log2", "method": "ridge", "k": 5},
        "categories": {"label": "kind", "label_type": "categories", "k": 5},
    }[kind]
    return kmerit.train(named, samples=table, **{"label": "bound"} | options)


@pytest.fixture
def files(tmp_path):
    def write(*rows, header=HEADER):
        lines = ["\t".join(map(str, [*row, ".", ".", "."])) + "\n" for row in rows]
        (tmp_path / "v.vcf").write_text(header + "".join(lines))
        (tmp_path / "g.fa").write_text(f">chr1\n{CONTIG[:150]}\n{CONTIG[150:].lower()}\n")
        return tmp_path / "v.vcf", tmp_path / "g.fa"

    return write


def row(position, alt, length=1, name="."):
    return ("chr1", position, name, CONTIG[position - 1 : position - 1 + length], alt)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "kind", ["bayes", "stopping", "ridge", "patterns", "forest", "quantity", "log2"]
)
def test_each_delta_is_the_difference_of_two_predictions(files, kind):
    # Each edit is the bases to replace, from 0, and what replaces them.
    edits = [
        (at, at + 1, b)
        for at in [0, 3, *range(92, 115), 202, 299]
        for b in "ACGT"
        if b != CONTIG[at]
    ]
    rows = [row(start + 1, new) for start, _, new in edits]
    edits += [(102, 103, ""), (103, 103, "GG"), (101, 104, "GGG"), (102, 162, "")]
    rows += [row(102, "T", 2), row(103, "AGG"), row(102, "GGG", 3), row(102, "T", 61)]
    padded = "N" * 20 + CONTIG
    before = [padded[start : end + 39] for start, end, _ in edits]
    after = [padded[s : s + 20] + new + padded[e + 20 : e + 39] for s, e, new in edits]
    column = "prediction" if kind in ("quantity", "log2") else "log_odds"
    old, new = (model(kind).predict(texts)[column].to_numpy() for texts in (before, after))
    found = model(kind).predict_variants(*files(*rows))
    assert np.count_nonzero(new - old) > 10
    assert_allclose(found["delta"], new - old, atol=1e-9)
    assert (found["feature"].is_null() == (found["delta"] == 0)).all()


def test_losing_and_making_a_site_name_its_word(files):
    summary = {}
    vcf, genome = files(row(104, "A", name="rs1"), row(203, "A"), row(50, CONTIG[49]))
    found = model("bayes").predict_variants(vcf, genome=genome, summary=summary)
    assert found.columns == ["contig", "position", "id", "ref", "alt", "delta", "feature"]
    assert found.row(0)[:5] == ("chr1", 104, "rs1", "C", "A")
    assert np.sign(found["delta"]).to_list() == [-1, 1, 0]
    assert all(re.search(word.replace("N", "."), SITE) for word in found["feature"][:2])
    assert (summary["window"], summary["raised"], summary["lowered"]) == (LENGTH, 1, 1)


def test_alleles_of_one_row_count_as_if_written_alone(files):
    alone = model("ridge").predict_variants(*files(row(102, "G"), row(102, "T", 2), row(104, "A")))
    joined = row(102, "gAC,TC,TAA,*,<DEL>,T]chr2:5],TNC", 3)
    summary = {}
    found = model("ridge").predict_variants(
        *files(joined, ("chr1", 9, ".", "N", "<INV>")), summary=summary
    )
    assert found["alt"].to_list()[:5] == ["GAC", "TC", "TAA", "*", "<DEL>"]
    assert found["delta"].to_list() == [*alone["delta"], *[None] * 5]
    assert summary["unscored"] == 5


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\t", "  ").rstrip().encode(),
        lambda text: text.replace("A,G", '"A,G"').replace("##f", '"##f').encode() + b"\t\t\t\n\n",
        lambda text: text.removeprefix(HEADER).encode(),
    ],
)
def test_a_vcf_as_people_save_it(files, save):
    vcf, genome = files(row(104, "A,G"), row(203, "A"))
    wanted = model("bayes").predict_variants(vcf, genome)
    vcf.write_bytes(save(vcf.read_text()))
    assert model("bayes").predict_variants(vcf, genome).equals(wanted)


def test_a_vcf_without_variants_gives_no_rows(files):
    assert model("bayes").predict_variants(*files()).shape == (0, 7)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (("chr1", 104, ".", "G", "A"), 'REF is "G", but .* has "C" at position 104'),
        (("chr1", 103, ".", "AG", "<DEL>"), 'REF is "AG", but .* has "AC"'),
        (("1", 104, ".", "C", "A"), 'no contig "1"; it calls it "chr1"'),
        (("chr1", 300, ".", CONTIG[-1] + "A", "A"), "past the end"),
        (("chr1", 0, ".", "C", "A"), 'POS is "0"'),
        (("chr1", "1.04E+02", ".", "C", "A"), "plain whole number"),
        (("chr1", 104, ".", "-", "A"), "in an insertion"),
        (("chr1", 104, ".", "C", "-"), "in a deletion"),
        (("chr1", 104, ".", "C", "A/G"), 'ALT has "A/G"'),
        (("#CHROM", "POS", "ID", "ALT", "REF"), "columns must begin"),
    ],
)
def test_a_bad_row_is_refused_by_its_line(files, bad, message):
    with pytest.raises(InputError, match=f"v.vcf, line 4: .*{message}"):
        model("bayes").predict_variants(*files(row(203, "A"), bad))


def test_a_file_cut_inside_an_allele_is_refused(files):
    vcf, genome = files(row(103, "AGGT"))
    vcf.write_text(vcf.read_text().split("GT\t")[0])
    with pytest.raises(InputError, match="line 3: the last row is cut short"):
        model("bayes").predict_variants(vcf, genome)


@pytest.mark.filterwarnings("ignore")
def test_models_that_cannot_score_a_window_say_why(files):
    vcf, genome = files(row(104, "A"))
    with pytest.raises(InputError, match="3 categories"):
        model("categories").predict_variants(vcf, genome)
    with pytest.raises(InputError, match="Add --genome"):
        model("bayes").predict_variants(vcf)
    with pytest.warns(UserWarning, match="trained on about 40"):
        model("bayes").predict_variants(vcf, genome, window=200)
    names = [f"s{i}" for i in range(20)]
    table = pl.DataFrame({"sample": names, "bound": [True, False] * 10})
    matrix = pl.DataFrame({"sample": names, "gene": [1, 0] * 10})
    with pytest.raises(InputError, match="trained on a matrix"):
        kmerit.train(matrix=matrix, samples=table, label="bound").predict_variants(vcf, genome)


def test_importance_is_the_mean_fall_over_the_other_bases():
    from kmerit.report._importance import importance

    text = CONTIG[84:124]
    others = [text[:i] + b + text[i + 1 :] for i in range(LENGTH) for b in "ACGT" if b != text[i]]
    scores = model("ridge").predict([text, *others])["log_odds"].to_numpy()
    found = importance(model("ridge")._editor(Options()), text)
    assert_allclose(found, scores[0] - scores[1:].reshape(-1, 3).mean(axis=1), atol=1e-9)
    assert set(np.argsort(-found)[:5]) <= set(range(16, 23))


def test_the_command_writes_a_table_and_pages(files, tmp_path):
    vcf, genome = files(row(104, "A", name="<b>$x$"))
    (tmp_path / "new.fa").write_text(f">bound\n{CONTIG[84:124]}\n")
    model("bayes").save(tmp_path / "m.kmm")

    def run(*arguments):
        given = [tmp_path / "m.kmm", *arguments, "-o", tmp_path / "out.tsv"]
        CliRunner().invoke(command, list(map(str, given)), catch_exceptions=False)
        return pl.read_csv(tmp_path / "out.tsv", separator="\t")

    page = tmp_path / "page.html"
    assert run("--vcf", vcf, "--genome", genome, "--report", page)["delta"].item() < -1
    assert "&lt;b&gt;$x$" in page.read_text() and "importance" in page.read_text()
    assert run(tmp_path / "new.fa", "--report", page)["probability"].item() > 0.9
    assert "first 1 of 1 sequence" in page.read_text()
    with pytest.raises(InputError, match="--min-depth does not apply to --vcf"):
        run("--vcf", vcf, "--genome", genome, "--min-depth", 3)

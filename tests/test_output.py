"""Writing results."""

import gzip

import polars as pl
import pytest

from kmerit import InputError
from kmerit.files import output as _output
from kmerit.files.output import check_apart, check_output, write_bed, write_fasta, write_frame

FRAME = pl.DataFrame(
    {
        "=name": ["=1+1", "@x", "-2+3", "+cmd", "\t=1", "-", "-1.5", 'a,"b"\tc', None],
        "x": [-1.5, 1e-300, 0.1, 1 / 3, 2.0, -0.0, 7.0, 8.0, None],
    }
)
HITS = pl.DataFrame(
    {
        "feature": ["ACGT", "GT@3", "GGA"],
        "n_a": [3, 2, 1],
        "enriched": ["not S", "S", None],
        "contig": [None, None, "c1"],
        "start": [None, None, 5],
        "end": [None, None, 7],
        "strand": [None, None, "-"],
    }
)


@pytest.mark.parametrize("name", ["r.tsv", "r.TSV.gz", "r.parquet"])
def test_pipelines_read_back_the_same_values(tmp_path, monkeypatch, name):
    monkeypatch.setattr(_output, "_CHUNK_BYTES", 30)
    path = tmp_path / name
    write_frame(FRAME, path)
    back = pl.read_parquet(path) if "parquet" in name else pl.read_csv(path, separator="\t")
    assert back.equals(FRAME)
    assert list(tmp_path.iterdir()) == [path]


def test_csv_holds_no_formulas(tmp_path):
    write_frame(FRAME, tmp_path / "r.csv.gz")
    back = pl.read_csv(gzip.decompress((tmp_path / "r.csv.gz").read_bytes()))
    guarded = ["'=1+1", "'@x", "'-2+3", "'+cmd", "'\t=1"]
    assert back["'=name"].to_list() == guarded + FRAME["=name"].to_list()[5:]
    assert back["x"].equals(FRAME["x"])


def test_no_rows_is_a_header(capsys):
    write_frame(FRAME.clear(), None)
    assert capsys.readouterr().out == "=name\tx\n"


def test_a_failure_leaves_the_old_file(tmp_path):
    path = tmp_path / "r.tsv"
    path.write_text("old")
    with pytest.raises(pl.exceptions.PolarsError):
        write_frame(pl.DataFrame({"nested": [[1]]}), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize(
    ("name", "message"), [("r.xlsx", "no format"), ("no/r.tsv", "no folder"), ("", "is a folder")]
)
def test_bad_paths_are_refused_early(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name)


def test_hits_as_fasta_and_bed(tmp_path):
    write_fasta(HITS, tmp_path / "h.fa")
    write_bed(HITS, tmp_path / "h.bed")
    assert (tmp_path / "h.fa").read_text() == (
        ">hit_1 n_a=3 enriched=not_S\nACGT\n>hit_3 n_a=1\nGGA\n"
    )
    assert (tmp_path / "h.bed").read_text() == "c1\t4\t7\thit_3\t0\t-\n"
    for write in (write_fasta, write_bed):
        write(HITS.clear(), tmp_path / "none")
        assert (tmp_path / "none").read_text() == ""
    with pytest.raises(InputError, match="--reference"):
        write_bed(HITS.select("feature"), tmp_path / "h.bed")


def test_an_output_may_not_be_an_input_or_another_output(tmp_path):
    table, link, new = tmp_path / "s.tsv", tmp_path / "link.tsv", tmp_path / "new.tsv"
    table.write_text("sample\n")
    link.symlink_to(table)
    check_apart([new, "-", "-", "/dev/null", "/dev/null"], [table, "-", new])
    with pytest.raises(InputError, match="is an input too"):
        check_apart([new, link], [table])
    with pytest.raises(InputError, match="is another output too"):
        check_apart([new, tmp_path / ".." / tmp_path.name / "new.tsv"], [])

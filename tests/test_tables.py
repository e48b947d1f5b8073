"""Tables, lists and matrices as users save them."""

import bz2
import gzip
import lzma
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from kmerit import InputError
from kmerit.samples import read_list, read_matrix, read_table

NAMES = ["007", "1e5", "NA", "Søren#3"]
LABELS = ["R", "S", "", "R"]
CLEAN = "sample\tdrug\n007\tR\n1e5\tS\nNA\t\nSøren#3\tR\n"
CSV = CLEAN.replace("\t", ",")

SAVED = {
    "clean": CLEAN.encode(),
    "csv": CSV.encode(),
    "semicolons": CLEAN.replace("\t", ";").encode(),
    "excel's sep line": ("sep=;\n" + CLEAN.replace("\t", ";")).encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "windows": CSV.encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "no final newline": CLEAN.rstrip().encode(),
    "gzip": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "quotes": ('"' + CSV.rstrip().replace(",", '", "').replace("\n", '"\n"') + '"').encode(),
    "spaces": CSV.replace(",", " , ").replace("\n", " \n ").encode(),
    "empty rows": ("\n,\n" + CSV.replace("\n", "\n,\n\n")).encode(),
    "title": ("Sample sheet, spring\n\n" + CSV).encode(),
    "title that is the key": ("Samples,\n" + CSV).encode(),
    "form above": ("Name,Ann\n" + CSV.replace("drug", "drug,note")).encode(),
    "upper case": CLEAN.replace("sample\tdrug", "SAMPLE\tDrug").encode(),
    "qiime": CLEAN.replace("sample", "#SampleID").encode(),
    "isolate": CLEAN.replace("sample", "Isolate").encode(),
    "row names": CSV.replace("sample", '""').encode(),
    "empty first column": ("," + CSV.rstrip().replace("\n", "\n,")).encode(),
    "trailing separators": CSV.replace("\n", ",,\n").encode(),
    "short row": CLEAN.replace("NA\t", "NA").encode(),
    "comment": CLEAN.replace("NA\t", "# second batch\nNA\t").encode(),
    "joined files": CLEAN.replace("NA\t", "sample\tdrug\nNA\t").encode(),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def workbook(path, *sheets, first_row=0):
    with xlsxwriter.Workbook(path) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows, first_row):
                sheet.write_row(number, 0, row)
    return path


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_same_cells(saved, form):
    table = read_table(saved(SAVED[form]))
    assert (table.column(table.key), table.column("drug")) == (NAMES, LABELS)


def test_frames_parquet_and_workbooks_give_the_same_cells(tmp_path):
    columns = {"Sample": NAMES, "drug": ["R", "S", None, "R"], "n": [1.0, 2.5, None, 3.0]}
    pl.DataFrame(columns).write_parquet(tmp_path / "t.parquet")
    rows = [["Study"], [], list(columns), *zip(*columns.values(), strict=True)]
    for source in (
        columns,
        pl.DataFrame(columns),
        pd.DataFrame(columns),
        pd.DataFrame(columns).convert_dtypes().set_index("Sample"),
        tmp_path / "t.parquet",
        workbook(tmp_path / "t.xlsx", [["Notes"]], [], rows),
    ):
        assert read_table(source).cells == [NAMES, LABELS, ["1", "2.5", "", "3"]]


def test_columns_aligned_with_spaces(saved):
    table = read_table(saved("sample   drug\na        R\nlonger   S\n"))
    assert table.cells == [["a", "longer"], ["R", "S"]]


def test_a_pipe_is_read_once():
    reading, writing = os.pipe()
    os.write(writing, CSV.encode())
    os.close(writing)
    with os.fdopen(reading):
        assert read_table(f"/dev/fd/{reading}").column("sample") == NAMES


def test_lines_count_titles_blanks_and_cells_of_several_lines(saved, tmp_path):
    table = read_table(saved('Title\n\nsample,note\na,"two\nlines"\n\nb,x\n'))
    assert (table.lines, table.column("note")) == ([4, 7], ["two\nlines", "x"])
    sheet = workbook(tmp_path / "t.xlsx", [["sample", "n"], [], ["a", 1]], first_row=2)
    assert read_table(sheet).where(0).endswith("t.xlsx, row 5")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n \n", "empty"),
        ("a\tR\nb\tS\n", 'no header with a column "sample"'),
        ("sample,drug\na,R\nb,S,x\n", "line 3: it has 3 cells"),
        ('sample,drug\na,"R\nb,S\nc,S\n', "table.txt, line 2: a quotation mark"),
        ('sample,drug\na,"R\nb,"S"\nc,S\n', "table.txt, line 2: a quotation mark"),
        (gzip.compress(CLEAN.encode())[:-9], "truncated"),
        (b"PAR1 and no more", "Parquet"),
        (b"PK\x03\x04 and no more", "workbook"),
        (bytes(range(256)) * 3, "not text"),
    ],
)
def test_bad_tables_are_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content))


def test_unknown_and_repeated_columns_are_refused_when_used(saved):
    table = read_table(saved("sample,drug,note,note\na,R,x,y\n"))
    assert table.column("DRUG") == ["R"]
    with pytest.raises(InputError, match=r'no column "cipro".*"sample", "drug"'):
        table.column("cipro")
    with pytest.raises(InputError, match='2 columns are named "note"'):
        table.column("note")


def numbers(saved, cells, delimiter="\t"):
    rows = [("sample", "x"), *enumerate(cells)]
    return read_table(saved("".join(f"{a}{delimiter}{b}\n" for a, b in rows))).numbers("x")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", "-2e-3", "", "1.234"], [1.5, -0.002, np.nan, 1.234]),
        (["1,5", "1,234", "NA", "2,5E-01"], [1.5, 1.234, np.nan, 0.25]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1\xa0234", "1'234", "−3", "12.5 %"], [1234, 1234, -3, 0.125]),
    ],
)
@pytest.mark.parametrize("delimiter", "\t;")
def test_numbers_in_any_locale(saved, cells, values, delimiter):
    np.testing.assert_array_equal(numbers(saved, cells, delimiter), values)


def test_other_columns_settle_the_decimal_mark(saved):
    table = read_table(saved("sample;x;y\na;1.500;0,5\nb;20;1\n"))
    assert table.numbers("x").tolist() == [1500, 20]


@pytest.mark.parametrize("cell", ["1,234", "<=0.5", "1_000", "inf", "1e999", "1-2", "high"])
def test_doubtful_numbers_are_refused_by_line(saved, cell):
    with pytest.raises(InputError, match=f'line 3: "{cell}" in column "x"'):
        numbers(saved, ["1", cell])


@pytest.mark.parametrize(
    "content",
    [
        "ACGT\nGGA\n",
        "\ufeff# hits\r\n ACGT \r\n\r\nGGA",
        '"ACGT",\n"GGA",\n',
        "Feature\nACGT\nGGA\n",
        ">one\nAC\nGT\n\n>two\nGGA\n",
        "label\tfeature\tn_a\nx\tACGT\t1\nx\tGGA\t2\n",
    ],
)
def test_lists(saved, content):
    assert read_list(saved(content)) == ["ACGT", "GGA"]


def test_lists_from_python_and_workbooks(tmp_path):
    items = ["ACGT", "GGA"]
    sheet = workbook(tmp_path / "l.xlsx", [[item] for item in items])
    for source in (items, pl.Series(items), pl.DataFrame({"feature": items}), sheet):
        assert read_list(source) == items


def test_a_feature_may_be_very_long(saved):
    assert read_list(saved(f"feature,n\n{'A' * 300_000},1\n")) == ["A" * 300_000]


def test_a_table_without_features_is_no_list(saved):
    with pytest.raises(InputError, match=r"line 1: .* several cells"):
        read_list(saved("word\tcount\nACGT\t3\n"))


def test_matrices(saved, tmp_path):
    frame = pl.DataFrame({"sample": ["007", "b"], "g": [1, 2], "G": [0.5, -1.0]})
    frame.write_parquet(tmp_path / "x.parquet")
    indexed = frame.to_pandas().set_index("sample").rename_axis(None)
    indexed.to_parquet(tmp_path / "pandas.parquet")
    for source in (
        frame,
        indexed,
        tmp_path / "x.parquet",
        tmp_path / "pandas.parquet",
        saved(indexed.to_csv()),
        saved("sample;g;G\n007;1;0,5\nb;2;-1\n", "german.csv"),
    ):
        samples, features, values = read_matrix(source)
        assert (samples, features) == (["007", "b"], ["g", "G"])
        assert values.tolist() == [[1, 0.5], [2, -1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sample,x\na,1\nb,NA\n", 'line 3: feature "x" has no finite value'),
        ("sample,x\na,1\na,2\n", 'sample "a" appears 2 times'),
        ("sample,x,x\na,1,2\n", '2 columns are named "x"'),
        ("sample,x\n,1\n", "line 2: the sample has no name"),
        ("sample,x\na,1\nb,2\nTotal,3\n", 'line 4: "Total" looks like a summary'),
        ("sample\na\n", "0 features"),
    ],
)
def test_bad_matrices_are_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_matrix(saved(content))


def test_a_null_in_a_numeric_frame_is_refused():
    with pytest.raises(InputError, match='row 2: feature "x"'):
        read_matrix(pl.DataFrame({"sample": ["a", "b"], "x": [1, None]}))


def test_text_tables_do_not_load_polars(saved):
    code = (
        "import sys, kmerit.files.output, kmerit.genes, kmerit.samples as s;"
        "s.read_table(sys.argv[1]); sys.exit('polars' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, saved(CLEAN)], check=False).returncode == 0

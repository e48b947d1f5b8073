"""Sample tables: their column of names, slips in a row, several at once, and pangenome tables."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from kmerit import InputError
from kmerit._options.samples import SampleTables
from kmerit.cli import main
from kmerit.samples import load_cohort, load_unlabelled, read_list, read_matrix, read_table
from support import cli

SEQUENCES = {"a": "AAAC", "b": "AAAC", "c": "GGGT", "d": "GGGT"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="t.txt"):
    Path(name).write_bytes(text.replace("/", "\n").encode())
    return name


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{header}\tdrug/a\tR/c\tS"
            for header in ("accession_id", "genome_id", "Isolate ID", "Sample-Name", "#IID", "Run")
        ),
        "FID IID drug/f a R/f c S",
        "#FID\tIID\tdrug/0\ta\tR/0\tc\tS",
        "site,Genome ID,drug/x,a,R/x,c,S",
        "drug/a\tR/c\tS",
        '"drug" "site"/"a" "R" "New York"/"c" "S" NA',
        '"sample" "drug"/"1" "a" "R"/"2" "c" "S"',
        "sample\tdrug/a\ta\tR/c\tc\tS",
        "sample,drug/a,R,/c,S,",
        "```csv/sample,drug/a,R/c,S/```",
        "sample,drug,site/a,R/c,S,New York",
    ],
)
def test_the_column_of_names_is_found(text):
    table = read_table(saved(text))
    assert (table.column(table.key), table.column("drug")) == (["a", "c"], ["R", "S"])


def test_an_unnamed_last_column_is_not_taken_for_row_names():
    with pytest.raises(InputError, match="line 2: it has 3 cells"):
        read_table(saved("sample,drug/a,R,x/c,S,y"))


def test_any_column_can_name_the_samples():
    table = saved("sample,Tube,drug/blood,a,R/blood,c,S")
    cohort = load_cohort(SEQUENCES, samples=SampleTables.of(table, "tube"))
    assert cohort.column("drug") == ["R", None, "S", None]
    with pytest.raises(InputError, match='no column "vial"'):
        load_cohort(SEQUENCES, samples=SampleTables.of(table, "vial"))
    with pytest.raises(InputError, match="--sample-column"):
        load_cohort(SEQUENCES, samples=saved("Tube,drug/a,R/c,S"))
    with pytest.raises(InputError, match="--sample-column applies to a sample table"):
        load_cohort(SEQUENCES, samples=SampleTables.of(None, "tube"))


@pytest.mark.parametrize(
    "row", ["b R 7", "b R\t7", "b\tR 7", "b,R,7", "b R 7\t\t", "b\xa0R\t7", "b  I\t7"]
)
def test_a_wrong_separator_is_refused_by_line(row):
    with pytest.raises(InputError, match=r"line 3: .* looks like two cells"):
        read_table(saved(f"sample\tdrug\tage/a\tR\t5/{row}/c\tS\t6"))


def test_names_with_spaces_may_lack_a_label():
    table = read_table(saved("sample\tdrug/my a\tR/my b\t/my c\tS"))
    assert table.column("drug") == ["R", "", "S"]


def test_several_tables_are_joined_by_sample():
    labels = saved("sample,drug,size/a,R,1.500/b,R,/c,S,2.5", "labels.csv")
    more = saved("Isolate;Drug;size/d;S;0,5/c;s;/b;;1.500", "more.csv")
    cohort = load_cohort(SEQUENCES, samples=[labels, more])
    assert cohort.classes("drug").in_b.tolist() == [False, False, True, True]
    assert cohort.numbers("size").tolist() == [1.5, 1500, 2.5, 0.5]
    with pytest.raises(InputError, match=r't\.txt, line 2: .* "S", but "R" on labels\.csv, line 2'):
        load_cohort(SEQUENCES, samples=[labels, saved("sample,drug/a,S")]).classes("drug")
    with pytest.raises(InputError, match="shares no sample"):
        load_cohort(SEQUENCES, samples=[labels, saved("sample,age/A_1,3")])


def test_each_joined_table_keeps_its_own_folder():
    Path("run").mkdir()
    for name, letters in SEQUENCES.items():
        saved(f">{name}/{letters}", f"run/{name}.fa")
    tables = [saved("sample,drug/a,R/c,S"), saved("path/c.fa/a.fa", "run/files.txt")]
    assert load_cohort(samples=tables).sequences.strings(1) == ["AAAC", "GGGT"]


def test_listed_samples_may_be_missing_if_that_is_allowed():
    table = saved("sample,drug/a,R/c,S/e,S")
    with pytest.raises(InputError, match="--allow-missing"):
        load_cohort(SEQUENCES, samples=table).classes()
    allowed = SampleTables.of(table, allow_missing=True)
    with pytest.warns(UserWarning, match='1 with no sequence: "e"'):
        classes = load_cohort(SEQUENCES, samples=allowed).classes()
        assert load_unlabelled([SEQUENCES], samples=allowed).names == ["a", "c"]
    assert (classes.total_a, classes.total_b, classes.left_out) == (1, 1, 3)
    with pytest.raises(InputError, match="missing from the input"):
        load_cohort({"x": "ACGT"}, samples=allowed).classes()


@pytest.mark.parametrize(
    ("repeats", "refused"),
    [
        ("--top 1 --top 2", "--top"),
        ("-k 3 -k4", "-k"),
        ("-o a.tsv --output=b.tsv", "--output"),
        ("--collapse --no-collapse", "--collapse/--no-collapse"),
    ],
)
def test_no_repeated_option_is_dropped(repeats, refused):
    result = CliRunner().invoke(main, ["scan", "a.fa", *repeats.split()])
    assert result.exit_code == 2
    assert f"{refused} is given more than once" in result.stderr


def test_flags_for_unions_and_joins():
    fasta = saved("".join(f">{name}/{letters}/" for name, letters in SEQUENCES.items()), "x.fa")
    first, second = saved("tube,drug/a,R/c,S/e,S", "1.csv"), saved("sample,drug/b,I/d,S", "2.csv")
    flags = "--positive R --positive I --sample-column tube --allow-missing -k 4 --top 1 --top 1"
    done = cli("scan", fasta, "--samples", first, "--samples", second, *flags.split())
    assert "drug: 2 R or I" in done.stderr
    assert done.stdout.splitlines()[1].split("\t")[:4] == ["AAAC", "exact", "2", "0"]


GENES = ["tetM", "group 2", "abcA~~~abcB"]
PRESENT = [[1, 0, 1], [0, 0, 1]]
PANAROO = "Gene\t007\tNA/tetM\t1\t0/group 2\t0\t0/abcA~~~abcB\t1\t1/"
PANGENOMES = {
    "Panaroo": PANAROO,
    "Roary": PANAROO.replace("group 2", '"group 2"').replace("/", "\r/"),
    "spreadsheet": "\ufeff" + PANAROO.replace("\t", ",") + ",,/",
    "blank line": PANAROO + "/",
    "decimals": PANAROO.replace("\t1", "\t1.0"),
    "turned": "sample\ttetM\tgroup 2\tabcA~~~abcB/007\t1\t0\t1/NA\t0\t0\t1",
}


@pytest.mark.parametrize("form", PANGENOMES)
@pytest.mark.parametrize("compact", [False, True])
def test_pangenome_tables(form, compact):
    samples, features, values = read_matrix(saved(PANGENOMES[form]), compact=compact)
    assert (samples, features, values.tolist()) == (["007", "NA"], GENES, PRESENT)
    is_tidy = form in ("Panaroo", "Roary", "turned")
    assert values.dtype == (np.uint8 if compact and is_tidy else np.float64)


def test_pangenome_tables_packed_or_in_a_frame():
    Path("x.Rtab.gz").write_bytes(gzip.compress(Path(saved(PANAROO)).read_bytes()))
    for source in ("x.Rtab.gz", pl.read_csv("t.txt", separator="\t")):
        assert read_matrix(source).values.tolist() == PRESENT
    with pytest.warns(UserWarning, match="share a name"):
        assert read_matrix(saved("Gene\ta/x\t1/x\t0")).features == ["x", "x#2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PANAROO[:-3], "line 4: .* has no finite value"),
        (PANAROO.replace("\t0/", "\tx/", 1), 'line 2: "x"'),
        (PANAROO + "y\t1\t0\t1", "line 5: it has 4 cells"),
        (PANAROO.replace("NA", "007"), '"007" appears 2 times'),
        ("Gene,Non-unique Gene name,a/x,,tag_1", r"gene_presence_absence\.Rtab"),
    ],
)
def test_bad_pangenome_tables_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_matrix(saved(text))


def test_a_list_is_never_taken_for_row_names():
    with pytest.raises(InputError, match="several cells"):
        read_list(saved("ACGT/AAAA\t1/CCCC\t2"))


def test_a_joined_sample_with_no_sequence_is_missing_and_not_empty():
    labels, letters = saved("sample,x/a,R/b,S/c,S"), {"sample": ["a", "b"], "sequence": ["A", "C"]}
    with pytest.raises(InputError, match='line 4: there is no sequence for sample "c"'):
        load_cohort(samples=[labels, letters]).classes()

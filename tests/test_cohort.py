"""Each input form, and how labels become classes."""

import gzip
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from kmerit import InputError, _core
from kmerit.samples import load_cohort, load_unlabelled

SEQUENCES = {"a": "AAAC", "b": "CCCG", "c": "GGGT", "d": "TTTA"}


def fasta(path, names):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f">{name} note\n{SEQUENCES[name]}\n" for name in names))


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, folder in zip("abcd", "RRSS", strict=True):
        fasta(f"study/all/{name}.fa", name)
        fasta(f"{folder}/{name}.fasta", name)
    for names in ("ab", "cd", "abcd"):
        fasta(f"{names}.fa", names)
    table("sample,path,drug d,all/d.fa,S a,all/a.fa,R c,all/c.fa,S b,all/b.fa,R")


def table(rows):
    Path("study/samples.csv").write_text(rows.replace(" ", "\n"))
    return "study/samples.csv"


def by_class(cohort, *options):
    classes, strings = cohort.classes(*options), np.array(cohort.sequences.strings(1))
    return sorted(strings[classes.in_a]), sorted(strings[classes.in_b])


def labelled(labels, *options):
    names = [f"s{number}" for number in range(len(labels))]
    index = SimpleNamespace(samples=names)
    return load_cohort(index, samples={"sample": names, "x": labels}).classes("x", *options)


FRAME = {"sequence": list(SEQUENCES.values()), "drug": list("RRSS")}
FORMS = {
    "two files": (["ab.fa", "cd.fa"], None),
    "two folders": (["R", Path("S")], None),
    "table": ([], "study/samples.csv"),
    "file and table": (["abcd.fa"], "study/samples.csv"),
    "folder and table": (["study/all"], "study/samples.csv"),
    "lists": ([["AAAC", "CCCG"], np.array(["GGGT", "TTTA"])], None),
    "lists of files": ([["R/a.fasta", "R/b.fasta"], [Path("S/c.fasta"), "S/d.fasta"]], None),
    "dicts": ([SEQUENCES], {"sample": list("dcba"), "drug": list("SSRR")}),
    "polars": ([pl.DataFrame(FRAME)], None),
    "pandas": ([pd.DataFrame(FRAME)[:2], pd.DataFrame(FRAME)[2:]], None),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_classes(form):
    inputs, samples = FORMS[form]
    assert by_class(load_cohort(*inputs, samples=samples)) == (["AAAC", "CCCG"], ["GGGT", "TTTA"])


def test_two_inputs_need_no_names():
    cohort = load_cohort("abcd.fa", "ab.fa")
    classes = cohort.classes()
    assert (cohort.split, classes.name_a, classes.total_a, classes.total_b) == (4, "A", 4, 2)
    assert "names" not in vars(cohort)
    with pytest.raises(InputError, match="do not apply"):
        cohort.classes("drug")


def test_a_folder_holds_other_files_too():
    folder = Path("study/all")
    (folder / "b.fa").rename(folder / "b.contigs.FNA")
    (folder / "c.fa").rename(folder / "c")
    (folder / "e.fasta.gz").write_bytes(gzip.compress(b">x\nACGT\n"))
    (folder / "c").write_text(">c\nACGTACGTACGT\n")
    (folder / "old").mkdir()
    for name in ("a.fa.fai", "README", "._a.fa", "notes.txt.gz"):
        (folder / name).write_text("> a quotation\nand more\n")
    (folder / "a.ffn").write_text(">gene\nACGTACGTACGT\n")
    assert load_cohort(folder).names == ["a", "b.contigs", "c", "d", "e"]
    fasta(folder / "a.fna", "a")
    with pytest.raises(InputError, match='would both be the sample "a"'):
        load_cohort(folder)
    with pytest.raises(InputError, match="holds no FASTA"):
        load_cohort(folder / "old")


def test_mates_in_a_folder_are_one_sample():
    Path("reads").mkdir()
    for name in ("x_R1_001", "x_R2_001", "y_1", "y_2", "z_1", "z_2", "z_3"):
        Path(f"reads/{name}.fq").write_text("@r\nACGT\n+\nIIII\n")
    with pytest.warns(UserWarning, match="count as one sample"):
        cohort = load_cohort("reads")
    assert cohort.names == ["x", "y", "z_1", "z_2", "z_3"]
    assert cohort.sequences.lengths(99, 1).tolist() == [8, 8, 4, 4, 4]
    with pytest.warns(UserWarning, match="count as two samples"):
        assert load_unlabelled(["reads/y_1.fq", "reads/y_2.fq"]).size == 2


@pytest.mark.parametrize(
    "rows",
    [
        "sample,path,path2,drug x,all/a.fa,all/b.fa,R y,all/c.fa,,S",
        "sample,path,drug x,all/a.fa,R y,all/c.fa,S x,all/b.fa, x,all/a.fa,r",
        "sample,path,drug x,R/a.fasta,R x,all\\b.fa,R y,all/c.fa,S",
    ],
)
def test_several_files_per_sample(rows):
    assert by_class(load_cohort(samples=table(rows))) == (["AAACNCCCG"], ["GGGT"])


def test_paths_start_from_the_tables_folder_and_can_name_the_samples():
    fasta("all/a.fa", "d")
    cohort = load_cohort(samples=table("path,drug all/a.fa,1 all/b.fa,0"))
    assert (cohort.names, by_class(cohort)) == (["a", "b"], (["AAAC"], ["CCCG"]))
    with pytest.raises(InputError, match="have the same name"):
        load_cohort(samples=table("path,drug all/a.fa,1 R/a.fasta,1"))


def test_only_labelled_samples_need_their_files():
    samples = table("sample,path,x,y a,all/a.fa,R,R b,all/b.fa,S,S e,all/e.fa,NA,S f,,,")
    cohort = load_cohort(samples=samples)
    assert (cohort.names, cohort.classes("x").left_out) == (["a", "b"], 2)
    for needs_it in (lambda: cohort.classes("y"), lambda: load_unlabelled([], samples=samples)):
        with pytest.raises(InputError, match=r'line 4: there is no file "all/e\.fa"'):
            needs_it()


def test_missing_samples_are_named_with_a_near_match():
    index = SimpleNamespace(samples=["a", "b.contigs", "c.contigs", "d"])
    with pytest.raises(InputError) as refusal:
        load_cohort(index, samples="study/samples.csv").classes("drug")
    assert '2 labelled samples are missing from the input: "c", "b"' in str(refusal.value)
    assert 'Is "c" the input\'s "c.contigs"?' in str(refusal.value)


def test_accents_match_however_they_are_composed():
    index = SimpleNamespace(samples=["e\u0301"])
    assert load_cohort(index, samples={"sample": ["é"], "x": ["R"]}).column("x") == ["R"]


def test_repeated_names_matter_only_to_a_table():
    fasta("twice.fa", "aabcd")
    assert load_cohort("twice.fa").size == 5
    with pytest.raises(InputError, match='2 samples are named "a"'):
        load_cohort("twice.fa", samples="study/samples.csv")


def test_a_sample_with_two_labels_is_refused():
    cohort = load_cohort("abcd.fa", samples=table("sample,drug a,R b,S a,S"))
    with pytest.raises(InputError, match='line 4: sample "a" has drug "S", but "R" on line 2'):
        cohort.classes("drug")


@pytest.mark.parametrize(
    ("labels", "name"),
    [
        (["R", "r", " R", "s"], "R"),
        (["1", "1.0", "1,00", "0"], "1"),
        ([1.0, 1, 1.0, 0.0], "1"),
        (["TRUE", "true", "TRUE", "False"], "TRUE"),
        ([True, True, True, False], "True"),
        *(([a, a, a, b], a) for a, b in [("yes", "no"), ("case", "control")]),
        *(([a, a, a, b], a) for a, b in [("Resistant", "Susceptible"), ("positive", "negative")]),
    ],
)
def test_class_a_is_inferred(labels, name):
    classes = labelled([*labels, "", "NA", "N/A", "NaN", None, float("nan")])
    assert classes.in_a.tolist() == [True] * 3 + [False] * 7
    assert (classes.name_a, classes.total_b, classes.left_out) == (name, 1, 6)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("r",), ("R", "not R", 1, 5, 0)),
        (("R", "S"), ("R", "S", 1, 3, 2)),
        ((None, "S"), ("not S", "S", 3, 3, 0)),
    ],
)
def test_choosing_among_three_values(options, expected):
    c = labelled(list("RIISSS"), *options)
    assert (c.name_a, c.name_b, c.total_a, c.total_b, c.left_out) == expected


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["cat", "dog"], (), r'"cat", "dog".*--positive'),
        (list("RIS"), (), "against all the rest"),
        (["0.015", "<=0.5", "16"], (), "continuous.*threshold"),
        (["R", "r", "NA"], (), 'only the value "R"'),
        (["R", "S"], ("X",), 'no sample has the value "X"'),
        (["R", "S"], ("R", "r"), "are the same"),
    ],
)
def test_unusable_labels_are_refused(labels, options, message):
    with pytest.raises(InputError, match=message):
        labelled(labels, *options)


def test_columns_follow_the_samples_through_background_and_selection():
    cohort = load_cohort("abcd.fa", samples=table("sample,site,age c,x,3 a,y,1 b,NA,"))
    assert cohort.column("Site") == ["y", None, "x", None]
    np.testing.assert_array_equal(cohort.numbers("age"), [1, np.nan, 3, np.nan])
    with pytest.raises(InputError, match='--label: "site", "age"'):
        cohort.classes()

    doubled = cohort.with_background(_core.Samples.from_strings(list("wxyz"), ["A"] * 4))
    assert (doubled.split, doubled.source.tolist()) == (4, [0, 1, 2, 3] * 2)
    chosen = doubled.select([1, 2, 4, 6])
    assert (chosen.names, chosen.split, chosen.source.tolist()) == (list("bcwy"), 2, [0, 1, 2, 1])
    assert chosen.column("site") == [None, "x", "y", "x"]
    assert doubled.select([5, 0]).classes().in_a.tolist() == [False, True]


@pytest.mark.parametrize(
    ("inputs", "options", "names"),
    [
        (["ab.fa"], {}, ["a", "b"]),
        (["ab.fa"], {"per_file": True}, ["ab"]),
        (["ab.fa", "cd.fa"], {}, ["ab", "cd"]),
        (["ab.fa", "cd.fa"], {"per_file": False}, list("abcd")),
        (["S", "ab.fa"], {}, ["c", "d", "ab"]),
        ([["ACGT", "GG"]], {}, ["1", "2"]),
        ([], {"samples": "study/samples.csv"}, list("dacb")),
        (["abcd.fa"], {"samples": {"sample": ["c", "a"]}}, ["a", "c"]),
    ],
)
def test_unlabelled_inputs(inputs, options, names):
    assert load_unlabelled(inputs, **options).names == names


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((), "No samples"),
        (([], ["ACGT"]), "no samples"),
        ((["ACGT", None],), 'Sample "2" is NoneType'),
        ((7,), "got int"),
        (("-", "-"), "only once"),
        (("study/samples.csv",), "--samples"),
    ],
)
def test_bad_inputs_are_refused(inputs, message):
    with pytest.raises(InputError, match=message):
        load_cohort(*inputs)

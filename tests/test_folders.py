"""Which files of a folder are one sample."""

import warnings

import pytest

from kmerit import InputError
from kmerit.samples import load_cohort, load_unlabelled


def samples_of(folder, files):
    """How many files each sample has, and what was warned of."""
    for name in files.split():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("@r\nACGT\n+\nIIII\n" if name[-1] == "q" else ">r\nACGT\n")
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        cohort = load_cohort(folder)
    counts = (cohort.sequences.lengths(999, 1) // 4).tolist()
    return dict(zip(cohort.names, counts, strict=True)), " ".join(str(w.message) for w in told)


@pytest.mark.parametrize(
    "endings",
    [
        "_R1_val_1 _R2_val_2",
        "_1_val_1 _2_val_2",
        "_R1_001_val_1 _R2_001_val_2",
        "_1P _1U _2P _2U",
        "_R1.trimmed _R2.trimmed",
        "_1.clean _2.clean",
        "_R1_001.fastp _R2_001.fastp",
        "-R1 -R2",
        "_read1 _read2",
        "_F _R",
        "_forward_paired _forward_unpaired _reverse_paired _reverse_unpaired",
        "_1 _2 _singletons",
        "_1 _2 ",
        "_L001 _L002",
        "_lane1_1 _lane1_2 _lane2_1 _lane2_2",
        "_S7_L001_R1_001 _S7_L001_R2_001 _S7_L002_R1_001 _S7_L002_R2_001",
        "_R1_001 _R1_002 _R2_001 _R2_002",
    ],
)
def test_mates_and_lanes_are_one_sample(tmp_path, endings):
    names, endings = ["ab", "ab_7", "R1"], endings.split(" ")
    files = " ".join(f"{name}{ending}.fq" for name in names for ending in endings)
    found, told = samples_of(tmp_path, files)
    assert found == dict.fromkeys(names, len(endings))
    assert "count as one sample" in told


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("x_S1_L001_R1_001.fq x_S1_L001_R2_001.fq", {"x_S1_L001": 2}),
        ("x_R1_001.fq x_R2_001.fq x_I1_001.fq", {"x": 2}),
        ("x_1_1.fq x_1_2.fq x_2_1.fq x_2_2.fq", {"x_1": 2, "x_2": 2}),
        ("x_S1_L001.fq x_S1_L002.fq x_S2_L001.fq x_S2_L002.fq", {"x_S1": 2, "x_S2": 2}),
        ("x_R1.fq x_R2.fq x_R3.fq", {"x_R1": 1, "x_R2": 1, "x_R3": 1}),
        ("x_001.fq x_002.fq x_003.fq", {"x_001": 1, "x_002": 1, "x_003": 1}),
        ("x_001.fq x_002.fq", {"x_001": 1, "x_002": 1}),
        ("x_L001.fq x_L002.fq x_L010.fq", {"x_L001": 1, "x_L002": 1, "x_L010": 1}),
        ("x_1.fa x_2.fa", {"x_1": 1, "x_2": 1}),
        ("x_genomic.fna x_cds_from_genomic.fna x_rna_from_genomic.fna x_rna.fna", {"x_genomic": 1}),
        ("x.dna.toplevel.fa x.cds.all.fa x.ncrna.fa", {"x.dna.toplevel": 1}),
        ("x.fna x.fsa y_genes.fa", {"x": 1, "y_genes": 1}),
        ("x_cds_from_genomic.fna", {"x_cds_from_genomic": 1}),
        ("a/contigs.fasta a/scaffolds.fasta a/before_rr.fasta b/b.fna b/x.fa", {"a": 1, "b": 1}),
        ("a/r_1.fq a/r_2.fq b/b.fq b/b_1.fq b/b_2.fq", {"a": 2, "b": 3}),
        ("a/G_genomic.fna a/cds_from_genomic.fna a/rna.fna logs/.log", {"a": 1}),
    ],
)
def test_what_a_folder_holds(tmp_path, files, expected):
    assert samples_of(tmp_path, files)[0] == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("x_R1.fa x_R2.fa", "count as two samples"),
        ("x_L1_1.fq x_L1_2.fq x_L2_1.fq x_L2_2.fq", "count as two samples"),
        ("reference.fa a/contigs.fa", 'its folders "a" are not'),
        ("a/contigs.fa b/.log", '"b" left out'),
    ],
)
def test_doubtful_folders_are_told_of(tmp_path, files, message):
    assert message in samples_of(tmp_path, files)[1]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("x_R1.fq x_R2.fq x_R1_val_1.fq x_R2_val_2.fq", 'both be the sample "x"'),
        ("x.fq x.trimmed.fq", 'both be the sample "x"'),
        ("x.contigs.fa x.scaffolds.fa", 'both be the sample "x"'),
        ("x.fa x_1.fq x_2.fq", 'both be the sample "x"'),
        ("R/a.fa R/b.fa S/c.fa", "give this folder itself"),
    ],
)
def test_two_copies_of_a_sample_are_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        samples_of(tmp_path, files)


def test_files_given_one_by_one_and_folders_in_a_table(tmp_path):
    samples_of(tmp_path, "a/a_L001.fq a/a_L002.fq b/b_genomic.fna b/b_cds_from_genomic.fna")
    for folder, message in (("a", "count as two samples"), ("b", "the genes of a genome")):
        with pytest.warns(UserWarning, match=message):
            load_unlabelled(sorted((tmp_path / folder).iterdir()))
    cohort = load_cohort(samples={"sample": ["a", "b"], "path": [tmp_path / "a", tmp_path / "b"]})
    assert cohort.sequences.lengths(99, 1).tolist() == [8, 4]

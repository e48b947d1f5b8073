"""Inputs that are nearly right, or right for something else."""

import pytest

import kmerit

SEQUENCE = "GATTACAGGATTGCCATGACCA"


@pytest.mark.parametrize("kind", ["pyseer", "rtab", "kinship"])
def test_names_that_pyseer_reads_as_other_values_are_refused(kind, tmp_path):
    def export(*names):
        kmerit.Index.build(dict.fromkeys(names, SEQUENCE)).export(tmp_path / "out", format=kind)

    for bad, other in [("007", "8"), ("1.10", "2.5"), ("3", "2.5"), ("1e5", "2.5"), ("NA", "s1")]:
        with pytest.raises(kmerit.InputError, match=f"'{bad}' has a name that pyseer would"):
            export(other, bad)
    assert not list(tmp_path.iterdir())
    for names in [("7", "8"), ("1.1", "2.5"), ("007", "1e5", "s1")]:
        export(*names)


@pytest.mark.parametrize("digits", [20, 5000])
def test_a_gene_that_ends_past_any_genome_is_refused(digits, tmp_path):
    path = tmp_path / "x.gff"
    path.write_text(f"c\t.\tgene\t1\t{'9' * digits}\t.\t+\t.\tID=g\n##FASTA\n>c\n{SEQUENCE}\n")
    with pytest.raises(kmerit.InputError, match=r"line 1: .* is not a GFF row"):
        kmerit.annotate([SEQUENCE], gff=path)


@pytest.mark.parametrize("shard", [None, "1/1"])
def test_an_index_given_as_sequences_is_named_as_one(shard, tmp_path):
    kmerit.Index.build({"a": SEQUENCE}, shard=shard).save(tmp_path / "x")
    with pytest.raises(kmerit.InputError, match="this is an index"):
        kmerit.Index.build(tmp_path / "x")

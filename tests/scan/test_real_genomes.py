"""The two real cohorts, whose counts and causal genes are known."""

import shutil
import subprocess

import polars as pl
import pytest

import kmerit
from support import shared


class Study:
    def __init__(self, name, scratch):
        self.home = shared("genomes", name)
        if shutil.which("zstd") is None:
            pytest.skip("needs zstd to unpack the genomes")
        unzip = "--use-compress-program=zstd --long=27"
        archive = self.home / "genomes.tar.zst"
        subprocess.run(["tar", unzip, "-xf", archive, "-C", scratch], check=True)
        self.index = kmerit.Index.build(scratch / "genomes")
        shutil.rmtree(scratch / "genomes")
        self.expected = pl.read_csv(self.home / "expected.tsv", separator="\t")

    def scan(self, label, **options):
        return kmerit.scan(self.index, samples=self.home / "samples.tsv", label=label, **options)

    def annotated(self, label, **options):
        genome = {"reference": self.home / "reference.fa.gz", "gff": self.home / "reference.gff.gz"}
        return self.scan(label, **genome, **options)


@pytest.fixture(scope="module")
def ngono(tmp_path_factory):
    return Study("ngono_gisp", tmp_path_factory.mktemp("ngono"))


@pytest.fixture(scope="module")
def mtb(tmp_path_factory):
    return Study("mtb_isoniazid", tmp_path_factory.mktemp("mtb"))


@pytest.mark.parametrize(("name", "n_kmers"), [("ngono", 4_179_242), ("mtb", 5_080_481)])
def test_every_known_count(name, n_kmers, request):
    study = request.getfixturevalue(name)
    assert study.index.n_kmers == n_kmers
    for (drug,), rows in study.expected.group_by("drug"):
        found = study.scan(drug, only=rows["kmer"].to_list())["feature", "n_a", "n_b"]
        assert set(found.rows()) == set(rows["kmer", "r_with", "s_with"].rows())


def test_a_plain_scan_finds_parc_and_warns_of_structure(ngono):
    summary = {}
    first = ngono.annotated("ciprofloxacin", top=1, summary=summary)
    assert first["gene", "n_a", "n_b"].row(0) == ("parC", 10, 506)
    assert any("--adjust lmm" in note for note in summary["notes"])


def test_components_find_each_gonococcal_cause(ngono):
    first = ngono.annotated(["ciprofloxacin", "azithromycin", "cefixime"], adjust="pcs", top=1)
    assert first["gene"][0] in ("parC", "gyrA")
    assert "23S" in first["product"][1]
    assert first["gene"][2] == "penA"


def test_the_gyra_allele_that_the_reference_lacks_maps_to_gyra(ngono):
    mutant = ngono.expected.filter(locus="gyrA", mutation="S91F", in_reference="no")["kmer"]
    assert set(ngono.annotated("ciprofloxacin", only=mutant.to_list())["gene"]) == {"gyrA"}


@pytest.mark.parametrize("options", [{"adjust": "pcs"}, {"strata": "lineage"}])
def test_adjusting_puts_katg_first(mtb, options):
    assert mtb.annotated("isoniazid", top=1, **options)["gene"][0] == "katG"


def test_the_mixed_model_finds_the_promoter_and_drops_rpob(mtb):
    frame = mtb.annotated("isoniazid", adjust="lmm", top=200)

    def best_pattern(site):
        return frame.filter(pl.col("start") <= site, pl.col("end") >= site)["pattern"].min()

    assert frame["gene"][0] == "katG"
    assert best_pattern(1_673_425) <= 5
    assert best_pattern(761_155) > 20

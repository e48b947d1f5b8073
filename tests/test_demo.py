"""The demo finds what it plants, and overwrites nothing."""

import io
import multiprocessing
import shlex

import polars as pl
import pytest

import kmerit
from kmerit.cli._demo_data import CAUSAL_GENE, MOTIF, PASSENGER_GENE, write_demo
from support import cli


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("demo"))


def table(result):
    assert result.returncode == 0, result.stderr
    return pl.read_csv(io.StringIO(result.stdout), separator="\t")


def test_the_command_shown_is_the_one_run(tmp_path):
    result = cli("demo", "my demo", cwd=tmp_path)
    ranking = table(result)
    assert ranking["gene"].to_list() == [CAUSAL_GENE]
    shown = next(line for line in result.stderr.splitlines() if "  kmerit loci" in line)
    again = table(cli(*shlex.split(shown)[1:], cwd=tmp_path))
    assert again.select(ranking.columns).equals(ranking)


@pytest.mark.parametrize("options", [{}, {"strata": "lineage"}, {"adjust": "lmm"}])
def test_the_passenger_drops_out_once_lineage_is_allowed_for(demo, options):
    genome = {"reference": demo / "reference.fa", "gff": demo / "reference.gff"}
    ranking = kmerit.scan(samples=demo / "samples.tsv", label="drug", top=6, **genome, **options)
    assert ranking["gene"][0] == CAUSAL_GENE
    assert (PASSENGER_GENE in ranking["gene"]) == (not options)


def test_the_planted_motif_comes_first(demo):
    assert kmerit.scan(demo / "peaks.fa", demo / "background.fa")["feature"][0] == MOTIF


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_reads_a_frame_and_writes_hits(demo, tmp_path):
    options = {
        "samples": pl.read_csv(demo / "samples.tsv", separator="\t").sort("drug"),
        "label": "drug",
        "reference": demo / "reference.fa",
        "gff": demo / "reference.gff",
        "fasta": tmp_path / "hits.fa",
        "bed": tmp_path / "hits.bed",
    }
    context = multiprocessing.get_context("fork")
    worker = context.Process(target=kmerit.scan, args=[demo / "genomes"], kwargs=options)
    worker.start()
    worker.join(60)
    worker.kill()
    assert worker.exitcode == 0
    assert f"gene={CAUSAL_GENE}\n" in options["fasta"].read_text()
    assert options["bed"].read_text().startswith("chromosome\t")


def test_a_second_run_keeps_the_files(demo):
    before = (demo / "samples.tsv").stat().st_mtime_ns
    write_demo(demo)
    assert (demo / "samples.tsv").stat().st_mtime_ns == before


@pytest.mark.parametrize("name", ["samples.tsv", "genomes/mine.fa", "genomes"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    own = tmp_path / name
    own.parent.mkdir(exist_ok=True)
    own.write_text("mine")
    with pytest.raises(kmerit.InputError, match="folder"):
        write_demo(tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [own]
    assert own.read_text() == "mine"

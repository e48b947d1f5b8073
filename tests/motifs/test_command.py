import io
import json
import multiprocessing

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from kmerit import Index, InputError, find_motifs
from support import cli


@pytest.fixture
def files(planted, tmp_path):
    paths = tmp_path / "a.fa", tmp_path / "b.fa"
    for path, sequences in zip(paths, planted[:2], strict=True):
        path.write_text("".join(f">{name}\n{bases}\n" for name, bases in sequences.items()))
    return paths


def test_the_command_prints_the_function_s_table_and_writes_its_files(planted, files, tmp_path):
    kinds = "meme", "homer", "bed", "summary"
    done = cli("motifs", *files, *(f"--{kind}={tmp_path / kind}" for kind in kinds))
    expected = find_motifs(*planted[:2], **{kind: tmp_path / f"{kind}2" for kind in kinds})

    printed = pl.read_csv(io.StringIO(done.stdout), separator="\t", schema=expected.schema)
    assert_frame_equal(printed, expected)
    for kind in kinds:
        assert (tmp_path / kind).read_text() == (tmp_path / f"{kind}2").read_text()
    assert json.loads((tmp_path / "summary").read_text())["motifs"] == 1


def test_no_motif_is_a_header_and_a_reason(files):
    done = cli("motifs", files[1])
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 1)
    assert "No motif reached p = 0.01" in done.stderr


def test_an_index_is_refused(files, tmp_path):
    index = Index.build(files[0], k=8)
    index.save(tmp_path / "a.kmi")
    for given in (index, tmp_path / "a.kmi"):
        with pytest.raises(InputError, match="Give the sequences"):
            find_motifs(given)


def _succeed_with_one_motif(a, b, bed):
    assert find_motifs(a, b, details=True, bed=bed).height == 1


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_returns_in_a_forked_child(planted, tmp_path):
    find_motifs(*planted[:2], details=True).sort("score")
    arguments = *planted[:2], tmp_path / "bed"
    child = multiprocessing.get_context("fork").Process(
        target=_succeed_with_one_motif, args=arguments
    )
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0

import pytest

from support import cli


@pytest.mark.parametrize(
    "command", ["index a.fa -o a.fa", "scan a.fa --fasta ./a.fa", "motifs a.fa --summary a.fa"]
)
def test_an_output_that_names_an_input_is_refused(command, tmp_path):
    (tmp_path / "a.fa").write_text(text := ">a\nGATTACAGATTACA\n")
    run = cli(*command.split(), cwd=tmp_path)
    assert (run.returncode, "is an input too" in run.stderr) == (1, True)
    assert (tmp_path / "a.fa").read_text() == text


@pytest.mark.parametrize("command", ["index", "merge"])
def test_an_index_is_not_saved_as_a_dash(command, tmp_path):
    assert "saved to a file" in cli(command, "a", "-o", "-", cwd=tmp_path).stderr

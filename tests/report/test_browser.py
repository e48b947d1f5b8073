"""Users' text stays text, as a real browser reads the page."""

import shutil
import subprocess

import pytest

import kmerit

# matplotlib only warns of a letter that its font lacks, and the command line would print that.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def browse(tmp_path, parse):
    """The page that `page_of` wrote, once Chromium has loaded it and run any script in it."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs Chromium, to load a report in a browser")

    def load():
        # Chromium refuses to start as root with its sandbox on.
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        profile, page = f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "page.html").as_uri()
        command = [program, *flags, profile, "--dump-dom", page]
        done = subprocess.run(command, capture_output=True, check=True, timeout=120)
        return parse(done.stdout.decode())

    return load


def test_names_in_a_scan(odd, page_of, browse):
    page_of(kmerit.scan, odd.sequences, **odd.options)
    page = browse()
    assert not page.tags & {"script", "i"}
    assert page.text.count("kmerit scan: <i>drug") == 2
    assert odd.classes[0] in page.rows[1]
    drawn = dict(page.plots)["Which samples have the top features"]
    assert {"<script>", r"$\nosuch$", "菌株", f"Class {odd.classes[0]}: 27 samples"} <= set(drawn)


def test_a_sample_named_script_in_an_evaluation(odd, page_of, browse):
    page_of(kmerit.evaluate, odd.sequences, **odd.options, k=8, folds=2)
    page = browse()
    assert not page.tags & {"script", "i"}
    assert ["1", "<script>", "bayes", "no", *odd.classes[::-1]] in [row[:6] for row in page.rows]

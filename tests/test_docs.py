"""The manual: its examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from kmerit.cli._demo_data import write_demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


def examples(page):
    return re.findall(r"^```(python|bash)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=name_of)
def test_examples_run_in_order(page, tmp_path):
    write_demo(tmp_path / "kmerit-demo")
    prelude = f'kmerit() {{ "{sys.executable}" -m kmerit "$@"; }}\n'
    script = ["import subprocess"]
    for language, code in examples(page):
        shell = ["bash", "-euo", "pipefail", "-c", prelude + code]
        script.append(code if language == "python" else f"subprocess.run({shell!r}, check=True)")
    command, environment = (
        [sys.executable, "-c", "\n".join(script)],
        os.environ | {"MPLBACKEND": "agg"},
    )
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", text).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [name_of(page) for page in PAGES[1:] if f"({name_of(page)})" not in readme] == []

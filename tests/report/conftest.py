import base64
import random
import xml.etree.ElementTree as ET
from html.parser import HTMLParser
from types import SimpleNamespace

import polars as pl
import pytest

import kmerit
from kmerit.cli._demo_data import write_demo
from support import random_dna

WORD = "GATTCCGACA"
ODD_NAMES = ["<script>", "</td><script>document.title='run'</script>", r"$\nosuch$", "菌株"]
ODD_CLASSES = ("_<b>$\\R$", "S&amp;")


class Parsed(HTMLParser):
    """A page's tags, its text, its table rows, and the text within each plot by title."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text, self.rows, self.plots = set(), [], "", [], []
        self._in_cell = False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.add(tag)
        self.links += [attrs[name] for name in ("src", "href") if name in attrs]
        if tag == "img":
            svg = ET.fromstring(base64.b64decode(attrs["src"].partition(",")[2]))
            texts = [node.text for node in svg.iter("{http://www.w3.org/2000/svg}text")]
            self.plots.append((attrs["alt"], texts))
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell = False

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data

    @property
    def titles(self):
        return [title for title, _ in self.plots]


@pytest.fixture
def parse():
    return Parsed


@pytest.fixture
def page_of(tmp_path):
    """Call a function with ``report=``, and parse what it writes."""

    def run(function, *inputs, **options):
        path = tmp_path / "page.html"
        function(*inputs, report=path, threads=1, **options)
        return Parsed(path.read_text(encoding="utf-8"))

    return run


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's genomes, indexed and ranked in full."""
    folder = write_demo(tmp_path_factory.mktemp("demo"))
    index = kmerit.Index.build(samples=folder / "samples.tsv", threads=1)
    classes = {"samples": folder / "samples.tsv", "label": "drug"}
    genes = {"reference": folder / "reference.fa", "gff": folder / "reference.gff"}
    summary = {}
    ranking = kmerit.scan(index, **classes, **genes, top=0, summary=summary, threads=1)
    return SimpleNamespace(
        folder=folder, index=index, classes=classes, genes=genes, summary=summary, ranking=ranking
    )


@pytest.fixture(scope="session")
def odd():
    """Short samples whose names, label and classes look like markup and formulas.

    Class A has `WORD`. So has the first sample, which is labelled B and so is called wrongly.
    """
    rng = random.Random(0)
    names = ODD_NAMES + [f"s{number}" for number in range(52)]
    sequences = {
        name: random_dna(rng, 20)
        + (WORD if number % 2 == 0 else "".join(rng.sample(WORD, 10)))
        + random_dna(rng, 20)
        for number, name in enumerate(names)
    }
    labels = [ODD_CLASSES[number % 2 or number == 0] for number in range(len(names))]
    table = pl.DataFrame({"sample": names, "<i>drug": labels})
    options = {"samples": table, "label": "<i>drug", "positive": ODD_CLASSES[0]}
    return SimpleNamespace(
        sequences=sequences, options=options, names=ODD_NAMES, classes=ODD_CLASSES
    )

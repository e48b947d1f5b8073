"""A long ranking comes in pages, which together are the ranking."""

import io
import random

import polars as pl
import pytest

import kmerit
from kmerit.commands.scan import scan_pages
from kmerit.files.output import write_frame
from kmerit.screening import _exact, _pages
from support import random_dna

ROOMY = "100G"


@pytest.fixture(scope="module")
def study():
    rng = random.Random(0)
    core, loci = random_dna(rng, 900), [random_dna(rng, 60) for _ in range(12)]
    genomes = {f"s{n}": "N".join([core, *rng.sample(loci, 6)]) for n in range(24)}
    table = {"sample": list(genomes), "y": [0, 1] * 12, "site": ["a", "a", "b"] * 8}
    return kmerit.Index.build(genomes, k=21), table


@pytest.mark.parametrize(
    "options",
    [{"top": 0}, {"top": 777}, {"top": 0, "collapse": True}, {"top": 0, "strata": "site"}],
)
def test_pages_add_up_to_the_ranking(study, options, monkeypatch, tmp_path):
    index, table = study
    options = options | {"samples": table, "label": "y"}
    whole = kmerit.scan(index, summary=(expected := {}), **options)
    monkeypatch.setattr(_pages, "_PAGE_ROWS", (50, 50))
    monkeypatch.setattr(_exact, "MOST_HELD", 10)
    pages = list(scan_pages(index, memory=ROOMY, summary=(summary := {}), **options))
    assert len(pages) > 1
    assert max(map(len, pages)) <= 50
    assert pl.concat(pages).equals(whole)
    assert summary == expected
    assert kmerit.scan(index, memory=ROOMY, **options).equals(whole)
    write_frame(iter(pages), tmp_path / "pages.tsv")
    whole.write_csv(text := io.StringIO(), separator="\t")
    assert (tmp_path / "pages.tsv").read_text() == text.getvalue()

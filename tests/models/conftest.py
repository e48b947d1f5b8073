import random

import polars as pl
import pytest

from kmerit.cli._demo_data import write_demo
from support import random_dna


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("models") / "demo")


@pytest.fixture(scope="session")
def cohort(demo):
    return {"samples": demo / "samples.tsv", "label": "drug"}


@pytest.fixture(scope="session")
def table(demo):
    """The demo's sample table, with paths that work from anywhere."""
    frame = pl.read_csv(demo / "samples.tsv", separator="\t")
    return frame.with_columns(path=f"{demo}/" + pl.col("path"))


@pytest.fixture(scope="session")
def peaks():
    """Short sequences of two classes. Most of the first have a gapped word."""
    rng = random.Random(0)

    def peak(word):
        before = rng.randrange(20)
        return random_dna(rng, before) + word + random_dna(rng, rng.randrange(25, 30) - before)

    bound = [peak(f"TGA{random_dna(rng, 2)}GCC" if n % 10 else "") for n in range(150)]
    return bound, [peak(random_dna(rng, 8)) for _ in range(150)]

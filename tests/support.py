"""Helpers that several test files share."""

import subprocess
import sys
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def shared(*parts):
    """A path in the real data sets. Skips the test when they are absent."""
    path = DATA.joinpath(*parts)
    if not path.exists():
        pytest.skip(f"needs the real data set {'/'.join(parts)} in ../shared/data")
    return path


def cli(*arguments, **options):
    """Run the command line in a new process."""
    command = [sys.executable, "-m", "kmerit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def reverse_complement(sequence):
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def random_dna(rng, length):
    """`rng` is a `random.Random`."""
    return "".join(rng.choices("ACGT", k=length))

"""The benchmarks are too slow to run here, but they must keep up with the names that they use."""

import subprocess
import sys
from pathlib import Path

BENCHES = Path(__file__).parents[1] / "benches"


def test_every_benchmark_imports():
    names = ", ".join(path.stem for path in BENCHES.glob("*.py"))
    command = [sys.executable, "-c", f"import {names}"]
    done = subprocess.run(command, cwd=BENCHES, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr

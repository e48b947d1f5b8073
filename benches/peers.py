"""Setting a command beside KMC, and beside an earlier build of kmerit.

KMERIT_BEFORE names the folder that holds that build's package, as for PYTHONPATH; without it the
comparison is left out. KMERIT_SKIP_KMC leaves KMC out, which takes most of the time.
KMERIT_REPEATS is how often each build is timed, by default 3.
"""

import os
import statistics
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import Command, Cost, compare, kmc, measure

BEFORE = os.environ.get("KMERIT_BEFORE")
USES_KMC = "KMERIT_SKIP_KMC" not in os.environ
REPEATS = int(os.environ.get("KMERIT_REPEATS", "3"))


def warm(files: Sequence[Path]) -> None:
    subprocess.run(["cat", *files], stdout=subprocess.DEVNULL, check=True)


def against_before(title: str, command: Command, repeats: int = REPEATS) -> Cost:
    """Time the two builds by turns, so that a drift in the machine's speed falls on both."""
    builds = [command, ["env", f"PYTHONPATH={BEFORE}", *command]] if BEFORE else [command]
    rounds = [[measure(build, repeats=1) for build in builds] for _ in range(repeats)]
    ours, *earlier = map(_typical, zip(*rounds, strict=True))
    print(f"{title}: {ours}")
    for before in earlier:
        shares = f"{ours.wall / before.wall:.2f} of the time and {ours.cpu / before.cpu:.2f}"
        print(f"    {shares} of the CPU of the earlier build: {before}", flush=True)
    return ours


def against_kmc(title: str, ours: Cost, count: Callable[[], Cost]) -> None:
    if USES_KMC:
        compare(title, ours, "KMC", count())


def against_peers(
    title: str, command: Command, files: Sequence[Path], repeats: int = REPEATS
) -> Cost:
    """`files` are the FASTA files that `command` reads."""
    warm(files)
    ours = against_before(title, command, repeats)
    against_kmc(title, ours, lambda: kmc(files))
    return ours


def _typical(costs: Sequence[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.wall for cost in costs),
        statistics.median(cost.cpu for cost in costs),
        max(cost.megabytes for cost in costs),
    )

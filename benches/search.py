"""The searched families: how much of each is visited, and how time grows with the samples.

Times are of the search alone, so that start-up does not flatter the ratios.
"""

import time

import numpy as np

from harness import DATA, THREADS
from kmerit import _core
from kmerit._options.features import SEARCHED, Extents
from kmerit.features.families import Found, search


def synthetic(per_class: int) -> _core.Samples:
    """Random 100-mers. A third of the first class holds CACGTG."""
    rng = np.random.default_rng(0)
    letters = rng.choice(np.frombuffer(b"ACGT", np.uint8), (2 * per_class, 100))
    for row in range(0, per_class, 3):
        start = rng.integers(95)
        letters[row, start : start + 6] = list(b"CACGTG")
    sequences = [row.tobytes().decode() for row in letters]
    return _core.Samples.from_strings(list(map(str, range(len(sequences)))), sequences)


def timed(samples: _core.Samples, family: str, extents: Extents) -> tuple[float, list[Found]]:
    """The least CPU seconds of two searches for the top 1,000. The first half is class A."""
    in_a, seconds = np.arange(len(samples)) < len(samples) // 2, []
    for _ in range(2):
        start = time.process_time()
        found = search(samples, family, in_a, ~in_a, extents=extents, threads=THREADS)
        seconds.append(time.process_time() - start)
    return min(seconds), found


def main() -> None:
    small, large = synthetic(4000), synthetic(40_000)
    for family in SEARCHED:
        few, many = (timed(samples, family, Extents())[0] for samples in (small, large))
        print(
            f"{family}: 40,000 sequences per class cost {many / few:.1f} times what 4,000 do "
            f"({many:.2f} s and {few:.2f} s CPU)",
            flush=True,
        )
    folder = DATA / "sequences" / "myc"
    if not folder.exists():
        print(f"myc: skipped, since {folder} is absent")
        return
    a, b = (_core.Samples.from_records(folder / f"train_{x}.fa.gz", 1) for x in ("pos", "neg"))
    for degenerate in (1, 2):
        seconds, found = timed(a.concat(b), "iupac", Extents(max_degenerate=degenerate))
        visited, size = sum(x.visited for x in found), sum(x.screened for x in found)
        print(
            f"iupac on myc, max_degenerate {degenerate}: visits 1 in {size / visited:,.0f} of "
            f"{size:,} features ({seconds:.2f} s CPU)",
            flush=True,
        )


if __name__ == "__main__":
    main()

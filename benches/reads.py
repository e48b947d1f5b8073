"""Indexing 20 read sets at 30×, beside KMC counting them one by one.

With `small`, KMC counts every fifth, and its time is multiplied by five.
"""

import sys

from harness import SCRATCH, THREADS, Cost, kmc, kmerit
from peers import against_before, against_kmc, warm
from reads_accuracy import read_sets


def main(*words: str) -> None:
    folder, step = read_sets(), 5 if "small" in words else 1
    files = sorted(folder.iterdir())

    def count() -> Cost:
        costs = [kmc([path], 31, 4, "-fq", "-ci2") for path in files[::step]]
        wall, cpu = sum(cost.wall for cost in costs), sum(cost.cpu for cost in costs)
        return Cost(step * wall, step * cpu, max(cost.megabytes for cost in costs))

    warm(files)
    title = f"{len(files)} read sets"
    command = kmerit("index", folder, "-o", SCRATCH / "reads.kmi", "--threads", THREADS)
    against_kmc(title, against_before(title, command, repeats=1), count)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""False discoveries of the searched families, between two shuffles of the myc peaks."""

import numpy as np

from harness import DATA
from kmerit import _core
from kmerit._options.features import SEARCHED
from kmerit.features.families import search

SEEDS = 20


def surest(samples: _core.Samples, family: str) -> float:
    """The largest p_causal among a family's best features."""
    total = len(samples) // 2
    in_a = np.arange(2 * total) < total
    return max(
        _core.score_cells(
            found.n_a * 1.0, found.n_b * 1.0, total, total, 0.5, found.causal_prior, (1, 1), 1
        )["p_causal"].max(initial=0)
        for found in search(samples, family, in_a, ~in_a, top=100, threads=1)
    )


def main() -> None:
    peaks = _core.Samples.from_records(DATA / "sequences" / "myc" / "train_pos.fa.gz", 1)
    results = []
    for seed in range(SEEDS):
        a, b = (_core.shuffle_samples(peaks, 2 * seed + side, 1) for side in (0, 1))
        results.append([surest(a.concat(b), family) for family in SEARCHED])
    columns = dict(zip(SEARCHED, np.transpose(results), strict=True))
    for name, largest in (columns | {"all four": np.max(results, axis=1)}).items():
        print(
            f"{name}: no p_causal above 0.95 in {np.sum(largest <= 0.95)} of {SEEDS} seeds "
            f"(largest {largest.max():.3f})"
        )


if __name__ == "__main__":
    main()

"""One motif by `kmerit motifs` against STREME, and how the cost grows with the sequences.

STREME, from the MEME Suite, is run when `streme` is on PATH. It has one thread, so kmerit gets one.
"""

import gzip
import random
import shutil
import time
from functools import partial
from pathlib import Path

from harness import DATA, compare, generated, kmerit, measure
from kmerit import find_motifs

RECORDED_STREME_CPU = {"myc": 15, "gabpa": 22, "rest": 14}
SIZES = 4_000, 40_000
SITES = "TGACTCAGCA", "TGAGTCAGCA", "TGACTCATCA", "TGAGTCATCT"


def unpack(name: str, folder: Path) -> None:
    """STREME reads no gzip."""
    for side in ("pos", "neg"):
        packed = DATA / "sequences" / name / f"train_{side}.fa.gz"
        (folder / f"{side}.fa").write_bytes(gzip.decompress(packed.read_bytes()))


def simulate(count: int, folder: Path) -> None:
    rng = random.Random(count)
    for side, rate in (("pos", 0.3), ("neg", 0)):
        with (folder / f"{side}.fa").open("w") as file:
            for number in range(count):
                bases = "".join(rng.choices("ACGT", k=100))
                if rng.random() < rate:
                    start = rng.randrange(91)
                    bases = bases[:start] + rng.choice(SITES) + bases[start + 10 :]
                file.write(f">{side}{number}\n{bases}\n")


def against_streme(name: str) -> None:
    folder = generated(f"motifs-{name}", partial(unpack, name))
    a, b = folder / "pos.fa", folder / "neg.fa"
    ours = measure(kmerit("motifs", a, b, "--top", 1, "--threads", 1))
    if shutil.which("streme"):
        streme = ["streme", "--p", a, "--n", b, "--dna", "--nmotifs", 1, "--text"]
        peer = measure(streme, repeats=1)
        compare(f"One motif of {name}", ours, "STREME", peer)
        print(f"    by CPU time: {peer.cpu / ours.cpu:.1f} times as fast")
    else:
        print(f"One motif of {name}: {ours}. `streme` is not on PATH.")
        ratio = RECORDED_STREME_CPU[name] / ours.cpu
        print(f"    {ratio:.1f} times as fast as a CPU time of STREME's recorded elsewhere")


def growth() -> None:
    """Times the function, since starting Python would flatter the ratio."""
    seconds = []
    for count in SIZES:
        folder = generated(f"motifs-{count}", partial(simulate, count))
        times = []
        for _ in range(5):
            start = time.process_time()
            find_motifs(folder / "pos.fa", folder / "neg.fa", top=1, threads=1)
            times.append(time.process_time() - start)
        seconds.append(min(times))
    print(
        f"{SIZES[1]:,} sequences per class cost {seconds[1] / seconds[0]:.1f} times what "
        f"{SIZES[0]:,} do ({seconds[1]:.2f} and {seconds[0]:.2f} s CPU)"
    )


def main() -> None:
    for name in RECORDED_STREME_CPU:
        against_streme(name)
    growth()


if __name__ == "__main__":
    main()

"""Memory and time of `kmerit motifs` on 50,000 peaks in a generated genome of 3 Gbase."""

from pathlib import Path

import numpy as np

from harness import generated, kmerit, measure

CONTIGS, LINES, WIDTH, PEAKS = 12, 2_500_000, 100, 50_004
SITE = np.frombuffer(b"TGACTCAGCA", np.uint8)


def make(folder: Path) -> None:
    """`plain.fa` is `indexed.fa` without its index. Half of the peaks hold the site."""
    rng, letters = np.random.default_rng(0), bytes(b"ACGT"[byte % 4] for byte in range(256))
    index, peaks = [], []
    with (folder / "indexed.fa").open("wb") as file:
        for number in range(1, CONTIGS + 1):
            raw = bytearray(rng.bytes(LINES * (WIDTH + 1)).translate(letters))
            text = np.frombuffer(raw, np.uint8).reshape(LINES, WIDTH + 1)
            lines = rng.choice(LINES, PEAKS // CONTIGS, replace=False)
            text[:, WIDTH], text[lines[::2], 45:55] = ord("\n"), SITE
            file.write(f">chr{number}\n".encode())
            index.append(f"chr{number}\t{LINES * WIDTH}\t{file.tell()}\t{WIDTH}\t{WIDTH + 1}\n")
            file.write(raw)
            middles = lines * WIDTH + rng.integers(30, 70, len(lines))
            peaks += [f"chr{number}\t{middle}\t{middle + 1}\n" for middle in middles]
    (folder / "indexed.fa.fai").write_text("".join(index))
    (folder / "peaks.bed").write_text("".join(peaks))
    (folder / "plain.fa").hardlink_to(folder / "indexed.fa")


def main() -> None:
    folder = generated("motifs-genome", make)
    for name in ("indexed", "plain"):
        command = kmerit("motifs", folder / "peaks.bed", "--genome", folder / f"{name}.fa")
        print(f"{PEAKS:,} peaks in a {name} genome: {measure(command, repeats=1)}", flush=True)


if __name__ == "__main__":
    main()

"""The genome study beside KMC's bare count: plain, gzipped, adjusted and from a saved index."""

import gzip
import subprocess
from pathlib import Path

from harness import (
    DATA,
    ROOT,
    SCRATCH,
    THREADS,
    Cost,
    cohort,
    compare,
    generated,
    kmc,
    kmerit,
    measure,
)

GZIP_LEVEL = 3


def scan(*arguments: object) -> Cost:
    command = kmerit("scan", *arguments, "--label", "ciprofloxacin", "--threads", THREADS)
    measure(command, repeats=1)  # Warms the page cache.
    return measure(command, repeats=5)


def gzipped(source: Path, folder: Path) -> None:
    for path in source.iterdir():
        (folder / f"{path.name}.gz").write_bytes(
            gzip.compress(path.read_bytes(), compresslevel=GZIP_LEVEL)
        )


def main() -> None:
    folder = cohort()
    table = ["--samples", folder / "samples.tsv"]
    peer = kmc(sorted(folder.glob("genomes/*.fa")))
    plain = scan(*table)
    compare("Scan of 1,102 genomes", plain, "KMC", peer)

    home = DATA / "genomes" / "ngono_gisp"
    genes = ["--reference", home / "reference.fa.gz", "--gff", home / "reference.gff.gz"]
    compare("With --adjust pcs and genes", scan(*table, "--adjust", "pcs", *genes), "KMC", peer)
    compare("With --adjust lmm and genes", scan(*table, "--adjust", "lmm", *genes), "KMC", peer)

    index = SCRATCH / "ngono_gisp.kmi"
    compare(
        "Indexing", measure(kmerit("index", *table, "-o", index, "--threads", THREADS)), "KMC", peer
    )
    print(f"    the index takes {index.stat().st_size / 1e6:.1f} MB")
    compare("Scan of the saved index", scan(index, *table), "KMC", peer)

    header, *rows = (folder / "samples.tsv").read_text().splitlines(keepends=True)
    (folder / "tenth.tsv").write_text("".join([header, *rows[::10]]))
    tenth = scan("--samples", folder / "tenth.tsv")
    print(f"Ten times the samples take {plain.wall / tenth.wall:.1f} times as long")
    print(f"    a tenth: {tenth}")

    zipped = generated("ngono_gisp_gzip", lambda target: gzipped(folder / "genomes", target))
    subprocess.run(
        ["cargo", "build", "--quiet", "--release", "--example", "gunzip"], cwd=ROOT, check=True
    )
    unzip = measure([ROOT / "target/release/examples/gunzip", THREADS, *sorted(zipped.iterdir())])
    ours = scan(zipped, *table)
    ratio = ours.wall / (plain.wall + unzip.wall)
    print(f"Gzipped: {ratio:.2f} times the plain scan plus decompressing")
    print(f"    kmerit: {ours}\n    decompressing: {unzip}")


if __name__ == "__main__":
    main()

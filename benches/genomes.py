"""The genome study beside KMC's bare count: plain, gzipped, adjusted, as loci and from an index.

Name sections to run only those.
"""

import gzip
import shutil
import sys
from functools import cache
from pathlib import Path

from harness import DATA, SCRATCH, THREADS, Command, Cost, cohort, generated, kmc, kmerit, measure
from peers import REPEATS, against_before, against_kmc, warm

HOME = DATA / "genomes" / "ngono_gisp"
GENES = "--reference", HOME / "reference.fa.gz", "--gff", HOME / "reference.gff.gz"
GZIP_LEVEL = 3
# Each inflates files and checks them, and writes nothing.
INFLATERS = {"libdeflate": ["libdeflate-gunzip", "-t"], "ISA-L": ["igzip", "-t"]}


def scan(*arguments: object) -> Command:
    return study("scan", "ciprofloxacin", *arguments)


def study(command: str, label: str, *arguments: object) -> Command:
    table = "--samples", cohort() / "samples.tsv", "--label", label
    return kmerit(command, *arguments, *table, "--threads", THREADS)


@cache
def genomes() -> list[Path]:
    files = sorted(cohort().glob("genomes/*.fa"))
    warm(files)
    return files


@cache
def count() -> Cost:
    return kmc(genomes())


@cache
def plain() -> Cost:
    title = f"Scan of {len(genomes()):,} genomes"
    ours = against_before(title, scan())
    against_kmc(title, ours, count)
    return ours


def gzipped() -> None:
    def make(folder: Path) -> None:
        for path in genomes():
            (folder / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), GZIP_LEVEL))

    folder = generated("ngono_gisp_gzip", make)
    files, listing = sorted(folder.iterdir()), SCRATCH / "gzipped.txt"
    listing.write_text("".join(f"{path}\n" for path in files))
    warm(files)
    shared_out = ["xargs", "-a", listing, "-d", "\n", "-P", THREADS, "-n", 50]
    inflating = {
        name: measure([*shared_out, *command], REPEATS)
        for name, command in INFLATERS.items()
        if shutil.which(command[0])
    }
    ours, unzipped = against_before("Gzipped", scan(folder)), plain()
    for name, cost in inflating.items():
        ratio = ours.wall / (unzipped.wall + cost.wall)
        print(f"    gzipped, {ratio:.2f} times the plain scan plus {name} alone: {cost}")


def adjusted() -> None:
    genomes()
    for method in ("pcs", "lmm"):
        title = f"With --adjust {method} and genes"
        against_kmc(title, against_before(title, scan("--adjust", method, *GENES)), count)


def loci() -> None:
    genomes()
    for label in ("ciprofloxacin", "ciprofloxacin_mic"):
        ours = measure(study("loci", label, *GENES), REPEATS)
        print(f"Loci of {label}, with genes: {ours}")
        against_kmc("    loci", ours, count)
    against_before("    beside scan --adjust lmm", scan("--adjust", "lmm"))


def saved() -> None:
    index, table = SCRATCH / "ngono_gisp.kmi", cohort() / "samples.tsv"
    genomes()
    command = kmerit("index", "--samples", table, "-o", index, "--threads", THREADS)
    against_kmc("Indexing", against_before("Indexing", command), count)
    measure(command, repeats=1)  # So that the file is this build's.
    print(f"    the index takes {index.stat().st_size / 1e6:.1f} MB")
    against_kmc("Scan of that index", against_before("Scan of that index", scan(index)), count)


def tenth() -> None:
    header, *rows = (cohort() / "samples.tsv").read_text().splitlines(keepends=True)
    table = cohort() / "tenth.tsv"
    table.write_text("".join([header, *rows[::10]]))
    whole = plain()
    few = measure(
        kmerit("scan", "--samples", table, "--label", "ciprofloxacin", "--threads", THREADS)
    )
    print(f"Ten times the samples take {whole.wall / few.wall:.1f} times as long as {few}")


SECTIONS = (plain, gzipped, adjusted, loci, saved, tenth)

if __name__ == "__main__":
    for section in [each for each in SECTIONS if each.__name__ in sys.argv] or SECTIONS:
        section()

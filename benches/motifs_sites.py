"""`kmerit sites` with all vertebrate motifs on the yeast genome, beside FIMO and MOODS.

The peers come from PyPI: pymemesuite and MOODS-python. FIMO needs minutes for all the motifs, so
it scans every `STEP`-th (the first argument; 1 for all), and its time is scaled up.
"""

import gzip
import importlib.util
import resource
import sys
import time

import numpy as np
import polars as pl

from harness import DATA
from kmerit import find_sites
from kmerit.motifs.known import read_motifs

MOTIFS = DATA / "binding" / "jaspar" / "JASPAR2024_CORE_vertebrates.meme"
GENOME = DATA / "binding" / "yeast" / "genome.fa.gz"
STEP = int(sys.argv[1]) if len(sys.argv) > 1 else 44
KEYS = ["motif", "sample", "start", "strand"]


def contigs() -> dict[str, str]:
    records = (r.partition("\n") for r in gzip.decompress(GENOME.read_bytes()).decode().split(">"))
    return {head.split()[0]: rest.replace("\n", "").upper() for head, _, rest in records if head}


def fimo(ours: pl.DataFrame, background: list[float], seconds: float) -> None:
    from pymemesuite.common import Alphabet, Array, Background, Matrix, Motif, Sequence
    from pymemesuite.fimo import FIMO

    library = read_motifs(MOTIFS)
    sequences = [Sequence(bases, name=name.encode()) for name, bases in contigs().items()]
    alphabet, rows, spent = Alphabet.dna(), [], 0.0
    for known in library[::STEP]:
        # Its own reader would spread the pseudocount by the file's background.
        counts = known.sites * known.frequencies + 0.1 * np.array(background)
        frequencies = Matrix((counts / (known.sites + 0.1)).tolist())
        motif = Motif(alphabet, frequencies=frequencies, name=known.id.encode())
        start = time.process_time()
        found = FIMO().score_motif(motif, sequences, Background(alphabet, Array(background)))
        spent += time.process_time() - start
        rows += [
            (known.id, m.source.accession.decode(), min(m.start, m.stop), m.strand, m.pvalue)
            for m in found.matched_elements
        ]
    theirs = pl.DataFrame(rows, schema=[*KEYS, "p"], orient="row")
    own = ours.filter(pl.col("motif").is_in([known.id for known in library[::STEP]]))
    both = own.join(theirs, KEYS)
    gap = (both["log10_p"] - both["p"].log10()).abs().max()
    scaled = spent * len(library) / len(library[::STEP])
    print(
        f"FIMO, on {len(library[::STEP])} motifs: {theirs.height:,} sites against kmerit's "
        f"{own.height:,}; {both.height:,} are shared, and their log10 p differ by at most {gap:.2g}"
        f"\n    {spent:.1f} s CPU, so {scaled:.0f} s for all: kmerit is {scaled / seconds:.0f} "
        "times as fast"
    )


def moods(background: list[float], seconds: float) -> None:
    import MOODS.scan
    import MOODS.tools

    sequences, start = contigs(), time.process_time()
    counts = [(known.sites * known.frequencies).T.tolist() for known in read_motifs(MOTIFS)]
    matrices = [MOODS.tools.log_odds(each, background, 0.1) for each in counts]
    thresholds = [MOODS.tools.threshold_from_p(each, background, 1e-4) for each in matrices]
    scanner = MOODS.scan.Scanner(7)
    matrices += [MOODS.tools.reverse_complement(each) for each in matrices]
    scanner.set_motifs(matrices, background, thresholds * 2)
    sites = sum(len(found) for bases in sequences.values() for found in scanner.scan(bases))
    spent = time.process_time() - start
    print(
        f"MOODS: {sites:,} sites, without p-values, in {spent:.1f} s CPU: kmerit is "
        f"{spent / seconds:.1f} times as fast"
    )


def main() -> None:
    summary, start = {}, time.process_time()
    ours = find_sites(MOTIFS, GENOME, threads=1, summary=summary)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"kmerit: {ours.height:,} sites in {seconds:.1f} s CPU and {peak / 977:.0f} MB", flush=True
    )
    background = list(summary["background"].values())
    if importlib.util.find_spec("pymemesuite"):
        fimo(ours, background, seconds)
    if importlib.util.find_spec("MOODS"):
        moods(background, seconds)


if __name__ == "__main__":
    main()

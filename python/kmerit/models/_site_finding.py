"""Finding, in the index of the training genomes, the sites that a model's features lie in.

A run's first k-mer ends at the base where its carriers part from other samples, and its last
k-mer starts there. Those two with any other base in that place are thus the other alleles. Where
the others differ in more than that, the site grows along the carriers' flanks until it reaches
sequence that the others share.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from kmerit._bits import Bits, Floats, Indices, pack, presence
from kmerit.models._sites import Sites
from kmerit.screening.index_pool import IndexPool

_MOST_FEATURES = 50
_MOST_RUNS = 4
_LONGEST_FLANK = 250
_ENOUGH_MISSING = 0.003
"""A site stops growing once no more than this share of the training samples lack it."""
_MOST_MISSING = 0.02
"""The share of the training samples that may have a feature uncalled."""
_DELETION_Z = 3.0
_CORE_KMERS = 2000
_FEWEST_FOR_CORE = 20
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


@dataclass
class _Site:
    feature: int
    size: int
    carriers: Bits
    missing: Bits
    """The training samples with neither the feature nor any of `kmers`."""
    tips: list[str]
    """The k-mers at its left and right ends. An end that can grow no further is empty."""
    kmers: list[str] = field(default_factory=list)


def find_sites(pool: IndexPool, ids: Indices, y: Floats | None) -> Sites:
    """For the first of the features `ids`, which are in order of weight."""
    ids = ids[:_MOST_FEATURES]
    sites = _alleles(pool, ids)
    _grow(pool, sites)
    allowed = _MOST_MISSING * len(pool.samples)
    sites = [s for s in sites if _count(s.missing) <= allowed and not _is_deletion(pool, s, y)]
    kept: list[_Site] = []
    flagged = np.zeros(len(pool.samples), dtype=np.bool_)
    for feature in sorted({site.feature for site in sites}):
        own = [site for site in sites if site.feature == feature]
        sizes = np.array([site.size for site in own])
        lost = presence(np.array([site.missing for site in own]), pool.samples) @ sizes
        if np.count_nonzero(wider := flagged | (2 * lost >= sizes.sum())) <= allowed:
            kept, flagged = kept + own, wider
    return _stored(kept, pool.frequency[ids], pool.indexes[0].stranded)


def with_core(sites: Sites, pool: IndexPool) -> Sites:
    """Add k-mers that nearly all training genomes have, and how many a new one should."""
    n = len(pool.samples)
    # If every genome had to have them, none would show how many a new one can lack.
    common = np.flatnonzero(pool.tally.n >= n - max(3, n // 100))
    if n < _FEWEST_FOR_CORE or not len(common):
        return sites
    core, counts = pool.some_kmers(common, _CORE_KMERS)
    usual = np.quantile(len(core) - counts, 0.98, method="higher")
    return replace(sites, core=core, least_core=max(0, len(core) - int(1.25 * usual) - 3))


def _alleles(pool: IndexPool, ids: Indices) -> list[_Site]:
    """A site for each of the longest runs of each feature."""
    k, trained, (runs, owners) = pool.indexes[0].k, pack(pool.train), pool.runs(ids)
    sites = []
    for feature, row in enumerate(pool.rows(ids)):
        own = sorted(
            (runs[i] for i in np.flatnonzero(owners == feature)), key=lambda r: (-len(r), r)
        )
        for run in own[:_MOST_RUNS]:
            first, last = run[:k], run[-k:]
            kmers = [first[:-1] + base for base in "ACGT" if base != first[-1]]
            kmers += [base + last[1:] for base in "ACGT" if base != last[0]]
            missing = trained & ~row & ~np.bitwise_or.reduce(pool.holders(kmers))
            sites.append(
                _Site(feature, len(run) + 1 - k, trained & row, missing, [first, last], kmers)
            )
    return sites


def _grow(pool: IndexPool, sites: list[_Site]) -> None:
    """Extend the sites that too many samples lack, a base at a time, as most carriers go on."""
    k, enough = pool.indexes[0].k, _ENOUGH_MISSING * len(pool.samples)
    for step in range(1, _LONGEST_FLANK + 1):
        # Whole k-mers are added at a time, so that a new sample has several chances.
        if step % k == 1 or k == 1:
            sites = [site for site in sites if _count(site.missing) > enough]
        if not (ends := [(site, end) for site in sites for end in (0, 1) if site.tips[end]]):
            return
        kmers = [
            site.tips[1][1:] + base if end else base + site.tips[0][:-1]
            for site, end in ends
            for base in "ACGT"
        ]
        rows = pool.holders(kmers).reshape(len(ends), 4, -1)
        carriers = np.array([site.carriers for site, _ in ends])
        going = np.bitwise_count(rows & carriers[:, np.newaxis]).sum(axis=2)
        goes_on = 2 * going.max(axis=1) >= np.bitwise_count(carriers).sum(axis=1)
        best = going.argmax(axis=1)
        rows = rows[np.arange(len(ends)), best]
        adds = (rows & np.array([site.missing for site, _ in ends])).any(axis=1)
        shared = (rows & ~carriers).any(axis=1)
        for number, (site, end) in enumerate(ends):
            site.tips[end] = kmers[4 * number + best[number]] if goes_on[number] else ""
            if site.tips[end] and (adds[number] or (shared[number] and step % k == 0)):
                site.kmers.append(site.tips[end])
                site.missing = site.missing & ~rows[number]


def _is_deletion(pool: IndexPool, site: _Site, y: Floats | None) -> bool:
    """Whether the lack of the site is what the feature tells, or goes with its phenotype."""
    carriers, missing = presence(np.array([site.carriers, site.missing]), pool.samples).T
    if 2 * missing.sum() > (~carriers).sum():
        return True
    if y is None or not missing.any():
        return False
    side = np.sign(y[~carriers].mean() - y.mean())
    return bool(
        side * (y[missing].mean() - y.mean()) * missing.sum() ** 0.5 > _DELETION_Z * y.std()
    )


def _stored(sites: list[_Site], frequencies: Floats, stranded: bool) -> Sites:
    places: dict[str, int] = {}
    members = []
    for kmer in (kmer for site in sites for kmer in site.kmers):
        spelling = kmer if stranded else min(kmer, kmer.translate(_COMPLEMENT)[::-1])
        members.append(places.setdefault(spelling, len(places)))
    lengths, owners, sizes = (
        np.array([(len(s.kmers), s.feature, s.size) for s in sites], np.int64)
        .reshape(-1, 3)
        .T.copy()
    )
    starts = np.cumsum(lengths) - lengths
    return Sites(
        list(places), np.array(members, np.int64), starts, owners, sizes, frequencies[owners], [], 0
    )


def _count(row: Bits) -> int:
    return int(np.bitwise_count(row).sum())

"""From each signal's patterns to its features: their names, their chances and its credible set."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kmerit import _core
from kmerit._bits import Floats, Indices
from kmerit.features.naming import Namer, Places
from kmerit.genes.places import Row
from kmerit.index.building import Reads, build_parts
from kmerit.loci.patterns import Pool, Spelled
from kmerit.loci.prior import Layer, Source, learn
from kmerit.loci.search import Found, Signal, log_evidence
from kmerit.resources.options import Resources

if TYPE_CHECKING:
    from kmerit.features.dna_codata import DnaCodata

COVERAGE = 0.95
_NEGLIGIBLE = 10.0
"""A pattern this far behind in log evidence cannot enter a credible set under any prior."""
_BACKGROUND = 400
_BINS = 4
_KINDS = {
    "missense_variant": "missense",
    "inframe_insertion": "missense",
    "inframe_deletion": "missense",
    "frameshift_variant": "loss",
    "stop_gained": "loss",
    "start_lost": "loss",
    "stop_lost": "loss",
    "synonymous_variant": "synonymous",
    "upstream_gene_variant": "upstream",
}


@dataclass(frozen=True, eq=False)
class Members:
    """A credible set, likeliest first. `chances` are given that the signal has a cause, and
    `p_signal` is the probability that the set holds one."""

    features: Spelled
    places: Places
    chances: Floats
    p_signal: float


def name(pool: Pool, namer: Namer | None, names: list[str]) -> Places:
    if namer is None:
        return Places([Row() for _ in names], ())
    parts = pool.index
    return namer.name(names, None if parts is None else lambda: parts, pool.tested.mask)


def credible_sets(
    found: Found, signals: list[Signal], namer: Namer | None, codata: DnaCodata | None
) -> tuple[list[Members], dict[str, dict[str, float]]]:
    """The sets of some `signals`, and the weights learned for each source of co-data."""
    model, pool = found.model, found.model.study.pool
    near = [each.log_evidence >= each.log_evidence[0] - _NEGLIGIBLE for each in signals]
    evidence = [(s.keys[own], s.log_evidence[own]) for s, own in zip(signals, near, strict=True)]
    has_genes = bool(namer and namer.genome and namer.genome.genes)
    sampled = np.empty(0)
    if codata is not None or (has_genes and pool.parts is not None):
        # What fell short of the threshold, anywhere in the genome, informs the weights too.
        rest = np.setdiff1d(np.arange(len(model.panel.keys)), model.signals)
        evidence.append((model.panel.keys[rest], log_evidence(model, rest)))
        sampled = pool.evenly(_BACKGROUND)
    wanted = np.concatenate([keys for keys, _ in evidence])
    features = pool.features(np.r_[wanted, sampled])
    # One feature stands for each pattern of the background.
    stands = np.isin(features.keys, sampled)
    stands &= np.isin(np.arange(len(stands)), np.unique(features.keys, return_index=True)[1])
    kept = np.flatnonzero(stands | np.isin(features.keys, wanted))
    features, background = features.take(kept), np.flatnonzero(stands[kept])
    places = name(pool, namer, features.names)

    sources = [] if codata is None else _sources(codata, pool, features)
    if len(sampled) and has_genes and all(source.name != "consequence" for source in sources):
        sources.append(_consequences(places))
    layers = [_layer(features, keys, own - np.log(len(pool))) for keys, own in evidence]
    weights, learned = learn(sources, layers, background, len(kept))
    sets = [_set(layer, weights, features, places) for layer in layers[: len(signals)]]
    return sets, learned


def _layer(features: Spelled, keys: Floats, log_odds: Floats) -> Layer:
    """A pattern's odds are shared among its features."""
    own, order = np.flatnonzero(np.isin(features.keys, keys)), np.argsort(keys)
    pattern = order[np.searchsorted(keys, features.keys[own], sorter=order)]
    return Layer(own, log_odds[pattern] - np.log(np.bincount(pattern)[pattern]))


def _set(layer: Layer, weights: Floats, features: Spelled, places: Places) -> Members:
    """Whole patterns, up to the coverage. The best feature of the likeliest gene leads."""
    chances = layer.chances(weights)
    total, chances = chances.sum(), (chances / chances.sum()).round(12)
    pattern = np.unique(features.keys[layer.features], return_inverse=True)[1]
    masses = np.bincount(pattern, chances).round(10)
    least = -np.sort(-masses)[np.count_nonzero(np.cumsum(-np.sort(-masses))[:-1] < COVERAGE)]
    inside = np.flatnonzero(masses[pattern] >= least).tolist()
    rows = [places.rows[each] for each in layer.features]
    homes = [(row.gene if row.n_places else None) or row.element for row in rows]
    homes_of = [home or int(own) for home, own in zip(homes, pattern, strict=True)]
    by_home: dict[object, float] = defaultdict(float)
    for each in inside:
        by_home[homes_of[each]] += chances[each]

    def rank(each: int) -> tuple[object, ...]:
        row, feature = rows[each], features.names[layer.features[each]]
        named = (not row.n_places, not row.changes, row.in_others)
        return -masses[pattern[each]], -chances[each], *named, -len(feature), feature

    inside.sort(key=rank)
    lead = min(inside, key=lambda each: -round(by_home[homes_of[each]], 9))
    order = np.array([lead, *(each for each in inside if each != lead)], dtype=np.intp)
    named = replace(places, rows=[rows[each] for each in order])
    p_signal = min(float(total * chances[order].sum()), 1.0)
    return Members(features.take(layer.features[order]), named, chances[order], p_signal)


def _consequences(places: Places) -> Source:
    kinds = [
        _KINDS.get(row.cell("consequence"), "other") if row.n_places else "unplaced"
        for row in places.rows
    ]
    labels, groups = np.unique(kinds, return_inverse=True)
    return Source("consequence", labels.tolist(), np.eye(len(labels))[groups])


def _sources(codata: DnaCodata, pool: Pool, features: Spelled) -> list[Source]:
    """Runs share no k-mer, so as the samples of a small index each has a pattern of its own."""
    from kmerit.codata.solvers import partition, read_sources

    assert pool.parts is not None
    count, resources = len(features.names), Resources(pool.tested.threads)
    runs = _core.Samples.from_strings([str(each) for each in range(count)], features.names)
    [index] = build_parts(runs, pool.parts.k, pool.parts.stranded, Reads(), resources).together()
    ids = np.arange(len(index.patterns), dtype=np.uint32)
    numbers = np.arange(count, dtype=np.float64)[:, np.newaxis]
    owners: Indices = index.patterns.sums(ids, numbers, 1)[:, 0].astype(np.intp)
    shares = np.bitwise_count(features.rows).sum(axis=1) / len(pool.tested.samples)
    facts, sources = codata.of_patterns([index], owners, shares), []
    for source in read_sources(facts, codata.columns, None, count):
        groups = partition(source, np.arange(count), _BINS, False)
        members = groups.members.toarray().astype(np.float64)
        members /= members.sum(axis=1, keepdims=True)
        sources.append(Source(groups.name, [str(label) for label in groups.labels], members))
    return sources

"""One label's loci: the search, then the columns of each signal and of its members."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kmerit._bits import Columns, Floats, Mask, presence, unpack
from kmerit.association.structure import Design
from kmerit.features.naming import Namer, Places
from kmerit.genes.places import Row
from kmerit.loci.effects import Z_95, detectable, effects
from kmerit.loci.members import Members, credible_sets, name
from kmerit.loci.model import Model, Study
from kmerit.loci.search import lineage_tails, model_of, search, without
from kmerit.samples import Classes, Quantity

if TYPE_CHECKING:
    from kmerit.features.dna_codata import DnaCodata

_SHARED = ("gene", "element", "known_gene")
_NEAR = 1000
"""Where no genes are known, signals within so many bases share a locus."""


@dataclass(frozen=True, eq=False)
class Answer:
    """`sets`, `places` and `columns` have an entry per signal.

    Attributes
    ----------
    model : Model
        Of the signals' leads, and then of any lineages that were `held_back`.
    changed : ndarray of bool
        Signals × the cohort's samples: those with the change, or else with the feature.
    held_back : Places
        The leads of patterns that passed every test but that against the other lineages.
    detectable : (float, float or None), optional
        Where there is no signal: a share of the samples, and the effect that it would need.
    """

    phenotype: Classes | Quantity
    model: Model
    sets: list[Members]
    places: Places
    columns: Columns
    changed: Mask
    held_back: Places
    weights: dict[str, dict[str, float]] = field(default_factory=dict)
    detectable: tuple[float, float | None] | None = None

    @property
    def titles(self) -> list[str]:
        """What to call each signal."""
        named = zip(self.places.titles(), self.columns["feature"], strict=True)
        return [title or (text if len(text) <= 24 else f"{text[:21]}...") for title, text in named]

    def member_columns(self) -> Columns:
        sizes = [len(each.chances) for each in self.sets]
        rows = np.concatenate([self.model.panel.rows[:0], *(s.features.rows for s in self.sets)])
        return {
            "locus": np.repeat(self.columns["locus"], sizes),
            "signal": np.repeat(self.columns["signal"], sizes),
            "feature": _texts([text for each in self.sets for text in each.features.names]),
            "p_member": np.concatenate([np.empty(0), *(each.chances for each in self.sets)]),
            **_counts(unpack(rows, len(self.phenotype.analysed)), self.phenotype, self.model),
        }

    def member_places(self) -> Places:
        return replace(self.places, rows=[row for s in self.sets for row in s.places.rows])


def answer(study: Study, design: Design, namer: Namer | None, codata: DnaCodata | None) -> Answer:
    found, pool = search(study), study.pool
    model, tails = found.model, lineage_tails(found.model)
    kept = tails <= study.threshold
    signals = [signal for signal, stays in zip(found.signals, kept, strict=True) if stays]
    sets, weights = credible_sets(found, signals, namer, codata) if signals else ([], {})
    dropped = [each for each, stays in zip(model.signals, kept, strict=True) if not stays]
    marks = pool.features(model.panel.keys[dropped])
    first = np.unique(marks.keys, return_index=True)[1]
    held_back = name(pool, namer, marks.take(first).names)
    places = replace(held_back, rows=[each.places.rows[0] for each in sets])
    if sets:
        places = replace(places, notes=sets[0].places.notes)

    keys = np.r_[[each.features.keys[0] for each in sets], model.panel.keys[dropped]]
    rows = np.vstack([*(each.features.rows[:1] for each in sets), model.panel.rows[dropped]])
    if not np.array_equal(keys, model.panel.keys[model.signals]):
        model = model_of(model.study, keys, rows)
    present = unpack(rows[: len(sets)], pool.tested.size)
    changed = (present ^ np.array(places.in_others(), np.bool_)[:, np.newaxis]) & pool.tested.mask
    phenotype = design.phenotype.keeping(pool.tested.mask)
    columns = {
        "locus": _loci(places.rows),
        "signal": np.arange(1, len(sets) + 1),
        "feature": _texts([each.features.names[0] for each in sets]),
        **_counts(present, phenotype, model),
        **_effects(model, design, changed),
        "adjusted_log10_p": np.maximum(
            [without(model, each).log10_p(each) for each in model.signals[: len(sets)]], tails[kept]
        ),
        "p_signal": np.array([each.p_signal for each in sets]),
        "n_patterns": np.array([len(set(each.features.keys)) for each in sets], np.int64),
        "n_kmers": np.array([_kmers(each, study) for each in sets], np.int64),
        "origins": np.array(
            [study.tree.origins(own[pool.tested.samples]) for own in present], np.int64
        ),
    }
    least = None if sets else detectable(model)
    return Answer(phenotype, model, sets, places, columns, changed, held_back, weights, least)


def _texts(cells: list[Any]) -> Any:
    return np.array(cells, dtype=object)


def _kmers(members: Members, study: Study) -> int:
    """A named feature counts as one."""
    parts, listed = study.pool.parts, study.pool.listed
    named = set(listed.names if listed else ())
    return sum(
        1 if parts is None or text in named else len(text) + 1 - parts.k
        for text in members.features.names
    )


def _counts(present: Mask, phenotype: Classes | Quantity, model: Model) -> Columns:
    samples, response = model.study.pool.tested.samples, model.study.measured
    own = present[:, samples]
    n, sums = own.sum(axis=1), np.array([response[row].sum() for row in own])
    if isinstance(phenotype, Quantity):
        rest = (response.sum() - sums) / (len(samples) - n)
        return {"n": n, "mean_with": sums / n, "mean_without": rest}
    sides = np.where(sums / n > response.mean(), phenotype.name_a, phenotype.name_b)
    n_a = sums.astype(np.int64)
    return {"n_a": n_a, "n_b": n - n_a, "enriched": _texts(sides.tolist())}


def _effects(model: Model, design: Design, changed: Mask) -> Columns:
    """A model's column is the side of a pattern that lacks the first sample."""
    count, filled = len(changed), None
    if count and isinstance(design.phenotype, Quantity):
        leads = presence(model.panel.rows[model.signals], design.samples)
        filled = design.response(np.hstack([design.covariates, leads]))
    sizes, errors = (each[:count] for each in effects(model, filled))
    stated: Floats = np.where(changed[:, design.samples[0]], -sizes, sizes)
    low, high = stated - Z_95 * errors, stated + Z_95 * errors
    return {"effect": stated, "effect_low": low, "effect_high": high}


def _loci(rows: list[Row]) -> Any:
    """Each signal's locus, numbered in the order found."""
    numbers = np.arange(len(rows))
    for later, row in enumerate(rows):
        for earlier in range(later):
            if _together(row, rows[earlier]):
                low, high = sorted(numbers[[earlier, later]])
                numbers[numbers == high] = low
    return np.unique(numbers, return_inverse=True)[1].astype(np.int64) + 1


def _together(one: Row, other: Row) -> bool:
    if any(getattr(one, n) and getattr(one, n) == getattr(other, n) for n in _SHARED):
        return True
    if one.gene or other.gene or one.start is None or other.start is None:
        return False
    return one.contig == other.contig and abs(one.start - other.start) <= _NEAR


def other_genes(members: Members) -> str | None:
    """The genes of a signal's members besides the lead's, likeliest first."""
    first, *rest = [row.gene if row.n_places else None for row in members.places.rows]
    names = [gene.name or gene.title for gene in rest if gene and gene is not first]
    return ",".join(dict.fromkeys(filter(None, names))) or None

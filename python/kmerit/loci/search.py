"""Forward selection and backward pruning, and the evidence for each signal's members."""

from dataclasses import dataclass, replace

import numpy as np

from kmerit._bits import Bits, Floats, Indices, pack
from kmerit.association.tails import log10_tail
from kmerit.loci._mixed import Fit, Rotation
from kmerit.loci._screen import finalists, rivals
from kmerit.loci.model import Model, Panel, Study

MOST_SIGNALS = 30
_CLADE = 0.8
"""A pattern with this r² to a clade is taken to mark it."""
_LARGE = 0.05
"""A large clade holds at least this share of the samples."""
HUBER = 3.0
"""Outliers are pulled in to so many standard deviations."""
_GROSS = 0.001
"""Normal data have a gross outlier so often."""
_TAMING_ROUNDS = 8
_SLACK = 0.4
"""Of the threshold's chi-square, what a pattern needs in the first screen."""


@dataclass(frozen=True, eq=False)
class Signal:
    """The patterns that may be one cause, likeliest first, with the log of each one's evidence."""

    keys: Floats
    rows: Bits
    log_evidence: Floats


@dataclass(frozen=True, eq=False)
class Found:
    """`model` holds the lead of each signal, in the order found, and the last finalists."""

    signals: list[Signal]
    model: Model


def chi_square_of(log10_p: float) -> float:
    """The chi-square of one degree of freedom with this tail."""
    from scipy.special import ndtri_exp

    return float(ndtri_exp(log10_p * np.log(10) - np.log(2)) ** 2)


def search(study: Study) -> Found:
    model = model_of(study, np.empty(0), pack(np.empty((0, study.pool.tested.size), np.bool_)))
    least, seen, signals = _SLACK * chi_square_of(study.threshold), set(), list[Signal]()
    while len(study.pool) and not model.mixed.is_perfect:
        earlier, before = model, _leads(model)
        seen.add(before)
        model = _tamed(model)
        listed = finalists(model, least)
        model = _select(widened(model, listed.keys, listed.rows))
        if _leads(model) <= before:
            # A signal is judged with outliers pulled in as they were before it joined.
            if _leads(model) != before or (before and model.study is not earlier.study):
                model = widened(earlier, listed.keys, listed.rows)
            break
        signals, model = _weigh(model)
        while len(signals) > len(model.signals):
            signals, model = _weigh(model)
        if _leads(model) in seen:
            break
    return Found(signals, model)


def model_of(study: Study, keys: Floats, rows: Bits) -> Model:
    return Panel(study, keys, rows).given(list(range(len(keys))))


def _tamed(model: Model) -> Model:
    """The same signals, with a quantity's gross outliers pulled in as in Huber's regression.

    One mislabelled sample can otherwise outweigh a real cause. Data that could be normal stay.
    """
    study = model.study
    if study.is_binary:
        return model
    keys, rows = model.panel.keys[model.signals], model.panel.rows[model.signals]
    if study.response is not study.measured:
        model = model_of(replace(study, response=study.measured), keys, rows)
    gross = np.sqrt(chi_square_of(np.log10(_GROSS / len(study.response))))
    for round_ in range(_TAMING_ROUNDS):
        fit = model.mixed
        spread = np.sqrt(fit.variance / fit.precisions)
        if not round_ and (np.abs(fit.surprises) < gross * spread).all():
            break
        # Not all the way at once, since an outlier makes its relatives look like outliers too.
        excess = 0.7 * (fit.surprises - fit.surprises.clip(-HUBER * spread, HUBER * spread))
        response = model.study.response - excess * model.panel.unit
        model = model_of(replace(study, response=response), keys, rows)
    return model


def lineage_tails(model: Model) -> Floats:
    """Each signal's log10 p if the main lineages may differ for reasons that no k-mer marks.

    A signal that is nearly a clade is one more of those lineages, and so has to stand out among
    them. It must also stand out among the large ones alone: where a cohort has few lineages, the
    small clades within them are alike, and would hide how much lineages differ. One that fails is
    left out, and the rest are tested again.
    """
    study, count = model.study, len(model.signals)
    if not count:
        return np.empty(0)
    shares = study.tree.lineages.mean(axis=0)
    lineages = study.tree.lineages - shares
    response = model.panel.rotation.columns[:, model.mixed.response]
    rotation = Rotation(
        study.related, np.column_stack([model.fixed, response, lineages]), study.reach
    )
    width, tails = model.fixed.shape[1], np.zeros(count)
    every = width + 1 + np.arange(len(shares))
    large, failed = every[np.minimum(shares, 1 - shares) >= _LARGE], list[int]()
    is_clade = [study.tree.likeness(column) >= _CLADE for column in model.fixed.T[:count]]
    is_main = [without(model, signal).mixed.is_main[signal] for signal in model.signals]
    kept = list(range(count))
    while kept:
        for signal in kept:
            if is_main[signal]:
                tails[signal] = -np.inf
                continue
            fixed = [*(other for other in kept if other != signal), *range(count, width)]
            fit, own = Fit(rotation, width, fixed), [signal] * is_clade[signal]
            gain = min(fit.gain_over([*some, *failed, *own], signal) for some in (every, large))
            tails[signal] = log10_tail(np.array([gain]))[0]
        weakest = max(kept, key=tails.__getitem__)
        if tails[weakest] <= study.threshold:
            break
        kept.remove(weakest)
        failed.append(weakest)
    return tails


def _leads(model: Model) -> frozenset[float]:
    return frozenset(model.panel.keys[model.signals].tolist())


def widened(model: Model, keys: Floats, rows: Bits) -> Model:
    """The same model, on a panel of its own signals and then these patterns."""
    panel, signals = model.panel, model.signals
    new = ~np.isin(keys, panel.keys[signals])
    keys, rows = np.r_[panel.keys[signals], keys[new]], np.r_[panel.rows[signals], rows[new]]
    return Panel(model.study, keys, rows).given(list(range(len(signals))))


def _select(model: Model) -> Model:
    """Add the panel's best pattern and drop any that it makes needless, while one passes."""
    model = _pruned(model)
    seen = {frozenset(model.signals)}
    while len(model.signals) < MOST_SIGNALS and (best := _best(model)) is not None:
        model = _pruned(model.panel.given([*model.signals, best]))
        if frozenset(model.signals) in seen:
            break
        seen.add(frozenset(model.signals))
    return model


def _best(model: Model) -> int | None:
    """Of the patterns that pass the threshold, the one that gains most."""
    threshold, fit = model.study.threshold, model.mixed
    best, most = None, chi_square_of(threshold)
    if fit.is_perfect or fit.freedom < 3:
        return None
    for pattern in np.argsort(-fit.gains[: len(model.panel.keys)], kind="stable").tolist():
        if fit.gains[pattern] <= most:
            break
        if (gain := model.gain(pattern)) > most and model.corrected(pattern) <= threshold:
            best, most = pattern, gain
    return best


def without(model: Model, signal: int) -> Model:
    return model.panel.given([other for other in model.signals if other != signal])


def _pruned(model: Model) -> Model:
    while model.signals:
        tails = [without(model, signal).log10_p(signal) for signal in model.signals]
        if max(tails) <= model.study.threshold:
            break
        model = without(model, model.signals[int(np.argmax(tails))])
    return model


def _weigh(model: Model) -> tuple[list[Signal], Model]:
    """Each signal's members given the other signals, and the model of the likeliest members."""
    if not model.signals:
        return [], model
    sharpness = np.array([_sharpness(without(model, lead), lead) for lead in model.signals])
    listed, signals = rivals(model, sharpness), []
    keys, rows = model.panel.keys[model.signals], model.panel.rows[model.signals]
    for number, sharp in enumerate(sharpness):
        own = listed.order(number)
        own = own[~np.isin(listed.keys[own], keys)]
        panel = Panel(model.study, np.r_[keys, listed.keys[own]], np.r_[rows, listed.rows[own]])
        others = panel.given([other for other in range(len(keys)) if other != number])
        members = np.r_[number, len(keys) : len(panel.keys)]
        evidence = log_evidence(others, members, sharp)
        order = np.lexsort((panel.keys[members], -evidence.round(9)))
        members = members[order]
        signals.append(Signal(panel.keys[members], panel.rows[members], evidence[order]))
        # A likelier member leads if it passes the test too.
        if others.log10_p(members[0]) <= model.study.threshold:
            keys[number], rows[number] = panel.keys[members[0]], panel.rows[members[0]]
    return signals, _pruned(model_of(model.study, keys, rows))


def _sharpness(others: Model, lead: int) -> float:
    """The share of the mixed model's gain that is left once the tails are corrected."""
    corrected = chi_square_of(others.corrected(lead))
    return min(corrected / max(others.mixed.gains[lead], 1e-9), 1.0)


def log_evidence(others: Model, members: Indices, sharpness: float = 1.0) -> Floats:
    """The log of the evidence ratio, by Laplace's method, for each member to be a cause."""
    fit = others.mixed
    mixed = sharpness * fit.gains[members]
    plain = [others.plain.gain(others.panel.values[:, member]) for member in members]
    # The prior of an effect has the spread of the phenotype, which is ½ in the panel's unit.
    information = np.nan_to_num(fit.information[members], posinf=0.0)
    occam = np.log1p(sharpness * information / (4 * fit.variance))
    return np.asarray((np.minimum(mixed, plain) - occam) / 2)

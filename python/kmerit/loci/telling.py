"""An answer as facts and sentences for the summary."""

import math
from typing import Any

from kmerit._errors import warn
from kmerit.files.text import some
from kmerit.loci.answer import Answer
from kmerit.loci.effects import POWER
from kmerit.loci.search import HUBER, MOST_SIGNALS
from kmerit.samples import Classes

_HERITABLE = 0.1


def describe(answer: Answer) -> tuple[dict[str, Any], list[str]]:
    """It also warns of signals that cannot be told from their lineage."""
    study, columns, phenotype = answer.model.study, answer.columns, answer.phenotype
    n_loci, n_signals = int(columns["locus"].max(initial=0)), len(answer.sets)
    share, least = answer.detectable or (None, None)
    facts = phenotype.facts() | {
        "rows": n_signals,
        "loci": n_loci,
        "patterns": len(study.pool),
        "threshold_log10_p": study.threshold,
        "heritability": round(answer.model.mixed.heritability, 2),
        "lineages_held_back": len(answer.held_back.rows),
        "outliers": int((study.response != study.measured).sum()),
        "codata_weights": answer.weights,
        "detectable_effect": least,
        "detectable_frequency": share,
    }
    start = f"{phenotype.label}: " if phenotype.label else ""
    found = f"{n_loci} {'locus' if n_loci == 1 else 'loci'}" if n_loci else "No locus"
    found += f" with {n_signals} signals" * (n_signals > n_loci)
    notes = [
        phenotype.note(),
        f"{start}{found} among {len(study.pool):,} patterns, at p < {10**study.threshold:.1e} "
        "given relatedness and the other signals.",
        *(_signal(answer, number) for number in range(n_signals)),
    ]
    if n_signals and study.is_binary and answer.model.mixed.heritability >= _HERITABLE:
        notes.append(
            f"{start}Relatives are alike beyond these signals, so the odds ratios are less sure "
            "than their intervals say."
        )
    if pulled := facts["outliers"]:
        notes.append(
            f"{start}{pulled:,} values lie far from what relatives and signals predict. The tests "
            f"count them as {HUBER:g} standard deviations away. Check them for mix-ups."
        )
    if share is not None:
        notes.append(_power(phenotype, share, least))
    if count := len(answer.held_back.rows):
        named = [title for title in answer.held_back.titles() if title]
        notes.append(
            f"{start}{count} more {'pattern passes' if count == 1 else 'patterns pass'} the mixed "
            f"model{f' ({some(named)})' * bool(named)}, but by no more than this cohort's lineages "
            "differ anyway. `kmerit scan --adjust lmm` lists such lineage markers."
        )
    if len(answer.model.signals) >= MOST_SIGNALS:
        warn(f"{start}The search stopped at {MOST_SIGNALS} signals. There may be more.")
    for number, title, origins in zip(
        columns["signal"], answer.titles, columns["origins"], strict=True
    ):
        if origins == 1:
            warn(
                f"{start}Signal {number} ({title}) arose only once, so it cannot be told from its "
                "lineage: anything else that those samples share could be the cause."
            )
    return facts, notes


def _signal(answer: Answer, number: int) -> str:
    phenotype, changed = answer.phenotype, answer.changed[number]
    row = {name: values[number] for name, values in answer.columns.items()}
    sizes = [row["effect"], row["effect_low"], row["effect_high"]]
    if isinstance(phenotype, Classes):
        counts = (
            f"{(changed & phenotype.in_a).sum():,} of {phenotype.total_a:,} {phenotype.name_a} and "
            f"{(changed & phenotype.in_b).sum():,} of {phenotype.total_b:,} {phenotype.name_b}"
        )
        effect = "odds ratio {} ({} to {})".format(*(_rounded(math.exp(size)) for size in sizes))
    else:
        counts = f"{changed.sum():,} of {phenotype.total:,} samples"
        effect = "difference {:+.3g} ({:.3g} to {:.3g})".format(*sizes)
        effect += " doublings" * (phenotype.transform == "log2")
    origins = "1 origin" if row["origins"] == 1 else f"about {row['origins']:,} origins"
    return f"Signal {number + 1}: {answer.titles[number]}, in {counts}; {effect}; {origins}."


def _power(phenotype: Any, share: float, least: float | None) -> str:
    if least is None:
        return (
            "This cohort is too small, or too alike, to show even a strong cause reliably. "
            "Finding nothing says little."
        )
    effect = f"shifts the mean by {least:.2g}"
    if isinstance(phenotype, Classes):
        effect = f"multiplies the odds of the rarer class by {_rounded(math.exp(least))}"
    elif phenotype.transform == "log2":
        effect += " doublings"
    return (
        f"A typical feature that {share:.0%} of the samples have would be found {POWER:.0%} of the "
        f"time if it {effect}. Weaker or rarer causes are not ruled out."
    )


def _rounded(value: float) -> str:
    """Two significant digits, with no exponent."""
    return f"{float(f'{value:.2g}'):,.12f}".rstrip("0").rstrip(".")

"""The one path from samples to screens: which way each family and length is ranked."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from kmerit import _core
from kmerit._errors import InputError
from kmerit.association.cells import MAX_CLASS_SIZE, Settings
from kmerit.association.confounding import probe_labels
from kmerit.association.structure import Design, Structure
from kmerit.features.families import Extents, Parsed
from kmerit.index.building import Reads, depth_notes
from kmerit.index.inputs import Inputs
from kmerit.index.parts import Parts
from kmerit.resources.running import progress
from kmerit.samples import Classes
from kmerit.screening._codata_groups import group_listed, group_patterns
from kmerit.screening._exact import Question, rank_index
from kmerit.screening._listed import Listed, find_listed, rank_listed
from kmerit.screening._screens import Screen
from kmerit.screening._searched import rank_family
from kmerit.screening._words import rank_words
from kmerit.screening.merging import Outcome

if TYPE_CHECKING:
    from kmerit.features.dna_codata import DnaCodata


@dataclass(frozen=True)
class Features:
    """The options that say which features are screened. `only` replaces the families."""

    families: list[str]
    lengths: list[int]
    pair_lengths: list[int] | None
    stranded: bool
    only: list[Parsed] | None
    extents: Extents
    budget: int | None

    @property
    def searched(self) -> list[str]:
        return [family for family in self.families if family != "exact"]


@dataclass(frozen=True)
class Plan:
    inputs: Inputs
    features: Features
    settings: Settings
    structure: Structure
    codata: DnaCodata | None

    @property
    def _tests(self) -> bool:
        return self.structure.adjusts or self.structure.permutations > 0

    def run(self, labels: list[Classes]) -> list[Outcome]:
        """Screen for each label. One index at a time is held, and serves them all."""
        features, sequences = self.features, self.inputs.cohort.sequences
        self._check()
        designs = [Design(self.structure, self.inputs.cohort, c) for c in labels if self._tests]
        outcomes = [Outcome(classes) for classes in labels]
        for outcome, design in zip(outcomes, designs, strict=False):
            outcome.notes += design.notes
        if features.only is not None:
            self._screen_length(features.lengths[0], outcomes, designs)
            return outcomes
        for k in features.lengths if "exact" in features.families else []:
            self._screen_length(k, outcomes, designs)
        for family in features.searched:
            assert sequences is not None
            search = features.pair_lengths, features.stranded, features.extents, features.budget
            for outcome in outcomes:
                question = Question(outcome.classes, self.settings, None)
                outcome.screens += rank_family(sequences, family, question, *search)
        return outcomes

    def _check(self) -> None:
        searched, empirical = self.features.searched, self.settings.prior == "empirical"
        if self.inputs.cohort.size > MAX_CLASS_SIZE:
            raise InputError(f"A scan takes at most {MAX_CLASS_SIZE:,} samples.")
        if self.codata and not empirical:
            raise InputError("In a scan, co-data shapes the prior. Add --prior empirical.")
        if searched and (self.codata or (empirical and {"iupac", "pairs"} & set(searched))):
            raise InputError(
                "An empirical prior needs every feature counted, which iupac and pairs are too "
                "large for; and with co-data it takes exact k-mers or those of --only."
            )
        if searched and self.features.only is not None:
            raise InputError("--only lists the features, of any family. Drop --features.")
        if searched and self.inputs.saved is not None:
            raise InputError(
                f"An index holds exact k-mers only. Give the sequences to search for "
                f"{searched[0]} features."
            )
        if searched and self._tests:
            raise InputError(
                f"The search of {searched[0]} features is by score, so it cannot be adjusted or "
                "permuted. Rank them first, then give that ranking to --only."
            )

    def _screen_length(self, k: int, outcomes: list[Outcome], designs: list[Design]) -> None:
        inputs, settings, features = self.inputs, self.settings, self.features
        sequences, stranded = inputs.cohort.sequences, features.stranded
        needs_patterns = settings.collapse or self._tests or features.only is not None
        needs_patterns |= self.codata is not None
        # Only an index records what was done to read sets.
        needs_patterns |= inputs.reads != Reads()
        if sequences is not None and k <= _core.MAX_TABLE_K and not needs_patterns:
            for outcome in outcomes:
                screen = rank_words(sequences, outcome.classes, k, stranded, inputs.reads, settings)
                outcome.screens.append(screen)
            return
        index = cache(partial(inputs.index, k, stranded))
        listed = None
        if features.only is None:
            outcomes[0].notes += depth_notes(index())
        else:
            listed = find_listed(features.only, inputs, k, stranded, index)
        for number, outcome in enumerate(outcomes):
            with progress("Ranking"):
                test = None
                if designs:
                    test, outcome.facts = designs[number].fit(index, settings.threads)
                question = Question(outcome.classes, settings, test)
                if listed is None:
                    outcome.screens.append(self._rank_index(index(), question))
                else:
                    outcome.screens += self._rank_listed(listed, question)

    def _rank_index(self, parts: Parts, question: Question) -> Screen:
        is_shuffled = self.inputs.cohort.source is not None
        if self.inputs.are_long and not self.structure.adjusts and not is_shuffled:
            question = replace(question, probe_labels=probe_labels(question.classes))
        if self.codata:
            # The k-mers of one pattern share a group, and they can lie in several parts.
            parts = parts.joined()
            whole, threads = next(parts.parts()), self.settings.threads
            grouping = group_patterns(self.codata, whole, question.classes, threads)
            question = replace(question, grouping=grouping)
        return rank_index(parts, question)

    def _rank_listed(self, listed: Listed, question: Question) -> list[Screen]:
        screens = []
        for (family, length), (features, bits) in listed.items():
            if self.codata:
                grouping = group_listed(self.codata, features, family, bits, question.classes)
                question = replace(question, grouping=grouping)
            screens.append(rank_listed(family, length, features, bits, question))
        return screens

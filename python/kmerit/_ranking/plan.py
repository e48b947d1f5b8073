"""The one path from samples to screens: which way each family and length is ranked."""

from dataclasses import dataclass
from functools import cache, partial

from kmerit import _core
from kmerit._building import Reads, depth_notes
from kmerit._errors import InputError
from kmerit._families import Extents, Parsed
from kmerit._inputs import Inputs
from kmerit._ranking.cells import Settings
from kmerit._ranking.confounding import probe_labels
from kmerit._ranking.exact import Question, rank_index
from kmerit._ranking.listed import find_listed, rank_listed
from kmerit._ranking.merging import Outcome
from kmerit._ranking.searched import rank_family
from kmerit._ranking.structure import Design, Structure
from kmerit._ranking.words import rank_words
from kmerit._running import progress
from kmerit.samples import Classes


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
        searched = self.features.searched
        if searched and self.features.only is not None:
            raise InputError("--only lists the features, of any family. Drop --features.")
        if searched and self.inputs.saved is not None:
            raise InputError(
                f"An index holds exact k-mers only. Give the sequences to search for {searched[0]} features."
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
                if listed is None:
                    probes = inputs.are_long and not self.structure.adjusts
                    labels = probe_labels(outcome.classes) if probes else None
                    question = Question(outcome.classes, settings, test, labels)
                    outcome.screens.append(rank_index(index(), question))
                else:
                    question = Question(outcome.classes, settings, test)
                    outcome.screens += [
                        rank_listed(*key, *found, question) for key, found in listed.items()
                    ]

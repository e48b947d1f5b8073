"""The one path from phenotypes to hits: which way each family and length is ranked."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import product
from typing import TYPE_CHECKING

from kmerit import _core
from kmerit._errors import InputError
from kmerit.association.classes import MAX_CLASS_SIZE
from kmerit.association.confounding import probe_labels
from kmerit.association.structure import Design, Structure
from kmerit.association.tests import Test, score_of
from kmerit.features.choice import Features
from kmerit.features.listed import Listed, find_listed
from kmerit.index.building import Reads, depth_notes
from kmerit.index.inputs import Inputs
from kmerit.index.parts import Parts
from kmerit.resources.running import progress
from kmerit.samples import Phenotype
from kmerit.screening._codata_groups import group_listed, group_patterns
from kmerit.screening._exact import Question, rank_index
from kmerit.screening._listed import rank_listed
from kmerit.screening._searched import rank_family
from kmerit.screening._words import rank_words
from kmerit.screening.hits import Hits, Screen
from kmerit.screening.settings import Screening

if TYPE_CHECKING:
    from kmerit.features.dna_codata import DnaCodata


@dataclass(frozen=True)
class Plan:
    """`indexes` keeps each length's index between runs. Without it, one is held at a time."""

    inputs: Inputs
    features: Features
    settings: Screening
    structure: Structure = field(default_factory=Structure)
    codata: DnaCodata | None = None
    indexes: dict[int, Parts] | None = None

    @property
    def _tests(self) -> bool:
        return self.structure.adjusts or self.structure.permutations > 0

    def run(self, phenotypes: list[Phenotype]) -> list[Hits]:
        """Screen for each phenotype. One index serves them all."""
        features, settings, cohort = self.features, self.settings, self.inputs.cohort
        self._check()
        designs = [Design(self.structure, cohort, each) for each in phenotypes if self._tests]
        found = [Hits(Test(score_of(each, settings)), settings.top) for each in phenotypes]
        for hits, design in zip(found, designs, strict=False):
            hits.notes += design.notes
        lengths = features.lengths if features.only is None else features.lengths[:1]
        for k in lengths if "exact" in features.families else []:
            self._screen_length(k, found, designs)
        for family, hits in product(features.searched, found):
            assert cohort.sequences is not None
            hits.screens += rank_family(cohort.sequences, family, features, hits.test, settings)
        return found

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
        if searched and self._tests:
            raise InputError(
                f"The search of {searched[0]} features is by score, so it cannot be adjusted or "
                "permuted. Rank them first, then give that ranking to --only."
            )

    def _screen_length(self, k: int, found: list[Hits], designs: list[Design]) -> None:
        inputs, settings, features = self.inputs, self.settings, self.features
        sequences, stranded = inputs.cohort.sequences, features.stranded
        needs_patterns = settings.collapse or self._tests or features.only is not None
        # Only an index records what was done to read sets.
        needs_patterns |= self.codata is not None or inputs.reads != Reads()
        if sequences is not None and k <= _core.MAX_TABLE_K and not needs_patterns:
            for hits in found:
                screen = rank_words(sequences, hits.test, k, stranded, inputs.reads, settings)
                hits.screens.append(screen)
            return
        kept = {} if self.indexes is None else self.indexes

        def index() -> Parts:
            return kept[k] if k in kept else kept.setdefault(k, inputs.index(k, stranded))

        listed = None
        if features.only is None:
            found[0].notes += depth_notes(index())
        else:
            listed = find_listed(features.only, inputs, k, stranded, index)
        for number, hits in enumerate(found):
            with progress("Ranking"):
                if designs:
                    hits.test = designs[number].fit(index, settings)
                question = Question(hits.test, settings)
                if listed is None:
                    hits.screens.append(self._rank_index(index(), question))
                else:
                    hits.screens += [self._rank_listed(each, question) for each in listed]

    def _rank_index(self, parts: Parts, question: Question) -> Screen:
        phenotype = question.test.score.phenotype
        is_shuffled = self.inputs.cohort.source is not None
        if self.inputs.are_long and not self.structure.adjusts and not is_shuffled:
            question = replace(question, probe_labels=probe_labels(phenotype))
        if self.codata:
            # The k-mers of one pattern share a group, and they can lie in several parts.
            parts = parts.joined()
            whole, threads = next(parts.parts()), self.settings.threads
            grouping = group_patterns(self.codata, whole, phenotype.analysed, threads)
            question = replace(question, grouping=grouping)
        return rank_index(parts, question)

    def _rank_listed(self, listed: Listed, question: Question) -> Screen:
        if self.codata:
            grouping = group_listed(self.codata, listed, question.test.score.phenotype.analysed)
            question = replace(question, grouping=grouping)
        return rank_listed(listed, question)

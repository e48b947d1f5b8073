"""The one path from phenotypes to hits: which way each family and length is ranked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TYPE_CHECKING

from kmerit import _core
from kmerit._bits import Bits, unpack
from kmerit._errors import InputError
from kmerit.association.cells import MAX_SAMPLES
from kmerit.association.confounding import Probe
from kmerit.association.structure import Design, Kept, Structure
from kmerit.association.tests import Test, score_of
from kmerit.features.choice import Features
from kmerit.features.families import COUNTED
from kmerit.features.listed import Listed, ListedParts, find_listed
from kmerit.index.building import Reads, depth_notes
from kmerit.index.inputs import Inputs
from kmerit.index.parts import Parts
from kmerit.resources.running import counted
from kmerit.samples import Classes, Quantity, read_list
from kmerit.screening._codata_groups import group_listed, group_patterns
from kmerit.screening._exact import rank_index
from kmerit.screening._listed import rank_listed
from kmerit.screening._question import Question
from kmerit.screening._searched import rank_family
from kmerit.screening._words import rank_words
from kmerit.screening.hits import Hits, Screen
from kmerit.screening.settings import Screening

if TYPE_CHECKING:
    from kmerit.features.dna_codata import DnaCodata


@dataclass(frozen=True)
class Plan:
    """How to screen some inputs.

    Attributes
    ----------
    indexes
        Keeps each length's index between runs. Without it, one is held at a time.
    kinships
        Keeps what is made from those indexes for adjusted tests.
    conditions
        Features to adjust for, by their spellings or names.
    """

    inputs: Inputs
    features: Features
    settings: Screening
    structure: Structure = field(default_factory=Structure)
    codata: DnaCodata | None = None
    indexes: dict[int, Parts] | None = None
    conditions: Sequence[str] = ()
    kinships: dict[int, Kept] = field(default_factory=dict)
    probes: bool = True
    """Whether to check unadjusted genomes for confounding by lineage."""

    @property
    def _tests(self) -> bool:
        return self.structure.adjusts or self.structure.permutations > 0

    def run(self, phenotypes: Sequence[Classes | Quantity]) -> list[Hits]:
        """Screen for each phenotype. One index serves them all."""
        features, settings, cohort = self.features, self.settings, self.inputs.cohort
        self._check()
        budget = self.inputs.resources.budget
        designs = [Design(self.structure, cohort, p, budget) for p in phenotypes if self._tests]
        found = [Hits(Test(score_of(each, settings)), settings.top, budget) for each in phenotypes]
        for hits, design in zip(found, designs, strict=False):
            hits.notes += design.notes
        if features.matrix is not None:
            self._screen_matrix(features.matrix, found, designs)
        every_length = "exact" in features.families and features.only is None
        for k in features.lengths if every_length else features.lengths[:1]:
            if features.searched != features.families:
                self._screen_length(k, found, designs)
        for family, hits in product(features.searched, found):
            assert cohort.sequences is not None
            question = Question(hits.test, settings)
            hits.screens += rank_family(cohort.sequences, family, features, question)
        return found

    def _check(self) -> None:
        searched, empirical = self.features.searched, self.settings.prior == "empirical"
        if self.inputs.cohort.size > MAX_SAMPLES:
            raise InputError(f"A scan takes at most {MAX_SAMPLES:,} samples.")
        if self.codata and not empirical:
            raise InputError("In a scan, co-data shapes the prior. Add --prior empirical.")
        uncounted = empirical and set(searched) - set(COUNTED)
        if uncounted or (self.codata and self.features.families != ["exact"]):
            raise InputError(
                "An empirical prior needs every feature counted, which iupac and pairs are too "
                "large for; and with co-data it takes exact k-mers or those of --only."
            )
        if searched and self._tests:
            raise InputError(
                f"The search of {searched[0]} features is by score, so it cannot be adjusted or "
                "permuted. Rank them first, then give that ranking to --only."
            )

    def _screen_matrix(self, matrix: Listed, found: list[Hits], designs: list[Design]) -> None:
        parts = ListedParts(matrix, self.inputs.cohort.names, self.inputs.resources)
        given = matrix.among(self.conditions, "--condition").bits
        if (only := self.settings.only) is not None:
            matrix = matrix.among(read_list(only), "--only")
        for hits, question in self._questions(found, designs, lambda: parts, given, 0):
            hits.listed = matrix
            hits.screens.append(rank_listed(matrix, question))

    def _screen_length(self, k: int, found: list[Hits], designs: list[Design]) -> None:
        inputs, settings, features = self.inputs, self.settings, self.features
        sequences, stranded = inputs.cohort.sequences, features.stranded
        if sequences is not None and k <= _core.MAX_TABLE_K and not self._needs_patterns(found):
            for hits in found:
                screen = rank_words(sequences, hits.test, k, stranded, inputs.reads, settings)
                hits.screens.append(screen)
            return
        kept = {} if self.indexes is None else self.indexes

        def index() -> Parts:
            return kept[k] if k in kept else kept.setdefault(k, inputs.index(k, stranded))

        if features.only is None:
            found[0].notes += depth_notes(index())
        given = features.find(self.conditions, inputs, k, index, found[0].phenotype.analysed)
        listed = find_listed(features.only or [], inputs, k, stranded, index)
        for hits, question in self._questions(found, designs, index, given, k):
            hits.screens += [self._rank_listed(each, question) for each in listed]
            if "exact" in features.families and not listed:
                hits.screens.append(self._rank_index(index(), question))
            if "burden" in features.families and k == features.lengths[0]:
                genes = features.burden(index(), hits.phenotype.analysed)
                hits.screens.append(rank_listed(genes, question))

    def _needs_patterns(self, found: list[Hits]) -> bool:
        """Whether counts by class will not do. Only an index records what was done to reads."""
        return (
            bool(self.settings.collapse or self._tests or self.codata or self.features.only)
            or self.inputs.reads != Reads()
            or "burden" in self.features.families
            or any(isinstance(hits.phenotype, Quantity) for hits in found)
        )

    def _questions(
        self,
        found: list[Hits],
        designs: list[Design],
        index: Callable[[], Parts],
        given: Bits,
        k: int,
    ) -> Iterator[tuple[Hits, Question]]:
        """Fit each phenotype's test in turn, with the rows of `given` as further covariates."""
        columns = unpack(given, self.inputs.cohort.size).T if len(given) else None
        kept = {} if self.indexes is None else self.kinships.setdefault(k, {})
        for number, hits in enumerate(counted(found, "Ranking")):
            if designs:
                hits.test = designs[number].fit(index, self.settings, columns, kept)
            yield hits, Question(hits.test, self.settings)
            # A mixed model is large, and there may be one for each of many categories.
            if not hits.test.refines:
                hits.test = replace(hits.test, adjustment=None)

    def _rank_index(self, parts: Parts, question: Question) -> Screen:
        score, cohort = question.test.score, self.inputs.cohort
        is_plain = not self.structure.adjusts and cohort.source is None
        if self.probes and is_plain and self.inputs.are_long:
            question = replace(question, probe=Probe.of(score, cohort.names))
        if self.codata:
            # The k-mers of one pattern share a group, and they can lie in several parts.
            parts = parts.joined()
            whole, threads = next(parts.parts()), self.settings.threads
            grouping = group_patterns(self.codata, whole, score.phenotype.analysed, threads)
            question = replace(question, grouping=grouping)
        return rank_index(parts, question)

    def _rank_listed(self, listed: Listed, question: Question) -> Screen:
        if self.codata:
            grouping = group_listed(self.codata, listed, question.test.score.phenotype.analysed)
            question = replace(question, grouping=grouping)
        return rank_listed(listed, question)

"""From the structure options and the sample table to a fitted test."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Floats, Mask, pack
from kmerit._checks import one_of, whole
from kmerit._errors import InputError
from kmerit.association._null_models import NullModel, leading_components, least_squares, mixed
from kmerit.association.tests import Fisher, Linear, Stratified, Test
from kmerit.index.kinship import check_kinship_size, kinship
from kmerit.index.parts import Parts
from kmerit.samples import Classes, Cohort

# Fewer cannot reach a family-wise level of 0.05.
MIN_PERMUTATIONS, MAX_PERMUTATIONS = 19, 100_000

_NUMBER = re.compile(r"[+\-−]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Structure:
    """The options that allow for population structure."""

    adjust: str | None = None
    components: int = 10
    strata: str | None = None
    covariates: list[str] = field(default_factory=list)
    permutations: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.adjust is not None:
            one_of("adjust", self.adjust, ("pcs", "lmm"))
        whole("components", self.components, 1)
        whole("seed", self.seed, 0, 2**64 - 1)
        if self.permutations:
            whole("permutations", self.permutations, MIN_PERMUTATIONS, MAX_PERMUTATIONS)
        if self.strata and self.covariates and not self.adjust:
            raise InputError(
                "The Mantel-Haenszel test of --strata takes no --covariate. Add --adjust, or give "
                "both columns as covariates."
            )

    @property
    def adjusts(self) -> bool:
        return bool(self.adjust or self.strata or self.covariates)


class Design:
    """One label with its strata and covariates, read and checked before any sequence is."""

    def __init__(self, structure: Structure, cohort: Cohort, classes: Classes) -> None:
        self.structure, self.classes = structure, classes
        self.notes: list[str] = []
        labelled = classes.in_a | classes.in_b
        self.tested = labelled.copy()
        columns = [structure.strata] if structure.strata else []
        for name in columns + structure.covariates:
            self.tested &= np.array([cell is not None for cell in cohort.column(name)])
        self.is_a = classes.in_a[self.tested]
        if missing := np.count_nonzero(labelled & ~self.tested):
            self.notes.append(
                f"The adjusted test leaves out {missing:,} samples with no stratum or covariate."
            )
        if self.is_a.all() or not self.is_a.any():
            raise InputError("One class has no sample with every stratum and covariate filled in.")
        if structure.adjust:
            check_kinship_size(len(self.is_a))
        self.strata = np.zeros(len(self.is_a), dtype=np.intp)
        blocks = [np.empty((len(self.is_a), 0))]
        if structure.strata:
            self.strata = self._levels(cohort, structure.strata)
            if structure.adjust:
                blocks.append(_indicators(self.strata))
        self.covariates = np.hstack(
            blocks + [self._covariate(cohort, n) for n in structure.covariates]
        )

    def _levels(self, cohort: Cohort, name: str) -> NDArray[np.intp]:
        cells = np.array(cohort.column(name), dtype=object)[self.tested]
        return np.unique(cells, return_inverse=True)[1]

    def _covariate(self, cohort: Cohort, name: str) -> Floats:
        cells = {cell for cell in cohort.column(name) if cell is not None}
        # A stray word among numbers is refused, not taken as proof of categories.
        if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells):
            self.notes.append(f"Covariate {name!r} is read as a number.")
            return cohort.numbers(name)[self.tested, np.newaxis]
        levels = self._levels(cohort, name)
        if levels.max() + 3 >= len(levels):
            raise InputError(f"Covariate {name!r} differs in nearly every sample. Drop it.")
        self.notes.append(f"Covariate {name!r} is read as {levels.max() + 1:,} categories.")
        return _indicators(levels)

    def fit(self, index: Callable[[], Parts], threads: int) -> tuple[Test | None, dict[str, Any]]:
        """The test, if any is wanted, and facts for the summary."""
        structure = self.structure
        if structure.adjust or structure.covariates:
            return self._linear(index, threads)
        if structure.strata:
            return self._stratified()
        if structure.permutations:
            totals = self.classes.total_a, self.classes.total_b
            return Fisher(pack(self.tested), pack(self._labels()[1:]), *totals), {}
        return None, {}

    def _orders(self) -> NDArray[np.intp]:
        """The tested samples as they are, then permuted within strata."""
        rng = np.random.default_rng(self.structure.seed)
        orders = np.tile(np.arange(len(self.is_a)), (1 + self.structure.permutations, 1))
        for stratum in range(self.strata.max() + 1):
            members = self.strata == stratum
            orders[1:, members] = rng.permuted(orders[1:, members], axis=1)
        return orders

    def _labels(self) -> Mask:
        """Class A among all samples, as it is and under each permutation."""
        labels = np.zeros((1 + self.structure.permutations, len(self.tested)), dtype=np.bool_)
        labels[:, self.tested] = self.is_a[self._orders()]
        return labels

    def _stratified(self) -> tuple[Test, dict[str, Any]]:
        labels, strata = pack(self._labels()), []
        for stratum in range(self.strata.max() + 1):
            members = self.tested.copy()
            members[self.tested] = self.strata == stratum
            if len(set(self.classes.in_a[members].tolist())) == 2:
                strata.append(np.vstack([pack(members), labels & pack(members)]))
        if not strata:
            raise InputError(
                f"No stratum of {self.structure.strata!r} holds both classes, so there is nothing "
                "to compare. Use coarser strata, or --adjust pcs."
            )
        return Stratified(strata), {"test": "mantel-haenszel", "strata": len(strata)}

    def _linear(self, index: Callable[[], Parts], threads: int) -> tuple[Test, dict[str, Any]]:
        from threadpoolctl import threadpool_limits

        adjust, labels = self.structure.adjust, self.is_a.astype(np.float64)
        facts: dict[str, Any] = {"test": adjust or "linear"}
        related = kinship(index(), self.tested, threads) if adjust else None
        # LAPACK's rounding depends on its thread count, and a ranking must not.
        with threadpool_limits(1):
            if related is None:
                model = least_squares(self.covariates)
            elif adjust == "pcs":
                components = leading_components(related, self.structure.components)
                model = least_squares(np.hstack([self.covariates, components]))
                facts["components"] = components.shape[1]
            else:
                budget = index().resources.budget
                budget.require(5 * related.nbytes, "The mixed model", "use --adjust pcs")
                model = mixed(labels, self.covariates, related)
                facts["heritability"] = model.heritability
            return self._score_test(model, labels), facts

    def _score_test(self, model: NullModel, labels: Floats) -> Linear:
        # Labels of relatives cannot be exchanged, but their decorrelated residuals can.
        decorrelated = model.power(0.5, labels[:, np.newaxis])[:, 0]
        if np.square(decorrelated).sum() < 1e-12 * len(labels):
            raise InputError(
                "The covariates, strata or components explain the label completely, so no feature "
                "can be tested. Drop a --covariate or lower --components."
            )
        observed, *permuted = np.split(decorrelated[self._orders()].T, [1], axis=1)
        # Apart, so that the ranking is the same bit for bit with and without permutations.
        blocks = [np.ascontiguousarray(observed), *permuted]
        residuals = np.hstack([model.power(0.5, block) for block in blocks])
        squares = np.hstack([np.square(model.power(0, block)).sum(axis=0) for block in blocks])
        precision = model.precision()
        basis = model.basis if precision is None else model.basis[:, :0]
        return Linear(self.tested, residuals, squares / model.freedom, basis, precision)


def _indicators(levels: NDArray[np.intp]) -> Floats:
    return np.asarray(levels[:, np.newaxis] == np.arange(1, levels.max() + 1), dtype=np.float64)

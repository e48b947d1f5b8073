"""From the structure options and the sample table to a fitted test."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Floats, Mask, pack
from kmerit._errors import InputError
from kmerit._options.checks import names
from kmerit._options.samples import CovariateOptions
from kmerit._options.structure import StructureOptions
from kmerit.association._adjusted import Adjustment, Fisher, Linear, Stratified
from kmerit.association._null_models import NullModel, leading_components, least_squares, mixed
from kmerit.association.cells import Priors
from kmerit.association.tests import Test, score_of
from kmerit.index.kinship import check_kinship_size, kinship
from kmerit.index.parts import Parts
from kmerit.samples import Cohort, Phenotype
from kmerit.samples.covariates import Covariates


@dataclass(frozen=True, eq=False)
class Structure(StructureOptions, CovariateOptions):
    """The options that allow for population structure."""

    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.strata and self.covariate and not self.adjust:
            raise InputError(
                "The Mantel-Haenszel test of --strata takes no --covariate. Add --adjust, or give "
                "both columns as covariates."
            )

    @property
    def adjusts(self) -> bool:
        return bool(self.adjust or self.strata or self.covariate)


class Design:
    """A phenotype with its strata and covariates, read and checked before any sequence is."""

    def __init__(self, structure: Structure, cohort: Cohort, classes: Phenotype) -> None:
        self.structure, self.classes = structure, classes
        self.notes: list[str] = []
        strata = cohort.column(structure.strata) if structure.strata else [""] * cohort.size
        given, rows = (
            names(structure.covariate),
            classes.analysed & np.array([s is not None for s in strata]),
        )
        covariates = Covariates.read(cohort, given, rows, drop_missing=True)
        self.tested = covariates.complete
        self.is_a = classes.in_a[self.tested]
        if missing := np.count_nonzero(classes.analysed & ~self.tested):
            self.notes.append(
                f"The adjusted test leaves out {missing:,} samples with no stratum or covariate."
            )
        if self.is_a.all() or not self.is_a.any():
            raise InputError("One class has no sample with every stratum and covariate filled in.")
        if structure.adjust:
            check_kinship_size(len(self.is_a))
        for column in covariates.columns:
            if len(column.levels or ()) + 2 >= len(self.is_a):
                raise InputError(
                    f"Covariate {column.name!r} differs in nearly every sample. Drop it."
                )
            kind = "a number" if column.levels is None else f"{len(column.levels):,} categories"
            self.notes.append(f"Covariate {column.name!r} is read as {kind}.")
        self.covariates = covariates.values[self.tested]
        self.strata = np.zeros(len(self.is_a), dtype=np.intp)
        if structure.strata:
            self.strata = np.unique(np.array(strata, object)[self.tested], return_inverse=True)[1]
            if structure.adjust:
                self.covariates = np.hstack([_indicators(self.strata), self.covariates])

    def fit(self, index: Callable[[], Parts], priors: Priors) -> Test:
        """The test. `index` is called only if kinship is needed."""
        return Test(score_of(self.classes, priors), *self._adjustment(index, priors.threads))

    def _adjustment(
        self, index: Callable[[], Parts], threads: int
    ) -> tuple[Adjustment | None, dict[str, Any]]:
        structure = self.structure
        if structure.adjust or structure.covariate:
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

    def _stratified(self) -> tuple[Adjustment, dict[str, Any]]:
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

    def _linear(
        self, index: Callable[[], Parts], threads: int
    ) -> tuple[Adjustment, dict[str, Any]]:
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

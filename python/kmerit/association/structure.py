"""From the structure options and the sample table to a fitted test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Floats, Indices, Mask
from kmerit._errors import InputError
from kmerit._options.checks import names
from kmerit._options.samples import CovariateOptions
from kmerit._options.structure import StructureOptions
from kmerit.association import censored
from kmerit.association._adjusted import WORKING_BYTES, Adjustment, Intervals
from kmerit.association._linear import linear_test
from kmerit.association._null_models import NullModel, basis_of, beyond
from kmerit.association._shuffles import Shuffles, Unadjusted
from kmerit.association._stratified import MantelHaenszel, StratifiedMeans
from kmerit.association.cells import Priors
from kmerit.association.relatedness import Relatedness, check_size, relatedness
from kmerit.association.tests import Test, score_of
from kmerit.index.parts import Parts
from kmerit.resources.blas import one_thread
from kmerit.resources.budget import Budget
from kmerit.samples import Classes, Cohort, Phenotype, Quantity
from kmerit.samples.covariates import Covariates

Kept = dict[bytes, Relatedness]
"""The kinship last made from one index, for the next phenotype that has the same samples."""

# An interval regression for each row takes time that grows with the square of its covariates.
_MAX_INTERVAL_COVARIATES = 40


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
    def is_linear(self) -> bool:
        return bool(self.adjust or self.covariate) or self.condition is not None

    @property
    def adjusts(self) -> bool:
        return self.is_linear or bool(self.strata)


def name_order(names: Sequence[str], chosen: Mask, *ties: NDArray[Any]) -> Indices:
    """The `chosen` samples by name, and where names repeat, by their values in `ties`."""
    rows = np.flatnonzero(chosen)
    ranks = np.unique(np.array(names, dtype=object)[rows], return_inverse=True)[1]
    return rows[np.lexsort([*(values[rows] for values in ties), ranks])]


class Design:
    """A phenotype with its strata and covariates, read and checked before any sequence is.

    Attributes
    ----------
    tested : ndarray of bool
        One entry per sample of the cohort.
    samples : ndarray of int
        The tested samples in name order. Every other array here has a row for each.
    covariates : ndarray
        Without a constant, and for a linear test with the indicators of any strata.
    """

    def __init__(
        self,
        structure: Structure,
        cohort: Cohort,
        phenotype: Phenotype,
        budget: Budget | None = None,
    ) -> None:
        assert isinstance(phenotype, Classes | Quantity), "categories are tested one at a time"
        self.structure, self.phenotype, self._budget = structure, phenotype, budget or Budget()
        self.notes: list[str] = []
        column = structure.strata
        strata = cohort.groups(column).codes if column else np.zeros(cohort.size, np.intp)
        rows = phenotype.analysed & (strata >= 0)
        covariates = Covariates.read(cohort, names(structure.covariate), rows, drop_missing=True)
        self.tested = covariates.complete
        if missing := np.count_nonzero(phenotype.analysed & ~self.tested):
            self.notes.append(
                f"The adjusted test leaves out {missing:,} samples with no stratum or covariate."
            )
        is_quantity = isinstance(phenotype, Quantity)
        ends = (
            (phenotype.lower, phenotype.upper)
            if isinstance(phenotype, Quantity)
            else (1.0 * phenotype.in_a,) * 2
        )
        self.samples = name_order(cohort.names, self.tested, *ends, strata, *covariates.values.T)
        self._lower, self._upper = (np.asarray(end[self.samples], np.float64) for end in ends)
        if not len(self.samples) or all((e == e[0]).all() for e in (self._lower, self._upper)):
            raise InputError(
                "The samples with every stratum and covariate filled in all have one value."
                if is_quantity
                else "One class has no sample with every stratum and covariate filled in."
            )
        if structure.adjust:
            check_size(len(self.samples))
        self._describe(covariates)
        self.strata = np.unique(strata[self.samples], return_inverse=True)[1]
        indicators = self.strata.max() if structure.is_linear else 0
        self._width = covariates.values.shape[1] + indicators
        self._require()
        self.covariates = np.hstack(
            [_indicators(self.strata, indicators), covariates.values[self.samples]]
        )

    def _describe(self, covariates: Covariates) -> None:
        for column in covariates.columns:
            if len(column.levels or ()) + 2 >= len(self.samples):
                raise InputError(
                    f"Covariate {column.name!r} differs in nearly every sample. Drop it."
                )
            kind = "a number" if column.levels is None else f"{len(column.levels):,} categories"
            self.notes.append(f"Covariate {column.name!r} is read as {kind}.")

    def _require(self, besides: int = 0) -> None:
        """Room for the covariates' basis, and for the permuted residuals of a linear test."""
        n, width, count = len(self.samples), self._width, self.structure.permutations
        basis, permuted = 8 * width * (5 * n + 6 * width), 4 * n * count * self.structure.is_linear
        what, remedy = (
            (f"A test with {width:,} covariate columns", "drop a --covariate")
            if basis > permuted
            else (f"A test with {count:,} permutations", "lower --permutations")
        )
        if not basis + permuted:
            what, remedy = "The adjusted test", ""
        self._budget.require(basis + permuted + WORKING_BYTES + besides, what, remedy)

    def response(self, fixed: Floats) -> Floats:
        """1 for class A and 0 for B, or the quantity, with censored values filled given `fixed`."""
        intervals = self._intervals(lambda: basis_of(fixed))
        return self._lower if intervals is None else intervals.filled()

    def _intervals(self, basis: Callable[[], Floats]) -> Intervals | None:
        if np.array_equal(self._lower, self._upper):
            return None
        covariates = basis()
        if covariates.shape[1] > _MAX_INTERVAL_COVARIATES:
            filled = censored.expected(self._lower, self._upper)
            covariates = (filled - beyond(covariates, filled))[:, np.newaxis]
        return Intervals(self._lower, self._upper, covariates)

    def fit(
        self,
        index: Callable[[], Parts],
        priors: Priors,
        given: NDArray[Any] | None = None,
        kept: Kept | None = None,
    ) -> Test:
        """The test. `index` is called only if kinship is needed.

        `given` holds further covariates, with a row for each sample of the cohort.
        """
        structure, score = self.structure, score_of(self.phenotype, priors)
        shuffles = Shuffles(self.strata, structure.permutations, structure.seed)
        self._require()
        if not structure.adjusts:
            return Test(
                score, Unadjusted(score, self.samples, shuffles) if shuffles.count else None
            )
        with one_thread():
            if not structure.is_linear:
                return Test(score, *self._stratified(shuffles))
            fixed = self.covariates
            if given is not None and given.size:
                fixed = np.hstack([fixed, np.unique(given[self.samples], axis=1)])
            parts = index() if structure.adjust else None
            return Test(score, *self._linear(fixed, shuffles, parts, priors, kept))

    def _stratified(self, shuffles: Shuffles) -> tuple[Adjustment, dict[str, Any]]:
        is_quantity = isinstance(self.phenotype, Quantity)
        intervals = self._intervals(self._strata_covariates)
        test = (StratifiedMeans if is_quantity else MantelHaenszel)(
            samples=self.samples,
            permutations=shuffles.count,
            intervals=intervals,
            values=self._lower if intervals is None else intervals.filled(),
            shuffles=shuffles,
        )
        if not len(test.varies):
            what = "two values" if is_quantity else "both classes"
            raise InputError(
                f"No stratum of {self.structure.strata!r} holds {what}, so there is nothing to "
                "compare. Use coarser strata, or --adjust lmm."
            )
        name = "stratified" if is_quantity else "mantel-haenszel"
        return test, {"test": name, "strata": len(test.varies)}

    def _strata_covariates(self) -> Floats:
        """Indicators of the strata or, if those are many, each sample's stratum's mean."""
        if (count := self.strata.max()) <= _MAX_INTERVAL_COVARIATES:
            return _indicators(self.strata, count)
        sums = np.bincount(self.strata, censored.expected(self._lower, self._upper))
        return (sums / np.bincount(self.strata))[self.strata, np.newaxis]

    def _related(self, parts: Parts, threads: int, kept: Kept | None) -> Relatedness:
        kept, key = {} if kept is None else kept, self.samples.tobytes()
        if key not in kept:
            kept.clear()
            kept[key] = relatedness(parts, self.samples, threads)
        return kept[key]

    def _linear(
        self,
        fixed: Floats,
        shuffles: Shuffles,
        parts: Parts | None,
        priors: Priors,
        kept: Kept | None,
    ) -> tuple[Adjustment, dict[str, Any]]:
        adjust, threads = self.structure.adjust, priors.threads
        facts: dict[str, Any] = {"test": adjust or "linear"}
        related = None if parts is None else self._related(parts, threads, kept)
        self._require(0 if parts is None else parts.scan_bytes())
        if related is not None and adjust == "pcs":
            components = related.components(self.structure.components)[1]
            fixed, facts["components"] = np.hstack([fixed, components]), components.shape[1]
        basis = basis_of(fixed)
        intervals = self._intervals(lambda: basis)
        y = self._lower if intervals is None else intervals.filled()
        model = NullModel.least_squares(y, basis)
        if model.squares < 1e-12 * len(y) * y.var():
            raise InputError(
                "The covariates, strata or components explain the label completely, so no feature "
                "can be tested. Drop a --covariate or --condition, or lower --components."
            )
        if related is not None and adjust == "lmm":
            model = NullModel.mixed(y, basis, related)
            facts["heritability"] = model.heritability
        if related is not None and not related.is_exact:
            facts["iterative"] = True
        least, fields = (
            priors.min_frequency or 0.0,
            {"samples": self.samples, "intervals": intervals},
        )
        return linear_test(model, shuffles, parts, least, threads, **fields), facts


def _indicators(levels: Indices, count: int) -> Floats:
    """Of the levels from 1 to `count`."""
    return np.asarray(levels[:, np.newaxis] == np.arange(1, count + 1), dtype=np.float64)

"""The screen as a scikit-learn transformer."""

from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kmerit import _core
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import Lengths, Names
from kmerit.files.results import frame
from kmerit.index.building import Reads
from kmerit.index.inputs import Inputs
from kmerit.models._folds import response, standard_order
from kmerit.models._readers import Data
from kmerit.models._selection import in_turn
from kmerit.models._sources import dna_source, reader
from kmerit.models._targets import read_target
from kmerit.models.outcomes import listed
from kmerit.models.settings import job_threads
from kmerit.resources.options import Resources
from kmerit.samples import Categories, Classes, Cohort, is_frame, load_unlabelled
from kmerit.screening.settings import Screening


class KmerScreen(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns sequences into a sparse presence matrix of the features that best tell y.

    X is a list, array or column of sequences, or of paths with one sample in each file. Features
    that the same training samples have share a column.

    y is two classes, several categories, or a quantity: numbers of which any has a fraction.
    Categories each get their own best features, taken in turn.

    Parameters
    ----------
    k, features, stranded, min_frequency, class_prior, sought, causal_prior
        As in `kmerit.scan`. Class A is the second of y's classes in sorted order.
    top : int, default=1000
        The most features to keep; 0 for all.
    label_type : {"classes", "categories", "quantity"}, optional
        What y holds. It is needed only for a quantity of whole numbers.
    n_jobs : int, optional
        Threads. None and −1 are all the CPUs allotted. Results do not depend on it.

    Attributes
    ----------
    features_ : polars.DataFrame
        A row per column, best first, with its counts and the screen's statistics.

    Examples
    --------
    >>> screen = KmerScreen(k=4, top=1).fit(["AACCG", "TAACC", "GGGGG", "CTCTC"], [1, 1, 0, 0])
    >>> screen.get_feature_names_out().tolist(), screen.transform(["GGTTA"]).toarray().tolist()
    (['AACC'], [[1.0]])
    """

    # For screens that were pickled without it.
    label_type: str | None = None

    def __init__(
        self,
        k: Lengths | None = None,
        *,
        features: Names = "exact",
        top: int = 1000,
        stranded: bool = False,
        min_frequency: float = 0.0,
        class_prior: float = 0.5,
        sought: float = 10,
        causal_prior: float | None = None,
        n_jobs: int | None = None,
        label_type: str | None = None,
    ) -> None:
        self.k = k
        self.features = features
        self.top = top
        self.stranded = stranded
        self.min_frequency = min_frequency
        self.class_prior = class_prior
        self.sought = sought
        self.causal_prior = causal_prior
        self.n_jobs = n_jobs
        self.label_type = label_type

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Screen the sequences X for y."""
        top, threads = self.top, job_threads(self.n_jobs)
        options = Options(**{name: v for name, v in self.get_params().items() if name != "n_jobs"})
        screening = Screening.of(options, threads=threads)
        sequences = _sequences(X, threads)
        phenotype = read_target(y, len(sequences), self.label_type)
        inputs = Inputs(Cohort(sequences, len(sequences)), None, Reads(), Resources(threads))
        order = standard_order(inputs.cohort, response(phenotype), threads)
        source = dna_source(inputs, phenotype, options, screening, order)
        sides = (
            [phenotype]
            if not isinstance(phenotype, Categories)
            else [phenotype.against_rest(category) for category in range(len(phenotype.names))]
        )
        tokens, tables = [], []
        for side in sides:
            assert not isinstance(side, Categories)
            pool = source.pool(side, top)
            ids = pool.best(top or None)
            tokens.append(pool.tokens(ids))
            tables.append({**pool.tally.counts(ids), **pool.scores(ids)})
            if isinstance(side, Classes) and len(sides) > 1:
                tables[-1]["category"] = np.full(len(ids), side.name_a, dtype=object)
        taken = dict(islice(in_turn(tokens).items(), top or None))
        self._reader = reader(source, *(pool.having(list(taken)) if sides[1:] else (pool, ids)))
        rows = list(taken.values())
        numbers = {
            name: np.concatenate([each[name] for each in tables])[rows] for name in tables[0]
        }
        self.features_ = frame({**self._reader.columns(), **listed(numbers)})
        return self

    def transform(self, X: Any) -> "sparse.csr_array[np.float64]":
        """A row per sample and a column per feature: 1 where the sample has it."""
        check_is_fitted(self, "features_")
        threads = job_threads(self.n_jobs)
        sequences = _sequences(X, threads)
        batches = self._reader.read(Data(sequences, threads=threads), np.arange(len(sequences)))
        blocks = [sparse.csr_array(batch.values) for batch in batches]
        stacked: sparse.csr_array[np.float64] = sparse.vstack(blocks, format="csr").astype(float)
        return stacked

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Each column's spelling."""
        check_is_fitted(self, "features_")
        return np.array(self.features_["feature"].to_list(), dtype=object)


def _sequences(X: Any, threads: int) -> _core.Samples:
    if is_frame(X) or getattr(X, "ndim", 1) == 2:
        if X.shape[1] != 1:
            raise InputError(f"X must be one column of sequences, but has {X.shape[1]} columns.")
        X = np.asarray(X)[:, 0]
    sequences = load_unlabelled([X], threads=threads).sequences
    assert sequences is not None
    return sequences

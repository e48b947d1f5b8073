"""Fits any method to any source of features."""

from kmerit.models import _sequential
from kmerit.models._sources import MatrixSource
from kmerit.models.fitting import Fitted, Task, from_pool

_BAYES_WORDS = 20_000


def fit(method: str, task: Task) -> Fitted:
    if method == "bayes":
        pool = task.pool(max(_BAYES_WORDS, task.settings.select or 0))
        rule, ids = _sequential.fit(pool, task.units, task.settings)
        return from_pool(task, rule, pool, ids)
    # The other methods import SciPy and scikit-learn, which take longer than many a whole run.
    from kmerit.models import _dna_methods, _matrix_methods

    if isinstance(task.source, MatrixSource):
        return _matrix_methods.fit(method, task, task.source.matrix)
    return _dna_methods.fit(method, task)

"""Find the DNA features that tell two classes of samples apart, and classify with them."""

from typing import TYPE_CHECKING

from kmerit._core import __version__
from kmerit._errors import InputError
from kmerit._lazy import on_first_use as _on_first_use

__all__ = [
    "Index",
    "InputError",
    "__version__",
    "annotate",
    "evaluate",
    "find_motifs",
    "load",
    "scan",
    "score",
    "train",
]

if TYPE_CHECKING:
    from kmerit._index import Index
    from kmerit._scan import scan
    from kmerit._score import score
    from kmerit.genes import annotate
    from kmerit.models._evaluate import evaluate
    from kmerit.models._file import load
    from kmerit.models._train import train
    from kmerit.motifs import find_motifs
else:
    __getattr__, __dir__ = _on_first_use(
        __name__,
        Index="_index",
        annotate="genes",
        evaluate="models._evaluate",
        find_motifs="motifs",
        load="models._file",
        scan="_scan",
        score="_score",
        train="models._train",
    )

"""Find the DNA features that tell two classes of samples apart, and classify with them."""

from importlib import import_module
from typing import TYPE_CHECKING

from kmerit._core import __version__
from kmerit._cpu import check_cpu as _check_cpu
from kmerit._errors import InputError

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
    # Names load on first use, so that the command line starts without NumPy or Polars.
    _HOMES = {
        "Index": "_index",
        "annotate": "genes",
        "evaluate": "models._evaluate",
        "find_motifs": "motifs",
        "load": "models._file",
        "scan": "_scan",
        "score": "_score",
        "train": "models._train",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'kmerit' has no attribute {name!r}")
        _check_cpu()
        return getattr(import_module(f"kmerit.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__

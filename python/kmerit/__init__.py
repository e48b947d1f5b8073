"""Find the DNA features that tell two classes of samples apart, and classify with them."""

from importlib import import_module
from typing import Any

from kmerit._core import __version__ as __version__
from kmerit._errors import InputError as InputError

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


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kmerit' has no attribute {name!r}")
    return getattr(import_module(f"kmerit.{_HOMES[name]}"), name)

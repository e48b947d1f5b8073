"""Classifiers: the screen and the log-odds classifier as estimators, and trained models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kmerit._cpu import check_cpu as _check_cpu

if TYPE_CHECKING:
    from kmerit.models._classifier import LogOddsClassifier
    from kmerit.models._model import Model
    from kmerit.models._screen import KmerScreen

__all__ = ["KmerScreen", "LogOddsClassifier", "Model"]

# Names load on first use, so that applying a model does not wait for scikit-learn.
_HOMES = {"KmerScreen": "_screen", "LogOddsClassifier": "_classifier", "Model": "_model"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _check_cpu()
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

"""Classifiers: the screen and the log-odds classifier as estimators, and trained models."""

from typing import TYPE_CHECKING

from kmerit._lazy import on_first_use as _on_first_use

__all__ = ["KmerScreen", "LogOddsClassifier", "Model"]

if TYPE_CHECKING:
    from kmerit.models._classifier import LogOddsClassifier
    from kmerit.models._screen import KmerScreen
    from kmerit.models.model import Model
else:
    __getattr__, __dir__ = _on_first_use(
        __name__, KmerScreen="_screen", LogOddsClassifier="_classifier", Model="model"
    )

"""Models that learn from co-data how hard to regularise each feature."""

from typing import TYPE_CHECKING

from kmerit._lazy import on_first_use as _on_first_use

__all__ = [
    "CoDataForestClassifier",
    "CoDataForestRegressor",
    "GroupElasticNetClassifier",
    "GroupElasticNetRegressor",
    "GroupRidgeClassifier",
    "GroupRidgeRegressor",
]

if TYPE_CHECKING:
    from kmerit.codata._elastic_net import GroupElasticNetClassifier, GroupElasticNetRegressor
    from kmerit.codata._forest import CoDataForestClassifier, CoDataForestRegressor
    from kmerit.codata._ridge import GroupRidgeClassifier, GroupRidgeRegressor
else:
    __getattr__, __dir__ = _on_first_use(
        __name__,
        CoDataForestClassifier="_forest",
        CoDataForestRegressor="_forest",
        GroupElasticNetClassifier="_elastic_net",
        GroupElasticNetRegressor="_elastic_net",
        GroupRidgeClassifier="_ridge",
        GroupRidgeRegressor="_ridge",
    )

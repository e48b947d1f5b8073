"""Models that learn from co-data how hard to regularise each feature."""

from kmerit.codata._elastic_net import GroupElasticNetClassifier
from kmerit.codata._forest import CoDataForestClassifier
from kmerit.codata._ridge import GroupRidgeClassifier, GroupRidgeRegressor

__all__ = [
    "CoDataForestClassifier",
    "GroupElasticNetClassifier",
    "GroupRidgeClassifier",
    "GroupRidgeRegressor",
]

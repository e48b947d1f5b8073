"""Models that learn from co-data how hard to regularise each feature."""

# ruff: noqa: E402
from kmerit._cpu import check_cpu as _check_cpu

_check_cpu()

from kmerit.codata._elastic_net import GroupElasticNetClassifier
from kmerit.codata._forest import CoDataForestClassifier
from kmerit.codata._ridge import GroupRidgeClassifier, GroupRidgeRegressor

__all__ = [
    "CoDataForestClassifier",
    "GroupElasticNetClassifier",
    "GroupRidgeClassifier",
    "GroupRidgeRegressor",
]

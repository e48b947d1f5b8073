"""The parts of the estimators that other folders use. Each loads on first use.

The modules themselves keep their names, because pickled estimators record them.
"""

from typing import TYPE_CHECKING

from kmerit._lazy import on_first_use
from kmerit.resources.blas import one_thread as one_thread

if TYPE_CHECKING:
    from kmerit.codata._design import Design as Design
    from kmerit.codata._design import as_design as as_design
    from kmerit.codata._design import centre_gram as centre_gram
    from kmerit.codata._forest_trees import ForestMatrix as ForestMatrix
    from kmerit.codata._forest_trees import Trees as Trees
    from kmerit.codata._lanczos import RidgePath as RidgePath
    from kmerit.codata._layout import Layout as Layout
    from kmerit.codata._newton import FREE_PENALTY as FREE_PENALTY
    from kmerit.codata._newton import ImplicitBasis as ImplicitBasis
    from kmerit.codata._newton import minimise as minimise
    from kmerit.codata._partitions import partition as partition
    from kmerit.codata._sources import Scores as Scores
    from kmerit.codata._sources import read_sources as read_sources
    from kmerit.codata._sparsity import elastic_net as elastic_net
    from kmerit.codata._sparsity import null_fit as null_fit
    from kmerit.codata._study import Folds as Folds
    from kmerit.codata._study import Study as Study
    from kmerit.codata._validation import check_classes as check_classes
    from kmerit.codata._validation import check_features as check_features
else:
    __getattr__, _ = on_first_use(
        "kmerit.codata",
        Design="_design",
        FREE_PENALTY="_newton",
        Folds="_study",
        ForestMatrix="_forest_trees",
        ImplicitBasis="_newton",
        Layout="_layout",
        RidgePath="_lanczos",
        Scores="_sources",
        Study="_study",
        Trees="_forest_trees",
        as_design="_design",
        centre_gram="_design",
        check_classes="_validation",
        check_features="_validation",
        elastic_net="_sparsity",
        minimise="_newton",
        null_fit="_sparsity",
        partition="_partitions",
        read_sources="_sources",
    )

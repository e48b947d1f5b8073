"""Find the DNA behind a phenotype, and predict the phenotype from it."""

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
    "find_loci",
    "find_motifs",
    "find_sites",
    "load",
    "scan",
    "score",
    "train",
]

if TYPE_CHECKING:
    from kmerit.commands.annotate import annotate
    from kmerit.commands.evaluate import evaluate
    from kmerit.commands.loci import find_loci
    from kmerit.commands.motifs import find_motifs
    from kmerit.commands.scan import scan
    from kmerit.commands.score import score
    from kmerit.commands.sites import find_sites
    from kmerit.commands.train import train
    from kmerit.index.public import Index
    from kmerit.models.model import load
else:
    __getattr__, __dir__ = _on_first_use(
        __name__,
        Index="index.public",
        annotate="commands.annotate",
        evaluate="commands.evaluate",
        find_motifs="commands.motifs",
        find_loci="commands.loci",
        find_sites="commands.sites",
        load="models.model",
        scan="commands.scan",
        score="commands.score",
        train="commands.train",
    )

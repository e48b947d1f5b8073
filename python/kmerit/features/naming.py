"""Names features by their place, gene and change. Every command that names them comes here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from kmerit._options import Options
from kmerit.genes.genome import Genome, Places, load_genome
from kmerit.index.parts import Parts

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Namer", "Places"]


@dataclass(frozen=True)
class Namer:
    """The reference and the lists of known things, read and checked before any long work."""

    options: Options
    genome: Genome | None

    @classmethod
    def of(cls, options: Options) -> Self | None:
        """None if no option asks for names."""
        genome = load_genome(options.reference, options.gff, options.threads)
        return None if genome is None else cls(options, genome)

    def name(
        self,
        spellings: Sequence[str],
        index: Callable[[], Parts] | None = None,
        analysed: NDArray[np.bool_] | None = None,
    ) -> Places:
        """Every column from ``contig`` on. `analysed` chooses among the samples of `index`."""
        assert self.genome is not None
        return self.genome.place(spellings, self.options.threads)

    def write_files(self, frame: pl.DataFrame, places: Places) -> None:
        """Write the files of ``by_gene`` and ``extended_fasta``, for rows named by `places`."""

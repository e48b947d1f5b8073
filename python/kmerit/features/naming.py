"""Names features by their place, gene and change. Every command that names them comes here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np

from kmerit import _core
from kmerit._bits import Mask, pack
from kmerit._errors import InputError, warn
from kmerit._options import Options
from kmerit.features._gene_files import write_by_gene, write_extended
from kmerit.features.burden import MIN_K, burden_rows, whole_index
from kmerit.files.output import check_files, check_output
from kmerit.genes.gene import Gene
from kmerit.genes.genome import Cohort, Genome, genome_of
from kmerit.genes.known import KnownChanges, KnownGenes
from kmerit.genes.places import Places, Row
from kmerit.index.parts import Parts
from kmerit.resources.running import thread_count

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Gene", "Namer", "Places"]

_NEEDS_GENES = "needs a reference's genes, from --gff or from a GenBank file as --reference"


@dataclass(frozen=True)
class Namer:
    """The reference and the lists of known things, read and checked before any long work."""

    options: Options
    genome: Genome | None
    known_changes: KnownChanges | None
    known_genes: KnownGenes | None
    _joined: dict[Parts, _core.Index] = field(default_factory=dict)

    @classmethod
    def of(cls, options: Options) -> Self | None:
        """None if no option asks for names."""
        check_output(options.by_gene)
        check_files(options.extended_fasta)
        genome, changes, genes = genome_of(options), None, None
        if options.known_genes is not None:
            genes = KnownGenes(options.known_genes, thread_count(options.threads))
        if genome is None or genome.genes is None:
            if options.known_changes is not None:
                raise InputError(f"--known-changes {_NEEDS_GENES}.")
            if options.by_gene is not None and genes is None:
                raise InputError(f"--by-gene {_NEEDS_GENES}.")
        elif options.known_changes is not None:
            changes = KnownChanges(options.known_changes, genome)
        if genome is None and genes is None and options.extended_fasta is None:
            return None
        return cls(options, genome, changes, genes)

    @property
    def _threads(self) -> int:
        return thread_count(self.options.threads)

    def name(
        self,
        spellings: Sequence[str],
        index: Callable[[], Parts] | None = None,
        analysed: Mask | None = None,
    ) -> Places:
        """Every column from ``contig`` on. `analysed` chooses among the samples of `index`."""
        cohort = None if index is None or not len(spellings) else self._cohort(index(), analysed)
        if cohort is None and len(spellings) and self.options.extended_fasta is not None:
            raise InputError(
                "--extended-fasta follows k-mers through the whole index of some genomes, with k "
                f"of {MIN_K} or more, and there is none here. Leave it out."
            )
        rows, headers, notes = [Row() for _ in spellings], [], []
        if (genome := self.genome) is not None:
            burdens = burden_rows(genome, spellings, cohort, self._threads)
            placed = zip(spellings, genome.place(spellings, cohort).rows, strict=True)
            rows, headers = [burdens.get(name, row) for name, row in placed], [*genome.headers]
            if genome.codes:
                notes.append(f"Changes are translated by genetic code {', '.join(genome.codes)}.")
        around = self._extend(spellings, rows, cohort) if cohort else [""] * len(rows)
        if self.known_changes is not None:
            headers.append("known")
            for row in rows:
                row.known = self.known_changes.about(row.changes)
        if self.known_genes is not None:
            headers.append("known_gene")
            for row, name in zip(rows, self.known_genes.match(spellings, around), strict=True):
                row.known_gene = name
        return Places(rows, tuple(headers), tuple(notes))

    def write_files(self, frame: pl.DataFrame, places: Places) -> None:
        """Write the files of ``by_gene`` and ``extended_fasta``, for rows named by `places`."""
        if self.options.by_gene is not None:
            write_by_gene(frame, places, self.options.by_gene)
        if self.options.extended_fasta is not None:
            write_extended(frame, places, self.options.extended_fasta)

    def _cohort(self, parts: Parts, analysed: Mask | None) -> Cohort | None:
        if parts.k < MIN_K:
            return None
        if parts not in self._joined:
            self._joined.clear()
            try:
                self._joined[parts] = whole_index(parts)
            except InputError as error:
                if self.options.extended_fasta is not None:
                    raise
                warn(
                    "Hits are named by their own bases alone, so one that equals the reference has "
                    f"no change, and one that it lacks has no place. {error}"
                )
                return None
        chosen = np.ones(len(parts.samples), np.bool_) if analysed is None else analysed
        return self._joined[parts], pack(chosen).tolist()

    def _extend(self, spellings: Sequence[str], rows: list[Row], cohort: Cohort) -> list[str]:
        """Extend and place the rows off the reference. Returns what only their carriers have."""
        core = self.genome.core if self.genome else None
        around = [""] * len(rows)
        off = [at for at, row in enumerate(rows) if row.contig is None]
        on = [at for at, row in enumerate(rows) if row.contig is not None]
        elements, found = _core.extend_features(
            cohort, core, [spellings[at] for at in off], self._threads
        )
        if self.genome is not None:
            places = [(each and each[1]) or [0] * 6 for each in found]
            flanked, _ = self.genome.rows_at(np.array(places, np.int64).reshape(-1, 6))
            for at, row in zip(off, flanked, strict=True):
                rows[at] = row
        own = [text[start:end] for text, start, end in elements]
        for at, each in zip(off, found, strict=True):
            if each is not None:
                rows[at].element = rows[at].extended = elements[each[0]][0]
                around[at] = own[each[0]]
        if self.options.extended_fasta is not None:
            elements, found = _core.extend_features(
                cohort, core, [spellings[at] for at in on], self._threads
            )
            for at, each in zip(on, found, strict=True):
                rows[at].extended = each and elements[each[0]][0]
        return around

"""Which features are screened, with every default settled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from kmerit._bits import Bits, Mask, pack
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import lengths, names
from kmerit._options.features import SEARCHED, Extents
from kmerit.features.burden import burden
from kmerit.features.families import Parsed, parse
from kmerit.features.listed import Listed, find_listed, from_matrix
from kmerit.files.text import some
from kmerit.genes.genome import Genome
from kmerit.index.building import Reads
from kmerit.index.inputs import Inputs, open_cohort
from kmerit.index.parts import Parts
from kmerit.resources.options import Resources
from kmerit.samples import load_cohort, read_list, read_matrix

_DNA_ONLY = "KMERS FAMILIES READS REFERENCE NAMING GENE_FILES PEAKS genes collapse fasta bed"


@dataclass(frozen=True)
class Features:
    """`only` replaces the families, and a `matrix` replaces DNA. `genome` serves ``burden``."""

    families: list[str]
    lengths: list[int]
    pair_lengths: list[int] | None
    stranded: bool
    only: list[Parsed] | None
    extents: Extents
    budget: int | None
    matrix: Listed | None = None
    genome: Genome | None = None

    @classmethod
    def of(cls, inputs: Inputs, options: Options, genome: Genome | None = None) -> Self:
        stranded, listed = inputs.strandedness(options.stranded), None
        if options.only is not None:
            listed = parse(read_list(options.only), stranded=stranded)
            if not listed:
                raise InputError("--only lists no feature. Give one per line.")
        chosen = cls(
            names(options.features) or ["exact"],
            inputs.lengths(options.k),
            None if options.k is None else lengths(options.k),
            stranded,
            listed,
            Extents.of(options),
            options.budget,
            genome=genome,
        )
        if "burden" in chosen.families and (genome is None or genome.genes is None):
            raise InputError(
                "--features burden is for scan and loci, with a genome's genes from --reference "
                "and --gff."
            )
        if chosen.families != ["exact"] and listed is not None:
            raise InputError("--only lists the features, of any family. Drop --features.")
        if chosen.searched and inputs.saved is not None:
            raise InputError(
                "An index holds exact k-mers only. Drop --features, or give the sequences to "
                f"search for {chosen.searched[0]} features."
            )
        return chosen

    @property
    def searched(self) -> list[str]:
        return [family for family in self.families if family in SEARCHED]

    def burden(self, parts: Parts, analysed: Mask) -> Listed:
        """Per gene, whether each sample has a rare change of one kind in it."""
        assert self.genome is not None
        return burden(self.genome, parts, analysed, parts.resources.n_threads)

    def find(
        self,
        spellings: Sequence[str],
        inputs: Inputs,
        k: int,
        index: Callable[[], Parts],
        analysed: Mask,
    ) -> Bits:
        """The samples of the features of ``--condition``, in no set order."""
        genes = [name for name in spellings if ":" in name]
        words = parse([name for name in spellings if ":" not in name], stranded=self.stranded)
        found = find_listed(words, inputs, k, self.stranded, index)
        if genes and (self.genome is None or self.genome.genes is None):
            raise InputError(f"--condition names {genes[0]}, which needs --reference and --gff.")
        if genes:
            found.append(self.burden(index(), analysed).among(genes, "--condition"))
        bits = np.vstack([pack(np.empty((0, len(analysed)), np.bool_)), *(f.bits for f in found)])
        names = [name for each in found for name in each.names]
        if absent := [name for name, row in zip(names, bits, strict=True) if not row.any()]:
            raise InputError(f"--condition: no sample has {some(absent)}. Check its spelling.")
        return bits


def open_features(
    a: Any, b: Any, options: Options, genome: Genome | None
) -> tuple[Inputs, Features]:
    """The samples of a scan and their features: from DNA, or from ``matrix``."""
    if options.matrix is None:
        inputs = open_cohort(a, b, options)
        return inputs, Features.of(inputs, options, genome)
    if a is not None or b is not None:
        raise InputError("Give sequences or a matrix, not both.")
    if options.samples is None:
        raise InputError("A matrix takes its labels from a table. Give --samples and --label.")
    options.refuse(_DNA_ONLY, "is for DNA, not a matrix")
    resources, matrix = Resources.of(options), read_matrix(options.matrix, compact=True)
    cohort = load_cohort(matrix, samples=options.sample_table, threads=options.threads)
    features = Features(["matrix"], [], None, False, None, Extents(), None, from_matrix(matrix))
    return Inputs(cohort, None, Reads(), resources), features

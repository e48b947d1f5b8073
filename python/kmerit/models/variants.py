"""The effect of each variant of a VCF on a prediction, in a window of the genome around it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from kmerit._errors import InputError, warn
from kmerit._options import Options
from kmerit.files.output import check_files
from kmerit.files.summary import Summary, deliver
from kmerit.files.text import quoted
from kmerit.models._vcf import Variant, Vcf, read_vcf
from kmerit.models.edits import Editor
from kmerit.resources.running import counted
from kmerit.samples.genome import GenomeFile

_KINDS = pl.Schema({"contig": str, "position": int, "id": str, "ref": str, "alt": str})


@dataclass(frozen=True, eq=False)
class Windows:
    """Variants with the genome around them. `texts` hold each REF and a flank on either side."""

    variants: list[Variant]
    texts: list[str]
    size: int

    @classmethod
    def read(cls, vcf: Any, genome: Any, size: int, threads: int) -> Self:
        """Refuse any variant that does not fit the genome."""
        if genome is None:
            raise InputError("Variants need the genome that they were called on. Add --genome.")
        if not size:
            raise InputError("A variant has no interval for --window 0 to keep. Give a length.")
        fasta, listed = GenomeFile(genome, threads), read_vcf(vcf)
        contigs = [variant.contig for variant in listed.variants]
        starts = np.array([variant.position - 1 for variant in listed.variants], dtype=np.int64)
        ends = starts + np.array([len(variant.ref) for variant in listed.variants], dtype=np.int64)
        texts = fasta.fetch(contigs, starts - size // 2, ends + (size - 1) // 2)
        fasta.require(contigs, ends - 1, listed.where)
        # N matches no feature, and keeps a variant in the middle for those tied to a position.
        for row in np.flatnonzero(starts < size // 2):
            texts[row] = "N" * (size // 2 - starts[row]) + texts[row]
        windows = cls(listed.variants, texts, size)
        windows._check_references(listed, fasta.place)
        return windows

    def alleles(self, row: int) -> tuple[str, str]:
        """A spelled variant's window, without it and with it."""
        variant, text, left = self.variants[row], self.texts[row], self.size // 2
        start, end, bases = variant.change()
        first, last = start + 1 - variant.position, left + end + 1 - variant.position
        before = text[first : last + (self.size - 1) // 2]
        return before, before[:left] + bases + before[left + end - start :]

    def _check_references(self, vcf: Vcf, genome: str) -> None:
        left = self.size // 2
        wrong = [
            row
            for row, (variant, text) in enumerate(zip(self.variants, self.texts, strict=True))
            # Callers of structural variants write N for the base before a symbolic allele.
            if not text.startswith(variant.ref, left) and (variant.is_spelled or variant.ref != "N")
        ]
        if wrong:
            variant, lines = self.variants[wrong[0]], {self.variants[row].line for row in wrong}
            found = self.texts[wrong[0]][left : left + len(variant.ref)]
            raise InputError(
                f"{vcf.where(wrong[0])}: REF is {quoted(variant.ref)}, but {genome} has "
                f"{quoted(found)} at position {variant.position} of {quoted(variant.contig)}. "
                f"Rows that differ from the genome: {len(lines):,}. Check that both files are of "
                "one assembly and that POS counts from 1, or remove these rows."
            )


def score_variants(
    editor: Editor, vcf: Any, genome: Any, options: Options
) -> tuple[pl.DataFrame, Windows, Summary]:
    """The result of `Model.predict_variants`, with each row's window and the summary."""
    check_files(options.summary)
    size = editor.length if options.window is None else options.window
    windows = Windows.read(vcf, genome, size, editor.threads)
    if not editor.is_familiar(size):
        warn(
            f"The window has {size:,} bases, and the model was trained on about {editor.length:,}. "
            "Leave out --window, or do not trust the size of the effects."
        )
    table = _effects(editor, windows)
    summary = _summarise(table, size, editor.measure)
    deliver(summary, options.summary)
    return table, windows, summary


def _effects(editor: Editor, windows: Windows) -> pl.DataFrame:
    """A row for each variant, in the order given. One whose bases are unknown gets no `delta`."""
    variants, step = windows.variants, editor.batch_size
    delta, leader = np.full(len(variants), np.nan), np.full(len(variants), -1)
    spelled = [row for row, variant in enumerate(variants) if variant.is_spelled]
    for first in counted(range(0, len(spelled), step), "Scoring variants"):
        rows = spelled[first : first + step]
        delta[rows], leader[rows] = editor.compare(*zip(*map(windows.alleles, rows), strict=True))
    names = [*editor.reader.columns()["feature"], None]
    columns = [
        pl.Series(name, [getattr(v, name) for v in variants], kind) for name, kind in _KINDS.items()
    ]
    features = pl.Series("feature", [names[feature] for feature in leader.tolist()], pl.String)
    deltas = pl.Series("delta", [None if d != d else d for d in delta.tolist()], pl.Float64)
    return pl.DataFrame([*columns, deltas, features])


def _summarise(table: pl.DataFrame, size: int, measure: str) -> Summary:
    """`measure` says what `delta` is the change in."""
    delta = table["delta"].to_numpy()
    raised, lowered = int(np.sum(delta > 0)), int(np.sum(delta < 0))
    unscored = int(np.isnan(delta).sum())
    notes = [
        f"Scored {len(delta) - unscored:,} variant(s), each alone in {size:,} bases of the genome. "
        f"delta is the change in {measure}: {raised:,} raise it and {lowered:,} lower it."
    ]
    if unscored:
        notes.append(
            f"Alleles that name no bases, such as <DEL> or *, have no delta: {unscored:,}."
        )
    counts = {"variants": len(delta), "raised": raised, "lowered": lowered, "unscored": unscored}
    return {**counts, "window": size, "notes": notes}

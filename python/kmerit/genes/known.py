"""The user's lists of changes and of genes that are known already."""

import os
import re
from collections.abc import Sequence
from typing import Any

from kmerit import _core
from kmerit._errors import InputError, warn
from kmerit.files.text import some
from kmerit.genes.genome import Genome
from kmerit.genes.places import Change
from kmerit.samples import is_missing, read_table

_RESIDUES = "ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL TER"
_LETTERS = dict(zip(_RESIDUES.split(), [*"ARNDCQEGHILKMFPSTWYV", "TER"], strict=True))
_THREE_LETTERS = re.compile(rf"({'|'.join(_LETTERS)})(\d+)({'|'.join(_LETTERS)})?(DEL|FS.*|=|)")
_BASE_CHANGE = re.compile(r"(?:[NR]\.|C\.(?=-)|)(-?\d+)([ACGTU])>([ACGTU])")
_SPELLING = re.compile(r"DEL|[A-Z]+[-+]?\d[-+\d]*(_[A-Z]+[-+]?\d[-+\d]*)?[A-Z][A-Z\d]*")
_FRAMESHIFT = re.compile(r"(?<=\d)[A-Z]FS.*")


def _plain(typed: str, gene: str) -> str:
    """A change in kmerit's spelling, in upper case, from the ways in which others spell it."""
    text = typed.upper().translate({0x2212: "-", 0x2013: "-", 32: None, 40: None, 41: None})
    text = text.removeprefix(f"{gene.upper()}_").removeprefix("P.")
    text = text.replace("*", "TER").replace("STOP", "TER")
    if bases := _BASE_CHANGE.fullmatch(text):
        return f"{bases[2]}{bases[1]}{bases[3]}".replace("U", "T")
    if residues := _THREE_LETTERS.fullmatch(text):
        old, position, new, rest = residues.groups()
        new, rest = (old, "") if rest == "=" else (new, rest)
        return f"{_LETTERS[old]}{position}{_LETTERS.get(new, '')}{rest}"
    return text


class KnownChanges:
    """A table with the columns ``gene`` and ``change``."""

    def __init__(self, source: Any, genome: Genome) -> None:
        table = read_table(source, key="gene")
        genes, changes = table.column("gene"), table.column("change")
        own = (table.header("gene"), table.header("change"))
        others = [
            cells for at, cells in zip(table.headers, table.cells, strict=True) if at not in own
        ]
        self._facts: dict[tuple[str, str], list[str]] = {}
        unread = []
        for gene, change, *cells in zip(genes, changes, *others, strict=True):
            if not _SPELLING.fullmatch(plain := _plain(change, gene)):
                unread.append(change)
            fact = "; ".join(cell for cell in cells if not is_missing(cell)) or change
            self._facts.setdefault((gene.casefold(), plain), []).append(fact)

        annotated = {key for gene in genome.numbered for key in gene.spellings()}
        absent = [gene for gene in dict.fromkeys(genes) if gene.casefold() not in annotated]
        if len(absent) == len(set(genes)):
            raise InputError(
                f"{table.place}: the reference has none of its genes ({some(absent) or 'none'}). "
                f"Name them as it does: {some(filter(None, (g.name for g in genome.numbered)))}."
            )
        if absent:
            warn(f"{table.place}: the reference lacks some of its genes: {some(absent)}.")
        if unread:
            warn(
                f"{table.place}: some changes can match nothing: {some(unread)}. "
                "Spell them as S91F, C-15T or V27del are."
            )

    def about(self, changes: Sequence[Change]) -> str | None:
        """The other cells of the rows that match any of `changes`."""
        facts = [
            fact
            for change in changes
            for gene in sorted(change.gene.spellings())
            # A table may give a frameshift by its position alone.
            for name in (change.name.upper(), _FRAMESHIFT.sub("FS", change.name.upper()))
            for fact in self._facts.get((gene, name), ())
        ]
        return " | ".join(dict.fromkeys(facts)) or None


class KnownGenes:
    """A FASTA with a gene in each record."""

    def __init__(self, path: Any, threads: int) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError("known_genes must be the path of one FASTA file.")
        records = _core.Samples.from_records(path, threads)
        self._names, self._threads = records.names(), threads
        self._core = _core.Genome(records, [], threads)

    def match(self, features: Sequence[str], around: Sequence[str]) -> list[str | None]:
        """The record of each feature. `around` has its element, or is empty."""
        found = self._core.best_records(list(zip(features, around, strict=True)), self._threads)
        return [None if record is None else self._names[record] for record in found]

"""A gene of a reference."""

import re
from dataclasses import dataclass
from typing import Literal

Span = tuple[int, int]

_COPY_NUMBER = re.compile(r"_\d{1,3}$")
_UNKNOWN_PRODUCT = re.compile(r"hypothetical|uncharacteri[sz]ed|unknown", re.IGNORECASE)


@dataclass(frozen=True)
class Gene:
    """Positions count from 0, ends are exclusive, and both may pass a circular contig's end.

    Attributes
    ----------
    names : tuple of str
        Symbol, locus tag, ID and synonyms. The first goes in the column ``gene``.
    line : int
        Its line in a GFF, or its number among the features of a GenBank file.
    parts : tuple of spans
        What is translated, or else transcribed, in the order of reading.
    code : str or None
        NCBI's number for its genetic code. None for an RNA or a pseudogene.
    is_doubtful : bool
        It has no CDS row, so it is translated only if it reads as a whole protein.
    """

    contig: str
    start: int
    end: int
    reverse: bool
    names: tuple[str, ...]
    product: str | None
    kind: Literal["coding", "RNA"]
    line: int
    symbol: str | None = None
    parts: tuple[Span, ...] = ()
    code: str | None = None
    is_doubtful: bool = False

    @property
    def name(self) -> str | None:
        return self.names[0] if self.names else None

    @property
    def title(self) -> str | None:
        """What a reader is shown: the symbol, or else the product, or else the locus tag."""
        if self.symbol or not self.product:
            return self.symbol or self.name
        is_vague = self.name and _UNKNOWN_PRODUCT.search(self.product)
        return f"{self.product} {self.name}" if is_vague else self.product

    def spellings(self) -> set[str]:
        """What a user may call it, case-folded. Prokka writes two copies as abcA_1 and abcA_2."""
        plain = self.symbol and _COPY_NUMBER.sub("", self.symbol)
        return {name.casefold() for name in (*self.names, plain, self.product) if name}

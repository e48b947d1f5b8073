"""One self-contained HTML page: notes, plots, tables and the run's settings."""

import base64
import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from kmerit import _core
from kmerit._bits import Mask
from kmerit._errors import Caveats, InputError
from kmerit._options import Options, Takes
from kmerit.files.output import check_output
from kmerit.files.writing import replacing
from kmerit.report._drawing import shortened
from kmerit.report._tables import Table
from kmerit.report._tree import Tree, draw_tree
from kmerit.samples import Classes, Quantity

# Options that cannot change a result are left out, so that equal results make equal pages.
_UNLISTED = frozenset(
    {"threads", "memory", "temp_dir", "scheduler", "client", "details"}
    | {"output", "summary", "report", "fasta", "bed", "meme", "homer", "predictions"}
    | {"members", "by_gene", "extended_fasta"}
)
_INPUTS = {"a": "input", "b": "second input"}
_LISTED_VALUES = 12


@dataclass(frozen=True)
class Plot:
    """A figure as an image, in which no text of a user's can become markup."""

    title: str
    caption: str
    svg: str

    @classmethod
    def of(cls, title: str, figure: Figure, caption: str) -> "Plot":
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None})
        return cls(title, caption, base64.b64encode(buffer.getvalue()).decode())


@dataclass
class Section:
    """Sentences, plots and tables, in the order shown."""

    title: str | None = None
    parts: list[str | Plot | Table] = field(default_factory=list)


@contextmanager
def page_style() -> Iterator[None]:
    """Draw the same page whatever the user's matplotlib settings are."""
    svg = {"svg.fonttype": "none", "svg.hashsalt": "kmerit"}
    with matplotlib.style.context(["default", svg]), warnings.catch_warnings():
        # The browser draws the text, with fonts that matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


class Page:
    """The page that ``report`` names. Make it before the work, so that a refusal comes first."""

    def __init__(self, command: Takes, a: Any, b: Any, options: Options) -> None:
        path = options.report
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"report must be the name of a file to write, got {path!r}.")
        # The ending also keeps `--report A.fa B.fa` from writing over an input.
        if not os.fspath(path).lower().endswith((".html", ".htm")):
            raise InputError(f"{path}: a report is a web page. Give a name that ends in .html.")
        check_output(path, table=False)
        self._path, self._caveats = path, Caveats()
        self._tree = None if options.tree is None else Tree.read(options.tree)
        self._chosen: dict[str, str] = {}
        self._defaults: dict[str, str] = {}
        given = {"a": a, "b": b, **options.given}
        for name, default in {"a": None, "b": None, **command.defaults}.items():
            value = given.get(name, default)
            if name not in _UNLISTED and value is not None:
                text = _setting(value, is_input=name in _INPUTS)
                home = self._defaults if text == _setting(default) else self._chosen
                home[_INPUTS.get(name, name.replace("_", "-"))] = text

    def check_tree(self, names: Sequence[str], analysed: Mask) -> None:
        """Refuse, before the work, a ``tree`` of other samples."""
        if self._tree is not None:
            self._tree.samples(names, analysed)

    def _tree_plot(
        self,
        names: Sequence[str],
        phenotype: Classes | Quantity,
        present: Mask,
        titles: Sequence[str],
    ) -> list[Plot]:
        """The figure of ``tree``, if one was given. `present` has a row for each of `titles`."""
        if self._tree is None:
            return []
        count = int((self._tree.samples(names, phenotype.analysed) >= 0).sum())
        caption = (
            f"The tree has {count:,} of the {phenotype.total:,} labelled samples. Black marks "
            "a feature. One that follows the label in several branches is good evidence; one "
            "confined to a single branch cannot be told from its lineage."
        )
        return [
            Plot.of("The tree", draw_tree(self._tree, names, phenotype, present, titles), caption)
        ]

    def _write(
        self, command: str, label: str | None, notes: Sequence[str], sections: Sequence[Section]
    ) -> None:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("kmerit.report", "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        text = templates.get_template("page.html").render(
            title=f"kmerit {command}: {label}" if label else f"kmerit {command}",
            version=_core.__version__,
            notes=notes,
            caveats=self._caveats.messages,
            sections=sections,
            chosen=self._chosen,
            defaults=self._defaults,
        )
        with replacing(self._path) as temporary:
            temporary.write_text(text, encoding="utf-8", errors="replace")


def _setting(value: object, *, is_input: bool = False) -> str:
    """An option as it would be typed. Data in memory is named, not copied."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str | os.PathLike):
        return shortened(os.fspath(value), 200)
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    if isinstance(value, list | tuple | range):
        if is_input or len(value) > _LISTED_VALUES:
            return f"a list of {len(value):,}"
        return ", ".join(map(_setting, value))
    return f"{type(value).__name__} in memory"

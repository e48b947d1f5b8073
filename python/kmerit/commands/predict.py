"""`kmerit predict`: samples or variants, and the page that shows what the predictions rest on."""

import os
from typing import Any

import polars as pl

from kmerit._errors import InputError
from kmerit._options import Options, Takes
from kmerit._options.commands import PREDICT, PREDICT_VARIANTS
from kmerit.files.summary import Summary
from kmerit.models.model import Model
from kmerit.models.variants import score_variants

_SAMPLES = Takes(" ".join([*PREDICT.defaults, "report"]))
_VARIANTS = Takes(" ".join([*PREDICT_VARIANTS.defaults, "vcf genome report"]))


def predict(model: Model, inputs: tuple[str, ...], summary: Summary, **given: Any) -> pl.DataFrame:
    """`given` has the options of `Model.predict` or of `predict_variants`, and ``report``."""
    if "vcf" in given:
        return _variants(model, inputs, summary, given)
    if "report" not in given:
        return model.predict(*inputs, summary=summary, **given)
    from kmerit.report.variant_page import MOST_SEQUENCES, VariantPage

    options = _SAMPLES.options(**given)
    page, editor = VariantPage(_SAMPLES, None, None, options), model._editor(options)
    if any(path == "-" or _is_pipe(path) for path in inputs):
        raise InputError("--report reads the sequences twice, which a pipe forbids. Give a file.")
    del given["report"]
    table = model.predict(*inputs, summary=summary, **given)
    sequences = model._first_sequences(inputs, options, MOST_SEQUENCES)
    page.write_sequences(editor, table, sequences, summary)
    return table


def _variants(
    model: Model, inputs: tuple[str, ...], summary: Summary, given: dict[str, Any]
) -> pl.DataFrame:
    if inputs:
        raise InputError("Give sequences or --vcf, not both. The variants' genome is --genome.")
    others = " ".join(name for name in given if name not in _VARIANTS.defaults)
    Options(given=given).refuse(others, "does not apply to --vcf")
    options = _VARIANTS.options(**given, summary=summary)
    if options.report is not None:
        from kmerit.report.variant_page import VariantPage

        page = VariantPage(_VARIANTS, None, None, options)
    editor = model._editor(options)
    table, windows, _ = score_variants(editor, options.vcf, options.genome, options)
    if options.report is not None:
        page.write_variants(editor, table, windows, summary)
    return table


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))

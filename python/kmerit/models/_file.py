"""The model file: a zip archive of ``model.json`` and NumPy arrays. Nothing in it is run.

In the JSON, ``{"array": NAME}`` stands for the archive's member NAME.
"""

import io
import json
import tokenize
import zipfile
import zlib
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from kmerit._errors import InputError
from kmerit._options.checks import probability
from kmerit.files.stored import has_type, require, require_types
from kmerit.files.writing import PathLike, replacing
from kmerit.index.building import Reads
from kmerit.models._readers import Columns, Kmers, Words
from kmerit.models._rules import CategoryRule, ForestRule, LinearRule, LogOddsRule, OneRule, Rule
from kmerit.models._sites import Sites
from kmerit.models.outcomes import Amount, OneOfMany, Outcome, TwoClasses
from kmerit.models.settings import decision
from kmerit.samples import Scale
from kmerit.samples.covariates import Covariate

FORMAT = "kmerit-model"
VERSION = 2

_HEADER = "model.json"
_READERS = {"kmers": Kmers, "words": Words, "columns": Columns}
_RULES = {"bayes": LogOddsRule, "ridge": LinearRule, "enet": LinearRule, "forest": ForestRule}
# What zipfile, json, NumPy and the constructors raise on bytes that are not as they were written.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(KeyError, TypeError, ValueError, AttributeError, OverflowError),
    *(SyntaxError, tokenize.TokenError),
)


def write_model(model: dict[str, Any], path: PathLike) -> None:
    """Write the fields of a `Model`."""
    members: dict[str, bytes] = {}

    def stored(folder: str, values: dict[str, Any]) -> dict[str, Any]:
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                np.save(buffer := io.BytesIO(), value, allow_pickle=False)
                members[f"{folder}/{name}.npy"] = buffer.getvalue()
                values = {**values, name: {"array": f"{folder}/{name}.npy"}}
        return values

    reader, rule, outcome = model["_reader"], model["_rule"], model["_outcome"]
    kind = next(name for name, each in _READERS.items() if isinstance(reader, each))
    features = _fields(reader)
    sites = features.pop("sites", None)
    if isinstance(rule, CategoryRule):
        rules = [
            stored(f"rule/{number}", {**_fields(own), "features": taken})
            for number, (own, taken) in enumerate(zip(rule.rules, rule.features, strict=True))
        ]
    header = {
        "format": FORMAT,
        "version": VERSION,
        "method": model["method"],
        "label": model["label"],
        "label_type": outcome.label_type,
        "outcome": asdict(outcome),
        **_fields(model["_decision"]),
        **_fields(model["_reads"]),
        "per_file": model["_per_file"],
        "covariates": [_fields(covariate) for covariate in model["_covariates"]],
        "kind": kind,
        "features": stored("features", features),
        "sites": sites and stored("sites", _fields(sites)),
        "places": model["_places"],
        "rule": rules if isinstance(rule, CategoryRule) else stored("rule", _fields(rule)),
        "counts": stored("counts", model["_counts"]),
        "tables": model["_tables"],
        "summary": model["summary"],
    }
    text = json.dumps(header, indent=1, allow_nan=False, default=lambda number: number.item())
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in {_HEADER: text.encode(), **members}.items():
            # A ZipInfo has a fixed date, so equal models make equal files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


def read_model(path: PathLike) -> dict[str, Any]:
    """Read and check the fields of a `Model`."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(
            f"{path}: cannot read the model: {error.strerror}. Check the path."
        ) from None
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            header = json.loads(archive.read(_HEADER))
            require(header["format"] == FORMAT and header["version"] >= 1)
            if header["version"] <= VERSION:
                return _model(header if header["version"] > 1 else _upgraded(header), archive)
    except _DAMAGE as error:
        raise InputError(
            f"{path}: this is not a kmerit model, or it is damaged or cut short. "
            "Give a file written by kmerit train, or train the model again."
        ) from error
    raise InputError(
        f"{path}: this model has format version {header['version']}, which is newer than the "
        f"version {VERSION} that this kmerit reads. Upgrade kmerit."
    )


def _upgraded(header: dict[str, Any]) -> dict[str, Any]:
    """A header of version 1 as version 2 has it."""
    outcome = {"names": header["classes"], "frequency": header["frequency"], "threshold": None}
    outcome |= {"values_a": [], "values_b": []}
    return header | {"label_type": "classes", "outcome": outcome, "sites": None, "places": {}}


def _model(header: dict[str, Any], archive: zipfile.ZipFile) -> dict[str, Any]:
    def restored(values: dict[str, Any]) -> dict[str, Any]:
        return {
            name: _array(archive.read(value["array"])) if isinstance(value, dict) else value
            for name, value in values.items()
        }

    sites = {} if header["sites"] is None else {"sites": Sites(**restored(header["sites"]))}
    reader = _READERS[header["kind"]](**restored(header["features"]), **sites)
    outcome, counts = _outcome(header["label_type"], header["outcome"]), restored(header["counts"])
    covariates = [Covariate(**covariate) for covariate in header["covariates"]]
    rule: Rule
    if isinstance(outcome, OneOfMany):
        stored = [restored(each) for each in header["rule"]]
        taken = [each.pop("features") for each in stored]
        rules = [_RULES[header["method"]](**each) for each in stored]
        rule = CategoryRule(rules, taken)
        require(len(rules) == len(outcome.names) > 1)
    else:
        rule = _RULES[header["method"]](**restored(header["rule"]))
        rules, taken = [rule], [np.arange(len(reader))]
    require_types(reader, *sites.values(), outcome, *rules, *covariates)
    for own, features in zip(rules, taken, strict=True):
        require(features.dtype.kind == "i" and ((features >= 0) & (features < len(reader))).all())
        _require_rule(own, len(features), covariates, outcome)
    require(has_type(header["label"], str | None) and has_type(header["per_file"], bool | None))
    require(all(isinstance(table, dict) for table in header["tables"].values()))
    require(all(isinstance(each, np.ndarray) for each in counts.values()))
    _require_fitting(reader)
    require(all(len(each) == sum(map(len, taken)) for each in counts.values()))
    require(
        all(len(each) == len(reader) for each in (reader.columns() | header["places"]).values())
    )
    for cells in header["places"].values():
        require(has_type(cells, list[str | None]) or all(type(c) is int for c in cells if c))
    return {
        **{name: header[name] for name in ("method", "label", "summary")},
        **{f"_{name}": header[name] for name in ("per_file", "tables", "places")},
        "classes": tuple(outcome.names),
        "_outcome": outcome,
        "_reader": reader,
        "_rule": rule,
        "_decision": decision(header["prevalence"], header["stop_at"]),
        "_covariates": covariates,
        "_reads": Reads(header["min_quality"], header["min_depth"]),
        "_counts": counts,
    }


def _outcome(label_type: str, stored: dict[str, Any]) -> Outcome:
    if label_type == "classes":
        probability("frequency", float(stored["frequency"]))
        require(len(stored["names"]) == 2)
        return TwoClasses(**stored)
    if label_type == "categories":
        return OneOfMany(**stored)
    own = stored["scale"]
    scale = Scale(**own | {"values": tuple(own["values"]), "counts": tuple(own["counts"])})
    require(label_type == "quantity" and scale.transform in ("none", "log2", "rank"))
    require(has_type(own["values"], list[float]) and has_type(own["counts"], list[int]))
    require(len(scale.values) == len(scale.counts) >= (scale.transform == "rank"))
    require(len(stored["knots"]) == len(stored["below"]) == len(stored["above"]) > 0)
    stored["scale"] = scale
    return Amount(**stored)


def _require_rule(rule: OneRule, width: int, covariates: list[Covariate], outcome: Outcome) -> None:
    require(all(len(each) == width for each in rule.columns().values()))
    if isinstance(rule, LinearRule):
        require(len(rule.effects) == sum(len(covariate.terms) for covariate in covariates))
    if isinstance(rule, ForestRule):
        require(len(rule.span or ()) == 2 * isinstance(outcome, Amount))


def _require_fitting(reader: Kmers | Words | Columns) -> None:
    if isinstance(reader, Columns):
        require(len(reader) == len(reader.mean) == len(reader.spread))
        return
    require(reader.lengths is None or len(reader.lengths) == 2)
    if isinstance(reader, Kmers):
        require(len(reader) == len(np.unique(reader.owners)))
        require(all(kmer.isascii() for own in reader.probes for kmer in own))
        if (sites := reader.sites) is not None:
            require(
                len({len(x) for x in (sites.starts, sites.owners, sites.sizes, sites.frequencies)})
                == 1
            )
            for places, size in (
                (sites.members, len(sites.kmers)),
                (sites.starts, len(sites.members)),
                (sites.owners, len(reader)),
            ):
                require(((places >= 0) & (places < size)).all())


def _array(content: bytes) -> Any:
    array = np.load(io.BytesIO(content), allow_pickle=False)
    require(array.ndim == 1 and np.isfinite(array).all())
    return array


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}

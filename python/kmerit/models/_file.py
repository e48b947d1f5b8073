"""The model file: a zip archive of ``model.json`` and NumPy arrays. Nothing in it is run.

In the JSON, ``{"array": NAME}`` stands for the archive's member NAME.
"""

import io
import json
import tokenize
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from kmerit._errors import InputError
from kmerit._options.checks import probability
from kmerit.files.stored import has_type, require, require_types
from kmerit.files.writing import PathLike, replacing
from kmerit.index.building import Reads
from kmerit.models._readers import Columns, Kmers, Words
from kmerit.models._rules import ForestRule, LinearRule, LogOddsRule
from kmerit.models.settings import decision
from kmerit.samples.covariates import Covariate

FORMAT = "kmerit-model"
VERSION = 1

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

    kind = next(name for name, reader in _READERS.items() if isinstance(model["_reader"], reader))
    header = {
        "format": FORMAT,
        "version": VERSION,
        "method": model["method"],
        "label": model["label"],
        "classes": model["classes"],
        "frequency": model["_frequency"],
        **_fields(model["_decision"]),
        **_fields(model["_reads"]),
        "per_file": model["_per_file"],
        "covariates": [_fields(covariate) for covariate in model["_covariates"]],
        "kind": kind,
        "features": stored("features", _fields(model["_reader"])),
        "rule": stored("rule", _fields(model["_rule"])),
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
                return _model(header, archive)
    except _DAMAGE as error:
        raise InputError(
            f"{path}: this is not a kmerit model, or it is damaged or cut short. "
            "Give a file written by kmerit train, or train the model again."
        ) from error
    raise InputError(
        f"{path}: this model has format version {header['version']}, which is newer than the "
        f"version {VERSION} that this kmerit reads. Upgrade kmerit."
    )


def _model(header: dict[str, Any], archive: zipfile.ZipFile) -> dict[str, Any]:
    def restored(values: dict[str, Any]) -> dict[str, Any]:
        return {
            name: _array(archive.read(value["array"])) if isinstance(value, dict) else value
            for name, value in values.items()
        }

    reader = _READERS[header["kind"]](**restored(header["features"]))
    rule = _RULES[header["method"]](**restored(header["rule"]))
    counts = restored(header["counts"])
    covariates = [Covariate(**covariate) for covariate in header["covariates"]]
    name_a, name_b = header["classes"]
    require_types(reader, rule, *covariates)
    require(has_type(header["classes"], list[str]) and has_type(header["frequency"], float))
    require(has_type(header["label"], str | None) and has_type(header["per_file"], bool | None))
    require(all(isinstance(table, dict) for table in header["tables"].values()))
    require(all(isinstance(each, np.ndarray) for each in counts.values()))
    _require_fitting(reader)
    probability("frequency", float(header["frequency"]))
    columns = {**reader.columns(), **rule.columns(), **counts}
    require(all(len(each) == len(reader) for each in columns.values()))
    if isinstance(rule, LinearRule):
        require(len(rule.effects) == sum(len(covariate.terms) for covariate in covariates))
    return {
        **{name: header[name] for name in ("method", "label", "summary")},
        **{f"_{name}": header[name] for name in ("frequency", "per_file", "tables")},
        "classes": (name_a, name_b),
        "_reader": reader,
        "_rule": rule,
        "_decision": decision(header["prevalence"], header["stop_at"]),
        "_covariates": covariates,
        "_reads": Reads(header["min_quality"], header["min_depth"]),
        "_counts": counts,
    }


def _require_fitting(reader: Kmers | Words | Columns) -> None:
    if isinstance(reader, Columns):
        require(len(reader) == len(reader.mean) == len(reader.spread))
        return
    require(reader.lengths is None or len(reader.lengths) == 2)
    if isinstance(reader, Kmers):
        require(len(reader) == len(np.unique(reader.owners)))
        require(all(marker.isascii() for marker in reader.markers))


def _array(content: bytes) -> Any:
    array = np.load(io.BytesIO(content), allow_pickle=False)
    require(array.ndim == 1 and np.isfinite(array).all())
    return array


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}

"""The manifest of a sharded index (`docs/reference/manifest-format.md`), and joining shards."""

import json
import os
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, NamedTuple

from kmerit import _core
from kmerit._errors import InputError
from kmerit._options.checks import whole
from kmerit.files.stored import require, require_types
from kmerit.files.writing import PathLike, replacing

MAGIC = b"kmerit manifest "
VERSION = 1
MAX_SHARDS = 65_536

_ALIGN = 8
_CHECKSUM_BYTES = 4
_COPY_BYTES = 1 << 20


class Shard(NamedTuple):
    """Share `number`, counted from 1, of `total` equal shares of k-mer space."""

    number: int
    total: int

    @classmethod
    def parse(cls, shard: object) -> "Shard":
        if isinstance(shard, str) and (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard)):
            shard = int(match[1]), int(match[2])
        if not isinstance(shard, tuple | list) or len(shard) != 2:
            raise InputError(f"shard must be I/N, such as 2/8, got {shard!r}.")
        total = whole("The N of shard I/N", shard[1], 1, MAX_SHARDS)
        return cls(whole("The I of shard I/N", shard[0], 1, total), total)

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


WHOLE = Shard(1, 1)


@dataclass(frozen=True)
class Part:
    """Where an index lies within a file. `checksum` is its last bytes, in hex."""

    file: Path
    offset: int
    bytes: int
    checksum: str
    kmers: int
    scan_bytes: int

    @classmethod
    def of_file(cls, file: Path, kmers: int, scan_bytes: int) -> "Part":
        part = cls(file, 0, file.stat().st_size, "", kmers, scan_bytes)
        with file.open("rb") as opened:
            return replace(part, checksum=part._checksum_in(opened))

    def _checksum_in(self, file: IO[Any]) -> str:
        file.seek(self.offset + self.bytes - _CHECKSUM_BYTES)
        return str(file.read(_CHECKSUM_BYTES).hex())

    def place(self) -> tuple[Path, int, int]:
        """Where it lies, after checking that it still does."""
        try:
            with self.file.open("rb") as file:
                is_there = self._checksum_in(file) == self.checksum
        except OSError as error:
            raise InputError(
                f"{self.file}: cannot open this shard of the index: {error.strerror}. Keep shards "
                "with their manifest, on a file system that any workers share."
            ) from None
        if not is_there:
            raise InputError(
                f"{self.file}: it is truncated, or has changed since its manifest was written. "
                "Copy it again, or run `kmerit merge` again."
            )
        return self.file, self.offset, self.bytes

    def open(self) -> _core.Index:
        return _core.open_part(self.place())

    def copy_to(self, out: IO[Any]) -> None:
        with self.place()[0].open("rb") as file:
            file.seek(self.offset)
            for start in range(0, self.bytes, _COPY_BYTES):
                out.write(file.read(min(_COPY_BYTES, self.bytes - start)))
        out.write(b"\0" * (-self.bytes % _ALIGN))


@dataclass(frozen=True)
class Manifest:
    """An index's samples and parts. `letters`, `kmers` and `depths` have a number per sample."""

    k: int
    stranded: bool
    samples: list[str]
    letters: list[int]
    kmers: list[int]
    depths: list[int]
    parts: list[Part]
    shard: Shard = WHOLE
    digest: int = 0

    @classmethod
    def read(cls, path: PathLike) -> "Manifest":
        own = Path(path).resolve()
        with own.open("rb") as file:
            head, body, start = file.readline(64), file.readline(), file.tell()
        version = re.match(rb"\d+", head.removeprefix(MAGIC))
        if version and int(version[0]) > VERSION:
            raise InputError(
                f"{path}: the manifest has format version {int(version[0])} and this kmerit reads "
                f"up to {VERSION}. Upgrade kmerit."
            )
        try:
            require(head == _head(body))
            manifest = cls._from_json(json.loads(body), own, start)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise InputError(
                f"{path}: the index's manifest is truncated, damaged or edited. Copy it again, or "
                "make it again with `kmerit merge` or `kmerit index`."
            ) from error
        for part in manifest.parts:
            part.place()
        return manifest

    @classmethod
    def _from_json(cls, fields: Any, own: Path, start: int) -> "Manifest":
        parts = [
            Part(**part | {"file": own, "offset": start + part["offset"]})
            if part["file"] is None
            else Part(**part | {"file": own.parent / part["file"]})
            for part in fields["parts"]
        ]
        self = cls(**fields | {"parts": parts, "shard": Shard.parse(fields["shard"])})
        require_types(self, *parts)
        require(parts and 1 <= self.k <= _core.MAX_K and max(self.depths) < 2**32)
        require(len(self.samples) == len(self.letters) == len(self.kmers) == len(self.depths))
        for part in parts:
            require(part.offset + part.bytes < 2**63 and b"\0" not in os.fsencode(part.file))
        return self

    def write(self, path: PathLike, *, embed: bool) -> None:
        """With `embed` the parts are copied in; without, they are referred to."""
        folder, entries, offset = Path(path).resolve().parent, [], 0
        for part in self.parts:
            if embed:
                entries.append(vars(part) | {"file": None, "offset": offset})
                offset += part.bytes + -part.bytes % _ALIGN
            else:
                entries.append(vars(part) | {"file": os.path.relpath(part.file, folder)})
        body = json.dumps(vars(self) | {"parts": entries}).encode()
        body += b" " * (-(len(_head(b"")) + len(body) + 1) % _ALIGN) + b"\n"
        with replacing(path) as temporary, temporary.open("wb") as file:
            file.write(_head(body) + body)
            for part in self.parts if embed else []:
                part.copy_to(file)


def _head(body: bytes) -> bytes:
    return MAGIC + b"%d %08x\n" % (VERSION, zlib.crc32(body))


def is_manifest(path: PathLike) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


_MUST_MATCH = {
    "k": "k",
    "stranded": "--stranded",
    "samples": "samples, or their order",
    "letters": "sequences",
    "digest": "sequences, or --min-quality",
    "depths": "--min-depth",
}


def merged(paths: Iterable[PathLike], output: PathLike) -> Manifest:
    """The manifest of all the shards at `paths`, to be written at `output`."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not paths:
        raise InputError("There are no shards to merge. Make them with `kmerit index --shard I/N`.")
    first = _read_shard(paths[0], output)
    found: dict[int, tuple[PathLike, list[Part]]] = {}
    kmers = [0] * len(first.samples)
    for path in paths:
        shard = _read_shard(path, output)
        differences = [
            what for name, what in _MUST_MATCH.items() if vars(shard)[name] != vars(first)[name]
        ]
        if shard.shard.total != first.shard.total:
            differences.insert(0, f"the number of shards ({shard.shard} and {first.shard})")
        if differences:
            raise InputError(
                f"{path} and {paths[0]} differ in {differences[0]}. Make every shard from the same "
                "inputs, with the same options."
            )
        if shard.shard.number in found:
            raise InputError(
                f"{found[shard.shard.number][0]} and {path} are both shard {shard.shard}. Give "
                "each shard once."
            )
        found[shard.shard.number] = path, shard.parts
        kmers = [total + more for total, more in zip(kmers, shard.kmers, strict=True)]
    total = first.shard.total
    if missing := [number for number in range(1, total + 1) if number not in found]:
        others = f", and {len(missing) - 1:,} more" if len(missing) > 1 else ""
        raise InputError(
            f"Shard {missing[0]}/{total} is missing{others}. Make it with `kmerit index --shard "
            f"{missing[0]}/{total}`, and give all {total:,}."
        )
    parts = [part for number in sorted(found) for part in found[number][1]]
    return replace(first, kmers=kmers, parts=parts, shard=WHOLE)


def _read_shard(path: PathLike, output: PathLike) -> Manifest:
    if not isinstance(path, str | os.PathLike):
        raise InputError("Shards are merged as files. Save each one, and give the paths.")
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file. Check the path.")
    if not is_manifest(path):
        raise InputError(
            f"{path}: this is not a shard. Make shards with `kmerit index --shard I/N`; to join "
            "indexes of different samples, use `kmerit index --append`."
        )
    shard = Manifest.read(path)
    if Path(output).resolve() in {Path(path).resolve(), *(p.file.resolve() for p in shard.parts)}:
        raise InputError(f"{output}: it is one of the shards. Give the manifest another name.")
    return shard

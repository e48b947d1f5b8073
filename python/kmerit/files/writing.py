"""Writing files so that a failure loses nothing."""

import gzip
import io
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from kmerit._errors import InputError
from kmerit._options.checks import PathLike as PathLike


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary name beside `path`, which becomes `path` if the block succeeds."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file() and not target.is_dir():
            yield target  # A pipe or a device such as /dev/stdout must not be renamed over.
            return
        target = target.resolve()
        temporary = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
        try:
            yield temporary
            with temporary.open("rb") as written:
                os.fsync(written.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"{path}: cannot write it: {error.strerror or error}. "
            "Check that the folder exists, is writable and has room."
        ) from error


@contextmanager
def writing(path: PathLike | None, *, zipped: bool = False) -> Iterator[IO[bytes]]:
    """Open `path` as `replacing` does, gzipped if it ends in ``.gz``. None is standard output."""
    if path is None or os.fspath(path) in ("-", "/dev/stdout"):
        with _standard_output() as file:
            yield file
        return
    with replacing(path) as temporary, temporary.open("wb") as file:
        if zipped or os.fspath(path).lower().endswith(".gz"):
            # No name or time in the header: equal results make equal files.
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
                yield cast(IO[bytes], packed)
        else:
            yield file


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    """With a buffer of its own. Under ``python -u`` a write can stop short and not fail."""
    try:
        sys.stdout.flush()
        if isinstance(sys.stdout.buffer, io.FileIO | io.BufferedWriter):
            with open(sys.stdout.fileno(), "wb", closefd=False) as file:
                yield file
        else:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"standard output: cannot write it: {error.strerror or error}. What it holds is cut "
            "short. Make room, and run the command again."
        ) from error

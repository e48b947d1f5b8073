"""The memory budget: a promise about the peak of the whole process."""

import math
import mmap
import os
import re
import sys
from dataclasses import dataclass
from importlib import import_module
from numbers import Integral
from pathlib import Path

from kmerit import _core
from kmerit._errors import InputError

MB = 1 << 20

# For code that is loaded after the room is measured, and for the allocator's slack.
_RESERVE = 44 * MB
_LEAST_ROOM = 32 * MB
# Enough to hold a bacterial genome whole. One that is streamed is not matched, which is far slower.
_ROOM_PER_THREAD = 64 * MB
# A sample's name and counts, in Rust and in Python.
_BYTES_PER_SAMPLE = 300
# Of the machine's memory, the rest is left to the system and to other programs.
_DEFAULT_SHARE = 0.8

_SIZE = re.compile(r"\s*(\d{1,20}(?:\.\d{1,9})?)\s*(?:([kmgt])(?:i?b)?|b)?\s*", re.IGNORECASE)


def parse_size(size: object) -> int:
    """Read ``memory``. Units are powers of 1,024, as they are for SLURM."""
    if isinstance(size, Integral):
        return int(size)
    match = _SIZE.fullmatch(size) if isinstance(size, str) else None
    if not match:
        raise InputError(f"memory must be a size such as 500M or 2G, got {size!r}.")
    return int(float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower()))


def spell_size(size: int) -> str:
    """A value of ``--memory`` that is at least `size`."""
    megabytes = math.ceil(size / MB)
    return f"{megabytes}M" if megabytes < 10_240 else f"{math.ceil(megabytes / 1024)}G"


def threads_within(room: int, threads: int) -> int:
    return max(1, min(threads, room // _ROOM_PER_THREAD))


@dataclass(frozen=True)
class Budget:
    """`limit` is the user's figure. Without one the machine's applies, and refuses nothing."""

    limit: int | None = None

    @classmethod
    def of(cls, memory: str | int | None) -> "Budget":
        if memory is None:
            return cls()
        budget = cls(parse_size(memory))
        # Another thread may be loading it, and the room must not depend on how far that has got.
        import_module("polars")
        # Twice the least, so that opening the inputs does not lead to a second refusal.
        budget.require(2 * _LEAST_ROOM, "kmerit")
        return budget

    def free(self) -> int:
        """The bytes that work may take now."""
        _core.release_memory()
        limit = int(machine_limit() * _DEFAULT_SHARE) if self.limit is None else self.limit
        return limit - resident() - _RESERVE

    def require(self, size: int, what: str, otherwise: str = "") -> None:
        """Refuse to go on unless `size` more bytes fit. `otherwise` is a second remedy."""
        if self.limit is None or (short := size - self.free()) <= 0:
            return
        # Rounded well up, since the process's own size varies a little between runs.
        least = (self.limit + short + 2 * MB) // (8 * MB) * 8 * MB + 8 * MB
        given = f"{self.limit} bytes" if self.limit < MB else spell_size(self.limit)
        raise InputError(
            f"{what} does not fit in --memory {given}. The least that would work is "
            f"--memory {spell_size(least)}{otherwise and '; or '}{otherwise}."
        )

    def room(self, n_samples: int = 0) -> int:
        """The bytes for working on the k-mers of so many samples."""
        held = n_samples * _BYTES_PER_SAMPLE
        self.require(held + _LEAST_ROOM, "What is held of the inputs")
        return max(self.free() - held, _LEAST_ROOM)


def resident() -> int:
    """The memory that this process holds. Outside Linux, the most that it has held."""
    if sys.platform == "linux":
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def machine_limit(root: Path = Path("/")) -> int:
    """The machine's memory, or the tightest limit of this process's cgroup and its parents."""
    limits = [os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE]
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, names = "sys/fs/cgroup", ["memory.max", "memory.high"]
        elif "memory" in controllers.split(","):
            mount, names = "sys/fs/cgroup/memory", ["memory.limit_in_bytes"]
        else:
            continue
        own = Path(group.lstrip("/"))
        texts = (_text(root / mount / up / name) for up in (own, *own.parents) for name in names)
        limits += [int(text) for text in texts if text.isdigit()]
    return min(limits)


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""

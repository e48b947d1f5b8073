"""A run's summary: the same facts as JSON for programs and as lines for people."""

import json
from typing import Any

from kmerit.files.writing import PathLike, writing

Summary = dict[str, Any]
"""Facts that JSON can hold. The key ``notes`` holds sentences to show to the user."""

SummaryTarget = PathLike | Summary | None


def deliver(summary: Summary, target: SummaryTarget) -> None:
    """Honour a function's ``summary=`` option: a dict to fill, or a JSON file to write."""
    if isinstance(target, dict):
        target.update(summary)
    elif target is not None:
        text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
        with writing(target) as file:
            file.write(f"{text}\n".encode())

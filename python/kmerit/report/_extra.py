"""Importing this refuses, in plain words, if the extra ``report`` is not installed."""

from importlib.util import find_spec

from kmerit._errors import InputError


class MissingExtraError(InputError, ImportError):
    """Bad input to ``report=``, and a failed import to ``import kmerit.report``."""


if _missing := [name for name in ("matplotlib", "logomaker", "jinja2") if not find_spec(name)]:
    raise MissingExtraError(
        f"Reports and plots need {', '.join(_missing)}. Install the extra: "
        "pip install 'kmerit[report]'."
    )

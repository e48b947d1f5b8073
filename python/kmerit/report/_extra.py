"""Importing this refuses, in plain words, if an extra that reports need is not installed."""

from importlib.util import find_spec

from kmerit._errors import InputError
from kmerit._lazy import check_cpu


class MissingExtraError(InputError, ImportError):
    """Bad input to ``report=``, and a failed import to ``import kmerit.report``."""


if _missing := [name for name in ("matplotlib", "logomaker", "jinja2") if not find_spec(name)]:
    raise MissingExtraError(
        f"Reports and plots need {', '.join(_missing)}. Install kmerit with its report extra, "
        'such as pip install ".[report]" in a clone.'
    )
check_cpu()

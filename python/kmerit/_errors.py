"""The one exception that bad input raises."""


class InputError(ValueError):
    """Input that kmerit cannot use. The message names the place, the cause and the remedy."""

    __module__ = "kmerit"

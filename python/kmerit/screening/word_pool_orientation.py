"""Whether a quantity depends on the direction in which its sequences are written.

A probe is tied to its array by one end, and a reporter's insert faces its gene. A peak has no
direction: each might as well have been written as its reverse complement.
"""

from statistics import NormalDist

import numpy as np

from kmerit._bits import Floats, Values

TELLING_WORDS = 100
"""How many of the best words have their effects removed before the test."""

_FALSE_ALARMS = 1e-6


def as_codes(sequences: list[str]) -> Values:
    """Sequences of one length as rows of ASCII codes."""
    return np.frombuffer("".join(sequences).encode("ascii"), np.uint8).reshape(len(sequences), -1)


def has_orientation(codes: Values, values: Floats, words: Values) -> bool:
    """Whether a base at some position, or at all of them, tells more than its mirror image does.

    Turning a sequence round changes the sign of each contrast, and not the `words` that it has.
    So without a direction each sum below is one of terms with random signs.
    """
    design = np.column_stack([np.ones(len(values)), words])
    slopes = np.linalg.lstsq(design.T @ design, design.T @ values, rcond=1e-10)[0]
    residuals = np.round((values - design @ slopes) / (values.std() or 1), 9)
    contrasts = []
    for base, complement in (b"AT", b"CG"):
        own = (codes == base).astype(np.int32) - (codes[:, ::-1] == complement)
        contrasts += [own, own.sum(axis=1, keepdims=True)]
    signs = np.hstack(contrasts)
    limit = NormalDist().inv_cdf(_FALSE_ALARMS / 2 / signs.shape[1])
    return bool(((residuals @ signs) ** 2 > limit**2 * (residuals**2 @ signs**2)).any())

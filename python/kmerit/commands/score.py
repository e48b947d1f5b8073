"""Screening statistics for counts that come from anywhere."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from kmerit import _core
from kmerit._bits import Floats
from kmerit._errors import InputError

MAX_TOTAL = 2**32 - 1


def score(
    n_a: ArrayLike,
    n_b: ArrayLike,
    total_a: ArrayLike,
    total_b: ArrayLike,
    class_prior: ArrayLike = 0.5,
    causal_prior: ArrayLike = 1e-6,
) -> pl.DataFrame:
    """Score features of any kind from their counts, as in Press (2005).

    Each argument is a number or a one-dimensional array. A number applies to every row.

    Parameters
    ----------
    n_a, n_b : int or array-like
        Samples of class A, and of class B, that have the feature.
    total_a, total_b : int or array-like
        Samples in each class, at least 1.
    class_prior : float or array-like, default=0.5
        P(A), the weight of class A in the figure of merit.
    causal_prior : float or array-like, default=1e-6
        Q0, the prior probability that the feature's rate differs between the classes.

    Returns
    -------
    polars.DataFrame
        One row per feature, in the order given: the four counts; the ranking's ``score``,
        ``merit``, ``log_evidence``, ``p_causal``, ``log_odds_present``, ``log_odds_absent`` and
        ``log10_p``; and, from the observed rates, the predictive values ``ppv`` and ``npv``
        (equation 2), ``odds_ratio_present`` and ``odds_ratio_absent`` (equation 3) and
        ``plugin_merit`` (equation 9). Those five are null where they are 0/0, and the last three
        may be infinite.

    Raises
    ------
    InputError
        If a count is not a whole number from 0 to its total, or a prior is not a probability.

    Examples
    --------
    >>> round(score(20, 2, 30, 30)["merit"].item(), 3)
    0.902
    """
    given = _columns(
        n_a=n_a,
        n_b=n_b,
        total_a=total_a,
        total_b=total_b,
        class_prior=class_prior,
        causal_prior=causal_prior,
    )
    for side in "ab":
        total = given[f"total_{side}"]
        _check_whole(f"total_{side}", total, 1, np.full_like(total, MAX_TOTAL))
        _check_whole(f"n_{side}", given[f"n_{side}"], 0, total)
    counts = {name: given[name] for name in ("n_a", "n_b", "total_a", "total_b")}
    statistics = _core.score_tables(
        [column.astype(np.uint32) for column in counts.values()],
        [given["class_prior"], given["causal_prior"]],
    )
    return pl.DataFrame(
        {name: column.astype(np.int64) for name, column in counts.items()}
        | statistics
        | _plug_in(**counts, class_prior=given["class_prior"]),
        nan_to_null=True,
    )


def _columns(**arguments: ArrayLike) -> dict[str, Floats]:
    """Bring numbers and arrays to one length."""
    arrays = {}
    for name, value in arguments.items():
        try:
            arrays[name] = np.asarray(value, dtype=np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{name} must be a number or an array of numbers: {error}.") from None
        if arrays[name].ndim > 1:
            raise InputError(f"{name} must have one dimension, got shape {arrays[name].shape}.")
    try:
        columns = np.broadcast_arrays(*map(np.atleast_1d, arrays.values()))
    except ValueError:
        sizes = ", ".join(f"{name} has {len(x)}" for name, x in arrays.items() if x.ndim)
        raise InputError(f"The arrays must have one length, but {sizes}.") from None
    return {name: column.copy() for name, column in zip(arrays, columns, strict=True)}


def _check_whole(name: str, values: Floats, least: int, most: Floats) -> None:
    good = (values >= least) & (values <= most) & (values == np.floor(values))
    if not good.all():
        row = int(good.argmin())
        place = f"{name}[{row}]" if len(values) > 1 else name
        raise InputError(
            f"{place} must be a whole number from {least} to {most[row]:.0f}, "
            f"got {values[row]:.15g}."
        )


def _plug_in(
    n_a: Floats, n_b: Floats, total_a: Floats, total_b: Floats, class_prior: Floats
) -> dict[str, Floats]:
    """Equations 2, 3 and 9 at the observed rates."""
    a = np.array([n_a, total_a - n_a]) / total_a
    b = np.array([n_b, total_b - n_b]) / total_b

    def gain(weight: Floats, own: Floats, other: Floats) -> Floats:
        # What never happens adds nothing, even where its log odds are infinite.
        terms = np.where(weight * own > 0, weight * own * np.log1p((own - other) / other), 0.0)
        return np.asarray(terms.sum(axis=0))

    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "ppv": a[0] / (a[0] + b[0]),
            "npv": b[1] / (a[1] + b[1]),
            "odds_ratio_present": a[0] / b[0],
            "odds_ratio_absent": b[1] / a[1],
            "plugin_merit": gain(class_prior, a, b) + gain(1 - class_prior, b, a),
        }

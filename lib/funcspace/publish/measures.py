"""Summaries of many cases or seeds, which chapters share so that they mean the same everywhere."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from funcspace.arrays import hides_entries

ROUNDING = 1e-9


def obeys(values: ArrayLike, bounds: ArrayLike, *, rtol: float = ROUNDING, atol: float = 0) -> bool:
    """Whether every value is at most its bound, up to rounding.

    >>> obeys([1, 2], [1, 3]), obeys([1, 2], 1.5)
    (True, False)
    """
    left, right = paired(values, bounds)
    return bool(np.all(left <= right + rtol * np.abs(right) + atol))


def share_used(values: ArrayLike, bounds: ArrayLike) -> float:
    """The largest share of its bound that a value reaches. For a lower bound, swap the two.

    A value that keeps to a bound of zero or less uses none of it, and one that breaks it uses
    infinitely much.

    >>> share_used([1, 3, 0], [4, 6, 0])
    0.5
    """
    left, right = paired(values, bounds)
    shares = np.divide(left, right, out=np.where(left <= right, 0.0, np.inf), where=right > 0)
    return float(np.maximum(shares, 0).max())


def log_slope(x: ArrayLike, y: ArrayLike) -> Any:
    """The least-squares slope of log y against log x; if `y` has rows, one slope for each.

    >>> round(log_slope([1, 2, 4], [1, 1 / 8, 1 / 64]), 9)
    -3.0
    """
    slopes = np.polyfit(np.log(reals(x)), np.log(reals(y)).T, 1)[0]
    return slopes if np.ndim(slopes) else float(slopes)


def spread(by_seed: ArrayLike, spec: str = ".2f") -> str:
    """The mean ± the sample standard deviation. One seed has no deviation to show.

    >>> spread([1, 3]), spread([2])
    ('2.00 ± 1.41', '2.00 (one seed)')
    """
    values = reals(by_seed)
    if values.size == 1:
        return f"{values.item():{spec}} (one seed)"
    return f"{values.mean():{spec}} ± {values.std(ddof=1):{spec}}"


def reals(values: ArrayLike) -> Any:
    """numpy alone would drop imaginary parts, and take the numbers that a mask hides."""
    if hides_entries(values):
        raise ValueError("Some entries are masked. Leave those cases out, as with .compressed().")
    if np.iscomplexobj(values):
        raise TypeError("This takes real numbers. Give it moduli, or real and imaginary parts.")
    return np.asarray(values, float)


def paired(values: ArrayLike, bounds: ArrayLike) -> tuple[Any, Any]:
    left, right = np.broadcast_arrays(reals(values), reals(bounds))
    if not left.size:
        raise ValueError("There are no cases, so the check could not fail. Give it at least one.")
    return np.atleast_1d(left), np.atleast_1d(right)

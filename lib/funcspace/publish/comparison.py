"""The book-wide rule that decides whether a published number is reproduced."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from funcspace.publish.measures import reals

Verdict = Literal["reproduced", "differs", "unchecked"]


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    mean: float
    spread: float  # our standard deviation over seeds; NaN, for unknown, from one seed
    tolerance: float


def compare(
    ours: ArrayLike,
    published: float,
    spread: float = 0.0,
    *,
    share: bool = False,
    exact: bool = False,
) -> Comparison:
    """Judge a published number, given with its `spread`, by our values, one for each seed.

    A `share` is a fraction between 0 and 1. An `exact` value depends on no seed, and has no error.

    >>> compare([1.05, 1.07], 1.0).verdict, compare([0.98, 0.99], 0.92, share=True).verdict
    ('reproduced', 'differs')
    >>> compare([2.0], 1.0).verdict, compare(2.0, 1.0, exact=True).verdict
    ('unchecked', 'differs')
    """
    values = np.atleast_1d(reals(ours))
    if values.ndim != 1 or not values.size or not np.isfinite([*values, published, spread]).all():
        raise ValueError("compare needs finite numbers, and `ours` must hold one for each seed.")
    if share and not (0 <= published <= 1 and 0 <= values.min() <= values.max() <= 1):
        raise ValueError("A share lies between 0 and 1: divide percentages by 100.")
    mean = float(values.mean())
    our_spread = float(values.std(ddof=1)) if values.size > 1 else 0.0
    scale = min(published, 1 - published) if share else abs(published)
    tolerance = max(2 * math.hypot(spread, our_spread / math.sqrt(values.size)), 0.1 * scale)
    known = exact or values.size > 1
    outside: Verdict = "differs" if known else "unchecked"
    verdict: Verdict = "reproduced" if abs(mean - published) <= tolerance else outside
    return Comparison(verdict, mean, our_spread if known else math.nan, float(tolerance))

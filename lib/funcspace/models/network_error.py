"""`fs.error_bound`: a reader's model and samples, checked and given to the bounds in `sampling`."""

import os
from typing import Any

import numpy as np

from funcspace.arrays import Array, as_array, as_numbers
from funcspace.models.spline import Spline
from funcspace.samples.rounding import rounding_noise
from funcspace.samples.sample_file import read_samples
from funcspace.sampling import spline
from funcspace.sampling.error_bound import ErrorBound, from_curvature, from_variation

_EPSILONS = {"bfloat16": 2**-7, "float16": 2**-10, "float32": 2**-23, "": 2**-52}


def error_bound(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    interval: Any = None,
    variation: float | None = None,
    curvature: float | None = None,
    noise: float | None = None,
) -> ErrorBound:
    r"""A bound on $\int(f-f^*)^2$ over `interval`, for every target $f^*$ that has the samples.

    The network $f$ is a `Spline`, or a `model` that `Spline.from_network` accepts, and need not fit
    the samples. They are arrays `x` and `y`, in any order, or `x` alone is a file for
    `read_samples`. `interval` is a pair that contains them, by default their range. Each `y` may be
    up to `noise` away from the target. By default that is what rounding to the digits that the
    samples show can have done, so pass `noise=0` if integers or short decimals are exact.

    Give one thing that you know of the target on the interval: $|f^{*\prime\prime}|\le M$ as
    `curvature`, or $\mathrm{TV}(f^{*\prime})\le T$ as `variation`. A value that the samples are
    found to contradict is refused.

    The samples' last bits always count as noise. The arithmetic is float64, and its own rounding
    is not bounded. The chapter `beyond/error_bound` gives the two bounds' formulas.

    >>> chord = Spline([0, 1], [0, 1])  # against x^2, whose squared error is 1/30
    >>> result = error_bound(chord, [0, 1], [0, 1], curvature=2, noise=0)
    >>> round(1 / result.bound, 9), result.next_points(3).tolist()
    (30.0, [0.25, 0.5, 0.75])
    """
    if (variation is None) == (curvature is None):
        raise ValueError("Give exactly one of curvature= (a bound on |f*''|) and variation=.")
    name, given = ("curvature", curvature) if variation is None else ("variation", variation)
    bending = _size(given, name)
    if y is None:
        if not isinstance(x, str | os.PathLike):
            raise ValueError("Give the samples as x and y, or as the path of a CSV file.")
        x, y = read_samples(x)
    types = [str(getattr(values, "dtype", "")) for values in (x, y)]
    eps = [max(eps for kind, eps in _EPSILONS.items() if kind in name) for name in types]
    x, y = _paired(x, y)
    noise = rounding_noise(x, y, **{name: bending}) if noise is None else _size(noise, "noise")
    x, y, noise = _merged(x.astype(float), y.astype(float), noise, eps)
    edges = np.union1d(x, _ends(interval, x))
    f = model if isinstance(model, spline.Spline) else Spline.from_network(model, *edges[[0, -1]])
    bound = from_curvature if variation is None else from_variation
    with np.errstate(over="ignore", invalid="ignore"):
        result = bound(f, x, y, edges, bending, noise)
    if not np.isfinite(result.bound):
        raise ValueError("The bound overflows float64; rescale x or y.")
    return result


def _paired(x: Any, y: Any) -> tuple[Array, Array]:
    """Each keeps its type, which tells how many digits it shows."""
    x, y = as_numbers(x, "x"), as_numbers(y, "y")
    if any(a.shape not in {(x.size,), (x.size, 1)} for a in (as_array(x, "x"), as_array(y, "y"))):
        raise ValueError(f"x and y must both have shape (n,) or (n, 1), not {x.shape}, {y.shape}.")
    if x.min() == x.max():
        raise ValueError("One place says nothing of the slope; give samples at two or more.")
    return x.ravel(), y.ravel()


def _merged(x: Array, y: Array, noise: float, eps: list[float]) -> tuple[Array, Array, float]:
    """The samples sorted, one at each place, and the noise with that of their last bits added."""
    order = np.argsort(x)
    x, starts = np.unique(x[order], return_index=True)
    low, high = (end.reduceat(y[order], starts) for end in (np.minimum, np.maximum))
    y, i = (low + high) / 2, (high - low).argmax()
    slope = np.median(np.abs(np.diff(y) / np.diff(x)))
    x_eps = eps[0] if (x % 1).any() else np.finfo(float).eps  # whole places are exact
    noise += 4 * (max(eps) * np.abs(y).max() + x_eps * np.abs(x).max() * slope)
    if high[i] - low[i] > 2 * noise:
        raise ValueError(
            f"At x={x[i]:.12g}, y is both {low[i]:.9g} and {high[i]:.9g}. Correct it, or allow "
            "for half the difference with noise=."
        )
    return x, y, float(noise)


def _ends(interval: Any, x: Array) -> Array:
    ends = x[[0, -1]] if interval is None else as_array(interval, "interval")
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise ValueError(f"interval must be a pair (lo, hi) with lo < hi, not {interval}.")
    if max(ends[0] - x[0], x[-1] - ends[1]) > spline.end_slack(*ends):
        raise ValueError(
            f"The samples run from {x[0]:.12g} to {x[-1]:.12g}, outside the interval "
            f"[{ends[0]:.12g}, {ends[1]:.12g}]; widen it, or leave those samples out."
        )
    return np.array([min(ends[0], x[0]), max(ends[1], x[-1])])


def _size(value: Any, name: str) -> float:
    size = float(as_array(value, name).item()) if np.ndim(value) == 0 else -1.0
    if size < 0:
        raise ValueError(f"{name} must be one number that is not negative, not {value!r}.")
    return size

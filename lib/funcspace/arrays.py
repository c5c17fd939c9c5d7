"""Taking a user's arrays: numpy, torch or nested lists in, checked numpy out."""

import math
import reprlib
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


def as_numbers(value: Any, name: str) -> Array:
    """`value` as a real array that torch can share, of its own dtype and with any values."""
    if hasattr(value, "detach"):
        value = value.detach().cpu().to_dense()
        # numpy has no bfloat16.
        value = value.float() if value.is_floating_point() and value.itemsize < 4 else value
    if hides_entries(value):
        raise ValueError(
            f"{name} has masked entries, whose hidden values would be used; drop those samples, "
            f"or choose their values with {name}.filled(...)."
        )
    try:
        array = np.asarray(value)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"{name} must be one rectangular array of numbers: {error}") from error
    if array.dtype == object:  # As from a data frame whose columns differ in type.
        for entry in array.flat:
            if not isinstance(entry, Real | np.bool_):
                raise TypeError(
                    f"{name} must hold real numbers, not {reprlib.repr(entry)}; convert it first."
                )
        array = array.astype(np.float64)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}; convert it first.")
    # A reversed axis of length 1 counts as contiguous, but torch refuses its negative stride.
    array = array.copy() if any(stride < 0 for stride in array.strides) else array
    return np.require(array, array.dtype.newbyteorder("="), requirements=["C", "W"])


def hides_entries(value: Any) -> bool:
    if isinstance(value, list | tuple) and value and not isinstance(value[0], Real):
        return any(map(hides_entries, value))
    return isinstance(value, np.ma.MaskedArray) and bool(np.ma.is_masked(value))


def as_array(
    value: Any, name: str, *, ndim: int | None = None, dtype: DTypeLike = np.float64
) -> Array:
    """`value` as a non-empty, finite, real array; an error names the argument `name`."""
    array = as_numbers(value, name)
    if ndim is not None and array.ndim != ndim:
        raise ValueError(
            f"{name} must have {ndim} dimension(s) but has shape {array.shape}; reshape it."
        )
    if array.size == 0:
        raise ValueError(f"{name} is empty (shape {array.shape}); pass at least one value.")
    with np.errstate(over="ignore"):
        converted = array.astype(dtype, copy=False)
    if not np.isfinite(converted).all():
        where = [int(i) for i in np.argwhere(~np.isfinite(converted))[0]]
        raise ValueError(
            f"{name} holds a NaN or a value too large for {converted.dtype}, first at index "
            f"{where}; remove or replace it."
        )
    return converted


def as_labels(y: Any, n: int, *, dtype: DTypeLike = np.float64) -> Array:
    """One label for each of `n` inputs, given with shape (n,) or (n, 1)."""
    labels = as_array(y, "y", dtype=dtype)
    if labels.shape not in {(n,), (n, 1)}:
        raise ValueError(
            f"y must hold one label for each of the {n} inputs in X, shape ({n},), "
            f"but has shape {labels.shape}."
        )
    return labels.reshape(n)


def as_count(value: Any, name: str, *, least: int = 1, most: float = math.inf) -> int:
    """`value` as a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise ValueError(f"{name} may be at most {most:,}, not {int(value):,}; lower it.")
    return int(value)


def as_positive(value: Any, name: str) -> float:
    """`value` as a finite number above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above zero, not {value!r}.")
    return float(value)

"""Following an interval through a one-input network, one linear piece at a time.

On each piece every unit is `slope * x + offset`. A layer cuts the pieces where a unit changes sign
and maps the two coefficients on. Slopes are carried, never recovered from differences of values,
so they stay accurate on the shortest pieces.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from funcspace.arrays import Array

MAX_KNOTS = 1_000_000
ROUNDING = 64 * np.finfo(np.float64).eps
_BLOCK = 2**21  # pieces times units in hand at once, which bounds the memory
_NARROW = 16  # up to this width, counting to MAX_KNOTS takes seconds at most
_SAMPLE = 256  # pieces that an estimate follows


class Layer(NamedTuple):
    """The map z -> weight @ act(z) + bias, where act(z) is z above zero and leak * z below."""

    weight: Array
    bias: Array
    leak: float


def linear_pieces(layers: Sequence[Layer], lo: float, hi: float) -> tuple[Array, Array, Array]:
    """The network's knots on [lo, hi], ends included, its values there and the slopes between."""
    width = max(len(layer.bias) for layer in layers)
    block = max(1, _BLOCK // width)
    resolution = ROUNDING * max(abs(lo), abs(hi))
    count, finished, look_ahead = 2, [], width > _NARROW
    # The identity comes first, so that the interval is cut for the first layer as for any other.
    layers, ends = [Layer(np.ones((1, 1)), np.zeros(1), 1.0), *layers], np.array([lo, hi])
    # Each entry is a run of pieces whose parents' coefficients are not yet copied out.
    pending = [(0, ends, ends, np.ones((1, 1)), np.zeros((1, 1)))]
    while pending:
        depth, edges, old, slope, offset = pending.pop()
        parent = np.searchsorted(old, edges[:-1], side="right") - 1
        middle = (edges[:-1] + edges[1:]) / 2
        slope, offset, terms = _apply(layers[depth], middle, slope[parent], offset[parent])
        if depth + 1 == len(layers):
            size = np.abs(terms) @ np.abs(layers[depth].weight[0])
            finished.append((edges[:-1], slope[:, 0], offset[:, 0], size))
            continue
        finer = edges if layers[depth + 1].leak == 1 else _cut(edges, slope, offset, resolution)
        count += len(finer) - len(edges)
        if count > MAX_KNOTS:
            raise _too_many("has", lo, hi)
        if look_ahead and count > 16 * _SAMPLE:  # by now an estimate adds little to the cost
            look_ahead = False
            if _seems_past_limit(layers, lo, hi, resolution, min(_SAMPLE, block)):
                raise _too_many("has, judging by a sample of its pieces,", lo, hi)
        # Equal runs leave room to grow, so that few layers' coefficients wait at once.
        pieces = np.arange(len(finer) - 1)
        for run in reversed(np.array_split(pieces, math.ceil(len(pieces) / block))):
            pending.append((depth + 1, finer[run[0] : run[-1] + 2], edges, slope, offset))
    starts, slopes, offsets, sizes = map(np.concatenate, zip(*finished, strict=True))

    # A hidden unit's knot is none of the network's if it is dead further on, or cancelled.
    bends = np.abs(np.diff(slopes)) > ROUNDING * np.maximum(sizes[:-1], sizes[1:])
    keep = np.append(True, bends)
    values = np.append((slopes * starts + offsets)[keep], slopes[-1] * hi + offsets[-1])
    return np.append(starts[keep], hi), values, slopes[keep]


def _too_many(has: str, lo: float, hi: float) -> ValueError:
    return ValueError(
        f"The network {has} more than {MAX_KNOTS:,} knots on [{lo:g}, {hi:g}], counting those of "
        "its hidden units; take a shorter interval."
    )


def _seems_past_limit(
    layers: Sequence[Layer], lo: float, hi: float, resolution: float, sample: int
) -> bool:
    """Follow `sample` random pieces, and multiply the factors by which the layers cut them up.

    The product is an unbiased estimate of the number of pieces. An exact count would cost a pass
    through the network for each, which for a wide one is many minutes.
    """
    rng, pieces = np.random.default_rng(0), 1.0
    ends, slope, offset = np.array([[lo, hi]]), np.ones((1, 1)), np.zeros((1, 1))
    for layer in layers:
        edges = ends
        if layer.leak != 1:
            with np.errstate(all="ignore"):
                roots = np.clip(np.nan_to_num(-offset / slope), ends[:, :1], ends[:, 1:])
            edges = np.sort(np.hstack([ends, roots]))
        parts = np.argwhere(np.diff(edges) > resolution)
        pieces *= len(parts) / len(ends)
        if not 0 < pieces < MAX_KNOTS:
            return pieces > 0
        parent, place = rng.choice(parts, min(sample, len(parts)), replace=False).T
        ends = np.column_stack([edges[parent, place], edges[parent, place + 1]])
        slope, offset, _ = _apply(layer, ends.mean(axis=1), slope[parent], offset[parent])
    return False


def _cut(edges: Array, slope: Array, offset: Array, resolution: float) -> Array:
    """`edges`, and the points between them where a unit changes sign."""
    with np.errstate(all="ignore"):
        roots = -offset / slope
    inside = (roots > edges[:-1, None] + resolution) & (roots < edges[1:, None] - resolution)
    roots = np.sort(roots[inside])
    return np.union1d(edges, roots[np.diff(roots, prepend=-np.inf) > resolution])


def _apply(layer: Layer, middle: Array, slope: Array, offset: Array) -> tuple[Array, Array, Array]:
    """Slopes and offsets after `layer`, and the slopes that it summed. No unit changes sign."""
    with np.errstate(all="ignore"):
        gain = np.where(slope * middle[:, None] + offset > 0, 1.0, layer.leak)
        terms = gain * slope
        slope, offset = terms @ layer.weight.T, (gain * offset) @ layer.weight.T + layer.bias
    if not (np.isfinite(slope).all() and np.isfinite(offset).all()):
        raise ValueError("The network's values overflow float64; scale its weights down.")
    return slope, offset, terms

"""The sampling paper's optimiser, momentum with weight decay, for a 1-K-K-1 ReLU network.

With sorted samples, a first-layer unit is active on one run of them. Its sums over the samples are
then differences of running sums, so a step costs K^2 + nK operations instead of nK^2.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import nn

from funcspace.arrays import Array, as_array, as_count, as_labels, as_positive
from funcspace.jit import compiled
from funcspace.sampling.fitting import layers_of


def descend(
    model: nn.Sequential,
    x: Any,
    y: Any,
    *,
    lr: float,
    steps: int,
    momentum: float,
    weight_decay: float,
    enough: Callable[[int], bool] | None = None,
    every: int = 1,
) -> Array:
    """Full-batch `torch.optim.SGD` on the mean squared residual, in place, on the CPU.

    Returns that residual before each step and after the last. After each `every` steps the model
    is brought up to date, and training ends if `enough(steps taken)`.
    """
    layers = [(weight.numpy(), bias.numpy()) for weight, bias in layers_of(model)]
    if len(layers) != 3 or layers[0][0].shape[1] != 1:
        raise ValueError("model must have one input and two hidden layers; use relu_network.")
    (W1, b1), (W2, b2), (W3, b3) = layers
    x = as_array(x, "x", ndim=1, dtype=W1.dtype)
    y = as_labels(y, len(x), dtype=W1.dtype)
    order = np.argsort(x)
    x, y = x[order], y[order]
    rates = np.array([as_positive(lr, "lr"), momentum, weight_decay], dtype=W1.dtype)

    w, fan_out = W1[:, 0], np.ascontiguousarray(W2.T)
    small = [w, b1, b2, W3[0], b3]
    velocities, fan_out_velocity = [np.zeros_like(p) for p in small], np.zeros_like(fan_out)
    history = np.empty(as_count(steps, "steps", least=0) + 1)
    for step in range(steps + 1):
        first, last = _active_runs(w, b1, x)
        hidden = _second_layer(w, b1, fan_out, b2, x, first, last)
        residual = hidden @ W3[0] + b3 - y
        history[step] = np.mean(np.square(residual, dtype=np.float64))
        if not history[step] < 1e12:
            raise ValueError(f"Training diverged at step {step}; lower lr (now {lr}).")
        if enough and step and step % every == 0:
            W2[:] = fan_out.T
            if enough(step):
                break
        if step == steps:
            break
        pull = 2 * residual / len(x)
        gradients = _backward(
            w, b1, fan_out, fan_out_velocity, W3[0], hidden, pull, x, first, last, rates
        )
        for p, velocity, gradient in zip(
            small, velocities, [*gradients, pull @ hidden, pull.sum()], strict=True
        ):
            velocity *= momentum
            velocity += gradient + weight_decay * p
            p -= lr * velocity
    W2[:] = fan_out.T
    return history[: step + 1]


@compiled()
def _active_runs(w: Array, b: Array, x: Array) -> tuple[Array, Array]:
    """Unit j is active on the samples first[j] <= i < last[j]."""
    first, last = np.zeros(len(w), np.int64), np.zeros(len(w), np.int64)
    for j in range(len(w)):
        count = 0
        for i in range(len(x)):
            count += w[j] * x[i] + b[j] > 0
        first[j] = len(x) - count if w[j] > 0 else 0
        last[j] = first[j] + count
    return first, last


@compiled(fastmath=True)
def _second_layer(
    w: Array, b: Array, fan_out: Array, b2: Array, x: Array, first: Array, last: Array
) -> Array:
    """The second hidden layer at the samples: each unit adds a line to it along its run."""
    n, K = len(x), len(b2)
    slopes, offsets = np.zeros((n + 1, K), x.dtype), np.zeros((n + 1, K), x.dtype)
    for j in range(len(w)):
        row, wj, bj = fan_out[j], w[j], b[j]
        _add(slopes[first[j]], offsets[first[j]], wj, bj, row)
        if last[j] < n:
            _add(slopes[last[j]], offsets[last[j]], -wj, -bj, row)
    hidden, slope, offset = np.empty((n, K), x.dtype), np.zeros_like(b2), b2.copy()
    for i in range(n):
        for k in range(K):
            slope[k] += slopes[i, k]
            offset[k] += offsets[i, k]
            hidden[i, k] = max(slope[k] * x[i] + offset[k], 0)
    return hidden


@compiled(fastmath=True)
def _add(slope: Array, offset: Array, w: float, b: float, row: Array) -> None:
    for k in range(len(row)):
        slope[k] += w * row[k]
        offset[k] += b * row[k]


@compiled(fastmath=True)
def _backward(
    w: Array,
    b: Array,
    fan_out: Array,
    velocity: Array,
    v: Array,
    hidden: Array,
    pull: Array,
    x: Array,
    first: Array,
    last: Array,
    rates: Array,
) -> tuple[Array, Array, Array]:
    """Step the middle weights; return the gradients of w, b and the middle biases."""
    (n, K), (lr, momentum, decay) = hidden.shape, rates
    sums, moments = np.zeros((n + 1, K), x.dtype), np.zeros((n + 1, K), x.dtype)
    for i in range(n):
        for k in range(K):
            delta = pull[i] * v[k] * (hidden[i, k] > 0)
            sums[i + 1, k] = sums[i, k] + delta
            moments[i + 1, k] = moments[i, k] + delta * x[i]
    dw, db = np.zeros_like(w), np.zeros_like(b)
    for j in range(len(w)):
        row, speed, wj, bj, dwj, dbj = fan_out[j], velocity[j], w[j], b[j], dw[j], db[j]
        s0, s1, m0, m1 = sums[first[j]], sums[last[j]], moments[first[j]], moments[last[j]]
        for k in range(K):
            total, moment = s1[k] - s0[k], m1[k] - m0[k]
            dwj += row[k] * moment
            dbj += row[k] * total
            speed[k] = momentum * speed[k] + wj * moment + bj * total + decay * row[k]
            row[k] -= lr * speed[k]
        dw[j], db[j] = dwj, dbj
    return dw, db, sums[n]

"""Sharpness: the largest eigenvalue of the loss Hessian."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from funcspace.arrays import as_count, as_positive
from funcspace.models.autograd_hessian import AutogradHessian
from funcspace.models.batches import Batches, all_samples, as_tensor
from funcspace.models.borrowing import borrowed, trainable, working_type
from funcspace.models.lanczos import Eigenpair, Product, top_eigenpair
from funcspace.models.layers import own_modules
from funcspace.models.losses import Loss, half_mean_squared_error
from funcspace.models.objective import Objective
from funcspace.models.preconditioner import as_scaling
from funcspace.precision import true_float32
from funcspace.stability.network import is_plain
from funcspace.stability.shared_hessian import SharedHessian

# The search holds five vectors for each eigenvalue.
MOST_VALUES, MOST_VECTOR_ENTRIES = 100, 2**30


@torch.inference_mode(False)
def sharpness(
    model: torch.nn.Module,
    X: Any,
    y: Any = None,
    *,
    loss: Loss | None = None,
    batch_size: int | None = None,
    training: bool | None = None,
    count: int = 1,
    preconditioner: Any = None,
    tol: float | None = None,
    start: Any = None,
) -> Eigenpair:
    r"""The largest algebraic eigenvalue of the Hessian $H$ of

    $$L=\frac12\operatorname{mean}\,(\mathrm{model}(X)-y)^2,$$

    or of `loss(output, y)`, over the parameters that require a gradient. Dropout is off, each
    normalising layer keeps its mode, and the model is left as it was found. The same call gives
    the same result. ReLU has slope 0 at its kink, as in autograd.

    - `X` is an array, a tuple or dict of the model's arguments, or a `DataLoader` with no `y`.
    - `batch_size` limits the samples held at once. It never changes the result: a model or a loss
      for which it would is refused.
    - `training=True` makes every BatchNorm use the statistics of all of `X`, or of each of a
      loader's batches, and `training=False` its running statistics.
    - `count` asks for that many of the largest eigenvalues, up to 100.
    - `preconditioner` replaces $H$ by $P^{-1/2}HP^{-1/2}$. Give the diagonal of $P$, flat or as a
      tensor for each parameter. Or give an Adam or AdamW optimiser for its
      $P=\sqrt{\hat v}+\epsilon$, or SGD for $P=1$; their weight decay is then added.
    - `tol` is the residual $|Hu-\lambda u|$ to reach, relative to $\lambda$: by default $10^{-4}$
      in float32 and $10^{-10}$ in float64. The error of $\lambda$ is usually near its square.
    - `start` is an earlier result, or its vector, to begin the search from.

    The result has the eigenvalue `.value`, its unit `.vector` (flat, in the order of
    `model.parameters()`), all the `.values` and `.vectors`, their largest `.residual`, the number
    of Hessian-vector `.products`, and `.converged`. If that is false, there is a warning too.

    For a linear model without bias the Hessian is $X^\top X/n$, here diag(9, 1) / 2:

    >>> model, X, y = torch.nn.Linear(2, 1, bias=False), [[3.0, 0.0], [0.0, 1.0]], [1.0, 2.0]
    >>> round(sharpness(model, X, y).value, 4)
    4.5
    >>> sharpness(model, X, y, count=2, preconditioner=[9.0, 0.25]).values.round(4).tolist()
    [2.0, 0.5]
    """
    like, trained = working_type(model), trainable(model)
    size = sum(map(torch.numel, trained.values()))
    rows = None if batch_size is None else as_count(batch_size, "batch_size")
    most = min(size, MOST_VALUES, max(1, MOST_VECTOR_ENTRIES // size))
    count = as_count(count, "count", most=most)
    if tol is not None and (tol := as_positive(tol, "tol")) >= 1:
        raise ValueError(f"tol is relative to the eigenvalue and must be below 1, not {tol}.")
    if not isinstance(training, bool | np.bool_ | None):
        raise TypeError(f"training must be True, False or None, not {training!r}.")
    scaling = None if preconditioner is None else as_scaling(preconditioner, model, like)
    guesses = None if start is None else _guesses(start, size, like)

    arrays = y is not None and not isinstance(X, Mapping | tuple)
    equation_1 = is_plain(model) and list(trained) == ["W", "b", "v", "beta"]
    closed_form = loss is None and arrays and equation_1 and trained["W"].dtype == like.dtype
    in_training = [part for part in own_modules(model) if part.training]
    with true_float32() if closed_form else borrowed(model, training):
        product: Product
        if closed_form:
            product = SharedHessian(model, *all_samples(model, X, y))  # type: ignore[arg-type]
        else:
            objective = Objective(model, loss or half_mean_squared_error)
            batches = Batches(model, X, y, rows)
            switched = [part for part in in_training if not part.training]
            product = AutogradHessian(objective, batches, switched, as_they_come=bool(training))
        product = product if scaling is None else scaling.around(product)
        top = top_eigenpair(product, size, like=like, count=count, tol=tol, start=guesses)
    if not top.converged:
        warnings.warn(
            f"sharpness did not converge: after {top.products} products the value {top.value:.6g} "
            f"has a residual of {top.residual:.2g}. Raise tol, use model.double(), or go on from "
            "this result with start=.",
            RuntimeWarning,
            stacklevel=3,
        )
    return top


def _guesses(start: Any, size: int, like: torch.Tensor) -> torch.Tensor:
    vectors = as_tensor(start.vectors if isinstance(start, Eigenpair) else start, "start", like)
    if vectors.ndim > 2 or vectors.shape[-1:] != (size,):
        raise ValueError(
            f"start must be a result for this model, or a flat vector of its {size} trainable "
            f"weights, but has shape {tuple(vectors.shape)}."
        )
    return torch.atleast_2d(vectors)

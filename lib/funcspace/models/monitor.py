"""How near a training run is to the edge of stability, measured as it goes."""

import math
from functools import partial
from typing import Any

import torch

from funcspace.arrays import as_count
from funcspace.errors import NotFinite
from funcspace.models.borrowing import working_type
from funcspace.models.curvature import sharpness
from funcspace.models.losses import Loss
from funcspace.models.preconditioner import over_threshold, require_known

HUGE = 1e6  # Only divergence makes a weight this large.


def _require_an_edge(optimizer: torch.optim.Optimizer) -> None:
    """Torch's SGD accepts settings under which no step size converges."""
    for group in optimizer.param_groups:
        momentum, dampening = group.get("momentum", 0), group.get("dampening", 0)
        if momentum and max(momentum, dampening) >= 1:
            raise ValueError(
                f"With momentum={momentum} and dampening={dampening} no step size converges, so "
                "there is no edge; both must be below 1."
            )


class Monitor:
    r"""Follows the curvature that governs an optimiser's stability, over its threshold.

    Call `.step()` after each of the optimiser's steps. Every `every`-th call measures the model on
    `X` and `y`, which are given as to `sharpness`, and so are `loss`, `batch_size`, `training` and
    `tol`. The `loss` must be the one that you train on, constant factors included. Training goes on
    as it would have without the monitor.

    `.steps` counts the calls before each measurement, and `.ratios` holds the results: 1 is the
    edge of stability, and infinity marks weights that have overflowed. For plain gradient descent
    the ratio is $\eta\lambda_{\max}/2$. The optimiser is torch's SGD, with any momentum, dampening,
    weight decay and groups, or its Adam or AdamW. A schedule's present step size counts.

    The loss $w^2$ has the curvature 2, so a step of 0.75 is three quarters of the way to the edge:

    >>> model = torch.nn.Linear(1, 1, bias=False)
    >>> X, y, loss = torch.ones(1, 1), torch.zeros(1, 1), torch.nn.MSELoss()
    >>> sgd = torch.optim.SGD(model.parameters(), lr=0.75)
    >>> monitor = Monitor(model, sgd, X, y, loss=loss, every=2)
    >>> for _ in range(4):
    ...     sgd.zero_grad()
    ...     loss(model(X), y).backward()
    ...     sgd.step()
    ...     monitor.step()
    >>> monitor.steps, [round(ratio, 4) for ratio in monitor.ratios]
    ([2, 4], [0.75, 0.75])
    """

    def __init__(
        self,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        X: Any,
        y: Any = None,
        *,
        loss: Loss,
        every: int = 50,
        batch_size: int | None = None,
        training: bool | None = None,
        tol: float = 0.2,
    ) -> None:
        require_known(optimizer)
        if getattr(X, "persistent_workers", False):
            raise ValueError(
                "A loader with persistent workers has one iterator, which a measurement would "
                "restart in the middle of an epoch; give the monitor a loader without them."
            )
        if isinstance(loss, type) or not callable(loss):
            raise TypeError(
                f"loss must be a function of the output and y, such as nn.MSELoss(), not {loss!r}."
            )
        self._every, self._calls = as_count(every, "every"), 0
        _require_an_edge(optimizer)
        stepped = {
            w for group in optimizer.param_groups for w in group["params"] if w.requires_grad
        }
        if outside := stepped - set(model.parameters()):
            raise ValueError(
                f"The model lacks {len(outside)} of the optimiser's parameters, so their curvature "
                "would be missed; pass one module that holds them all."
            )
        self.steps: list[int] = []
        self.ratios: list[float] = []
        self._model, self._optimizer = model, optimizer
        self._sharpness = partial(
            sharpness, model, X, y, loss=loss, batch_size=batch_size, training=training, tol=tol
        )
        self._vector: torch.Tensor | None = None

    def step(self) -> None:
        """Count one of the optimiser's steps, and measure if that is due."""
        self._calls += 1
        if self._calls % self._every == 0:
            self.ratios.append(self._ratio())
            self.steps.append(self._calls)

    def _ratio(self) -> float:
        scaling = over_threshold(self._optimizer, self._model, working_type(self._model))
        # Layers may have been frozen or thawed since the last measurement.
        fits = self._vector is not None and self._vector.shape == scaling.scale.shape
        try:
            top = self._sharpness(preconditioner=scaling, start=self._vector if fits else None)
        except NotFinite:
            if not self.ratios and all((w.abs() < HUGE).all() for w in self._model.parameters()):
                raise  # Nothing has diverged: the loss has no second derivative.
            return math.inf
        self._vector = top.vector
        return top.value

    def plot(self, ax: Any = None) -> Any:
        """Draw the ratios against the steps, with the edge as a dashed line. Returns the axes.

        A cross at the top marks each infinite ratio.
        """
        from matplotlib import pyplot

        ax = ax or pyplot.subplots()[1]
        ax.plot(self.steps, self.ratios, marker=".")
        if lost := [
            s for s, ratio in zip(self.steps, self.ratios, strict=True) if ratio == math.inf
        ]:
            top = {"transform": ax.get_xaxis_transform(), "clip_on": False}
            ax.plot(lost, [1] * len(lost), "kx", label="overflowed", **top)
        ax.axhline(1, color="grey", linestyle="--", label="edge of stability")
        ax.set(xlabel="step", ylabel="curvature over its threshold")
        ax.set_ylim(bottom=min([0, *self.ratios]))
        ax.legend()
        return ax

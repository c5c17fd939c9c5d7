"""A model's loss, batch by batch, weighted so that the parts add up to the loss on all the data.

That they do is checked, not assumed. Each batch is joined to the one before it, and the model and
the loss must each give on the two together what they give on the two apart.
"""

import math
import random
from collections.abc import Iterable
from contextlib import suppress
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from funcspace.errors import NotFinite
from funcspace.models.batches import Batch, Batches, call, tensors
from funcspace.models.borrowing import NoDropout, borrowed, displaced, random_steps
from funcspace.models.losses import Divided, Loss, score
from funcspace.models.second_derivatives import TwiceDifferentiable

MIXED = (
    "The model's output for one sample depends on the others in its batch, or on chance, or its "
    "first axis does not count samples. So batches would change the result. Pass all the data at "
    "once"
)


class Objective:
    """The loss on a batch; after `survey`, that batch's part of the loss on all the data."""

    def __init__(self, model: torch.nn.Module, loss: Loss) -> None:
        self._model, self._loss = model, loss
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._samples: int | None = None  # For a mean; a sum needs no count.
        self._class_weights: list[float] = []

    def __call__(self, batch: Batch) -> torch.Tensor:
        value, _ = self._evaluate(batch, [batch.rows * mean for mean in self._class_weights])
        return value if self._samples is None else value * (batch.rows / self._samples)

    def _evaluate(self, batch: Batch, divisors: Iterable[float]) -> tuple[torch.Tensor, Any]:
        with TwiceDifferentiable(), Divided(divisors) as divided:
            output = call(self._model, batch.inputs)
            return score(self._loss, output, batch.labels), divided.weights

    def require_same_in_training(self, parts: list[Any], batch: Batch, batches: Batches) -> None:
        """Evaluation mode may take noise out of these `parts` of the model, and nothing else."""
        values, draws = [], []
        for mode in (False, True):
            # A loss that fails in training mode is meant for the other.
            with borrowed(self._model), batches.replay(), NoDropout(), suppress(Exception):
                for part in parts:
                    part.training = mode
                output = call(self._model, batch.inputs)
                values.append(score(self._loss, output, batch.labels).item())
                torchs = [torch.rand(1, device=d).item() for d in ("cpu", self.weights[0].device)]
                draws.append([*torchs, random.random(), np.random.rand()])  # noqa: NPY002
        same_noise = len(draws) == 2 and draws[0] == draws[1]
        if same_noise and abs(values[1] - values[0]) > 1e-4 * abs(values[0]):
            raise ValueError(
                f"Dropout aside, the loss is {values[1]:.6g} in training mode but {values[0]:.6g} "
                "in evaluation mode, which is the one measured. Move what depends on "
                "self.training out of forward, or call model.eval() to accept that mode."
            )

    def survey(self, batches: Batches, each: Iterable[Batch], *, as_they_come: bool) -> None:
        """Learn whether the loss is a mean or a sum, and the mean class weight of a sample.

        Samples may affect one another in a loader's own batches if the user says `as_they_come`,
        or if that is the model's design: it takes batch statistics, or draws random numbers.
        """
        kinds, samples, weights, before = {"mean", "sum"}, 0, [], None
        trusted, steps = as_they_come or batches.use_statistics, random_steps(self.weights, 0.03)
        for batch in each:
            weights.append(self._evaluate(batch, repeat(batch.rows))[1])
            samples += batch.rows
            if batch.rows == 1 and batch.has_rows():  # A model may squeeze one row's axis away.
                batch = batch.join(batch)
            if before is not None:
                with displaced(self.weights, steps):  # A layer of zeros would hide all before it.
                    kinds &= self._kinds(before, batch, batches, trusted)
            if not kinds or len(weights[-1]) != len(weights[0]):
                raise ValueError(
                    "loss is neither a mean nor a sum over the samples, so batches would change "
                    "its Hessian; leave out batch_size and pass all the data as X and y. Batches "
                    "padded to different lengths need a sum, or torch's cross-entropy on classes."
                )
            before = batch
        self._samples = samples if "mean" in kinds else None
        self._class_weights = (np.sum(weights, axis=0) / samples).tolist()
        if not all(self._class_weights):
            raise ValueError("Every label is ignored or has weight zero, so the loss is undefined.")

    def _kinds(self, first: Batch, second: Batch, batches: Batches, trusted: bool) -> set[str]:
        """Which of a mean and a sum gives the loss on two batches from that on each."""
        # At a good fit all slopes are zero, and would pass for either. So the outputs are moved.
        results = self._result(first), self._result(second)
        a, b = _moved(results[0], 0.75), _moved(results[1], 0.5)
        try:
            read = [slope is not None for slope in self._slopes(self._value(b), b)]
            ragged = _sizes(a, read) != _sizes(b, read)
            kinds = self._additions(_moved(results[1], 0.75) if ragged else a, b)
        except NotFinite:
            raise
        except (IndexError, RuntimeError, TypeError, ValueError):
            return set()
        if not batches.cut and (trusted or not second.has_rows() or self._is_random(second)):
            # Nothing then shows how a single number that the model returns was made.
            kinds = kinds if all(_sizes(b, read, ndim=True)) else set()
        elif self._mixes(first, second, results, read):
            raise ValueError(f"{MIXED}, or a DataLoader with training=True to keep its batches.")
        # With lengths that differ, only a cross-entropy says what its mean is over.
        if ragged and not _close(self._rest(first, 0.75), self._rest(second, 0.5)):
            kinds -= {"mean"}
        return kinds

    def _additions(self, a: Batch, b: Batch) -> set[str]:
        A, B, both = map(self._value, (a, b, a.join(b)))
        totals = {"mean": (a.rows * A + b.rows * B) / (a.rows + b.rows), "sum": A + B}
        whole = self._slopes(both, a, b)
        return {k for k in totals if all(map(_close, whole, self._slopes(totals[k], a, b)))}

    def _mixes(self, first: Batch, second: Batch, results: Any, read: list[bool]) -> bool:
        if not first.has_rows() or _sizes(first) != _sizes(second):
            first = second.take(slice(max(2, second.rows // 2)))
            results = self._result(first), results[1]
        apart, together = results[0].join(results[1]), self._result(first.join(second))
        pairs = zip(read, _floats(apart.inputs), _floats(together.inputs), strict=False)
        return not all(_close(a, b) for wanted, a, b in pairs if wanted)

    def _is_random(self, batch: Batch) -> bool:
        first, second = (_floats(self._result(batch).inputs) for _ in range(2))
        return not all(map(_close, first, second))

    def _result(self, batch: Batch, divisor: float | None = None) -> Batch:
        """What the loss is given: the model's output, cut loose from its graph, and the labels."""
        with TwiceDifferentiable(), Divided(repeat(divisor or batch.rows)):
            output = call(self._model, batch.inputs)
        return Batch(tree_map_only(torch.Tensor, torch.detach, output), batch.labels)

    def _value(self, result: Batch, divisor: float | None = None) -> torch.Tensor:
        with TwiceDifferentiable(), Divided(repeat(divisor or result.rows)):
            return score(self._loss, *result)

    def _rest(self, batch: Batch, shrink: float) -> torch.Tensor:
        """The loss without its mean cross-entropies."""
        return self._value(_moved(self._result(batch, math.inf), shrink), math.inf)

    def _slopes(self, value: torch.Tensor, *results: Batch) -> Any:
        """The loss's gradient in the outputs, and then in any weights that it reads itself."""
        variables = _floats([result.inputs for result in results]) + self.weights
        return torch.autograd.grad(value, variables, retain_graph=True, allow_unused=True)


def _moved(result: Batch, shrink: float) -> Batch:
    """Other outputs, as variables. A probability stays between 0 and 1."""

    def move(part: torch.Tensor) -> torch.Tensor:
        if not part.is_floating_point():
            return part
        ramp = (
            torch.linspace(0.1, 1 - shrink, part.numel(), device=part.device)
            .to(part)
            .view(part.shape)
        )
        return (shrink * part + ramp if part.ndim else part.clone()).requires_grad_()

    return Batch(tree_map_only(torch.Tensor, move, result.inputs), result.labels)


def _floats(tree: Any) -> list[torch.Tensor]:
    return [part for part in tensors(tree) if part.is_floating_point()]


def _sizes(batch: Batch, read: list[bool] | None = None, *, ndim: bool = False) -> list[Any]:
    """The shape of one sample in each array; of the outputs, only in those that are `read`."""
    parts = tensors(batch.inputs)
    if read is not None:
        parts = [part for part, wanted in zip(_floats(parts), read, strict=False) if wanted]
    return [part.ndim if ndim else part.shape[1:] for part in parts + tensors(batch.labels)]


def _close(a: torch.Tensor | None, b: torch.Tensor | None) -> bool:
    if a is None or b is None:
        return a is b
    if a.isnan().any() or b.isnan().any():
        raise NotFinite(
            "The model or the loss gives a NaN near these weights, so batches cannot be checked. "
            "If training diverged, lower the step size; if not, pass all the data at once."
        )
    largest = a.detach().nan_to_num(0, 0, 0).abs().max().item() if a.numel() else 0
    return a.shape == b.shape and torch.allclose(a, b, rtol=0, atol=1e-4 * largest)

"""Products with the loss Hessian of any torch module, by differentiating twice."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import torch
from tqdm import tqdm

from funcspace.models.batches import Batch, Batches
from funcspace.models.first_convolution import spare_the_data
from funcspace.models.objective import Objective
from funcspace.models.second_derivatives import (
    no_second_derivative,
    own_backwards,
    require_honest_backwards,
)
from funcspace.progress import PROGRESS

Parts = Sequence[torch.Tensor | None]


class AutogradHessian:
    """Products with the Hessian over the trainable parameters. Use it inside `borrowed`."""

    def __init__(
        self,
        objective: Objective,
        batches: Batches,
        switched: list[torch.nn.Module],
        *,
        as_they_come: bool,
    ) -> None:
        self._objective, self._batches, self._weights = objective, batches, objective.weights
        self._sizes = [weight.numel() for weight in self._weights]
        self._kept: Parts | None = None
        self._first_total: float | None = None
        self._length = 0
        # A new vector of a large model's size costs more in page faults than filling it does.
        self._image = self._weights[0].new_empty(sum(self._sizes))
        with batches.replay():
            leading = list(islice(batches, 2))
            if not leading:
                raise ValueError("X yields no batches; pass at least one.")
            if switched:
                objective.require_same_in_training(switched, leading[0], batches)
            value = objective(leading[0])
        if own_backwards(value):
            require_honest_backwards(lambda: self._replayed(leading[0]), self._weights)
        # One batch keeps its graph for all products; several rebuild theirs, to save memory.
        if len(leading) == 1:
            self._kept = self._gradient(value)
            return
        del value
        with batches.replay():
            objective.survey(batches, self._watched(), as_they_come=as_they_come)

    def __call__(self, direction: torch.Tensor) -> torch.Tensor:
        if self._kept is not None:
            return self._product(self._kept, direction)
        image, values = torch.zeros_like(direction), []
        with self._batches.replay():
            for batch in self._watched():
                value = self._objective(batch)
                image += self._product(self._gradient(value), direction)
                values.append(value.item())
                del value  # Or two graphs would be held at once.
        self._first_total = sum(values) if self._first_total is None else self._first_total
        if abs(sum(values) - self._first_total) > 1e-4 * sum(map(abs, values)):
            raise ValueError(
                "The loss changed between two passes over X, so it has no one Hessian; switch off "
                "the random augmentation, or pass list(X) to fix one pass."
            )
        return image

    def _replayed(self, batch: Batch) -> torch.Tensor:
        with self._batches.replay():
            return self._objective(batch)

    def _watched(self) -> Iterator[Batch]:
        count = 0
        for batch in tqdm(self._batches, "batches", self._length or None, **PROGRESS):
            count += 1
            yield batch
        if count < 2:
            raise ValueError("X can be read only once; pass list(X).")
        self._length = count

    def _gradient(self, value: torch.Tensor) -> Parts:
        spare_the_data(value)
        return torch.autograd.grad(value, self._weights, create_graph=True, allow_unused=True)

    def _product(self, gradient: Parts, direction: torch.Tensor) -> torch.Tensor:
        # In the other parameters the loss is linear.
        curved = [
            (part, step.view(part.shape).to(part))
            for part, step in zip(gradient, direction.split(self._sizes), strict=True)
            if part is not None and part.requires_grad
        ]
        if not curved:
            return torch.zeros_like(direction)
        parts, steps = zip(*curved, strict=True)
        try:
            changes = torch.autograd.grad(
                parts, self._weights, steps, gradient is self._kept, materialize_grads=True
            )
        except RuntimeError as error:
            if found := re.search(r"derivative for '?([\w:]+)'? is not implemented", str(error)):
                raise no_second_derivative(found[1]) from error
            raise
        for place, change in zip(self._image.split(self._sizes), changes, strict=True):
            place.view(change.shape).copy_(change.detach())
        return self._image

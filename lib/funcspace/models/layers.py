"""What a model's layers compute: known from their classes, and checked where hooks could act."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from funcspace.models.borrowing import borrowed
from funcspace.stability.network import is_intercepted

Named = tuple[str, Any]
CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
CHECKED_ROWS = 256


def unwrapped(model: Any) -> Any:
    """The module inside the wrappers of `torch.compile` and for several devices."""
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(model.module)
    return unwrapped(model._orig_mod) if hasattr(model, "_orig_mod") else model


def own_modules(model: nn.Module) -> list[nn.Module]:
    """The parts of `model` whose classes are not torch's."""
    return [part for part in model.modules() if not type(part).__module__.startswith("torch.")]


def acts_as(layer: Any, *kinds: type) -> bool:
    """Whether `layer` is one of `kinds`, and no subclass or assignment has replaced its methods."""
    return any(
        isinstance(layer, kind)
        and all(
            getattr(getattr(layer, name), "__func__", None) is getattr(kind, name)
            for name in ("forward", "_conv_forward", "patches")
            if hasattr(kind, name)
        )
        for kind in kinds
    )


def layers_of(model: Any, name: str = "model") -> Iterator[Named]:
    """The layers of nested Sequentials as they run, less Identity. Any other module is one."""
    model = unwrapped(model)
    if acts_as(model, nn.Sequential):
        for index, child in enumerate(model):
            yield from layers_of(child, f"{name}[{index}]")
    elif not acts_as(model, nn.Identity):
        yield name, model


def require_idle_hooks(model: nn.Module, X: torch.Tensor) -> None:
    """A hook that only watches is harmless: it changes no output and no gradient on `X`."""
    if not any(map(is_intercepted, unwrapped(model).modules())):
        return

    def without_hooks(rows: torch.Tensor) -> torch.Tensor:
        for _, layer in layers_of(model):
            rows = layer.forward(rows)
        return rows

    def behaviour(function: Any, rows: torch.Tensor) -> list[torch.Tensor]:
        output = function(rows.clone()).flatten()
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        if not (weights and output.requires_grad):
            return [output]
        return [output, *torch.autograd.grad(output.sum(), weights, materialize_grads=True)]

    with borrowed(model):
        for rows in X.split(CHECKED_ROWS):
            plain, hooked = behaviour(without_hooks, rows), behaviour(unwrapped(model), rows)
            if len(plain) != len(hooked) or not all(map(torch.equal, plain, hooked)):
                raise ValueError(
                    "model computes something other than its layers do; remove the forward hook "
                    "that changes its output or its gradient."
                )


def without_bias(layer: Any, inputs: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """What torch's own Linear or convolution computes with `layer`'s settings and this `weight`."""
    if isinstance(layer, nn.Linear):
        return nn.functional.linear(inputs, weight)
    return CONVOLUTIONS[weight.ndim - 3]._conv_forward(layer, inputs, weight, None)


def uses_batch_statistics(layer: Any) -> bool:
    is_norm = isinstance(layer, nn.modules.batchnorm._BatchNorm)
    return is_norm and (layer.training or layer.running_mean is None)

"""Running a user's model as an instrument needs it, and giving it back as it was."""

import sys
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any

import torch
from torch import nn
from torch.backends import mha
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from funcspace.errors import NotFinite
from funcspace.precision import true_float32


def working_type(model: nn.Module) -> torch.Tensor:
    """An empty tensor on the model's device, in its dtype or else in float32 if that is longer."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}.")
    if any(map(nn.parameter.is_lazy, chain(model.parameters(), model.buffers()))):
        raise ValueError("model has a lazy layer with no weights yet; call the model once first.")
    floats = (parameter for parameter in model.parameters() if parameter.is_floating_point())
    first = next(floats, torch.empty(0))
    return first.new_empty(0, dtype=torch.promote_types(first.dtype, torch.float32))


def trainable(model: nn.Module) -> dict[str, nn.Parameter]:
    """The parameters that require a gradient. There is one at least, and all are finite."""
    for name, parameter in model.named_parameters():
        if parameter.is_complex():
            raise TypeError(f"model's parameter {name} is complex; store it as two real ones.")
        if not (parameter.sum().isfinite() or parameter.isfinite().all()):  # The sum is quicker.
            raise NotFinite(
                f"model has a NaN or an infinity in its parameter {name}; if training diverged, "
                "lower the step size."
            )
    trained = {name: value for name, value in model.named_parameters() if value.requires_grad}
    if not trained:
        raise ValueError("model has no trainable parameters; call model.requires_grad_(True).")
    return trained


@contextmanager
def borrowed(model: nn.Module, training: bool | None = None) -> Iterator[None]:
    """Put `model` on copies of its tensors, in float32 at least and without its gradient hooks.

    It is in evaluation mode, but for its normalising layers. Those are in the mode `training`, by
    default each in its own. Afterwards the model is as it was, and so is torch's random state.
    """
    gpus = {parameter.device for parameter in model.parameters() if parameter.is_cuda}
    with ExitStack() as undo:
        undo.enter_context(torch.inference_mode(False))
        for module in model.modules():
            buffers = dict(module._buffers.items())
            undo.callback(_restore, module, module.training, dict(vars(module)), buffers)
            vars(module).update(_backward_hooks=OrderedDict(), _backward_pre_hooks=OrderedDict())
        for tensor in chain(model.parameters(), model.buffers()):
            undo.callback(setattr, tensor, "data", tensor.data)
            short = tensor.is_floating_point() and tensor.itemsize < 4
            tensor.data = tensor.data.float() if short else tensor.data.clone()
            if hooks := tensor._backward_hooks:
                undo.callback(hooks.update, dict(hooks))
                hooks.clear()
        # Fused attention and compiled graphs have no second derivative, and skip their layers.
        for scope in (torch.random.fork_rng(gpus), true_float32(), sdpa_kernel(SDPBackend.MATH)):
            undo.enter_context(scope)
        undo.enter_context(torch.jit.optimized_execution(False))
        undo.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
        mha.set_fastpath_enabled(False)
        if "torch._dynamo" in sys.modules:  # Otherwise nothing is compiled, and importing is slow.
            undo.enter_context(torch.compiler.set_stance("force_eager"))
        for part in model.modules():  # Not `eval()`: a model's own `train` may merge or freeze.
            is_norm = hasattr(part, "running_mean")
            part.training = is_norm and (part.training if training is None else bool(training))
        with torch.enable_grad():
            yield


class NoDropout(TorchFunctionMode):
    """Switches off also a functional dropout that was never told the model's mode."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0] if drops_out(func, args, kwargs or {}) else func(*args, **kwargs or {})


def drops_out(func: Any, args: Any, kwargs: Any) -> bool:
    """Whether this is a call of a dropout that is on, at a rate above zero."""
    if "dropout" not in getattr(func, "__name__", ""):
        return False
    return all([*args[1:], *(kwargs.get(name, True) for name in ("p", "training", "train"))])


def random_steps(weights: Sequence[torch.Tensor], share: float) -> list[torch.Tensor]:
    """For each weight, noise of this `share` of its size. It draws on no global generator."""
    generator = torch.Generator(weights[0].device).manual_seed(0)
    sizes = (share * (float(weight.detach().abs().mean()) or 1) for weight in weights)
    noises = (torch.empty_like(weight).normal_(generator=generator) for weight in weights)
    return list(map(torch.mul, noises, sizes))


@contextmanager
def displaced(weights: Sequence[torch.Tensor], steps: Iterable[torch.Tensor]) -> Iterator[None]:
    with ExitStack() as undo:
        for weight, step in zip(weights, steps, strict=True):
            undo.callback(setattr, weight, "data", weight.data)
            weight.data = weight.data + step
        yield


def _restore(module: nn.Module, training: bool, attributes: Any, buffers: Any) -> None:
    vars(module).clear()
    vars(module).update(attributes)
    module.training = training  # TorchScript keeps it elsewhere.
    for name, buffer in buffers.items():
        module._buffers[name] = buffer

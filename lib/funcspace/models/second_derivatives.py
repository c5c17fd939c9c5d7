"""Where torch's second derivative is missing or wrong: mended where known, else found out."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from funcspace.models.borrowing import displaced, drops_out, random_steps

# A difference of gradients moves each weight by this share of its size, and may be this far off.
STEP, SLACK = 3e-4, 1e-2
_POWERS = (torch.square, torch.Tensor.square, torch.pow, torch.Tensor.pow, torch.Tensor.__pow__)


class TwiceDifferentiable(TorchFunctionMode):
    """Skips dropout, and replaces operations by equal ones that torch can differentiate twice."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "").strip("_")
        if func is functional.embedding:
            kwargs = kwargs | {"sparse": False}
        elif name in ("lstm", "gru", "rnn_tanh", "rnn_relu") and torch.backends.cudnn.enabled:
            torch.backends.cudnn.enabled = False
            try:
                return func(*args, **kwargs)
            finally:
                torch.backends.cudnn.enabled = True
        elif func in (torch._weight_norm, functional.hardsigmoid) or drops_out(func, args, kwargs):
            # A checkpoint would recompute the original layer, and mix its values with this one's.
            with torch.autograd.graph.disable_saved_tensors_hooks(
                f"{name} has no second derivative inside an activation checkpoint; switch "
                "checkpointing off, and use batch_size to save memory."
            ):
                if drops_out(func, args, kwargs):
                    return args[0]
                if func is torch._weight_norm:  # The fused gradient holds the norm constant.
                    v, g, dim = args
                    return v * (g / torch.norm_except_dim(v, 2, dim))
                value = functional.relu6(args[0] + 3) / 6
                return args[0].copy_(value) if kwargs.get("inplace") else value
        elif func in _POWERS and args and _is_length_with_a_zero(args[0]):
            power = args[1] if args[1:] else kwargs.get("exponent", 2)
            if isinstance(power, int | float) and power == 2:
                return _squared_length(args[0])
        return func(*args, **kwargs)


def _is_length_with_a_zero(x: Any) -> bool:
    name = x.grad_fn.name() if getattr(x, "grad_fn", None) else ""
    is_norm = name == "LinalgVectorNormBackward0" and x.grad_fn._saved_ord == 2
    return (is_norm or name == "AbsBackward0") and not x.all()


def _squared_length(x: Any) -> torch.Tensor:
    """The square is smooth at zero, but the length is not: square its entries instead."""
    node = x.grad_fn
    squares = (node._saved_self * node._saved_self.conj()).real
    if node.name() == "AbsBackward0":
        return squares
    axes = [(axis + 2**63) % 2**64 - 2**63 for axis in node._saved_dim or ()]  # Saved unsigned.
    return squares.sum(axes).reshape(x.shape).to(x.dtype)


def no_second_derivative(operation: str) -> ValueError:
    return ValueError(
        f"torch cannot differentiate {operation}, and the Hessian needs a second derivative; "
        "write that layer with plain torch operations, or freeze it and all that comes before it."
    )


def own_backwards(value: torch.Tensor) -> list[Any]:
    """The operations behind `value` whose `backward` is neither torch's nor ours."""
    return [node for node in operations(value) if _is_foreign(node)]


def operations(value: torch.Tensor) -> set[Any]:
    """The nodes of the graph behind `value`."""
    seen, waiting = set(), [value.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting.extend(parent for parent, _ in node.next_functions)
    return seen


def _is_foreign(node: Any) -> bool:
    if function := getattr(node, "_forward_cls", None):
        return not function.__module__.startswith("funcspace.")
    return "CppNode" in node.name() or "DifferentiableGraph" in node.name()  # C++; TorchScript.


def require_honest_backwards(
    evaluate: Callable[[], torch.Tensor], weights: Sequence[torch.Tensor]
) -> None:
    """Refuse a `backward` whose result changes in a way that autograd does not see.

    Each is given a random vector, and compared with itself at two nearby sets of weights. A whole
    gradient's difference would not do, since every ReLU that flips adds a jump to it.
    """
    steps, strength = random_steps(weights, STEP), weights[0].new_ones((), requires_grad=True)
    sides = []
    for sign in (1, -1):
        with displaced(weights, (sign * step for step in steps)):
            found = _slopes(evaluate(), weights, strength)
            sides.append({name: found.pop(name).detach() for name in list(found)})
    for name, slopes in _slopes(evaluate(), weights, strength).items():
        middle, (up, down) = slopes.detach(), (side.get(name, strength) for side in sides)
        if not up.shape == down.shape == slopes.shape:
            raise no_second_derivative(name)
        # A kink shows on one side only, and rounding is small beside the slope itself.
        change, bend = (up - down) / 2, up + down - 2 * middle
        change *= (bend.abs() < change.abs() / 10) & (change.abs() > 1e-5 * middle.abs())
        # It must be seen to depend on the vector that it is given, and on the weights.
        trials = ([strength], [strength.detach()], middle), (weights, steps, change)
        for variables, moves, expected in trials:
            parts = torch.autograd.grad(slopes, variables, expected, True, materialize_grads=True)
            seen = sum((part * move).sum() for part, move in zip(parts, moves, strict=True))
            if abs(seen - (true := expected.square().sum())) > SLACK * true:
                raise no_second_derivative(name)


def _slopes(value: torch.Tensor, weights: Any, strength: torch.Tensor) -> Any:
    """For each kind of own `backward`, all that it returns when given random vectors."""
    found: dict[str, list[Any]] = defaultdict(list)

    def at_random(pulls: Any) -> Any:
        return tuple(None if g is None else strength.to(g) * torch.randn_like(g) for g in pulls)

    for node in own_backwards(value):
        node.register_prehook(at_random)
        node.register_hook(partial(lambda kept, parts, _: kept.extend(parts), found[node.name()]))
    torch.autograd.grad(value, weights, create_graph=True, allow_unused=True)
    return {
        name: torch.cat([0 * strength[None], *(p.flatten() for p in parts if p is not None)])
        for name, parts in found.items()
    }

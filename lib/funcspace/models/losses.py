"""Calling a user's loss, with the labels fitted to the outputs and no silent broadcast."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

Loss = Callable[[Any, Any], torch.Tensor]

_ON_CLASSES = (functional.cross_entropy, functional.nll_loss)
_ARITHMETIC = {"add", "sub", "rsub", "mul", "div", "truediv"}
_ENTRYWISE = {"mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "soft_margin_loss"}
_ENTRYWISE |= {"poisson_nll_loss", "binary_cross_entropy", "binary_cross_entropy_with_logits"}


def half_mean_squared_error(output: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    if output.squeeze().shape != y.squeeze().shape:
        raise ValueError(
            f"y has shape {tuple(y.shape[1:])} for each input, but the model's output has "
            f"{tuple(output.shape[1:])}; reshape y, or pass a loss that takes these labels."
        )
    return (output - y.reshape(output.shape).to(output)).square().mean() / 2


def score(loss: Loss, output: Any, labels: Any) -> torch.Tensor:
    try:
        with _Fitted():
            value = loss(output, tree_map_only(torch.Tensor, torch.clone, labels))
    except (AttributeError, TypeError) as error:
        if torch.is_tensor(output):
            raise
        raise ValueError(
            f"loss failed on the model's output, a {type(output).__name__} ({error}); pass one "
            "that picks its part, as in loss=lambda out, y: criterion(out['logits'], y)."
        ) from error
    if not (torch.is_tensor(value) and value.numel() == 1 and value.requires_grad):
        raise ValueError("loss must return one differentiable number, such as a batch's mean.")
    return value.reshape(())


class _Fitted(TorchFunctionMode):
    """Pairs a column with a row in torch's losses, and refuses their outer product elsewhere."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "").strip("_")
        if name in _ENTRYWISE and args[0].squeeze().shape == args[1].squeeze().shape:
            labels = args[1].to(torch.result_type(*args[:2])).reshape(args[0].shape)
            args = args[0], labels, *args[2:]
        elif func in _ON_CLASSES:  # The output may be in a longer type than the model was.
            args = args[0], args[1].long() if args[1].dtype == torch.bool else args[1]
            kwargs = tree_map_only(torch.Tensor, lambda weight: weight.to(args[0]), kwargs)
        elif name in _ARITHMETIC:
            shapes = sorted((tuple(a.shape) for a in args[:2] if torch.is_tensor(a)), key=len)
            if len(shapes) == 2 and shapes[1] == (*shapes[0], 1) and shapes[0][-1:] > (1,):
                raise ValueError(
                    f"loss combines shapes {shapes[0]} and {shapes[1]}, which pairs every output "
                    "with every label; reshape one of them."
                )
        return func(*args, **kwargs or {})


class Divided(TorchFunctionMode):
    """Gives the mean cross-entropies inside it these `divisors`, and lists their own as `weights`.

    torch divides a cross-entropy by the class weights of the batch's labels, less the ignored
    ones. With a fixed weight for each sample in their place, it is a plain mean over the samples.
    """

    def __init__(self, divisors: Iterable[float]) -> None:
        super().__init__()
        self._divisors = iter(divisors)
        self.weights: list[float] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _ON_CLASSES:
            labels, weight = args[1], kwargs["weight"]
            deprecated = kwargs["size_average"], kwargs["reduce"]  # These overrule `reduction`.
            mean = kwargs["reduction"] == "mean" and False not in deprecated
            if mean and not labels.is_floating_point() and (divisor := next(self._divisors, None)):
                kept = labels[labels != kwargs["ignore_index"]].long()
                self.weights.append(len(kept) if weight is None else float(weight[kept].sum()))
                summed = {"reduction": "sum", "size_average": None, "reduce": None}
                return func(*args, **kwargs | summed) / divisor
        return func(*args, **kwargs or {})

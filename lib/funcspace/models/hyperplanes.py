"""Where the hyperplanes of one layer of any network lie in the cloud of that layer's inputs."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from funcspace.arrays import Array, as_count
from funcspace.models.batches import Batch, Batches, call
from funcspace.models.borrowing import NoDropout, borrowed, working_type
from funcspace.models.cuts import Follower, Use, is_batch_norm
from funcspace.models.layers import CONVOLUTIONS, without_bias
from funcspace.models.objective import MIXED
from funcspace.progress import PROGRESS
from funcspace.stability.weight import from_margin

KINDS = (nn.Linear, *CONVOLUTIONS)
ROWS = 32


@dataclass(frozen=True)
class Hyperplanes:
    """What `hyperplanes` measured. The arrays have one entry a neuron."""

    layer: str
    batch_norm: str | None
    patches: int
    g: Array = field(repr=False)
    activation_rate: Array = field(repr=False)
    depth: Array = field(repr=False)
    filter_norms: Array = field(repr=False)


def hyperplanes(model: nn.Module, X: Any, *, layer: Any, batch_size: int | None = None) -> Any:
    r"""How each neuron of a layer cuts the cloud of patches $z$ that the layer sees on `X`.

    `layer` names a Linear, Conv1d, Conv2d or Conv3d module, as `model.named_modules()` does. A
    list of names gives a dict of results from one pass. Neuron $k$ is active where
    $u_k\cdot z>t_k$, with $\lVert u_k\rVert=1$. Its `activation_rate` is the share $p$ of those
    patches, its `depth` is $\min(p,1-p)$, and its `g` is the smaller of

    $$\tilde g(u,t)=\mathbb E(u\cdot z-t)_+\sqrt{p^2+\lVert\mathbb E\,z\,1\{u\cdot z>t\}\rVert^2}$$

    at $(u_k,t_k)$ and at $(-u_k,-t_k)$. A zero filter has `g` = 0. `filter_norms` are the lengths
    of the filters, and `patches` is the size of the cloud.

    `X` is what `sharpness` takes, and `batch_size` limits the rows held at once. A BatchNorm that
    takes the layer's output untouched is folded in, and named in `batch_norm`. A layer whose
    activation bends anywhere else is refused. A grouped filter has the patches of its group.

    At $t=1/2$ among the points $0,0,0,1$, the far side gives $\tilde g=\frac18\cdot\frac{\sqrt2}4$:

    >>> model = nn.Sequential(nn.Linear(1, 1))
    >>> _ = model[0].weight.data.fill_(2), model[0].bias.data.fill_(-1)
    >>> found = hyperplanes(model, [[0.0], [0.0], [0.0], [1.0]], layer="0")
    >>> found.depth, (32 * found.g).round(4)
    (array([0.25]), array([1.4142]))
    """
    working_type(model)
    names = list(layer) if isinstance(layer, list | tuple) and layer else [layer]
    layers = [(name, _find(model, name)) for name in names]
    rows = None if batch_size is None else as_count(batch_size, "batch_size")
    with borrowed(model):
        batches = Batches(model, X, None, rows, labelled=False)
        if batches.loader is None and not batches.use_statistics:
            batches.rows = rows or ROWS
        rest = iter(batches)
        leading = list(islice(rest, 2))
        if batches.cut:
            _require_separate_samples(model, layers, *leading)
        tallies = _measure(model, layers, tqdm(chain(leading, rest), "batches", **PROGRESS))
    results = {tally.name: tally.result() for tally in tallies}
    return results[layer] if isinstance(layer, str) else results


def _find(model: nn.Module, name: Any) -> Any:
    modules = dict(model.named_modules(remove_duplicate=False))
    found = modules.get(name) if isinstance(name, str) else None
    if isinstance(found, KINDS):
        return found
    choices = [key for key, module in modules.items() if isinstance(module, KINDS)]
    nearest = ", ".join(map(repr, get_close_matches(str(name), choices, n=8, cutoff=0)))
    kind = "" if found is None else f" ({type(found).__name__})"
    raise ValueError(
        f"layer must name a Linear, Conv1d, Conv2d or Conv3d module, not {name!r}{kind}. "
        + (f"Try {nearest}." if nearest else "This model has none.")
    )


def _measure(model: nn.Module, layers: Any, batches: Iterable[Batch]) -> list["_Tally"]:
    tallies, follower, uses = [_Tally(*named) for named in layers], Follower(), []

    def see(tally: _Tally, _: nn.Module, args: Any, kwargs: Any, output: torch.Tensor) -> None:
        uses.append((tally, follower.follow((*args, *kwargs.values())[0], output)))

    with ExitStack() as hooks:
        for tally in tallies:
            hook = tally.layer.register_forward_hook(partial(see, tally), with_kwargs=True)
            hooks.enter_context(hook)
        for name, norm in model.named_modules():
            if is_batch_norm(norm):
                hook = norm.register_forward_pre_hook(partial(follower.before_norm, name))
                hooks.enter_context(hook)
        for batch in batches:
            with torch.no_grad(), follower, NoDropout():
                call(model, batch.inputs)
            while uses:
                tally, use = uses.pop()
                tally.add(use)
            follower.sources.clear()
    return tallies


def _require_separate_samples(model: nn.Module, layers: Any, first: Batch, second: Batch) -> None:
    whole = first if first.rows > 1 else first.join(second)
    halves = whole.take(slice(whole.rows // 2)), whole.take(slice(whole.rows // 2, None))
    for a, b in zip(_measure(model, layers, [whole]), _measure(model, layers, halves), strict=True):
        if a.patches and abs(a.sums[1] - b.sums[1]).max() > 1e-4 * a.sums[1].max():
            raise ValueError(f"{MIXED}, with batch_size=len(X), or a list of batches.")


class _Tally:
    """Sums over the patches on each side of each hyperplane: of 1, of the distance, and of z."""

    def __init__(self, name: str, layer: Any) -> None:
        self.name, self.layer = name, layer
        self.patches, self.norms = 0, set[str | None]()
        self.sums: list[Any] = [0, 0, 0, 0]  # The last is of the filters' lengths.

    def add(self, use: Use) -> None:
        # A weight's gradient sums the patches, however the layer pads, strides or groups them.
        weight = self.layer.weight.detach().clone().requires_grad_()
        linear = without_bias(self.layer, use.inputs, weight)
        axis = -1 if isinstance(self.layer, nn.Linear) else 1 - weight.ndim
        linear = linear.movedim(axis, -1)
        plain = linear.detach() + (0 if self.layer.bias is None else self.layer.bias.detach())
        self._require_plain(plain.movedim(-1, axis), use.computed)
        if use.norm and axis % plain.ndim != 1:
            raise self._no_hyperplane(f"feeds {use.norm[0]!r}, which scales the positions")
        scale, shift = use.folding()
        heights = plain * scale + shift
        if not use.bends_at_zero(heights.movedim(-1, axis)):
            raise self._no_hyperplane(
                "is changed before its activation, as by a LayerNorm, a GroupNorm or a shortcut, "
                "or that activation bends elsewhere than at zero"
            )
        heights, linear = heights.reshape(-1, len(weight)), linear.reshape(-1, len(weight))
        sides = torch.stack([heights > 0, heights < 0]).to(heights)
        moments = [torch.autograd.grad(linear, weight, side, True)[0].flatten(1) for side in sides]
        lengths = (weight.detach().flatten(1).norm(dim=1) * scale).abs()
        distances = ((sides * heights.abs()).sum(1) / lengths).where(lengths > 0, 0)
        parts = sides.bool().sum(1), distances, torch.stack(moments), len(heights) * lengths
        self.sums = [old + new.cpu().double() for old, new in zip(self.sums, parts, strict=True)]
        self.patches += len(heights)
        self.norms.add(use.norm[0] if use.norm else None)

    def _require_plain(self, plain: torch.Tensor, output: torch.Tensor) -> None:
        if not plain.isfinite().all():
            raise ValueError(
                f"Layer {self.name!r} gives a NaN or an infinity. Check the scale of X and, if "
                "training diverged, lower the step size."
            )
        rounding = torch.finfo(output.dtype).eps ** 0.5 * plain.abs().max()
        if output.shape != plain.shape or (output - plain).abs().max() > rounding:
            raise ValueError(
                f"Layer {self.name!r} ({type(self.layer).__name__}) does not compute what its "
                "weight and bias say, as with a forward hook or a forward of its own. Remove the "
                "hook, or put a plain layer with the effective weights in its place."
            )

    def _no_hyperplane(self, reason: str) -> ValueError:
        return ValueError(
            f"The output of layer {self.name!r} {reason}, so a neuron has no single hyperplane. "
            "Choose another layer, or pass the part of the model that ends with this one."
        )

    def result(self) -> Hyperplanes:
        if not self.patches:
            raise ValueError(
                f"The model never called layer {self.name!r} in evaluation mode. Check that X is "
                "not empty, or choose a layer that the model's forward calls."
            )
        if len(self.norms) > 1:
            fed = " and ".join(sorted(name or "no BatchNorm" for name in self.norms))
            raise self._no_hyperplane(f"feeds {fed}")
        p, margin, a, lengths = (total.numpy() / self.patches for total in self.sums)
        g, depth = from_margin(margin, p, a).min(axis=0), np.minimum(p[0], 1 - p[0])
        return Hyperplanes(self.name, self.norms.pop(), self.patches, g, p[0], depth, lengths)

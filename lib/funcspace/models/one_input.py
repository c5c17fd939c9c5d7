"""Reading a one-input torch network as a linear spline, or saying why it is none."""

from typing import Any

import numpy as np
import torch
from torch import nn

from funcspace.arrays import as_array
from funcspace.models.borrowing import working_type
from funcspace.models.layers import acts_as, layers_of, require_idle_hooks
from funcspace.sampling.pieces import Layer
from funcspace.sampling.spline import Spline, spline_of_layers
from funcspace.stability.network import SharedNet


def read_spline(model: Any, lo: float, hi: float) -> Spline:
    like = working_type(model)
    found = spline_of_layers(_read_layers(model), lo, hi)
    probes = np.union1d(found.knots, np.linspace(found.knots[0], found.knots[-1], 1024))
    require_idle_hooks(model, torch.from_numpy(probes[:, None]).to(like))
    return found


def _read_layers(model: nn.Module) -> list[Layer]:
    layers: list[Layer] = []
    leak = 1.0

    def add(name: str, weight: Any, bias: Any, leak: float) -> None:
        matrix = as_array(weight, f"{name}.weight", ndim=2)
        given = len(layers[-1].bias) if layers else 1
        if matrix.shape[1] != given:
            raise ValueError(
                f"{name} takes {matrix.shape[1]} inputs but is given {given}; a spline needs a "
                "network with one input and layers that fit together."
            )
        offset = np.zeros(len(matrix)) if bias is None else as_array(bias, f"{name}.bias")
        layers.append(Layer(matrix, offset, leak))

    for name, module in layers_of(model):
        if acts_as(module, nn.Linear):
            add(name, module.weight, module.bias, leak)
            leak = 1.0
        elif acts_as(module, SharedNet):
            if (inputs := int(module.fields.max()) + 1) > 1:
                raise ValueError(f"{name} takes {inputs} inputs, but a spline's SharedNet has one.")
            # With one input every patch is (x, ..., x), so a filter acts as the sum of its weights.
            add(name, module.W.double().sum(1, keepdim=True), -module.b, leak)
            add(name, module.v[None], module.beta[None], 0.0)
            leak = 1.0
        elif acts_as(module, nn.ReLU, nn.LeakyReLU):
            # Two activations in a row are one; a negative leak leaves the second nothing to do.
            leak *= getattr(module, "negative_slope", 0.0) if leak > 0 else 1.0
        elif not acts_as(module, nn.Flatten):
            raise TypeError(
                f"{name} is a {type(module).__name__}, but a spline can be read only from a "
                "SharedNet, or a Sequential of Linear, ReLU and LeakyReLU layers, each with its "
                "usual forward."
            )
    if layers and (outputs := len(layers[-1].bias)) != 1:
        raise ValueError(
            f"model has {outputs} outputs but a spline has one; keep one row of its last layer."
        )
    if leak != 1 or not layers:
        add("model", [[1.0]], None, leak)
    return layers

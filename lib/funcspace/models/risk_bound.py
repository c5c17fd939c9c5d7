"""`fs.risk_bound`: the certificate for the risk of a user's own model."""

from typing import Any

import numpy as np
import torch
from torch.utils.data import IterableDataset, WeightedRandomSampler

from funcspace.arrays import as_count, as_positive
from funcspace.models.batches import all_samples
from funcspace.models.conversion import as_shared
from funcspace.precision import true_float32
from funcspace.stability.atoms import Atoms
from funcspace.stability.risk_bound import RiskBound, score

DRAWS, FEWEST_SAMPLES, MOST_REFERENCE = 256, 64, 1024
LONGEST = 1e30  # of a radius, so that no square overflows
ROUNDING = 1e-6  # by which float32 may have lengthened a patch


@torch.inference_mode(False)
@true_float32()
def risk_bound(
    model: torch.nn.Module,
    X: Any,
    y: Any = None,
    *,
    radius: float,
    delta: float = 0.05,
    turns: int = 64,
    seed: int = 0,
) -> RiskBound:
    """A bound on the population's mean squared error, for the output clipped to [-1, 1].

    It is wrong with chance at most `delta`, even if the model was trained on `X` and `y`. The
    model is one that `certify` takes, of any width, and its patches have two coordinates. The
    samples are independent draws, in any order. Every label that could be drawn lies in [-1, 1],
    and no patch that could be drawn is longer than `radius`.

    `turns` is the number of directions in the proof's grid: more lower the term "grid's error",
    and take longer. `seed` draws the random signs, and the eighth of the inputs, at most 1,024,
    that standardise the grid and are not scored. Fix `radius`, `delta`, `turns` and `seed` without
    looking at the samples; to take the best of k choices, divide `delta` by k.
    """
    radius, turns = as_positive(radius, "radius"), as_count(turns, "turns", least=2, most=256)
    if not 1e-9 <= as_positive(delta, "delta") <= 0.5:
        raise ValueError(
            f"delta is the chance that the bound is wrong, from 1e-09 to 0.5, not {delta!r}; "
            "for a confidence of 95%, pass 0.05."
        )
    if radius > LONGEST:
        raise ValueError(f"radius may be at most {LONGEST:g}, not {radius:g}; scale the data down.")
    _refuse_resampling(X)
    rng = np.random.default_rng(as_count(seed, "seed", least=0))
    inputs, labels = all_samples(model, X, y)
    net, inputs = as_shared(model, inputs)
    if (size := net.patches(inputs[:1]).shape[2]) != 2:
        raise ValueError(
            f"The bound needs a patch size of 2, counting channels, but the model's is {size}; "
            "bound this model's risk on samples that it was not trained on."
        )
    if (largest := float(labels.abs().max())) > 1:
        raise ValueError(
            f"The labels must lie in [-1, 1], but one has size {largest:.8g}; divide them by a "
            "bound on every possible label, or clip them, and train on those."
        )
    if len(labels) < FEWEST_SAMPLES:
        raise ValueError(f"The bound needs at least {FEWEST_SAMPLES} samples, not {len(labels)}.")

    # The reference is drawn at random, since the first rows of sorted data would bias the rest.
    first = min(len(labels) // 8, MOST_REFERENCE)
    reference, scored = np.split(rng.permutation(len(labels)), [first])
    patches = net.patches(inputs[reference])
    atoms = Atoms(patches, radius * (1 + ROUNDING), turns=turns, shifts=4 * turns)
    signs = 2 * rng.integers(2, size=(len(scored), DRAWS), dtype=np.int8) - 1
    X, y = inputs[scored].cpu().numpy(), labels[scored].cpu().numpy()
    return score(net, X, y, atoms, signs, float(delta))


def _refuse_resampling(X: Any) -> None:
    batches = getattr(X, "batch_sampler", None)
    batches = getattr(X, "sampler", None) if batches is None else batches
    if batches is None or isinstance(getattr(X, "dataset", None), IterableDataset):
        return
    sampler = getattr(batches, "sampler", batches)
    drawn = [str(index) for batch in batches for index in np.atleast_1d(batch).tolist()]
    repeats = getattr(sampler, "replacement", False) or len(set(drawn)) < len(drawn)
    if repeats or isinstance(sampler, WeightedRandomSampler):
        raise ValueError(
            f"The samples must be independent draws, but the loader's {type(sampler).__name__} "
            "repeats or favours some; pass DataLoader(X.dataset, batch_size=...)."
        )

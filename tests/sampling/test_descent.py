import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from funcspace.sampling.descent import descend
from funcspace.sampling.fitting import relu_network

SETTINGS = {"lr": 0.02, "momentum": 0.5, "weight_decay": 0.01}


@pytest.mark.parametrize("seed", range(4))
def test_steps_match_torch_sgd_on_unsorted_and_repeated_samples(seed):
    x = np.random.default_rng(seed).uniform(-np.pi, np.pi, 9).astype(np.float32)
    x[3] = x[7]
    y = np.cos(2 * x)
    ours, theirs = (relu_network((1, 23, 17, 1), seed=seed, spread=seed % 2 == 0) for _ in range(2))
    history = descend(ours, x, y, steps=25, **SETTINGS)

    optimiser, losses = torch.optim.SGD(theirs.parameters(), **SETTINGS), []
    for _ in range(25):
        optimiser.zero_grad()
        loss = (theirs(torch.from_numpy(x)[:, None])[:, 0] - torch.from_numpy(y)).square().mean()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())

    np.testing.assert_allclose(history[:-1], losses, rtol=1e-5)
    torch.testing.assert_close(*(parameters_to_vector(m.parameters()) for m in (ours, theirs)))


def test_enough_sees_the_current_network_and_ends_the_run_there():
    x = np.linspace(-3, 3, 9, dtype=np.float32)
    watched, plain = (relu_network((1, 23, 17, 1), seed=0) for _ in range(2))
    seen = {}

    def enough(step):
        output = watched(torch.from_numpy(x)[:, None])[:, 0].detach().numpy()
        seen[step] = np.mean((output - np.cos(x)) ** 2)
        return step >= 20

    history = descend(watched, x, np.cos(x), steps=99, enough=enough, every=10, **SETTINGS)
    assert seen == pytest.approx({10: history[10], 20: history[20]}, rel=1e-4)
    np.testing.assert_array_equal(history, descend(plain, x, np.cos(x), steps=20, **SETTINGS))
    assert torch.equal(*(parameters_to_vector(m.parameters()) for m in (watched, plain)))


def test_divergence_and_other_shapes_name_their_remedy():
    with pytest.raises(ValueError, match="lower lr"):
        descend(
            relu_network((1, 20, 20, 1), seed=0), [-3, 3], [1, 1], steps=99, **SETTINGS | {"lr": 50}
        )
    with pytest.raises(ValueError, match="two hidden layers"):
        descend(relu_network((1, 20, 1), seed=0), [0], [1], steps=1, **SETTINGS)

import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, RandomSampler, TensorDataset, WeightedRandomSampler

import funcspace as fs
from funcspace.stability import risk_bound
from funcspace.stability.atoms import Atoms

RADIUS, TURNS = math.sqrt(2), 3


def conv(width=5, kernel=2, seed=0):
    torch.manual_seed(seed)
    layers = nn.Conv1d(1, width, kernel), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(width, 1)).double()


def series(n, seed=0, length=5):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, 1, length))
    return X, np.sign(X.mean((1, 2)) + rng.normal(0, 0.2, n))


def dense_terms(model, X, y, delta, seed):
    """The theorem word for word: every atom at every input, and one neuron at a time."""
    rng = np.random.default_rng(seed)
    reference, scored = np.split(rng.permutation(len(X)), [len(X) // 8])
    n, R = len(scored), RADIUS * (1 + 1e-6)
    signs = 2.0 * rng.integers(2, size=(n, 256), dtype=np.int8) - 1
    z = np.stack([X[:, 0, :-1], X[:, 0, 1:]], axis=2)
    angles, (t, h) = np.linspace(0, np.pi, TURNS + 1), np.linspace(-R, R, 13, retstep=True)
    u = np.column_stack([np.cos(angles), np.sin(angles)])
    phi = np.maximum((z @ u.T)[..., None] - t, 0).mean(1).reshape(len(X), -1)
    design = np.column_stack([np.ones(len(X)), z.mean(1)])
    psi = design @ np.linalg.inv(np.linalg.qr(design[reference] / len(reference) ** 0.5)[1])
    rest = phi - psi @ np.linalg.lstsq(psi[reference], phi[reference])[0]
    spreads = rest[reference].std(0).clip(0.1 * rest[reference].std(0).max())

    W, bias, v, beta = (p.detach().numpy().squeeze() for p in model.parameters())
    nodes, linear, loose = np.zeros((TURNS + 1, 13)), np.full(len(X), beta), 0
    for w, b, weight in zip(W, -bias, v, strict=True):
        if w[1] < 0:
            w, b, linear = -w, -b, linear + weight * (z.mean(1) @ w - b)
        a = np.searchsorted(angles, np.arctan2(w[1], w[0])) - 1
        sides = np.linalg.solve(u[a : a + 2].T, w)
        if abs(b) >= sides.sum() * R:
            linear = linear + weight * np.maximum(z @ w - b, 0).mean(1)
        else:
            nodes[a : a + 2] += weight * np.outer(sides, (1 - abs(t - b / sides.sum()) / h).clip(0))
            loose += h * abs(weight) * sides.sum()
    gamma = np.linalg.lstsq(psi, linear + (phi - rest) @ nodes.ravel())[0]
    sizes = np.array([np.linalg.norm(gamma), abs(nodes.ravel()) @ spreads, loose])

    Z = abs(signs.T @ rest[scored] / spreads).max(1).mean() / n**0.5
    D = 1 + 2 / h * np.sin(np.pi / (2 * TURNS)) * np.linalg.norm(z[scored], axis=2).mean(1)
    massart = np.sqrt(2 * np.log(2 * TURNS * 12 * (n + 1) ** 2))
    prices = [
        np.linalg.norm(psi[scored]) / n**0.5,
        Z / (1 - 2 * np.sqrt(np.log(5 / delta) / 256)),
        np.mean(D**2) ** 0.5 * ((1 + massart) / 8 + n**-0.5),
    ]
    tau, f = np.ceil(10 * sizes), model(torch.tensor(X)).detach().numpy()[:, 0]
    chance = 4 * np.sqrt(2 / n * np.log(5 * np.prod(tau * (tau + 1)) / (4 * delta)))
    return sizes, [np.mean((f.clip(-1, 1) - y)[scored] ** 2), *0.8 * tau * prices / n**0.5, chance]


@pytest.mark.parametrize(("seed", "length", "delta"), [(0, 5, 0.05), (1, 20, 1e-4), (2, 2, 0.5)])
def test_every_term_matches_a_dense_computation(monkeypatch, seed, length, delta):
    monkeypatch.setattr(risk_bound, "BLOCK_PATCHES", 1000)
    monkeypatch.setattr(risk_bound, "BLOCK_NEURONS", 1000)
    model, (X, y) = conv(20, seed=seed), series(200, seed, length)
    model[-1].weight.data *= 10
    found = fs.risk_bound(model, X, y, radius=RADIUS, delta=delta, turns=TURNS, seed=seed)
    sizes, terms = dense_terms(model, X, y, delta, seed)
    np.testing.assert_allclose(found.sizes, sizes, rtol=1e-8)
    np.testing.assert_allclose(list(found.terms.values()), terms, rtol=1e-8)
    assert found.bound == pytest.approx(sum(terms)) and found.scored == 175


def test_it_covers_the_risk_of_networks_that_overfit():
    """The labels are fair coins, so the risk is 1 plus the output's mean square."""
    fresh, misses, naive_misses = torch.tensor(series(500, 99)[0]), 0, 0
    for seed in range(60):
        model, X = conv(48, seed=seed), torch.tensor(series(64, seed)[0])
        y = torch.tensor(np.random.default_rng([seed, 1]).choice([-1.0, 1.0], 64))
        with torch.no_grad():
            features = model[:-1](X)
            ridge = features.T @ features + 10.0 ** -(seed % 8) * torch.eye(48)
            model[-1].weight[0], model[-1].bias[0] = torch.linalg.solve(ridge, features.T @ y), 0
            risk = 1 + float(model(fresh).clip(-1, 1).square().mean())
        found = fs.risk_bound(model, X, y, radius=RADIUS, delta=0.5, turns=4, seed=seed)
        misses += found.bound < risk
        naive_misses += found.training_risk < risk
    assert misses == 0 and naive_misses > 30


def test_it_beats_the_constant_and_covers_the_risk_on_sorted_data():
    net = fs.SharedNet([[0, 1]], 2).double()
    net.W.data, net.v.data = torch.eye(2).double(), torch.tensor([0.5, 0]).double()
    X = np.sort(np.random.default_rng(0).uniform(-1, 1, (20_000, 2)), axis=0)
    found = fs.risk_bound(net, X, X[:, 0], radius=RADIUS, turns=16)
    assert found.training_risk == pytest.approx(5 / 24, abs=0.005)
    assert 5 / 24 < found.bound < 1
    assert "95%" in str(found) and "clipped" in str(found) and "nothing" not in str(found)
    assert found.bound <= float(str(found).split("at most ")[1][:5]) < found.bound + 0.001
    assert "says nothing" in str(replace(found, scored=10))


def test_a_loader_and_float32_give_the_same_bound():
    model, (X, y) = conv(), series(100)
    options = {"radius": RADIUS, "turns": 4}
    expected = fs.risk_bound(model, X, y, **options).bound
    loader = DataLoader(TensorDataset(torch.tensor(X), torch.tensor(y)), batch_size=32)
    assert fs.risk_bound(model.float(), loader, **options).bound == pytest.approx(expected, 1e-4)


def test_patches_that_rounding_has_lengthened_are_accepted():
    angles = np.linspace(0, 6, 100)
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    assert fs.risk_bound(fs.SharedNet([[0, 1]], 2), X, X[:, 0], radius=1, turns=2).scored == 88


def test_the_work_is_linear_in_n_and_the_arrays_do_not_grow_with_the_width(monkeypatch):
    projected, hats = [], Atoms._hats

    def counted(self, patches, direction):
        projected.append(len(patches))
        return hats(self, patches, direction)

    monkeypatch.setattr(Atoms, "_hats", counted)
    peaks = []
    for n, width in [(2000, 4), (2000, 2000), (20_000, 4)]:
        projected.clear()
        model, (X, y) = conv(width), series(n)
        tracemalloc.start()
        fs.risk_bound(model, X, y, radius=RADIUS, turns=2)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert sum(projected) == 3 * n
    assert peaks[1] < 1.1 * peaks[0] and peaks[2] < 11 * peaks[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.r_[np.zeros(99), -1.001]}, r"labels must lie in \[-1, 1\]"),
        ({"y": np.r_[np.zeros(99), np.nan]}, "NaN"),
        ({"radius": 1.0}, "beyond radius=1"),
        ({"radius": math.inf}, "radius must be"),
        ({"radius": 1e200}, "radius may be"),
        ({"radius": None}, "radius must be"),
        ({"model": conv(kernel=3)}, "patch size of 2.* is 3"),
        ({"model": conv(kernel=1)}, "patch size of 2.* is 1"),
        ({"model": nn.Sequential(*conv(), nn.Tanh())}, "Tanh"),
        ({"delta": 0.95}, "delta is the chance"),
        ({"delta": 1e-12}, "delta is the chance"),
        ({"delta": 0}, "delta must be"),
        ({"turns": 1}, "turns must be"),
        ({"turns": 10**6}, "turns may be"),
        ({"seed": -1}, "seed must be"),
        (dict(zip("Xy", series(63), strict=True)), "at least 64 samples"),
        ({"X": np.zeros((100, 1, 5))}, "do not vary"),
    ],
)
def test_what_would_void_the_bound_is_refused_by_name(change, message):
    X, y = series(100)
    with pytest.raises(ValueError, match=message):
        fs.risk_bound(**{"model": conv(), "X": X, "y": y, "radius": RADIUS, "turns": 2} | change)


def test_one_long_patch_is_refused_wherever_it_lies():
    for row in range(0, 64, 3):
        X, y = series(64)
        X[row, 0, -1] = 2
        with pytest.raises(ValueError, match="beyond radius"):
            fs.risk_bound(conv(), X, y, radius=RADIUS, turns=2)


def test_a_loader_that_repeats_or_favours_samples_is_refused():
    data, options = TensorDataset(*map(torch.tensor, series(100))), {"radius": RADIUS, "turns": 2}
    for sampler in [
        RandomSampler(data, replacement=True),
        RandomSampler(data, num_samples=1000),
        WeightedRandomSampler(range(1, 101), 80, replacement=False),
        torch.utils.data.SubsetRandomSampler(torch.arange(100).repeat(3)),
        [*range(100), 0],
    ]:
        with pytest.raises(ValueError, match="independent draws"):
            fs.risk_bound(conv(), DataLoader(data, 32, sampler=sampler), **options)
    with pytest.raises(ValueError, match="independent draws"):
        fs.risk_bound(conv(), DataLoader(data, batch_sampler=[range(100)] * 2), **options)
    inner = DataLoader(data, 32, sampler=RandomSampler(data, replacement=True))
    wrapper = type("Wrapper", (), {"sampler": inner.sampler, "__iter__": lambda _: iter(inner)})
    with pytest.raises(ValueError, match="independent draws"):
        fs.risk_bound(conv(), wrapper(), **options)
    assert fs.risk_bound(conv(), DataLoader(data, 32, shuffle=True), **options).scored == 88
    stream = torch.utils.data.datapipes.iter.IterableWrapper(list(data))
    assert fs.risk_bound(conv(), DataLoader(stream, 32), **options).scored == 88


def test_a_network_whose_output_is_lost_to_rounding_is_refused():
    """It is x_1, but float32 makes it 0, which fits these labels at no cost in the sizes."""
    net = fs.SharedNet([[0, 1]], 2)
    net.W.data, net.v.data = torch.tensor([[1.0, 0], [0, 0]]), torch.tensor([1.0, -1])
    net.b.data.fill_(-1.5 * 2**24)
    X, y = np.random.default_rng(0).uniform(-1, 1, (1000, 2)), np.zeros(1000)
    with pytest.raises(ValueError, match="Rounding in torch.float32"):
        fs.risk_bound(net, X, y, radius=RADIUS, turns=2)
    found = fs.risk_bound(net.double(), X, y, radius=RADIUS, turns=2)
    assert found.training_risk == pytest.approx(1 / 3, abs=0.05)


def test_an_overflow_and_too_few_signs_are_refused():
    model, (X, y) = conv().float(), series(64)
    with pytest.raises(ValueError, match="too small for 256 draws"):
        str(replace(fs.risk_bound(model, X, y, radius=RADIUS, turns=2), delta=1e-30))
    for parameter in model.parameters():
        parameter.data.fill_(1e30)
    with pytest.raises(ValueError, match="overflows"):
        fs.risk_bound(model, X, y, radius=RADIUS, turns=2)

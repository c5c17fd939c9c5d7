import copy
import gc
import math

import numpy as np
import pytest
import torch
from torch import nn, optim
from torch.utils.data import DataLoader, TensorDataset

import funcspace as fs

X = torch.tensor([[2.0, 1.0], [0.5, -1.0], [1.0, 1.5]], dtype=torch.float64)
ZERO = torch.zeros(3, 1, dtype=torch.float64)


def half(output, y):
    return (output - y).square().mean() / 2


# So large an eps is all of Adam's divisor, for weights so near to zero.
OPTIMISERS = {
    "plain": lambda w, b, lr: optim.SGD([w, b], lr),
    "dampened": lambda w, b, lr: optim.SGD([w, b], lr, momentum=0.6, dampening=0.3),
    "nesterov": lambda w, b, lr: optim.SGD([w, b], lr, momentum=0.5, nesterov=True, weight_decay=1),
    "groups": lambda w, b, lr: optim.SGD(
        [{"params": [w], "momentum": 0.5}, {"params": [b], "lr": 3 * lr, "weight_decay": 0.5}], lr
    ),
    "adam": lambda w, b, lr: optim.Adam([w, b], lr, betas=(0.5, 0.9), eps=2, weight_decay=0.7),
    "adamw": lambda w, b, lr: optim.AdamW([w, b], lr, betas=(0.5, 0.9), eps=2, weight_decay=0.2),
}


def run(make, lr, steps):
    """The last ratio, and the growth of the weights over the run's second half."""
    model = nn.Linear(2, 1).double()
    nn.init.constant_(model.weight, 1e-40), nn.init.constant_(model.bias, -3e-40)
    descent, lengths = make(model.weight, model.bias, lr), []
    monitor = fs.Monitor(model, descent, X, ZERO, loss=half, every=steps, tol=1e-6)
    for _ in range(steps):
        descent.zero_grad()
        (model(X).square().mean() / 2).backward()
        descent.step()
        monitor.step()
        lengths.append(model.weight.norm().item())
    return monitor.ratios[-1], max(lengths[-10:]) / max(lengths[steps // 2 :][:10])


@pytest.mark.parametrize("make", OPTIMISERS.values(), ids=OPTIMISERS)
def test_one_is_where_the_real_optimiser_starts_to_diverge(make):
    edge = 0.1 / run(make, 0.1, 2)[0]
    (below, shrinks), (above, grows) = run(make, 0.98 * edge, 150), run(make, 1.02 * edge, 150)
    assert (below, above) == pytest.approx((0.98, 1.02)) and shrinks < 1 < grows


def test_training_is_what_it_would_have_been():
    torch.manual_seed(0)
    data = TensorDataset(torch.randn(24, 3), torch.randn(24, 1))
    start = nn.Sequential(nn.Linear(3, 5), nn.BatchNorm1d(5), nn.Dropout(), nn.Linear(5, 1))

    def trained(every):
        torch.manual_seed(1)
        model, loader = copy.deepcopy(start), DataLoader(data, batch_size=8, shuffle=True)
        adam = optim.Adam(model.parameters(), 0.01)
        monitor = fs.Monitor(model, adam, loader, loss=nn.MSELoss(), every=every, training=True)
        for inputs, labels in (batch for _ in range(2) for batch in loader):
            adam.zero_grad()
            (model(inputs) - labels).square().mean().backward()
            adam.step()
            monitor.step()
        return model.state_dict(), monitor

    (watched, monitor), (alone, _) = trained(2), trained(1000)
    assert monitor.steps == [2, 4, 6] and all(watched[k].equal(alone[k]) for k in alone)
    line, edge = monitor.plot().lines
    assert list(line.get_ydata()) == monitor.ratios and list(edge.get_ydata()) == [1, 1]


def test_it_follows_a_thawed_layer_and_a_schedule_and_outlives_divergence():
    model = nn.Linear(2, 1).double()
    model.bias.requires_grad_(False)
    sgd = optim.SGD(model.parameters(), 0.1)
    monitor = fs.Monitor(model, sgd, X, ZERO, loss=half, every=1, tol=1e-6)
    monitor.step()
    model.bias.requires_grad_(True)
    sgd.param_groups[0]["lr"] = 0.3
    monitor.step()
    model.weight.data.fill_(math.nan)
    monitor.step()
    with_bias = nn.functional.pad(X, (0, 1), value=1)
    tops = [float(torch.linalg.matrix_norm(A, 2)) ** 2 / 3 for A in (X, with_bias)]
    assert monitor.ratios == pytest.approx([0.05 * tops[0], 0.15 * tops[1], math.inf])
    axes = monitor.plot()
    crosses = axes.lines[1]
    assert list(crosses.get_xdata()) == [3] and axes.get_xlim()[1] > 3


def test_the_default_sees_an_eigenvalue_overtake_the_one_that_it_follows():
    # The Hessian is diagonal, so the last eigenvector has no share of the next.
    curvatures = torch.linspace(0.01, 1, 200) ** 8
    model = nn.Linear(200, 1, bias=False)
    sgd = optim.SGD(model.parameters(), 2.0)

    def quadratic(output, y):
        return curvatures @ model.weight[0].square() / 2 + 0 * output.sum()

    monitor = fs.Monitor(model, sgd, torch.ones(1, 200), torch.ones(1), loss=quadratic, every=1)
    expected = []
    for rising in range(0, 60, 10):
        expected.append(1.3 * float(curvatures.max()))
        curvatures[rising] = expected[-1]
        monitor.step()
    # Temple's bound: the squared residual, over the distance to the next eigenvalue.
    assert monitor.ratios == pytest.approx(expected, 0.1**2 / (1 - 1 / 1.3))


def test_a_measurement_leaves_one_vector_behind_even_with_no_collector():
    def tensors():
        return sum(type(thing) is torch.Tensor for thing in gc.get_objects())

    model = nn.Sequential(nn.Linear(2, 9), nn.Tanh(), nn.Linear(9, 1)).double()
    monitor = fs.Monitor(model, optim.SGD(model.parameters()), X, ZERO, loss=half, every=1)
    gc.collect(), gc.disable()
    try:
        before = tensors()
        for _ in range(20):
            monitor.step()
        assert tensors() - before <= 2 and monitor._vector.grad_fn is None  # a view, and its base
    finally:
        gc.enable()


def test_what_it_cannot_follow_is_refused_at_once():
    model = nn.Linear(2, 1)
    with pytest.raises(TypeError, match="not RMSprop"):
        fs.Monitor(model, optim.RMSprop(model.parameters()), X, ZERO, loss=half)
    loader = DataLoader(TensorDataset(X, ZERO), num_workers=1, persistent_workers=True)
    with pytest.raises(ValueError, match="persistent workers"):
        fs.Monitor(model, optim.SGD(model.parameters()), loader, loss=half)
    for settings in ({"momentum": 1}, {"momentum": 0.5, "dampening": 2}):
        with pytest.raises(ValueError, match="no edge"):
            fs.Monitor(model, optim.SGD(model.parameters(), **settings), X, ZERO, loss=half)
    for loss in ("mse", nn.MSELoss, None):
        with pytest.raises(TypeError, match="loss must be a function"):
            fs.Monitor(model, optim.SGD(model.parameters()), X, ZERO, loss=loss)


def test_it_refuses_to_measure_something_else_than_is_trained():
    model, head = nn.Linear(2, 1), nn.Linear(1, 1)
    with pytest.raises(TypeError, match="required keyword-only argument: 'loss'"):
        fs.Monitor(model, optim.SGD(model.parameters()), X, ZERO)
    with pytest.raises(ValueError, match="lacks 2 of"):
        fs.Monitor(model, optim.SGD([*model.parameters(), *head.parameters()]), X, ZERO, loss=half)


@pytest.mark.parametrize("batch_size", [None, 2])
@pytest.mark.parametrize("every", [1, 2])
def test_finite_weights_whose_output_overflows_do_not_stop_the_loop(every, batch_size):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 8), nn.Linear(8, 8), nn.Linear(8, 1))
    sgd = optim.SGD(model.parameters())
    monitor = fs.Monitor(model, sgd, X, ZERO, loss=half, every=every, batch_size=batch_size)
    monitor.step()
    for weight in model.parameters():
        weight.data *= 1e15
    monitor.step()
    assert monitor.ratios[-1] == math.inf


class Buckets:
    def __init__(self):
        self.batches, self.rng = [[i, i + 1] for i in range(0, 12, 2)], np.random.default_rng(0)

    def __iter__(self):
        self.rng.shuffle(self.batches)
        yield from self.batches


def test_a_sampler_that_shuffles_in_place_keeps_its_order():
    def order(every):
        model, rows = nn.Linear(1, 1), torch.arange(12.0)[:, None]
        loader, seen = DataLoader(TensorDataset(rows, rows), batch_sampler=Buckets()), []
        monitor = fs.Monitor(model, optim.SGD(model.parameters()), loader, loss=half, every=every)
        for inputs, _ in (batch for _ in range(2) for batch in loader):
            seen.append(inputs.tolist())
            monitor.step()
        return seen

    assert order(4) == order(1000)

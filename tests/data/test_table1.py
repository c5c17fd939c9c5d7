import numpy as np
import pytest
import torch

import funcspace as fs
from funcspace.sweeps import Run
from funcspace.tasks.sphere import Task, network, untrained
from funcspace.tasks.training import predict

study = fs.load_study("table1")

SMALL = {"n": 24, "d": 20, "width": 32, "steps": 30, "checkpoints": 3, "seed": 0}


def small(**changes):
    return study.TABLE1.grid[0] | SMALL | changes


@pytest.mark.parametrize("model", ["shared", "full"])
def test_a_run_is_sgd_at_0_2_on_the_mean_squared_error_clipped_at_100(model):
    settings = small(model=model, sigma=300.0, steps=6)
    task, net = Task.of(settings), untrained(settings).double()
    optimiser = torch.optim.SGD(net.parameters(), lr=0.2)
    for _ in range(settings["steps"]):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(net(task.X), torch.tensor(task.y)).backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 100)
        optimiser.step()
    run = study.compute(settings, "cpu")
    assert run["clipped"] > 0
    for name, value in net.named_parameters():
        assert run[name] == pytest.approx(value.detach().numpy(), abs=1e-3)


def test_the_history_agrees_with_the_weights():
    settings = small(snapshots=2)
    run, task = study.compute(settings, "cpu"), Task.of(settings)
    loss = np.mean((predict(network(run, task.d), task.X) - task.y) ** 2) / 2
    assert [run["loss"][-1], run["window_low"][-1]] == pytest.approx([loss, loss], rel=1e-5)
    assert run["snapshot_step"].tolist() == [0, 30] and run["activation_rate"].shape == (2, 32)
    uncut = study.compute(settings | {"checkpoints": 1}, "cpu")
    assert run["window_high"] == pytest.approx(uncut["window_high"], rel=1e-5)


def test_a_published_run_replays_and_a_mislabelled_one_does_not():
    [run] = fs.load_all("table1", n=128, d=100, seed=0)
    assert study.replay(run) < 1e-4
    assert study.replay(Run(run.arrays, {"settings": run.settings | {"lr": 0.2}})) > 1e-3


def test_the_teacher_shifted_by_two_has_excess_risk_four():
    task = Task.of(settings := small(sigma=0.5))
    weights = task.teacher_weights | {"beta": task.teacher_weights["beta"] + 2}
    shifted, constant = study.risks(Run(weights, {"settings": settings}), 64)
    train = np.mean((task.clean + 2 - task.y) ** 2)
    expected = [4, train, abs(4.25 - train), 0]
    found = [shifted.excess, shifted.train, shifted.gap, shifted.error]
    assert found == pytest.approx(expected, abs=1e-4)
    assert constant.train == pytest.approx(task.y.var())

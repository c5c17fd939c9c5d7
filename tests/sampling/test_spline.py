import copy
import subprocess
import sys
import time

import mpmath
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from funcspace import SharedNet, Spline
from funcspace.sampling import pieces


def linear(weight, bias):
    weight = torch.tensor(weight, dtype=torch.float64)
    layer = nn.Linear(*weight.T.shape, dtype=torch.float64)
    layer.load_state_dict({"weight": weight, "bias": torch.tensor(bias, dtype=torch.float64)})
    return layer


def shallow(w, b, v):
    return nn.Sequential(linear([[each] for each in w], b), nn.ReLU(), linear([v], [0]))


def random_network(widths, seed, leak=0.0):
    torch.manual_seed(seed)
    layers = []
    for before, after in zip([1, *widths], [*widths, 1], strict=True):
        layers += [nn.Linear(before, after), nn.LeakyReLU(leak) if leak else nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def sawtooth(folds):
    fold = [linear([[1], [1]], [0, -0.5]), nn.ReLU(), linear([[2, -4]], [0])]
    return nn.Sequential(*fold * folds)


def assert_is_network(spline, model, every=1):
    middles = (spline.knots[:-1] + spline.knots[1:])[::every] / 2
    anywhere = np.linspace(spline.knots[0], spline.knots[-1], 101)
    x = torch.tensor(np.concatenate([middles, spline.knots[::every], anywhere]), requires_grad=True)
    y = copy.deepcopy(model).double()(x[:, None])[:, 0]
    np.testing.assert_allclose(spline(x), y.detach(), atol=1e-11)
    slopes = torch.autograd.grad(y.sum(), x)[0][: len(middles)]
    np.testing.assert_allclose(spline.slopes[::every], slopes, atol=1e-11)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 12), max_size=5),
    st.integers(0, 10**6),
    st.sampled_from([0.0, 0.1, -1.0, 2.0]),
)
def test_values_and_slopes_are_the_networks(widths, seed, leak):
    model = random_network(widths, seed, leak)
    spline = Spline.from_network(model, -4, 3)
    assert_is_network(spline, model)
    assert np.abs(np.diff(spline.slopes)).min(initial=1) > 1e-15


def test_the_papers_architecture_takes_under_two_seconds():
    model = random_network([1000, 1000], seed=0)
    start = time.thread_time()
    spline = Spline.from_network(model, -np.pi, np.pi)
    assert time.thread_time() - start < 2
    assert len(spline.knots) > 1000
    assert_is_network(spline, model, every=20)


def test_working_in_blocks_changes_nothing(monkeypatch):
    model = random_network([20, 20, 20], seed=1)
    whole = Spline.from_network(model, -3, 3)
    monkeypatch.setattr(pieces, "_BLOCK", 60)
    np.testing.assert_allclose(Spline.from_network(model, -3, 3).knots, whole.knots, atol=1e-12)


@pytest.mark.parametrize(
    ("w", "b", "v", "inner", "variation"),
    [
        ([1, 0, 0, 1], [0, 1, 0, -9], [1, 1, 1, 1], [0], 1),  # constant and silent units
        ([1, 1], [0, -0.5], [1, 0], [0], 1),  # a unit that nothing reads
        ([1, 3, 7], [-0.1, -0.3, -0.7], [1, 1, 1], [0.1], 11),  # one knot, three roundings
        ([1, 3], [-0.1, -0.3], [3, -1], [], 0),  # two units that cancel
        ([1, -1], [-0.3, 0.3], [1, -1], [], 0),  # a line made of two halves
        ([1, 1], [1, -1], [1, 1], [], 0),  # knots on the ends
        ([1, 1], [-0.5, -0.5 - 2**-40], [1, -1], [0.5, 0.5 + 2**-40], 2),  # a real, tiny piece
    ],
)
def test_dead_units_and_coinciding_knots(w, b, v, inner, variation):
    model = nn.Sequential(shallow(w, b, v), linear([[1]], [1 / 3]))
    spline = Spline.from_network(model, -1, 1)
    np.testing.assert_allclose(spline.knots, [-1, *inner, 1], rtol=1e-15)
    assert spline.slope_variation() == pytest.approx(variation, abs=1e-14)


def test_a_knot_under_a_dead_unit_is_dropped():
    model = nn.Sequential(shallow([1, -1], [0, 0], [1, 1]), linear([[1]], [-0.5]), nn.ReLU())
    assert Spline.from_network(model, -1, 1).knots.tolist() == [-1, -0.5, 0.5, 1]


@pytest.mark.parametrize(
    "layers",
    [
        [],
        [nn.ReLU()],
        [nn.LeakyReLU(0.5), nn.Identity(), nn.LeakyReLU(-2.0)],
        [nn.LeakyReLU(-2.0), nn.ReLU()],
        [nn.Linear(1, 3, bias=False), nn.Linear(3, 2), nn.Sequential(nn.ReLU(), nn.Linear(2, 1))],
        [nn.utils.parametrizations.weight_norm(nn.Linear(1, 3)), nn.ReLU(), nn.Linear(3, 1)],
        [nn.Linear(1, 3).bfloat16(), nn.ReLU(), nn.Linear(3, 1).half()],
    ],
)
def test_unusual_but_valid_networks(layers):
    model = nn.Sequential(*layers)
    spline = Spline.from_network(model, -2, 2)
    x = torch.linspace(-2, 2, 41, dtype=torch.float64)[:, None]
    np.testing.assert_allclose(spline(x), model.double()(x).detach(), atol=1e-6)


def test_depth_is_not_limited():
    model = nn.Sequential(*[linear([[1]], [0]), nn.ReLU()] * 1500)
    assert Spline.from_network(model, -1, 1).knots.tolist() == [-1, 0, 1]


def test_a_sawtooth_is_exact_up_to_the_limit_and_refused_past_it():
    spline = Spline.from_network(sawtooth(12), 0, 1)
    np.testing.assert_array_equal(spline.knots, np.linspace(0, 1, 2**12 + 1))
    assert spline.slope_variation() == 2**13 * (2**12 - 1)
    with pytest.raises(ValueError, match="more than 1,000,000 knots.*shorter interval"):
        Spline.from_network(sawtooth(40), 0, 1)


def wide_sawtooth(folds, width):
    """Each fold's two units are repeated to fill a layer."""
    copies, layers = width // 2, []
    for depth in range(folds):
        row = [2 / copies, -4 / copies] * copies if depth else [1]
        layer = nn.Linear(len(row), width, dtype=torch.float64)
        layer.weight.data[:] = torch.tensor(row)
        layer.bias.data[:] = torch.tensor([0, -0.5] * copies)
        layers += [layer, nn.ReLU()]
    return nn.Sequential(*layers, linear([[2 / copies, -4 / copies] * copies], [0]))


@pytest.mark.parametrize(
    "build",
    [
        lambda: wide_sawtooth(20, 256),
        lambda: nn.Sequential(sawtooth(30), random_network([1000, 1000], seed=0)),
    ],
)
def test_a_wide_network_past_the_limit_is_refused_quickly(build):
    model, start = build(), time.thread_time()
    with pytest.raises(ValueError, match="more than 1,000,000 knots.*shorter interval"):
        Spline.from_network(model, 0, 1)
    assert time.thread_time() - start < 3


def test_a_wide_network_just_under_the_limit_is_exact(monkeypatch):
    monkeypatch.setattr(pieces, "MAX_KNOTS", 2**13 + 1)
    spline = Spline.from_network(wide_sawtooth(13, 32), 0, 1)
    np.testing.assert_array_equal(spline.knots, np.linspace(0, 1, 2**13 + 1))


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def hooked():
    layer = nn.Linear(1, 1)
    layer.register_forward_hook(lambda module, x, y: y**2)
    return layer


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (nn.Sequential(nn.Linear(1, 1), nn.Tanh()), TypeError, r"model\[1\] is a Tanh"),
        (nn.Sequential(nn.Sequential(nn.Dropout())), TypeError, r"model\[0\]\[0\] is a Dropout"),
        (nn.Sequential(nn.ReLU6()), TypeError, "ReLU6"),
        (nn.Sequential(Residual(nn.ReLU())), TypeError, "Residual"),
        (Residual(nn.ReLU()), TypeError, "usual forward"),
        (abs, TypeError, "torch.nn.Module"),
        (nn.Sequential(hooked()), ValueError, "hook"),
        (nn.Sequential(nn.Linear(2, 1)), ValueError, "one input"),
        (nn.Sequential(nn.Linear(1, 2)), ValueError, "2 outputs"),
        (nn.Sequential(linear([[np.nan]], [0])), ValueError, r"model\[0\].weight holds a NaN"),
        (nn.Sequential(*[linear([[1e200]], [0])] * 2), ValueError, "overflow"),
    ],
)
def test_other_networks_are_refused(model, error, message):
    with pytest.raises(error, match=message):
        Spline.from_network(model, -1, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Spline.from_network(nn.Sequential(), 1, 1), "less than hi"),
        (lambda: Spline.from_network(nn.Sequential(), 0, np.inf), "hi holds"),
        (lambda: Spline([0, 1, 1], [0, 0, 0]), "increase strictly"),
        (lambda: Spline([0, 1], [0]), "one value for each"),
        (lambda: Spline([0, 1], [0, 1])(1.01), "longer interval"),
        (lambda: Spline([0, 1], [0, 1]).fourier(0.5), "whole numbers"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_shapes_and_float32_ends():
    line = Spline([-np.pi, np.pi], [-np.pi, np.pi])
    x = torch.linspace(-np.pi, np.pi, 6).reshape(3, 2)
    np.testing.assert_allclose(line(x), x, atol=1e-15)
    assert line(0.5).shape == line.fourier(1).shape == ()
    assert line.fourier([[1, 2]]).shape == (1, 2)


def test_large_abscissae_get_no_more_slack_than_small_ones():
    minute = Spline([1.7e9, 1.7e9 + 60], [0, 1])
    assert minute(1.7e9 + 15) == 0.25
    for beyond in 250, 61, -1:
        with pytest.raises(ValueError, match=r"only on \[1700000000, 1700000060\]"):
            minute(1.7e9 + beyond)
    shifted = Spline([1.7e9 % 60, 1.7e9 % 60 + 60], [0, 1])
    np.testing.assert_allclose(minute.fourier([1, 1001]), shifted.fourier([1, 1001]), rtol=1e-11)


@pytest.mark.parametrize("fields", [[[0]], [[0, 0], [0, 0], [0, 0]]])
def test_a_shared_net_with_one_input(fields):
    net = SharedNet(fields, 9, seed=0).double()
    net.b.data, net.beta.data = torch.linspace(-1, 1, 9).double(), torch.tensor(0.5).double()
    x = torch.linspace(-3, 3, 200, dtype=torch.float64)
    np.testing.assert_allclose(Spline.from_network(net, -3, 3)(x), net(x[:, None]).detach())


def test_a_network_that_is_not_what_its_class_says_is_refused():
    tripled, replaced, moved = SharedNet([[0]], 2), nn.ReLU(), SharedNet([[0]], 2)
    tripled.register_forward_hook(lambda module, x, y: 3 * y)
    replaced.forward, moved.patches = torch.tanh, lambda X: X[:, None] + 1
    for model, message in [
        (SharedNet([[0], [1]], 2), "2 inputs"),
        (nn.Sequential(nn.Linear(1, 4), SharedNet([[0, 1], [2, 3]], 2)), "4 inputs"),
        (tripled, "hook"),
        (nn.Sequential(replaced), r"model\[0\]"),
        (moved, "usual forward"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            Spline.from_network(model, -1, 1)
    hook = nn.modules.module.register_module_forward_hook(lambda module, x, y: 3 * y)
    with hook, pytest.raises(ValueError, match="remove the forward hook"):
        Spline.from_network(nn.Sequential(nn.ReLU()), -1, 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_difference_and_its_norm_match_quadrature(seed):
    f, g = (Spline.from_network(random_network([8, 8], seed + i), -2, 3) for i in (0, 10))
    x = np.linspace(-2, 3, 200_001)
    np.testing.assert_allclose((f - g)(x), f(x) - g(x), atol=1e-14)
    assert (f - g).norm() ** 2 == pytest.approx(np.trapezoid((f(x) - g(x)) ** 2, x), rel=1e-7)
    assert (f - f).norm() == 0


def test_a_difference_keeps_its_slopes_and_needs_one_interval():
    f, g = Spline([0, 0.3, 1], [0, 3, 3]), Spline([0, 0.1 + 0.2, 1], [0, 1, 1])
    assert (f - g).slope_variation() == pytest.approx(10 + 10 / 3)
    assert (Spline([0, np.float32(np.pi)], [1, 1]) - Spline([0, np.pi], [0, 0])).knots[1] == np.pi
    for other in [0, 2], [5, 6]:
        with pytest.raises(ValueError, match="same interval"):
            f - Spline(other, [0, 0])


def test_a_spline_does_not_share_its_arrays():
    values = np.array([0.0, 1.0])
    spline = Spline([0, 1], values)
    values[0] = 5
    assert spline(0) == 0
    with pytest.raises(ValueError, match="read-only"):
        spline.values[0] = 5


@pytest.mark.parametrize("knots", [[-np.pi, -1, 0.3, 0.3 + 1e-13, np.pi], [2, 2.5, 3, 6, 7]])
def test_fourier_coefficients_match_quadrature(knots):
    values, period = [0.5, -1, 2, -3, 1], knots[-1] - knots[0]

    def by_quadrature(k, a, b, u, v):
        def integrand(t):
            return (u + t * (v - u)) * mpmath.expjpi(-2 * k * (a + t * (b - a)) / period)

        return complex(mpmath.quad(integrand, [0, 0.5, 1])) * (b - a) / period

    k = [0, 1, -2, 7]
    sides = list(zip(knots, knots[1:], values, values[1:], strict=False))
    expected = [sum(by_quadrature(each, *side) for side in sides) for each in k]
    np.testing.assert_allclose(Spline(knots, values).fourier(k), expected, atol=1e-14, rtol=0)


def test_high_frequencies_of_a_finely_cut_vee():
    knots, k = np.linspace(-np.pi, np.pi, 2001), np.arange(1, 2000, 4)
    exact = -2 / (np.pi * k**2)
    np.testing.assert_allclose(Spline(knots, np.abs(knots)).fourier(k), exact, rtol=1e-8)


def test_a_stored_spline_needs_no_torch():
    code = (
        "import sys, funcspace; funcspace.Spline([0, 1], [0, 1])(1); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"

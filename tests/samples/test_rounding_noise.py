"""The oracle is the target that the rounded samples came from."""

import numpy as np
import pytest
import torch

import funcspace as fs


def test_a_files_rounding_counts_however_its_samples_arrive(tmp_path):
    x = np.linspace(0, 1, 11)
    np.savetxt(path := tmp_path / "a.csv", np.c_[x, 20.03 + x], fmt="%.1f", header="x y")
    x, y = fs.read_samples(path)
    f = fs.Spline(x, y)
    for samples in (
        [path],
        (x, y),
        (x[::-2], y[::-2].tolist()),
        torch.tensor(np.array([x, y])).float(),
    ):
        assert fs.error_bound(f, *samples, curvature=0.5).bound >= 0.03**2
    assert fs.error_bound(f, path, curvature=0.5, noise=0).bound < 1e-6


@pytest.mark.parametrize("spec", [".1f", ".2f", ".4f", ".3g", ".6g", ".2e"])
@pytest.mark.parametrize("name", ["curvature", "variation"])
def test_the_noise_covers_the_rounding_of_both_columns(spec, name):
    for rng in map(np.random.default_rng, range(40)):
        length, a, b, c = 10 ** rng.uniform([0.5, -2, -2, -2], [1.5, 2, 2, 0])
        target = np.polynomial.Polynomial([a, -b, c])
        places = rng.uniform(0.01, length, rng.integers(4, 30))
        x, y = ([float(format(v, spec)) for v in column] for column in (places, target(places)))
        known = {name: 2 * c * (1 if name == "curvature" else 1.1 * length)}
        result = fs.error_bound(fs.Spline([0, 99], [0, 0]), x, y, **known)
        assert np.abs(target(np.array(x)) - y).max() <= result.noise


@pytest.mark.parametrize(
    ("x", "y", "noise"),
    [
        ([2001.0, 2002, 2005], [20.5, 21, 21.5], 0.05),
        ([0, 1, 2], [1.0, 2.0, 3.0], 0.5),
        ([0, 1, 2], [1, 2, 3], 0.5),  # as pandas reads the same file
        ([0, 0.4, 1], np.sin([0, 0.4, 1]), 0),
    ],
)
def test_whole_places_and_full_digits_are_exact(x, y, noise):
    result = fs.error_bound(fs.Spline(x, y), x, y, curvature=9)
    assert result.noise == pytest.approx(noise, abs=1e-11)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_counts_as_noise(dtype):
    x = np.linspace(0, 1, 5)
    y = torch.tensor(np.exp(x)).to(dtype)
    result = fs.error_bound(fs.Spline(x, x), x, y, curvature=3, noise=0)
    assert np.abs(y.double().numpy() - np.exp(x)).max() <= result.noise


def test_places_that_rounding_may_have_parted_are_refused():
    with pytest.raises(ValueError, match="too few digits"):
        fs.error_bound(fs.Spline([0, 1], [0, 1]), [0.1, 0.2], [1.5, 1.7], curvature=1)


@pytest.mark.parametrize("noise", [None, 0])
def test_the_last_bits_of_single_precision_places_count_as_noise(noise):
    places = np.linspace(2000, 2001, 300)
    x, y = np.float32(places), np.float32(np.sin(places))
    result = fs.error_bound(fs.Spline(x, y), x, y, curvature=1, noise=noise)
    assert np.abs(np.sin(x.astype(float)) - y).max() <= result.noise < 1e-3

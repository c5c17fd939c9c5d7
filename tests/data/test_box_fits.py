import numpy as np
import pytest

import funcspace as fs
from funcspace.sampling.shallow import midpoint_grid

study = fs.load_study("box_fits")


@pytest.mark.parametrize("target", ["waves", "network"])
@pytest.mark.parametrize("design", ["grid", "random"])
def test_a_stored_network_interpolates_and_has_its_recorded_error(target, design):
    [run] = fs.load_all("box-fits", d=2, side=7, seed=0, target=target, design=design)
    f, truth = study.network_of(run), study.target_of(run.settings)
    x, fine = study.samples_of(run.settings), midpoint_grid(150, 2)
    assert np.mean((f(x) - truth(x)) ** 2) <= 1e-8
    error = (2 * np.pi) ** 2 * np.mean((f(fine) - truth(fine)) ** 2)
    assert error == pytest.approx(run["error"], rel=0.02)


def test_a_new_fit_in_one_dimension_interpolates_and_beats_the_nearest_label():
    settings = study.BOX_FITS.select(
        d=1, target="waves", design="grid", side=15, seed=0, width=128
    )[0]
    result = study.compute(settings, "cpu")
    assert result["residual"] <= 1e-8
    assert max(result["error"], result["multilinear"]) < result["nearest"] / 10

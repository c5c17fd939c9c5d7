import numpy as np
import pytest
from scipy import stats

from funcspace.studies import Run, band_fits
from funcspace.studies.stored_fits import Fit, load_fits, log_slopes, tabulate, with_interval


def small_run(sweep=band_fits.INTERPOLANTS, **changes):
    settings = sweep.grid[0] | {"width": 100} | changes
    return Run(band_fits.compute(settings, "cpu"), {"settings": settings})


def test_a_run_stops_at_the_first_attempt_that_interpolates():
    run = small_run()
    assert run["residuals"][-1] <= band_fits.INTERPOLATES < run["residuals"][:-1].min(initial=1)
    assert Fit(run, len(run["residuals"]) - 1).interpolates


def test_failed_attempts_are_all_kept_and_start_from_different_weights():
    run = small_run(steps=1)
    attempts = [Fit(run, attempt) for attempt in range(4)]
    assert not any(fit.interpolates for fit in attempts)
    assert len({fit.initial_norm_product for fit in attempts}) == 4
    np.testing.assert_allclose([fit.residual for fit in attempts], run["residuals"], rtol=1e-4)


def test_the_initial_scale_multiplies_the_norm_product_by_its_cube():
    full, half = (Fit(small_run(band_fits.NORMS, scale=s, steps=1), 0) for s in (1.0, 0.5))
    assert half.initial_norm_product == pytest.approx(full.initial_norm_product / 8, rel=1e-5)


def test_a_descent_stops_at_the_first_check_that_finds_it_nearly_interpolating():
    run = small_run(band_fits.MOMENTUM_FULL, band_limit=1, n=3, check_every=10)
    steps, residuals, errors = run["checks"].T
    there = band_fits.nearly_interpolates(residuals, errors)
    assert len(steps) > 1 and there[-1] and not there[:-1].any()
    fit = Fit(run, 0)
    assert run["history"][0, -1] == steps[-1] == 10 * len(steps)
    assert [fit.residual, fit.error / (2 * np.pi)] == pytest.approx(
        [residuals[-1], errors[-1]], 0.01
    )


def test_a_published_descent_starts_as_it_would_today():
    (fit,) = load_fits("band-fits-momentum-full", band_limit=5, design="random", n=64, seed=1)
    again = band_fits.compute(fit.run.settings | {"steps": 2}, "cpu")
    np.testing.assert_allclose(again["first_losses"], fit.run["first_losses"], rtol=1e-3)


def test_published_splines_have_the_residuals_that_training_reported():
    for fit in load_fits(band_limit=5, n=24, seed=0):
        np.testing.assert_allclose(fit.run["y"], fit.target(fit.x), atol=1e-12)
        assert fit.residual**0.5 == pytest.approx(fit.run["residuals"].min() ** 0.5, abs=1e-5)


def test_tabulate_lays_seeds_against_sizes_and_refuses_a_mixture():
    fits = load_fits(band_limit=4, design="random", n=[24, 16], seed=[0, 1, 2])
    sizes, cells = tabulate(fits, lambda fit: len(fit.x) + fit.run.settings["seed"])
    assert sizes.tolist() == [16, 24] and cells.tolist() == [[16, 24], [17, 25], [18, 26]]
    with pytest.raises(ValueError, match="one fit for each"):
        tabulate(load_fits(band_limit=4, n=16, seed=0), lambda fit: 0)


def test_slopes_of_power_laws_and_their_interval():
    n, powers = np.array([8.0, 16, 50]), np.array([-3.0, -4.0, -2.5])
    np.testing.assert_allclose(log_slopes(n, 7 * n ** powers[:, None]), powers)
    low, high = stats.ttest_1samp(powers, 0).confidence_interval()
    assert with_interval(powers) == f"−3.17 ± {(high - low) / 2:.2f}"

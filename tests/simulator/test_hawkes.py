import numpy as np
import pytest
from scipy import stats

from simulator.errors import TwinError
from simulator.hawkes import Background, Hawkes, exponential_kernel, power_law_kernel
from simulator.units import DAY_S


def sample(kernel, until_s, rate, count=1, background=None, born_s=0.0, seed=1):
    rng = np.random.default_rng(seed)
    return Hawkes(np.full(count, rate), np.full(count, born_s), kernel, background or Background(), rng).sample(until_s)


@pytest.mark.parametrize("branching", [0.0, 0.5, 0.8])
def test_counts_match_the_closed_form(branching):
    rate, delay_s, until_s = 0.1, 50.0, 400.0
    counts = np.bincount(sample(exponential_kernel(branching, delay_s), until_s, rate, 4000)[1])
    settling = (1 - branching) / delay_s
    expected = rate / (1 - branching) * (until_s + branching * np.expm1(-settling * until_s) / settling)
    assert counts.mean() == pytest.approx(expected, abs=3.5 * stats.sem(counts))


def test_an_old_process_starts_in_its_steady_state():
    times_s, _ = sample(power_law_kernel(0.6, 600, 0.8), 3600, 0.01, 3000, born_s=-36500 * DAY_S)
    assert len(times_s) == pytest.approx(3000 * 3600 * 0.01 / 0.4, rel=0.01)


@pytest.mark.parametrize("tail", [0.2, 0.8, 3.0])
def test_the_mixture_is_the_power_law(tail):
    kernel, lag_s = power_law_kernel(0.6, 600, tail), np.append(0, np.geomspace(1, 10 * DAY_S, 50))
    mixture = np.exp(-np.outer(lag_s, kernel.decay)) @ (kernel.offspring * kernel.decay)
    assert mixture == pytest.approx(0.6 * tail * 600**tail * (lag_s + 600) ** -(1 + tail), rel=0.005)


@pytest.mark.parametrize(("tested_branching", "fits"), [(0.7, True), (0.5, False)])
def test_rescaled_times_are_a_unit_poisson_process(tested_branching, fits):
    """The compensator uses the exact power law, a fading background and the daily cycle."""
    rate, background = 0.01, Background(life_s=DAY_S, fading=0.5, daily_swing=0.8, peak_s=3600.0)
    times_s, _ = sample(power_law_kernel(0.7, 60, 0.8), 3 * DAY_S, rate, background=background)
    grid_s = np.arange(0, 3 * DAY_S + 1)
    base = rate * (1 + grid_s / DAY_S) ** -0.5 * (1 + 0.8 * np.cos(2 * np.pi * (grid_s - 3600) / DAY_S))
    excited = [(1 - (60 / (now_s - times_s[:index] + 60)) ** 0.8).sum() for index, now_s in enumerate(times_s)]
    gaps = np.diff(np.interp(times_s, grid_s, base.cumsum()) + tested_branching * np.array(excited))
    assert (stats.kstest(gaps, "expon").pvalue > 0.01) == fits


@pytest.mark.parametrize("branching", [1.0, 1.5])
def test_a_supercritical_kernel_is_refused(branching):
    with pytest.raises(TwinError, match="supercritical"):
        exponential_kernel(branching, 1.0)

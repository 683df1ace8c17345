"""A family of random traces, from a few statistics of a real one."""

from dataclasses import dataclass

import numpy as np

from simulator.arrays import Floats

TRACES = 200
SECONDS = 600


@dataclass(frozen=True)
class Family:
    """The lists are evenly spaced quantiles over traces, from the least to the greatest."""

    mean_kbps: list[float]
    variation: list[float]  # standard deviation over mean, outside outages
    outage_share: list[float]
    peak_kbps: float
    outage_s: float  # mean length
    memory_s: float  # time constant of the slow drift
    noise_share: float  # of the variance, new each second


def generate_kbps(family: Family, seed: int) -> Floats:
    """A row for each trace and a column for each second."""
    random = np.random.RandomState(seed)  # unlike Generator, its stream is fixed across numpy versions
    mean_kbps, variation, outage_share = (
        _spread(quantiles, random) for quantiles in (family.mean_kbps, family.variation, family.outage_share)
    )
    # Wilson and Hilferty's cube turns normal scores into gamma values with a mean of 1.
    kbps: Floats = np.maximum(1 - variation**2 / 9 + variation / 3 * _scores(family, random), 0)
    kbps *= kbps * kbps
    for row, share in zip(kbps, outage_share, strict=True):
        _cut_outages(row, round(share.item() * SECONDS), family.outage_s, random)
    for _ in range(2):  # the second pass makes up most of what the cap took from the mean
        kbps *= mean_kbps / kbps.mean(axis=1, keepdims=True)
        np.minimum(kbps, family.peak_kbps, out=kbps)
    return kbps


def _spread(quantiles: list[float], random: np.random.RandomState) -> Floats:
    """A value for each trace, one from each stratum, so that the family as a whole matches."""
    levels = (random.permutation(TRACES) + 0.5) / TRACES
    values: Floats = np.interp(levels, np.linspace(0, 1, len(quantiles)), quantiles)
    return values[:, None]


def _scores(family: Family, random: np.random.RandomState) -> Floats:
    """A first-order autoregression plus white noise, standardised within each trace."""
    # Uniform shocks cost a third of normal ones, and the sums come out nearly normal.
    drift, noise = random.uniform(-1, 1, (2, SECONDS, TRACES))
    kept = np.exp(-1 / family.memory_s)
    drift[1:] *= np.sqrt(1 - kept**2)
    for second in range(1, SECONDS):
        drift[second] += kept * drift[second - 1]
    mixed = np.sqrt(1 - family.noise_share) * drift + np.sqrt(family.noise_share) * noise
    return np.ascontiguousarray(((mixed - mixed.mean(axis=0)) / mixed.std(axis=0)).T)


def _cut_outages(kbps: Floats, total_s: int, mean_s: float, random: np.random.RandomState) -> None:
    """Zero `total_s` seconds, in runs of geometric length that never overlap."""
    if total_s:
        run = np.cumsum(random.random_sample(total_s) < 1 / mean_s)
        seconds_up_before = np.sort(random.randint(1, SECONDS - total_s + 1, run[-1] + 1))
        kbps[seconds_up_before[run] + np.arange(total_s)] = 0

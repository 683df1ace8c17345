"""ARIMA with a small search of orders, as a baseline for any series of counts.

    x[t] - mean = ar (x[t - 1] - mean) + shock[t] + ma shock[t - 1]

A backtest fits hundreds of short series, and a general state-space library takes a hundred times as long over each.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from simulator.arrays import Floats
from simulator.jit import compiled, entry

ORDERS = ((0, 0), (1, 0), (0, 1), (1, 1))  # (p, q)
FEWEST_POINTS = 8
MOST_GROWTH = 3  # times the series' peak
KPSS_AT_5_PERCENT = 0.463
LARGEST_COEFFICIENT = 0.9999
FIRST_STRIDE, LAST_STRIDE = 0.1, 1e-5


def forecast_arima(series: ArrayLike, horizon: int) -> Floats:
    """A KPSS test says whether to difference, and AICc picks the order. A short series gives its mean."""
    values = np.asarray(series, dtype=float)
    values = values[np.isfinite(values)]
    if len(values) < FEWEST_POINTS or np.ptp(values) == 0:
        return np.full(horizon, max(values.mean(), 0.0) if len(values) else 0.0)
    if kpss(values) > KPSS_AT_5_PERCENT:
        ahead = values[-1] + _forecast_arma(np.diff(values), horizon, has_mean=False).cumsum()
    else:
        ahead = values.mean() + _forecast_arma(values - values.mean(), horizon, has_mean=True)
    return np.asarray(np.clip(ahead, 0, MOST_GROWTH * max(values.max(), 0)))


def kpss(values: Floats) -> float:
    """Kwiatkowski, Phillips, Schmidt and Shin's statistic, which is large if the level wanders."""
    centred, lags = values - values.mean(), int(3 * math.sqrt(len(values)) / 13)
    lagged = sum((1 - lag / (lags + 1)) * (centred[lag:] @ centred[:-lag]) for lag in range(1, lags + 1))
    return float(np.mean(centred.cumsum() ** 2) / (centred @ centred + 2 * lagged))


def _forecast_arma(values: Floats, horizon: int, *, has_mean: bool) -> Floats:
    fits = []
    for p, q in ORDERS:
        deviance, *fit = fit_arma(values, p, q, has_mean)
        parameters = p + q + has_mean + 1
        fits.append((deviance + 2 * parameters * len(values) / (len(values) - parameters - 1), *fit))
    _, mean, ar, following = min(fits)
    return mean + following * ar ** np.arange(horizon, dtype=float)


@compiled
def _filter(values: Floats, ar: float, ma: float, has_mean: bool) -> tuple[float, float, float]:
    """The exact deviance, less a constant; the best mean; and the next value's forecast above that mean.

    The innovations algorithm runs on the values and on a series of ones, so that the mean is a least-squares fit.
    """
    variance = (1 + 2 * ar * ma + ma**2) / (1 - ar**2)  # of the next miss, in shocks
    expected = expected_one = squares = products = ones = 0.0
    determinant = 1.0
    for value in values:
        miss, miss_one = value - expected, 1 - expected_one
        squares += miss**2 / variance
        products += miss * miss_one / variance
        ones += miss_one**2 / variance
        determinant *= variance
        expected, expected_one = ar * value + ma * miss / variance, ar + ma * miss_one / variance
        variance = 1 + ma**2 * (1 - 1 / variance)
    mean = products / ones if has_mean else 0.0
    deviance = len(values) * math.log(max(squares - mean * products, 1e-300)) + math.log(determinant)
    return deviance, mean, expected - mean * expected_one


@entry()
def fit_arma(values: Floats, p: int, q: int, has_mean: bool) -> tuple[float, float, float, float]:
    """Maximum likelihood, by a compass search from white noise: the deviance, mean, `ar` and next forecast."""
    ar, ma, stride = 0.0, 0.0, FIRST_STRIDE
    best = _filter(values, ar, ma, has_mean)
    while stride > LAST_STRIDE:
        from_ar, from_ma = ar, ma
        for ar_move in range(-p, p + 1):
            for ma_move in range(-q, q + 1):
                to_ar, to_ma = from_ar + ar_move * stride, from_ma + ma_move * stride
                if max(abs(to_ar), abs(to_ma)) <= LARGEST_COEFFICIENT:
                    tried = _filter(values, to_ar, to_ma, has_mean)
                    if tried[0] < best[0]:
                        best, ar, ma = tried, to_ar, to_ma
        stride = stride / 2 if ar == from_ar and ma == from_ma else min(2 * stride, FIRST_STRIDE)
    return best[0], best[1], ar, best[2]

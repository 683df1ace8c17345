"""ARIMA with a small search of orders, as a baseline for any series of counts."""

import warnings
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike, NDArray

ORDERS = ((0, 0), (1, 0), (0, 1), (1, 1))  # (p, q)
FEWEST_POINTS = 8
MOST_GROWTH = 3  # times the series' peak


def forecast_arima(series: ArrayLike, horizon: int) -> NDArray[np.float64]:
    """A KPSS test says whether to difference, and AICc picks the order. A short series gives its mean."""
    from statsmodels.tsa.arima.model import ARIMA
    from statsmodels.tsa.stattools import kpss
    from threadpoolctl import threadpool_limits

    values = np.asarray(series, dtype=float)
    values = values[np.isfinite(values)]
    if len(values) < FEWEST_POINTS or np.ptp(values) == 0:
        return np.full(horizon, max(values.mean(), 0.0) if len(values) else 0.0)
    best_aicc, best = np.inf, np.full(horizon, values[-1])
    # Threads only slow such small matrices, and statsmodels warns of every poor start.
    with threadpool_limits(1, "blas"), warnings.catch_warnings(record=True):
        warnings.simplefilter("ignore")
        statistic, *_, critical = kpss(values, nlags=int(3 * np.sqrt(len(values)) / 13))
        differences = int(statistic > critical["5%"])
        for p, q in ORDERS:
            with suppress(ValueError, np.linalg.LinAlgError):  # an order that cannot be fitted is not chosen
                model = ARIMA(values / values.std(), order=(p, differences, q))
                fitted = model.fit(cov_type="none")
                ahead = fitted.forecast(horizon) * values.std()
                if fitted.aicc < best_aicc and np.isfinite(ahead).all():
                    best_aicc, best = fitted.aicc, ahead
    return np.asarray(np.clip(best, 0, MOST_GROWTH * max(values.max(), 0)))

"""Forecasts made at an origin, scored against what followed."""

from typing import Any

import numpy as np

from twin.demand.views.panel import Forecast, Panel


def replay(model: Any, panel: Panel, origin: int, steps: int, refit_steps: int) -> Forecast:
    """Every `refit_steps`, the views since join the history and the model is fitted again."""
    pieces = []
    for start in range(origin, origin + steps, refit_steps):
        history = panel.until(start)
        pieces.append(model.fit(history).predict(history, min(refit_steps, origin + steps - start)))
    return Forecast(*(np.hstack([getattr(piece, part) for piece in pieces]) for part in ("mean", "low", "high")))


def score(forecast: Forecast, panel: Panel, origin: int, rows: Any = slice(None)) -> dict[str, float | None]:
    """Over the steps whose views are known. An error that would divide by no views is None."""
    actual = panel.views[rows, origin : origin + forecast.mean.shape[1]]
    misses, totals = forecast.mean[rows] - actual, np.nansum(actual, axis=1)
    total_misses, viewed = np.abs(np.nansum(misses, axis=1)), totals > 0
    inside = (forecast.low[rows] <= actual) & (actual <= forecast.high[rows])
    return {
        "wape": float(np.nansum(np.abs(misses)) / totals.sum()) if viewed.any() else None,
        "total_wape": float(total_misses.sum() / totals.sum()) if viewed.any() else None,
        "median_ape": float(np.median(total_misses[viewed] / totals[viewed])) if viewed.any() else None,
        "coverage": float(inside[~np.isnan(actual)].mean()),
    }

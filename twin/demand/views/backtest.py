"""Forecasts made at an origin, scored against what followed."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.demand.views import DEFAULT
from twin.demand.views.panel import Forecast, Panel
from twin.inputs.demand.view_clock import Clock
from twin.notes import note
from twin.options import option

SLOW = ("arima", "hip")  # fitted video by video


def choose_period(
    panel: Panel, clock: Clock, origin: float | str | date | None, steps: int, *, is_asked: bool
) -> tuple[int, int]:
    """The first step to test, and how many. Unless the user asked for `steps`, a short file tests its last third."""
    if origin is None and not is_asked:
        steps = min(steps, max(1, panel.steps // 3))
    start = panel.steps - steps if origin is None else clock.step_at(origin)
    if not 0 < start < panel.steps:
        first, last = clock.labels(np.array([0, panel.steps - 1]))
        raise TwinError(
            f"its views run from {first} to {last}, and a backtest needs some on each side of the origin. "
            f"Give an {option('origin')} between them, or a shorter {option('horizon')}."
        )
    if is_asked and start + steps > panel.steps:
        note(f"The file ends {panel.steps - start:,} steps after the origin, so only those are scored.")
    return start, min(steps, panel.steps - start)


def score_models(
    models: Mapping[str, Any],
    panel: Panel,
    origin: int,
    steps: int,
    refit_steps: int,
    sample: int,
    progress: Callable[[int, int], None],
) -> pl.DataFrame:
    """A row of scores for each model. The slow ones get `sample` random videos, and are left out if that is 0."""
    known = ~np.isnan(panel.views)
    scored = np.flatnonzero(known[:, :origin].any(axis=1) & known[:, origin : origin + steps].any(axis=1))
    if not len(scored):
        raise TwinError(f"no video has views both before and after the origin. Choose another {option('origin')}.")
    if unscored := len(known) - len(scored):
        note(f"{unscored:,} videos have no views before the origin, or none after it, and are not scored.")
    few = np.sort(np.random.default_rng(0).permutation(scored)[:sample])
    records = []
    for done, name in enumerate(names := [name for name in models if sample or name not in SLOW]):
        progress(done, len(names))
        given, rows = (panel.take(few), np.arange(len(few))) if name in SLOW else (panel, scored)
        ahead = replay(models[name], given, origin, steps, refit_steps)
        scores = score(ahead, given, origin, rows)
        records.append({"model": name, "default": name == DEFAULT, "videos": len(rows)} | scores)
        if name == DEFAULT:
            models[name].note_limits(refit_steps)
            if 0 < len(few) < len(scored):
                ours = score(ahead, panel, origin, few)
                note(
                    f"Slow models are scored on {len(few):,} random videos ({option('sample')}). "
                    f"On those, {DEFAULT} has median ape {ours['median_ape'] or 0:.4f}, wape {ours['wape'] or 0:.4f}."
                )
    return pl.DataFrame(records)


def replay(model: Any, panel: Panel, origin: int, steps: int, refit_steps: int) -> Forecast:
    """Forecast `steps` from the origin, fitting the model again to all earlier views every `refit_steps`."""
    pieces = []
    for start in range(origin, origin + steps, refit_steps):
        history = panel.until(start)
        pieces.append(model.fit(history).predict(history, min(refit_steps, origin + steps - start)))
    return Forecast(*(np.hstack([getattr(piece, part) for piece in pieces]) for part in ("mean", "low", "high")))


def score(forecast: Forecast, panel: Panel, origin: int, rows: Any = slice(None)) -> dict[str, float | None]:
    """A forecast's errors and coverage, where views are known. An error that would divide by no views is None."""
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

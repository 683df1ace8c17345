"""HIP beside its authors' stored fits to the ACTIVE videos, and its speed on short histories.

python -m benchmarks.hip FOLDER_WITH_youtube_active_daily.parquet
"""

import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

from simulator.arrays import Floats
from twin.demand.views.hip import Hip
from twin.demand.views.hip_solver import PARAMETERS, hip_curve
from twin.demand.views.panel import Panel

DAYS, ORIGIN, HORIZON = 120, 90, 28


def load_active(folder: Path) -> tuple[Panel, pl.DataFrame, Floats]:
    """The views, the stored fits, and the curves that those give."""
    daily, stored = (pl.read_parquet(folder / f"youtube_active_{name}.parquet") for name in ("daily", "videos"))
    views, shares = (daily[name].to_numpy().astype(float).reshape(-1, DAYS) for name in ("views", "shares"))
    curves = np.array(list(map(hip_curve, stored.select(PARAMETERS).to_numpy().copy("C"), shares)))
    return Panel(stored["video"].to_numpy().astype(str), views, driver=shares), stored, curves


def rmse_ratios(model: Hip, past: Panel, curves: Floats) -> Floats:
    theirs = np.sqrt(np.mean((curves[:, : past.steps] - past.views) ** 2, axis=1))
    ratios: Floats = model.videos["train_rmse"].to_numpy() / theirs
    return ratios


def main(folder: Path) -> None:
    panel, stored, curves = load_active(folder)
    ahead, past = slice(ORIGIN, ORIGIN + HORIZON), panel.until(ORIGIN)
    sums = stored["hip_sum28"].to_numpy()
    print(f"Stored curves: within {np.max(np.abs(curves[:, ahead].sum(axis=1) - sums) / np.maximum(sums, 1e-300)):.0e}")
    Hip().fit(past.take(np.arange(2)))  # compiles
    before_s = time.process_time()
    model = Hip().fit(past)
    print(f"Fit: {1000 * (time.process_time() - before_s) / len(sums):.2f} CPU-ms a video")
    ratios = rmse_ratios(model, past, curves)
    print(f"Training RMSE: at most 1% above theirs on {np.mean(ratios <= 1.01):.2%}")
    print(f"  and over 1% below on {np.mean(ratios < 0.99):.0%}; endless: {model.videos['viral'].null_count()}")
    assert panel.driver is not None
    actual, free, shares = panel.views[:, ahead], Hip(anchored=False).fit(past), panel.driver[:, ahead]
    for name, forecast in {
        "hip": model.predict(past, HORIZON),
        "hip, future shares": model.predict(past, HORIZON, shares),
        "free": free.predict(past, HORIZON),
        "free, future shares": free.predict(past, HORIZON, shares),
    }.items():
        viewed = actual.sum(axis=1) > 0
        ape = np.median(np.abs(forecast.mean[viewed].sum(axis=1) / actual[viewed].sum(axis=1) - 1))
        covered = np.mean((forecast.low <= actual) & (actual <= forecast.high))
        wape = np.abs(forecast.mean - actual).sum() / actual.sum()
        print(f"{name}: median APE {ape:.1%}, WAPE {wape:.1%}, interval covers {covered:.0%}")
    for days in (1, 7, 14):
        young, before_s = panel.take(np.arange(2000)).until(days), time.process_time()
        Hip().fit(young).predict(young, 2)
        print(f"2,000 videos, {days} days: {time.process_time() - before_s:.2f} CPU-s to fit and forecast")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""The paper's two studies of HIP: how much history it needs, and how far its parameters can be trusted."""

import numpy as np
import polars as pl

from twin.demand.views.hip import Hip, is_mature, scored, series, training_rmse
from twin.demand.views.hip_solver import MOST_MOVES, fit_curve
from twin.demand.views.panel import Panel

NEAR_BEST = 1.01  # a restart's RMSE, over the best one's


def training_sweep(panel: Panel, shares: tuple[float, ...] = (0.2, 0.3, 0.4, 0.5)) -> pl.DataFrame:
    """Median error in a video's total views, over the steps that no share trains on.

    `paper` runs freely and knows the driver's future; `forecast` is the model as shipped.
    """
    tested_from = round(max(shares) * panel.steps)
    seen = np.isfinite(panel.views[:, tested_from:])
    actual = np.nansum(panel.views[:, tested_from:], axis=1)
    usable = (actual > 0) & np.isfinite(panel.views[:, : round(min(shares) * panel.steps)]).any(axis=1)
    rows = []
    for share in shares if usable.any() else ():
        past = panel.until(round(share * panel.steps))
        ahead, driver = panel.steps - past.steps, None if panel.driver is None else panel.driver[:, past.steps :]
        model = Hip().fit_curves(past)
        forecasts = [model.predict(past, ahead).mean]
        model.anchored = False
        forecasts.append(model.predict(past, ahead, driver).mean)
        totals = [(forecast[:, tested_from - past.steps :] * seen).sum(axis=1) for forecast in forecasts]
        errors = [np.median(np.abs(total[usable] / actual[usable] - 1)) for total in totals]
        rows.append((share, past.steps, int(usable.sum()), *errors))
    return pl.DataFrame(rows, schema=["share", "steps", "videos", "forecast", "paper"], orient="row")


def restarts(panel: Panel, count: int = 20, seed: int = 0) -> pl.DataFrame:
    """A row for each fit of each video from a random kernel. Videos that are too young have none."""
    rng, tables = np.random.default_rng(seed), []
    for row in np.flatnonzero(is_mature(panel)).tolist():
        views, driver = series(panel, row)
        starts = rng.uniform((0, -3, -3), (1, 4, 4), (count, 1, 3))
        fits = np.array([fit_curve(views, driver, start, MOST_MOVES) for start in starts])
        errors = pl.Series([training_rmse(fit, views, driver) for fit in fits])
        tables.append(scored(fits).with_columns(video=pl.lit(str(panel.videos[row])), train_rmse=errors))
    return pl.concat(tables) if tables else pl.DataFrame()


def parameter_spread(fits: pl.DataFrame) -> pl.DataFrame:
    """Among `restarts` that fit about equally well, each parameter's largest value over its smallest.

    Gives the median and the 90th percentile across videos. Values of 0 have no ratio, and are left out.
    """
    return (
        fits.filter(pl.col("train_rmse") <= NEAR_BEST * pl.col("train_rmse").min().over("video"))
        .drop("train_rmse")
        .unpivot(index="video", variable_name="parameter")
        .filter(pl.col("value") > 0)
        .group_by("parameter", "video", maintain_order=True)
        .agg(ratio=pl.col("value").max() / pl.col("value").min())
        .group_by("parameter", maintain_order=True)
        .agg(videos=pl.len(), median=pl.col("ratio").median(), high=pl.col("ratio").quantile(0.9))
    )

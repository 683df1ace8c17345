"""The reports of `twin fit views`, `twin forecast views` and `twin backtest views`."""

import numpy as np
import polars as pl

from simulator.arrays import Floats
from twin.demand.views.panel import Forecast, Panel
from twin.inputs.demand.view_clock import Clock
from twin.report.forecast import forecast_figure
from twin.report.page import Part, Table, render

TOP_VIDEOS, PLOTTED_VIDEOS = 10, 5
CHARTED = {"median_ape": "The median video's error in total views", "wape": "Error over all videos and steps"}


def describe(file: str, panel: Panel, clock: Clock, model: str) -> dict[str, str]:
    first, last = clock.labels(np.array([0, panel.steps - 1]))
    step = f"{24 * panel.step_days:g} h" if panel.step_days < 1 else f"{panel.step_days:.3g} d"
    history = f"{len(panel.videos):,} videos, from {'' if clock.dated else 'day '}{first} to {last} in steps of {step}"
    return {"File": file, "History": history, "Model": model}


def top_videos(rows: pl.DataFrame) -> Table:
    totals = rows.group_by("video").agg(pl.sum("views")).sort("views", "video", descending=[True, False])
    return Table(["video", "views forecast"], [[video, f"{n:,.0f}"] for video, n in totals.head(TOP_VIDEOS).rows()])


def outlook(rows: pl.DataFrame) -> str:
    return (
        f"The forecasts of {rows['video'].n_unique():,} videos add up to {rows['views'].sum():,.0f} views. "
        "Each is a typical outcome, so a few surprise hits will usually lift the real total."
    )


def forecast_report(
    panel: Panel, clock: Clock, forecast: Forecast, rows: pl.DataFrame, basis: dict[str, str], notes: list[str]
) -> str:
    steps = np.arange(panel.steps + forecast.mean.shape[1])
    times = clock.labels(steps).to_list()

    def points(values: Floats) -> list[float | None]:
        return pl.Series(values.round(1)).fill_nan(None).to_list()

    figures = [
        forecast_figure(
            f"Video {panel.videos[video]}",
            (times[: panel.steps], points(panel.views[video])),
            (times[panel.steps :], points(forecast.mean[video])),
            (points(forecast.low[video]), points(forecast.high[video])),
            x="day",
            y="views a step",
        )
        for video in np.argsort(-forecast.mean.sum(axis=1), kind="stable")[:PLOTTED_VIDEOS]
    ]
    part = Part("The most viewed", "forecast.csv holds every video.", top_videos(rows), figures)
    return render("Views forecast", [outlook(rows)], basis, notes, [part])


def verdict(scores: pl.DataFrame) -> list[str]:
    ours = scores.row(by_predicate=pl.col("default"), named=True)
    if ours["median_ape"] is None:
        return ["No video was viewed after the origin, so errors cannot be given as shares."]
    rivals = scores.filter(~pl.col("default"), pl.col("videos") == ours["videos"])
    best = rivals.sort("median_ape", maintain_order=True).row(0, named=True)
    return [
        f"The default misses the median video's total by {100 * ours['median_ape']:.1f} %, "
        f"and the best of the others, {best['model']}, by {100 * best['median_ape']:.1f} %.",
        f"Its 80 % intervals held {100 * ours['coverage']:.0f} % of the outcomes.",
    ]


def fit_report(panel: Panel, basis: dict[str, str], notes: list[str]) -> str:
    from twin.report.view_analyses import analysis_parts

    answer = f"Fitted {basis['Model']} to {len(panel.videos):,} videos. `twin backtest views` says how good it is."
    return render("Views model", [answer], basis, notes, analysis_parts(panel))

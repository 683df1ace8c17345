"""The reports of `twin fit views`, `twin forecast views` and `twin backtest views`."""

import numpy as np
import polars as pl

from simulator.arrays import Floats
from twin.demand.views.panel import Forecast, Panel
from twin.inputs.demand.view_clock import Clock
from twin.report.backtest import model_advice
from twin.report.forecast import forecast_figure
from twin.report.page import Figure, Part, Table, render

TOP_VIDEOS, PLOTTED_VIDEOS = 10, 5
CHARTED = {"median_ape": "The median video's error in total views", "wape": "Error over all videos and steps"}


def describe(file: str, panel: Panel, clock: Clock, model: str) -> dict[str, str]:
    first, last = clock.labels(np.array([0, panel.steps - 1]))
    step = f"{24 * panel.step_days:g} h" if panel.step_days < 1 else f"{panel.step_days:.3g} d"
    history = f"{len(panel.videos):,} videos, from {'' if clock.dated else 'day '}{first} to {last} in steps of {step}"
    return {"File": file, "History": history, "Model": model}


def top_videos(rows: pl.DataFrame, related: pl.DataFrame | None) -> Table:
    totals = rows.group_by("video").agg(pl.sum("views")).sort("views", "video", descending=[True, False])
    cells = [[video, f"{views:,.0f}"] for video, views in totals.head(TOP_VIDEOS).rows()]
    if related is None:
        return Table(["video", "views forecast"], cells)
    for row in cells:
        own = related.filter(video=row[0]).rows()
        row.append(", ".join(name if r is None else f"{name} ({r:.2f})" for _, name, r in own))
    return Table(["video", "views forecast", "follows (correlation)"], cells)


def totals_table(totals: pl.DataFrame) -> Table:
    def interval(low: float, high: float) -> str:
        return f"{low:,.0f} to {high:,.0f}"

    rows = [
        [str(day), f"{views:,.0f}", interval(low, high), f"{so_far:,.0f}", interval(*ends)]
        for day, views, low, high, so_far, *ends in totals.drop("of_new_videos").rows()
    ]
    return Table(["day", "views", "80 % interval", "so far", "its interval"], rows)


def outlook(totals: pl.DataFrame) -> list[str]:
    last, new = totals.row(-1, named=True), totals["of_new_videos"].sum()
    return [
        f"Expect {last['cumulative']:,.0f} views up to {'day ' * totals['day'].dtype.is_numeric()}{last['day']} "
        f"(80 % interval: {last['cumulative_low']:,.0f} to {last['cumulative_high']:,.0f}).",
        f"Of those, {new:,.0f} are of videos yet to come, if they come and fare as they lately have."
        if new
        else "The history has no new video of late, so none is expected.",
    ]


def forecast_report(
    panel: Panel,
    clock: Clock,
    forecast: Forecast,
    tables: tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame | None],
    basis: dict[str, str],
    notes: list[str],
) -> str:
    rows, totals, related = tables
    steps = np.arange(panel.steps + forecast.mean.shape[1])
    times = clock.labels(steps).to_list()

    def points(values: Floats) -> list[float | None]:
        return pl.Series(values.round(1)).fill_nan(None).to_list()

    def figure(title: str, past: Floats, mean: Floats, low: Floats, high: Floats) -> Figure:
        history, ahead = (times[: panel.steps], points(past)), (times[panel.steps :], points(mean))
        return forecast_figure(title, history, ahead, (points(low), points(high)), x="day", y="views a step")

    whole = figure("All videos", np.nansum(panel.views, axis=0), *totals["views", "low", "high"].to_numpy().T)
    figures = [
        figure(
            f"Video {panel.videos[row]}", panel.views[row], forecast.mean[row], forecast.low[row], forecast.high[row]
        )
        for row in np.argsort(-forecast.mean.sum(axis=1), kind="stable")[:PLOTTED_VIDEOS]
    ]
    text = "forecast.csv holds every video." + " related.csv has the videos that each follows." * (related is not None)
    parts = [
        Part("All videos", "totals.csv holds every step.", None, [whole]),
        Part("The most viewed", text, top_videos(rows, related), figures),
    ]
    return render("Views forecast", outlook(totals), basis, notes, parts)


def verdict(scores: pl.DataFrame) -> list[str]:
    ours = scores.row(by_predicate=pl.col("default"), named=True)
    if ours["median_ape"] is None:
        return ["No video was viewed after the origin, so errors cannot be given as shares."]
    rivals = scores.filter(~pl.col("default"), pl.col("videos") == ours["videos"])
    best = rivals.sort("median_ape", maintain_order=True).row(0, named=True)
    return [
        model_advice(dict(rivals["model", "median_ape"].rows()) | {ours["model"]: ours["median_ape"]}, ours["model"]),
        f"The default misses the median video's total by {100 * ours['median_ape']:.1f} %, "
        f"and the best of the others, {best['model']}, by {100 * best['median_ape']:.1f} %.",
        f"Its 80 % intervals held {100 * ours['coverage']:.0f} % of the outcomes.",
    ]


def fit_report(panel: Panel, basis: dict[str, str], notes: list[str]) -> str:
    from twin.report.view_analyses import analysis_parts

    answer = f"Fitted {basis['Model']} to {len(panel.videos):,} videos. `twin backtest views` says how good it is."
    return render("Views model", [answer], basis, notes, analysis_parts(panel))

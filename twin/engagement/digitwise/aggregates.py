"""Compressing a row an event into a row a view."""

import polars as pl

from twin.engagement.digitwise.horizon import first_seconds

INTERRUPTIONS = {"stalled": "stall", "seeking": "seek", "paused": "pause", "ad": "ad"}
SECONDS, KBPS, STATE, VIEW = pl.col("duration_s"), pl.col("kbps"), pl.col("state"), pl.col("view")
# Null here means that it was not measured. Elsewhere it means that nothing of the kind happened.
MEASURED = r"^(view|.*bitrate.*|latency.*)$"


def aggregate(views: pl.DataFrame, events: pl.DataFrame, first_s: float | None) -> pl.DataFrame:
    """The aggregates of each of the views, in their order."""
    ids = views.lazy().select("view")
    timed = first_seconds(events.lazy().join(ids, on="view", how="semi", maintain_order="left"), first_s)
    known = timed.with_columns(length_s=SECONDS.sum().over("view")).collect().lazy()
    shown = known.filter(STATE == "playing", KBPS.is_not_null())
    parts = [
        _totals(known),
        *(_interruptions(known.filter(STATE.eq(state)), name) for state, name in INTERRUPTIONS.items()),
        _bitrates(shown),
        _switches(shown),
    ]
    for part in parts:
        ids = ids.join(part, on="view", how="left", maintain_order="left")
    # In memory, a group is summed in one order whatever the number of threads.
    return ids.with_columns(pl.exclude(MEASURED).fill_null(0)).drop("view").collect(engine="in-memory")


def _skew(weight: pl.Expr, at_s: pl.Expr) -> pl.Expr:
    """The third moment in time about the session's middle: 1 if all the weight is at its start, -1 at its end."""
    return (weight * (1 - 2 * at_s / pl.col("length_s")) ** 3).sum() / weight.sum()


def _totals(events: pl.LazyFrame) -> pl.LazyFrame:
    return events.group_by("view").agg(
        startup_s=(SECONDS * (STATE == "starting")).sum(),
        played_s=(SECONDS * (STATE == "playing")).sum(),
        latency_mean_s=pl.col("latency_s").mean(),
        latency_std_s=pl.col("latency_s").std(ddof=0),
    )


def _interruptions(events: pl.LazyFrame, name: str) -> pl.LazyFrame:
    return events.group_by("view").agg(
        pl.len().alias(f"{name}_count"),
        SECONDS.sum().alias(f"{name}_s"),
        SECONDS.mean().alias(f"{name}_mean_s"),
        SECONDS.std(ddof=0).alias(f"{name}_std_s"),
        _skew(SECONDS, pl.col("start_s") + SECONDS / 2).alias(f"{name}_skew"),
    )


def _bitrates(shown: pl.LazyFrame) -> pl.LazyFrame:
    def over_time(value: pl.Expr) -> pl.Expr:
        return (value * SECONDS).sum() / SECONDS.sum()

    return shown.group_by("view").agg(
        mean_bitrate_kbps=over_time(KBPS),
        bitrate_std_kbps=over_time((KBPS - over_time(KBPS)) ** 2).sqrt().round(3),
        min_bitrate_kbps=KBPS.min(),
        max_bitrate_kbps=KBPS.max(),
    )


def _switches(shown: pl.LazyFrame) -> pl.LazyFrame:
    step = pl.col("step_kbps")
    return (
        shown.with_columns(step_kbps=KBPS.diff())
        .filter(VIEW.diff() == 0, step != 0)
        .group_by("view")
        .agg(
            switch_count=pl.len(),
            switch_down_count=(step < 0).sum(),
            switch_mean_kbps=step.mean(),
            switch_std_kbps=step.std(ddof=0),
            switch_skew=_skew(step.abs(), pl.col("start_s")),
        )
    )

"""What is known of a session after its first seconds."""

import polars as pl


def first_seconds(events: pl.LazyFrame, first_s: float | None) -> pl.LazyFrame:
    """Adds each event's `start_s` on the wall clock, drops those past the horizon and cuts the one across it."""
    timed = events.with_columns(start_s=pl.col("duration_s").cum_sum().shift(fill_value=0.0).over("view"))
    if first_s is None:
        return timed
    left_s = first_s - pl.col("start_s")
    return timed.filter(left_s > 0).with_columns(
        duration_s=pl.min_horizontal("duration_s", left_s),
        # An event's latency is measured when it is reported, which is after its end.
        latency_s=pl.when(pl.col("duration_s") < left_s).then("latency_s"),
    )

"""All the rows of some views, as a row a view and a tidy timeline."""

from collections import Counter

import polars as pl
import polars.selectors as cs

from twin.inputs.logs.log import EVENTS, STATE, conform
from twin.inputs.logs.source import ABOUT_VIEW, FASTEST_PLAYBACK, ROWS, Format

DUPLICATES = "duplicate rows"
UNTIMED = "rows whose time is in no known state"
EPOCH_POSITION_S = 1e6  # 11 days into a video; Unix seconds, read as milliseconds, are more
SEAM_S = 0.25  # between the end of one heartbeat and the start of the next
SHORTEST_S = 1e-3
SAME_ROW = ("key", "sequence", "client_s", "state", "duration_s", "position_s", "end_s", "error")
LIMITED = ("position_s", "end_s", "furthest_s", "stall_count")
AMOUNTS = ("duration_s", "position_s", "end_s", "watch_share", "furthest_s", "startup_s", "played_s", "stall_s")


def assemble(
    rows: pl.DataFrame, has_events: bool, format: Format, dropped: Counter[str]
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The views and any events, which share `key`. Views are marked `corrupt`, `live` or `error`, but not dropped."""
    rows = format.completed(_in_order(conform(rows, ROWS), has_events, dropped))
    negative = pl.any_horizontal(pl.col(*AMOUNTS, "stall_count") < 0)
    rows = rows.with_columns(
        pl.when(pl.col(name) > 0).then(name) for name in ("length_s", "kbps", "mean_bitrate_kbps", "throughput_kbps")
    ).with_columns(corrupt=negative | pl.any_horizontal(pl.col(LIMITED) > EPOCH_POSITION_S))
    if not has_events:
        return rows.with_columns(
            pl.col("corrupt", "live", "error", "idle").fill_null(False),
            last_s="furthest_s",
            silent=False,
            wall_s="played_s",
        ), None

    rows = _with_start(rows)
    dropped[UNTIMED] += len(rows.filter(pl.col("state").is_null(), pl.col("duration_s") > 0))
    events = _merged(rows.filter(pl.col("state").is_not_null(), pl.col("duration_s") > 0))
    return _views(rows, events), events


def _in_order(rows: pl.DataFrame, has_events: bool, dropped: Counter[str]) -> pl.DataFrame:
    # A row that was sent twice may reach the server at two times.
    identity = pl.struct(SAME_ROW).hash() if has_events else pl.col("key")
    distinct = rows.filter(identity.is_first_distinct())
    dropped[DUPLICATES] += len(rows) - len(distinct)
    if not has_events:
        return distinct
    return distinct.sort("key", "sequence", "client_s", "position_s", "end_s", nulls_last=True, maintain_order=True)


def _with_start(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows, with every wait before a view's first frame marked as start-up, and none after it."""
    state, duration_s = pl.col("state"), pl.col("duration_s")
    plays = state.eq_missing("playing") & (duration_s > 0).fill_null(False)
    index = pl.int_range(1, pl.len() + 1)
    first = pl.col("key").ne_missing(pl.col("key").shift())
    rows = rows.with_columns(
        first=first,
        plays=plays,
        started=(index * plays).cum_max() >= (index * first).cum_max(),
        after_ad=(index * state.eq_missing("ad")).cum_max() >= (index * first).cum_max(),
        end_s=pl.coalesce("end_s", pl.col("position_s") + duration_s * plays),
        position_s=pl.coalesce("position_s", (pl.col("end_s") - duration_s * plays).clip(0)),
    )
    # Whoever left at once still began to wait.
    at_once = pl.col("first") & ~(state.is_not_null() & (duration_s > 0)).any().over("key")
    waits = ~pl.col("started") & state.is_in(["stalled", "seeking"])
    return rows.with_columns(
        state=pl.when(waits & pl.col("after_ad"))  # the first frame was a pre-roll's
        .then(pl.lit("ad", STATE))
        .when(waits | at_once)
        .then(pl.lit("starting", STATE))
        .when(pl.col("started") & (state == "starting"))
        .then(pl.lit("seeking", STATE))
        .otherwise(state),
        duration_s=pl.when(at_once).then(pl.max_horizontal(duration_s, "startup_s", SHORTEST_S)).otherwise(duration_s),
    )


def _merged(stretches: pl.DataFrame) -> pl.DataFrame:
    def changes(name: str) -> pl.Expr:
        return pl.col(name).ne_missing(pl.col(name).shift())

    jumps = ((pl.col("position_s") - pl.col("end_s").shift()).abs() > SEAM_S).fill_null(False)
    begins = changes("key") | changes("state") | (pl.col("plays") & (changes("kbps") | jumps))
    runs = stretches.group_by(run=begins.cum_sum().set_sorted(), maintain_order=True).agg(
        pl.first("key", "state", "position_s", "kbps", "picture_kbps", "end_s"),
        pl.sum("duration_s"),
        pl.mean("latency_s"),
    )
    # An advert has no position of its own in the video: it stands where the playhead goes on.
    resumes_s = pl.coalesce(
        "position_s",
        pl.when(~changes("key").shift(-1)).then(pl.col("position_s").shift(-1)),
        pl.when(~changes("key")).then(
            pl.col("position_s").shift() + (pl.col("duration_s") * (pl.col("state") == "playing")).shift()
        ),
        0.0,
    )
    return runs.with_columns(position_s=resumes_s).select("key", *list(EVENTS)[1:])


def _views(rows: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    index = pl.int_range(1, pl.len() + 1)
    jumped = pl.col("end_s") - pl.col("position_s") > FASTEST_PLAYBACK * pl.col("duration_s") + 1
    reached_s = pl.when(jumped).then(pl.col("position_s") + pl.col("duration_s")).otherwise("end_s")
    said = rows.select(cs.by_name(*ABOUT_VIEW) | cs.starts_with("feature ")).columns
    views = (
        rows.with_columns(
            error_at=index * pl.col("error").fill_null(False),
            plays_at=index * pl.col("plays"),
            shown_s=pl.when("plays").then(reached_s),  # a seek alone reaches nowhere
            last_s=pl.max_horizontal("position_s", "end_s", "furthest_s"),
        )
        .group_by("key", maintain_order=True)
        .agg(
            pl.col(name for name in said if name != "length_s").first(ignore_nulls=True),
            pl.max("length_s", "error_at", "plays_at", "shown_s", "last_s"),
            pl.col("corrupt", "live").any(),
            pl.col("idle").fill_null(False).all(),
            pl.min("time"),
            pl.mean("throughput_kbps"),
        )
    )
    ever_played = pl.col("plays_at") > 0
    return views.join(_totals(events), on="key", how="left", suffix=" timed", maintain_order="left").with_columns(
        *(pl.col(f"{name} timed").alias(name) for name in ("startup_s", "played_s", "stall_s", "stall_count")),
        mean_bitrate_kbps=pl.coalesce("mean_bitrate_kbps", "mean_bitrate_kbps timed"),
        furthest_s=pl.when(ever_played).then(pl.min_horizontal("furthest_s", "shown_s")).otherwise(0.0),
        error=pl.col("error_at") >= pl.max_horizontal("plays_at", 1),  # the player did not recover from it
        silent=~ever_played & (pl.max_horizontal("played_s", "furthest_s", "watch_share", 0) > 0),
    )


def _totals(events: pl.DataFrame) -> pl.DataFrame:
    def seconds(state: str) -> pl.Expr:
        return pl.col("duration_s") * (pl.col("state") == state)

    parts = events.select(
        "key",
        wall_s="duration_s",
        startup_s=seconds("starting"),
        played_s=seconds("playing"),
        stall_s=seconds("stalled"),
        stall_count=(pl.col("state") == "stalled").cast(pl.Float64),
        kbit=seconds("playing") * pl.col("kbps"),
        rated_s=seconds("playing") * pl.col("kbps").is_not_null(),
    )
    return (
        parts.group_by("key").sum().with_columns(mean_bitrate_kbps=(pl.col("kbit") / pl.col("rated_s")).fill_nan(None))
    )

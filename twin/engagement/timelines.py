"""A batch of a player log as slices."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from simulator import viewer
from simulator.arrays import Ints, Record, Records
from simulator.journal import STRETCH
from twin.engagement.slices import VIEW, slice_views
from twin.inputs.logs.log import EVENTS, Batch, conform

# What stands in where a log does not say. It is the same for every view, so nothing is learned of it.
NOMINAL_DURATION_S = 300.0
MEMORIES_S = {
    "recent_stall": 12.0,
    "past_stall": 120.0,
    "recent_blur": 15.0,
    "past_blur": 100.0,
    "switching": 5.0,
    "past_switching": 120.0,
}
HELD_OUT_SHARE = 0.1
CREDITS_SHARE, CREDITS_S = 0.03, 30.0  # to leave this near the end is to have finished


@dataclass(frozen=True)
class Sliced:
    views: pl.DataFrame  # sorted by viewer; `late` marks each one's latest
    slices: Records  # a slice's `of_view` is a row of `views`

    @cached_property
    def who(self) -> Ints:
        """Each view's viewer, counted from 0."""
        return self.views["viewer"].rle_id().cast(pl.Int64).to_numpy()

    @cached_property
    def occasions(self) -> Ints:
        """Each view's occasion, counted from 0 by viewer. Only the replays of a session share one."""
        occasion = pl.struct(pl.col("viewer").rle_id(), pl.coalesce("replay", pl.col("view").cast(str)))
        return self.views.select(occasion.rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()

    def part(self, chosen: pl.Series) -> "Sliced":
        """The views for which `chosen` is true."""
        slices = self.slices[chosen.to_numpy()[self.slices["of_view"]]]
        slices["of_view"] = chosen.cum_sum().to_numpy()[slices["of_view"]] - 1
        return Sliced(self.views.filter(chosen), slices)


def blank_behaviour() -> Record:
    return viewer.new_behaviour(**MEMORIES_S)


def joined(batches: Iterable[Batch]) -> Batch:
    views, events = zip(*batches, strict=True)
    logged = [part for part in events if part is not None]
    return Batch(pl.concat(views).sort("view"), pl.concat(logged).sort("view", maintain_order=True) if logged else None)


def slice_batch(batch: Batch) -> Sliced:
    known_s = pl.col("duration_s")
    views = batch.views.with_columns(
        length_s=known_s.fill_null(known_s.median()).fill_null(NOMINAL_DURATION_S),
        late=pl.struct("time", "view").rank().over("viewer") > (1 - HELD_OUT_SHARE) * pl.len().over("viewer") + 0.5,
    )
    views = views.sort("viewer", "view").with_row_index("session")
    events = _without_timeline(views) if batch.events is None else batch.events
    picture = pl.when(pl.col("kbps") > 0).then(pl.coalesce("picture_kbps", "kbps"))
    stretches = (
        events.filter(pl.col("state").is_in(["starting", "playing", "stalled", "seeking"]), pl.col("duration_s") > 0)
        .with_columns(
            pl.col("state").to_physical(),
            pl.col("position_s").fill_null(0),
            picture_kbps=picture.forward_fill().backward_fill().over("view").fill_null(viewer.ORDINARY_KBPS),
            jumps=0,
        )
        .join(views.select("view", "session"), on="view", maintain_order="left")
        .sort("session", maintain_order=True)
    )
    left_share = 1 - pl.col("watch_share")
    at_credits = (left_share <= CREDITS_SHARE) & (left_share * pl.col("length_s") <= CREDITS_S)
    table = views.select(duration_s="length_s", quit=(pl.col("ending") == "quit") & ~at_credits)
    slices = slice_views(_records(table, VIEW), _records(stretches, STRETCH), blank_behaviour())
    if views["duration_s"].is_null().all():  # the seconds are made up, and only shares mean anything
        slices["places"][:, viewer.ELAPSED] = 0
    return Sliced(views, slices)


def _without_timeline(views: pl.DataFrame) -> pl.DataFrame:
    """All that a row a view tells: how long it waited to start, and how far it got."""
    waited = views.select("view", state=pl.lit("starting"), duration_s="startup_s").drop_nulls()
    played_s = pl.col("watch_share") * pl.col("length_s")
    # With no start-up to leave in, a view of nothing is an instant of playing.
    instant_s = pl.when(pl.col("startup_s").fill_null(0) > 0).then(0.0).otherwise(1e-3)
    played = views.select("view", state=pl.lit("playing"), duration_s=pl.max_horizontal(played_s, instant_s))
    return conform(pl.concat([waited, played]), EVENTS)


def _records(frame: pl.DataFrame, dtype: np.dtype[np.record]) -> Records:
    records = np.zeros(len(frame), dtype)
    for name in dtype.names or ():
        records[name] = frame[name].to_numpy()
    return records

"""A player log, whatever its source: a row a view and, where the source has them, a row an event."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

# The first four are numbered as the engine's own states are.
STATE = pl.Enum(["starting", "playing", "stalled", "seeking", "paused", "ad"])
# Only `quit` is the viewer's choice to stop early. `lost` is an error, or a log that breaks off.
ENDING = pl.Enum(["quit", "finished", "lost"])

# Null means that the source does not say. Columns that the user named as features follow these.
VIEWS: dict[str, Any] = {
    "view": pl.Int64,  # unique in the log; without `time`, its order is the order in time
    "viewer": pl.String,
    "video": pl.String,
    "time": pl.Float64,  # of the start, in Unix seconds
    "duration_s": pl.Float64,  # of the video
    "segment_s": pl.Float64,
    "watch_share": pl.Float64,  # the furthest position over the duration, from 0 to 1; never null
    "ending": ENDING,  # never null
    "startup_s": pl.Float64,  # until the first frame, or until leaving
    "played_s": pl.Float64,
    "stall_s": pl.Float64,
    "stall_count": pl.Int64,
    "mean_bitrate_kbps": pl.Float64,
    "throughput_kbps": pl.Float64,
    "device": pl.String,  # phone, tablet, desktop, tv, console or other
    "connection": pl.String,  # its type or its provider, in the source's own words
    "policy": pl.String,  # the experiment arm
    "replay": pl.String,  # shared by a viewer's views that are one simulated session under several policies
}
# Sorted by view, then in time. Neighbouring stalls are one row, and no row lasts zero seconds.
EVENTS: dict[str, Any] = {
    "view": pl.Int64,
    "state": STATE,
    "duration_s": pl.Float64,  # on the wall clock
    "position_s": pl.Float64,  # of the playhead at its start
    "kbps": pl.Float64,  # on screen
    "picture_kbps": pl.Float64,  # how that looks, as the bitrate of typical H.264 video; mostly unknown
    "latency_s": pl.Float64,  # the server's clock less the client's
}


class Batch(NamedTuple):
    """All the views of some viewers, sorted by `view`."""

    views: pl.DataFrame
    events: pl.DataFrame | None


@dataclass(frozen=True)
class PlayerLog:
    format: str
    batches: Callable[[], Iterator[Batch]]  # may be called again; each batch is of bounded size
    batch_count: int
    views: pl.LazyFrame  # of all the batches
    has_events: bool
    features: tuple[str, ...] = ()  # Float64, or String for categories
    dropped: dict[str, int] = field(default_factory=dict)  # by cleaning rule, which names its unit
    notes: tuple[str, ...] = ()
    synthetic: bool = False


def conform(frame: pl.DataFrame, schema: dict[str, Any]) -> pl.DataFrame:
    """The frame with the schema's columns first, typed, and null where the frame lacks them."""
    known = (
        pl.col(name).cast(kind) if name in frame else pl.lit(None, kind).alias(name) for name, kind in schema.items()
    )
    return frame.with_columns(known).select(*schema, pl.exclude(*schema))


def in_memory(format: str, batch: Batch, **about: Any) -> PlayerLog:
    return PlayerLog(format, lambda: iter([batch]), 1, batch.views.lazy(), batch.events is not None, **about)

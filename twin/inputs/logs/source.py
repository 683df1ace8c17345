"""What a format is given, and the rows that it gives back."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from twin.inputs.logs.log import ENDING, STATE
from twin.inputs.sheets import Sheet

MS = 1e3  # in a second
FASTEST_PLAYBACK = 4  # a playhead that outruns the clock by more than this, and a second, has jumped

# Said of a whole view, on any of its rows.
ABOUT_VIEW: dict[str, Any] = {
    **dict.fromkeys(("viewer", "video", "device", "connection", "policy", "replay"), pl.String),
    **dict.fromkeys(("length_s", "segment_s", "watch_share", "furthest_s"), pl.Float64),
    **dict.fromkeys(("startup_s", "played_s", "stall_s", "stall_count", "mean_bitrate_kbps"), pl.Float64),
    **dict.fromkeys(("clock", "order"), pl.Float64),  # they order the views where `time` does not
    "ending": ENDING,
}
# A format gives `key` and whichever others it knows. Only a format with events gives `state`.
ROWS: dict[str, Any] = {
    "key": pl.UInt64,  # the same on all the rows of a view; null without a view id
    "time": pl.Float64,  # a view has the earliest of its rows'
    "live": pl.Boolean,
    "error": pl.Boolean,
    "idle": pl.Boolean,  # the player was there, but the row does not show that anyone pressed play
    "closes": pl.Boolean,  # the page was closed
    "throughput_kbps": pl.Float64,
    "state": STATE,  # null on a row that is no stretch of time
    **dict.fromkeys(("sequence", "client_s"), pl.Float64),  # they order a view's rows
    **dict.fromkeys(("duration_s", "position_s", "end_s", "kbps", "picture_kbps", "latency_s"), pl.Float64),
    **ABOUT_VIEW,
}

Rows = Iterator[tuple[pl.DataFrame, float]]  # each piece comes with the share of the file read so far


@dataclass
class Source:
    """The features that the user asked for, and what reading has found so far."""

    features: Sequence[str]
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    categories: set[str] = field(default_factory=set)  # features that are not all numbers
    synthetic: bool = False
    settled: dict[str, float] = field(default_factory=dict)  # scales and units, from the first rows that show them


@dataclass(frozen=True)
class Format:
    recognises: Callable[[Sheet], bool]
    rows: Callable[[Sheet, Source], Rows]
    zero_is_shared: bool = False  # players report the id 0 for whoever is not signed in
    completed: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows  # given whole views' rows, in order
    simulated: bool = False  # so ids and lengths are right as they stand


def feature_columns(index: int) -> tuple[str, str]:
    """A feature is carried both as numbers and as text, until the last row has shown which it is."""
    return f"feature {index} number", f"feature {index} text"

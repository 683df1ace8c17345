"""What an uploads model is given, and what it returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from simulator.arrays import Floats, Ints
from simulator.units import DAY_S, HOUR_S

TICKS_S = (DAY_S, HOUR_S, 60.0, 1.0)
FINEST_TICK_S = 1e-3
ON_GRID, OFF_TICK = 0.95, 0.1  # this share of the gaps must be this near to whole ticks; months differ a little
FEWEST_GAPS = 5
INTERVAL = (0.1, 0.9)  # the quantiles of the paths that bound a forecast


def dates(first_day: int, days: int) -> pl.Series:
    return pl.Series(first_day + np.arange(days)).cast(pl.Date)


class Horizon(NamedTuple):
    days: int
    paths: int = 0  # possible futures to draw, for intervals


class Outlook(NamedTuple):
    expected: Floats  # genre, day
    paths: Floats  # path, genre, day


class Stream(NamedTuple):
    """One genre's uploads, in order and without ties."""

    days: Floats  # since the history's start
    rows: Ints  # in the history


@dataclass(frozen=True)
class History:
    rows: pl.DataFrame  # in order of `time_s`; `genre` indexes `genres`
    genres: tuple[str, ...]
    start: int  # days since 1970
    end: int  # the first day that is not in it

    @property
    def length(self) -> int:
        return self.end - self.start

    def window(self, end: int, days: int) -> "History":
        start = max(end - days, self.start)
        first, last = np.searchsorted(self.rows["time_s"].to_numpy(), [start * DAY_S, end * DAY_S])
        return History(self.rows[int(first) : int(last)], self.genres, start, end)

    def pooled(self) -> "History":
        return replace(self, rows=self.rows.with_columns(genre=pl.lit(0, pl.Int64)), genres=("all",))

    @cached_property
    def counts(self) -> Floats:
        """The counts of uploads, by genre and day."""
        day = (self.rows["time_s"].to_numpy() // DAY_S).astype(np.int64) - self.start
        cells = self.rows["genre"].to_numpy() * self.length + day
        return np.bincount(cells, minlength=len(self.genres) * self.length).reshape(-1, self.length).astype(float)

    @cached_property
    def tick_s(self) -> float:
        """How finely the times are written."""
        gaps_s = np.diff(np.unique(self.rows["time_s"].to_numpy()))
        if len(gaps_s) >= FEWEST_GAPS:  # on a coarse clock, the shortest of the usual gaps is one tick
            ticks = gaps_s / np.median(gaps_s[gaps_s < 1.5 * np.quantile(gaps_s, 1 - ON_GRID, method="lower")])
            if (is_whole := (np.abs(ticks - np.rint(ticks)) <= OFF_TICK) & (ticks > 0.5)).mean() >= ON_GRID:
                return float(gaps_s[is_whole].sum() / np.rint(ticks[is_whole]).sum())
        return next((tick_s for tick_s in TICKS_S if not (gaps_s % tick_s).any()), FINEST_TICK_S)

    @cached_property
    def shortest_delay_days(self) -> float:
        """The least mean delay to allow. A faster kernel would fit the clock's ticks or scheduled batches."""
        ticks = np.rint(np.diff(self.rows["time_s"].to_numpy()) / self.tick_s)
        # By chance, gaps of no tick are about half as common as gaps of one.
        batched = (ticks == 0).sum() > 2 * (ticks == 1).sum() + 2
        return max(self.tick_s / 2, HOUR_S if batched else 1.0) / DAY_S

    @cached_property
    def streams(self) -> list[Stream]:
        """Each genre's uploads. Times are spread at random over their tick, as ties make the likelihood unbounded."""
        since_s, tick_s = self.rows["time_s"].to_numpy() - self.start * DAY_S, self.tick_s
        ticks = since_s[:1] // tick_s + np.rint((since_s - since_s[:1]) / tick_s)
        days = (ticks + np.random.default_rng(0).random(len(ticks))) * tick_s / DAY_S
        genre = self.rows["genre"].to_numpy()
        order = np.lexsort((days, genre))
        order = order[days[order] < self.length]  # a long tick may outlast the history
        parts = np.split(order, np.searchsorted(genre[order], np.arange(1, len(self.genres))))
        return [Stream(days[rows], rows) for rows in parts]

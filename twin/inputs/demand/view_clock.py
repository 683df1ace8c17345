"""The regular steps that a table of views is counted in, from day numbers, hour numbers, dates or times."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simulator.arrays import Floats
from simulator.errors import TwinError
from simulator.units import DAY_S, HOUR_S
from twin.inputs.names import SECONDS_IN, column_key
from twin.inputs.table import EARLIEST_EPOCH_S, Table
from twin.options import option

MINUTE_S = 60
MONTH_DAYS = 365.25 / 12


@dataclass(frozen=True)
class Clock:
    start_day: float  # the file's own number, or days since 1970
    step_days: float
    dated: bool

    def labels(self, steps: NDArray[np.intp]) -> pl.Series:
        """The names of these steps, as the file would write them."""
        days = self.start_day + steps * self.step_days
        if self.dated and self.step_days == MONTH_DAYS:
            # Months differ in length: keep to the first row's day of the month, or to month ends.
            first = date(1970, 1, 1) + timedelta(self.start_day)
            months = pl.select(pl.lit(first).dt.offset_by(pl.format("{}mo", pl.Series(steps)))).to_series()
            return months.dt.month_end() if (first + timedelta(1)).day == 1 else months
        if self.dated:
            times = pl.from_epoch(pl.Series(np.rint(days * DAY_S).astype(np.int64)))
            return times.dt.date() if self.step_days >= 1 else times
        return pl.Series(np.rint(days).astype(np.int64) if np.allclose(days, np.rint(days)) else days.round(6))

    def later(self, steps: int) -> "Clock":
        """The same clock, started that many steps on."""
        if self.dated and self.step_days == MONTH_DAYS:
            return replace(self, start_day=float(self.labels(np.array([steps])).cast(pl.Int32)[0]))
        return replace(self, start_day=self.start_day + steps * self.step_days)

    def step_at(self, day: float | str | date) -> int:
        """A date, or a day number. In a file of dates, numbers count days from the first."""
        try:
            return round((float(str(day)) - (0 if self.dated else self.start_day)) / self.step_days)
        except (ValueError, OverflowError):
            pass
        try:
            moment = datetime.fromisoformat(str(day))
        except ValueError:
            raise TwinError(f"{option('origin', day)}: give a day number, or a date such as 2024-12-31.") from None
        if not self.dated:
            raise TwinError(f"{option('origin', day)}: the file numbers its days. Give a day number.")
        days = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / DAY_S
        return round((days - self.start_day) / self.step_days)


def read_days(table: Table) -> tuple[Floats, bool]:
    """Each row's time in days, and whether those are dates."""
    times_s = table.times_s("day", counts=True)
    if table.holds_dates("day") or times_s.min() >= EARLIEST_EPOCH_S:
        return times_s / DAY_S, True
    if table.unit("day", SECONDS_IN):
        return times_s / DAY_S, False
    return times_s / (24 if "hour" in column_key(table.headers["day"]) else 1), False


def find_clock(days: Floats, gaps_days: Floats, *, dated: bool, utc_offset_s: float) -> tuple[Clock, NDArray[np.intp]]:
    """The clock, and each row's step. `gaps_days` lie between a video's rows, and may be a little irregular."""
    gaps_days = gaps_days[gaps_days > 0]
    usual_s = DAY_S * float(np.quantile(gaps_days, 0.25, method="lower")) if len(gaps_days) else DAY_S
    unit_s = next((unit for unit in (DAY_S, HOUR_S) if usual_s > 0.8 * unit), MINUTE_S)
    step_days = max(1, round(usual_s / unit_s)) * unit_s / DAY_S
    if dated and 28 <= step_days <= 31:
        step_days = MONTH_DAYS
    # Snapshots scatter about some hour of the day, perhaps midnight: centre the steps on it.
    positions = (days - days.min()) / step_days
    phase = float(np.angle(np.exp(2j * np.pi * positions).mean())) / (2 * np.pi)
    steps = np.rint(positions - phase).astype(np.intp)
    start_day = np.floor(round(days.min() * DAY_S + utc_offset_s) / DAY_S) if dated and step_days >= 1 else days.min()
    return Clock(float(start_day), step_days, dated), steps - steps.min()

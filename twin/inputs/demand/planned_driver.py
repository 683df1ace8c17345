"""A plan of a driver, such as promotions or shares: a row for each video and coming day."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from simulator.arrays import Floats, Ints
from simulator.errors import TwinError
from simulator.units import DAY_S
from twin.inputs.demand.view_clock import Clock, read_days
from twin.inputs.demand.view_series import SPELLINGS, video_names
from twin.inputs.dialect import Stated
from twin.inputs.sheets import open_sheet
from twin.inputs.tables import read_table
from twin.notes import note


def read_planned_driver(
    path: Path, stated: Stated, driver: str, videos: list[str], clock: Clock, firsts: Ints, steps: int
) -> Floats:
    """[video, step], from each video's step in `firsts` on. What is not planned is NaN."""
    spellings = {"video": SPELLINGS["video"], "day": SPELLINGS["day"], "driver": "driver"}
    columns = {name: theirs for name, theirs in stated.columns.items() if name in spellings} | {"driver": driver}
    table = read_table(open_sheet(path, replace(stated, columns=columns)), spellings, tuple(spellings))
    note(*(f"{path.name}: {each}." for each in table.notes))
    rows = video_names(table).replace_strict(videos, range(len(videos)), default=-1, return_dtype=pl.Int64).to_numpy()
    table.refuse("video", rows < 0, "has no history of views. Correct it, or delete the row.")
    days, dated = read_days(table)
    if dated != clock.dated:
        raise TwinError(f"{path}: the history has {'dates' if clock.dated else 'day numbers'}. Write the plan alike.")
    if dated and clock.step_days >= 1:
        days = (days + table.utc_offset_s("day", days * DAY_S) / DAY_S) // 1
    ahead = np.rint((days - clock.start_day) / clock.step_days).astype(np.int64) - firsts[rows]
    table.refuse("day", ahead < 0, "is within the history. Keep only the days after it.")
    cells = pl.Series(rows * (ahead.max() + 1) + ahead)
    table.refuse("day", ~cells.is_first_distinct(), "is planned twice for this video. Keep one row, or add them up.")
    if beyond := (ahead >= steps).sum():
        note(f"{path.name}: {beyond:,} rows lie beyond the horizon, and were left out.")
    plan, kept = np.full((len(videos), steps), np.nan), ahead < steps
    plan[rows[kept], ahead[kept]] = table.amounts("driver", missing_ok=True)[kept]
    return plan

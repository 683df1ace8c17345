"""What the default model sees of a video at an origin, in log views above the video's recent level."""

import numpy as np
from numpy.typing import NDArray

from simulator.arrays import Floats
from twin.demand.views.history import filled, latest_known, period
from twin.demand.views.panel import WEEK_DAYS, Panel

CYCLES = 8  # of history in view
LAGS = 7
Indices = NDArray[np.intp]


class Features:
    def __init__(self, panel: Panel, *, driven: bool) -> None:
        self.cycle, self.week = period(panel), panel.steps_in(WEEK_DAYS)
        self.latest = latest_known(panel.views)
        views = filled(panel.views)
        self.logs = np.log1p(views).astype(np.float32)
        self.peaks = np.maximum.accumulate(self.logs, axis=1)
        self.totals = np.log1p(np.nancumsum(panel.views, axis=1))
        self.driver = np.log1p(filled(panel.driver)) if driven and panel.driver is not None else None

    def at(self, videos: Indices, origins: Indices, leads: Indices) -> tuple[NDArray[np.float32], Floats]:
        """A row for each of `leads[case, k]`, and each case's level. Lead 1 is the step `origin`, the first unseen."""
        now, rows = origins - 1, videos[:, None]
        age = origins - self.latest[videos, 0]
        back = np.maximum(now[:, None] - np.arange(CYCLES * self.cycle), 0)  # latest first
        past = self.logs[rows, back]
        recent = past[:, : max(self.cycle, 3)]
        level = np.where(age > 2 * self.cycle, (np.median(recent, axis=1) + past[:, :2].mean(axis=1)) / 2, past[:, 0])
        past -= level[:, None]
        cycles = past.reshape(len(videos), CYCLES, self.cycle)
        medians = np.median(cycles, axis=2)
        changes = np.abs(np.diff(past[:, : 4 * self.cycle + 1], axis=1))
        own = [
            level,
            now - self.latest[videos, now],
            *past[:, :LAGS].T,
            past[:, :3].mean(axis=1),
            *medians[:, [0, 1, 2, 3, 5, 7]].T,
            medians[:, 0] - medians[:, 1],
            cycles[:, 0].mean(axis=1),
            cycles[:, 0].min(axis=1),
            cycles[:, 0].max(axis=1),
            cycles[:, :2].min(axis=(1, 2)),
            cycles[:, :4].min(axis=(1, 2)),
            past.min(axis=1),
            changes[:, : self.cycle].mean(axis=1),
            np.median(changes, axis=1),
            self.peaks[videos, now] - level,
            self.totals[videos, now] - np.log(age) - level,
        ]
        if self.driver is not None:
            pushes = self.driver[rows, back[:, : 4 * self.cycle]]
            lately = pushes[:, : self.cycle].mean(axis=1)
            own += [lately - level, pushes[:, 0] - lately, pushes.mean(axis=1) - lately]

        phases = -leads % self.cycle  # how far back the target's weekday or hour last came
        swings = np.clip(cycles - medians[:, :, None], -0.5, 0.5) if self.cycle == self.week else cycles
        shapes = (cycles[:, 0], swings[:, :3].mean(axis=1), swings.mean(axis=1))
        ahead = [
            leads,
            np.log1p(leads / age[:, None]),  # a power-law decay is linear in it, at ages beyond those trained on too
            self.logs[rows, np.maximum(now[:, None] - -leads % self.week, 0)] - level[:, None],
            *(np.take_along_axis(shape, phases, axis=1) for shape in shapes),
        ]
        table = np.empty((*leads.shape, len(own) + len(ahead)), np.float32)
        table[:, :, : len(own)] = np.stack(own, axis=1)[:, None]
        table[:, :, len(own) :] = np.stack(ahead, axis=2)
        return table.reshape(leads.size, -1), level.astype(float)

"""Views on a clock: drawn for a catalogue, listed in advance, or both."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints, Records
from simulator.hawkes import Background, Hawkes, Kernel, exposure_s
from simulator.units import DAY_S

WIDEST_APPEAL = 6.0
ANY_EDGE = UNLISTED = -1


class Views(NamedTuple):
    """A stream of views, in order of time."""

    times_s: Floats
    videos: Ints
    edges: Ints  # or ANY_EDGE
    rows: Ints  # in a table that says more of each, or UNLISTED
    viewers: Floats  # that each stands for

    def part(self, rows: slice | Ints) -> "Views":
        return Views._make(column[rows] for column in self)


def merged(parts: list[Views]) -> Views:
    views = Views._make(map(np.concatenate, zip(*parts, strict=True)))
    return views.part(np.argsort(views.times_s, kind="stable"))


def anywhere(times_s: Floats, videos: Ints, weight: float = 1.0) -> Views:
    return Views(times_s, videos, *(np.full(len(videos), each) for each in (ANY_EDGE, UNLISTED, weight)))


@dataclass
class ViewStream:
    listed: Views
    drawn: Hawkes | None = None
    weight: float = 1.0  # of the drawn ones

    def until(self, until_s: float) -> Views:
        """The views that start before this time, and that no earlier call returned."""
        due = np.searchsorted(self.listed.times_s, until_s)
        views, self.listed = self.listed.part(slice(due)), self.listed.part(slice(due, None))
        return merged([views, anywhere(*self.drawn.sample(until_s), self.weight)]) if self.drawn else views


class Interest(NamedTuple):
    views_per_day: float
    top_tenth_share: float
    kernel: Kernel
    background: Background
    least_spread: float = 0.0  # of log appeal


def draw_views(library: Records, interest: Interest, length_s: float, rng: np.random.Generator) -> Hawkes:
    """Appeal is log-normal, spread and scaled so that this catalogue expects the stated views and skew."""
    views_per_day, top_tenth_share, kernel, background, least_spread = interest
    upload_s, talent = library["upload_s"], library["talent"]
    exposure = exposure_s(background, length_s - upload_s) - exposure_s(background, -upload_s)
    appeal = np.exp(max(_spread(talent, exposure, top_tenth_share), least_spread) * talent)
    expected = Hawkes(appeal, upload_s, kernel, background, rng).expected_count(length_s)
    return Hawkes(appeal * views_per_day * length_s / DAY_S / expected, upload_s, kernel, background, rng)


def _spread(talent: Floats, exposure: Floats, top_tenth_share: float) -> float:
    from scipy.optimize import brentq

    def excess(spread: float) -> float:
        views = np.sort(np.exp(spread * talent) * exposure)
        return float(views[-max(round(len(views) / 10), 1) :].sum() / views.sum()) - top_tenth_share

    if excess(0.0) >= 0:  # age alone makes it this skewed
        return 0.0
    return WIDEST_APPEAL if excess(WIDEST_APPEAL) <= 0 else float(brentq(excess, 0.0, WIDEST_APPEAL, xtol=1e-3))

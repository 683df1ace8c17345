"""Which videos to copy to which edges, ahead of their requests."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.units import DAY_S
from twin.storage.forecast import HitForecast

EPOCH = np.datetime64("2030-01-01", "ms")  # the release model takes dates; any will do


class Wanted(NamedTuple):
    videos: Ints
    views: Floats  # expected in the period, [video, edge]; 0 where no copy is wanted
    whole: bool = False  # copy all of it, whether or not that pays
    foreseen: bool = False  # the cache's own forecast cannot know of these views, so it is told


@dataclass(frozen=True)
class Round:
    forecast: HitForecast
    now_s: float
    days: int
    copies: int
    future: Callable[[], Floats]  # the period's true views, [video, edge], for the bound alone

    @property
    def upload_s(self) -> Floats:
        times_s: Floats = self.forecast.history.library["upload_s"]
        return times_s


def fixed(round: Round) -> Wanted:
    """Each upload since the last round goes to the same number of edges, as in HDFS."""
    videos = np.flatnonzero((round.upload_s < round.now_s) & (round.upload_s >= round.now_s - round.days * DAY_S))
    edges = round.forecast.history.by_edge.shape[1]
    chosen = (np.arange(edges) - videos[:, None]) % edges < round.copies
    return Wanted(videos[::-1], chosen[::-1].astype(float), whole=True)


def proportional(round: Round) -> Wanted:
    """Copies in proportion to the last period's views, `copies` for the average video, where it was watched most."""
    history = round.forecast.history
    day = history.day_of(round.now_s)
    past = history.by_day[:, max(day - round.days, 0) : day + 1].sum(axis=1)
    videos = np.flatnonzero(past)
    shares = history.edge_shares(videos)
    copies = np.rint(round.copies * len(videos) * past[videos] / max(past.sum(), 1))
    chosen = (-shares).argsort(axis=1, kind="stable").argsort(axis=1) < copies[:, None]
    return Wanted(videos, past[videos, None] * shares * chosen)


def predicted(round: Round) -> Wanted:
    views = round.forecast.expected_views(round.now_s, round.days)
    videos = np.flatnonzero(views)
    return Wanted(videos, views[videos, None] * round.forecast.history.edge_shares(videos))


def releases(round: Round) -> Wanted:
    """Titles due in the period, by their chance of being hot. Their metadata is known, and their views are not."""
    import polars as pl

    from twin.demand.releases import hot_chances
    from twin.demand.releases.standing import HOT_SHARE

    history, upload_s = round.forecast.history, round.upload_s
    coming = np.flatnonzero((upload_s >= round.now_s) & (upload_s < round.now_s + round.days * DAY_S))
    known = np.flatnonzero(upload_s <= round.now_s - DAY_S / 4)
    if not len(coming) or not history.by_day[known].any():
        return Wanted(coming[:0], history.edge_shares(coming[:0]))

    # Older titles have faded. Each one's rate is scaled back to its first day, by the fall seen across them all.
    rates = history.by_day[known].sum(axis=1) * DAY_S / (round.now_s - np.maximum(upload_s[known], 0))
    log_age = np.log1p((round.now_s - upload_s[known]) / DAY_S)
    fading = min(np.polyfit(log_age, np.log1p(rates), 1)[0], 0) if np.ptp(log_age) > 0.1 else 0.0
    first_day = rates * np.exp(-fading * log_age)

    library = history.library
    titles = pl.DataFrame({name: library[name] for name in ("genre", "studio", "series", "budget")}).with_columns(
        pl.col("genre", "studio").cast(pl.String),
        series=pl.when(pl.col("series") >= 0).then(pl.col("series").cast(pl.String)),
        title=pl.int_range(len(library)).cast(pl.String),
        release=EPOCH + (1000 * upload_s).astype("timedelta64[ms]"),
    )
    chances = hot_chances(titles[known].with_columns(views=first_day), titles[coming])
    hot_views = np.quantile(first_day, 1 - HOT_SHARE / 2)  # of the middle hot title
    return Wanted(coming, round.days * hot_views * chances[:, None] * history.edge_shares(coming), foreseen=True)


def foresight(round: Round) -> Wanted:
    views = round.future()
    videos = np.flatnonzero(views.any(axis=1))
    return Wanted(videos, views[videos], foreseen=True)


PLACEMENTS: dict[str, Callable[[Round], Wanted]] = {
    "fixed": fixed,
    "proportional": proportional,
    "predicted": predicted,
    "releases": releases,
    "foresight": foresight,
}

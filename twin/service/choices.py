"""How far a player's choices are from the logged ones, on the same networks and titles."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from simulator import engine
from simulator.arrays import Floats
from simulator.journal import OK, with_journal
from twin.experiment.running.study import open_study
from twin.experiment.world.arrivals import Arrivals
from twin.service.networks import DOWNLOADS
from twin.service.player import Keys

MOST_VIEWS, MOST_SEGMENTS = 150, 100
LATEST_S, A_SECOND = 30.0, 0.01  # a request that is a second off counts as a bitrate that is 1 % off


class Fetched(NamedTuple):
    """By view and segment."""

    kbps: Floats  # of the first whole download
    request_s: Floats  # the first, from the view's first
    switched: Floats
    refetched: Floats
    given_up: Floats


class Choices:
    """Some logged views, ready to be played again by any player. `video` has their requests, with `kbps`."""

    def __init__(
        self, views: pl.DataFrame, video: pl.DataFrame, networks: pl.DataFrame, titles: pl.DataFrame, folder: Path
    ) -> None:
        views = views.sample(min(MOST_VIEWS, len(views)), seed=0).sort("view")
        numbers = views.select("view", first=(pl.col("start_position_s") / pl.col("segment_s")).round().cast(pl.Int64))
        rows = video.join(numbers.with_row_index("row"), "view", maintain_order="left")
        self.first = numbers["first"].to_numpy()
        self.logged = self._tabled(
            *(rows[name].to_numpy() for name in ("row", "segment", "kbps", "request_s", "is_whole"))
        )
        self.seen = ~np.isnan(self.logged.kbps)

        watched_s = pl.Series(MOST_SEGMENTS - self.seen[:, ::-1].argmax(axis=1)) * pl.col("segment_s")
        log = views.select(
            "video", "start_position_s", time_s=pl.int_range(pl.len()), network="view", watched_s=watched_s
        )
        folder.mkdir()
        log.write_parquet(folder / "views.parquet")
        titles.join(log, "video", "semi").write_parquet(folder / "titles.parquet")
        networks.join(log, left_on="session", right_on="network", how="semi").write_parquet(folder / DOWNLOADS)
        self.scenario: dict[str, Any] = {
            "video": {"titles": folder / "titles.parquet"},
            "network": {"traces": [{"path": folder / DOWNLOADS, "format": "downloads"}]},
            "viewers": {"model": "logged"},
            "demand": {"log": folder / "views.parquet", "warmup_days": 0},
            "record": "segments",
            "player": {"profile": "hlsjs"},
        }
        self.study = open_study(self.scenario, None)  # while it lives, its files are not read again
        self.plans = Arrivals(self.study.setups[0], self.study.audiences[0].activity, 0).plans()

    def error(self, player: Keys, audio_kbps: float) -> float:
        """The errors in each rung and in its time; and over all, in the bitrate and in the player's habits."""
        logged, own = self.logged, self._played(player, audio_kbps)
        both = self.seen & ~np.isnan(own.kbps)
        weights = (both / both.sum(axis=1, keepdims=True).clip(1) ** 0.5)[both]  # a long view is not many views

        def mean(values: Floats) -> float:
            return float(np.average(values[both], weights=weights))

        ratios, late_s = np.log(own.kbps / logged.kbps), np.abs(own.request_s - logged.request_s).clip(None, LATEST_S)
        habits = [ratios, own.switched - logged.switched, own.refetched - logged.refetched]
        habits += [own.given_up - logged.given_up] * bool(logged.given_up.any())  # many servers do not log those
        return mean(np.abs(ratios) + A_SECOND * late_s) + sum(abs(mean(each)) for each in habits)

    def _played(self, player: Keys, audio_kbps: float) -> Fetched:
        keys = self.scenario | {"player": player, "video": self.scenario["video"] | {"audio_kbps": audio_kbps}}
        self.latest = open_study(keys, None, self.study.loader)
        (setup,), (audience,) = self.latest.setups, self.study.audiences
        world, room = setup.world(audience.behaviour, audience.sensitivities), 4 * MOST_SEGMENTS * len(self.plans)
        requests = with_journal(lambda journal: engine.play(world, self.plans, journal), room, 0)[1].requests
        row, ladders = requests["session"], setup.catalogue.titles["ladder_row"][self.plans["title"]]
        kbps = setup.catalogue.table[ladders[row], requests["rung"].astype(int)]
        return self._tabled(row, requests["segment"], kbps, requests["request_s"], requests["outcome"] == OK)

    def _tabled(self, row: Any, segment: Any, kbps: Floats, request_s: Floats, is_whole: Any) -> Fetched:
        place = segment.astype(np.int64) - self.first[row]
        kept = np.flatnonzero((place >= 0) & (place < MOST_SEGMENTS))[::-1]  # so that the first is written last
        whole, shape = kept[is_whole[kept]], (len(self.first), MOST_SEGMENTS)
        (rates, times_s), counts = np.full((2, *shape), np.nan), np.zeros((2, *shape))
        rates[row[whole], place[whole]], times_s[row[kept], place[kept]] = kbps[whole], request_s[kept]
        np.add.at(counts, (is_whole[kept].astype(int), row[kept], place[kept]), 1)
        switched = np.abs(np.diff(rates, prepend=np.nan)) > 0
        times_s -= np.fmin.reduce(times_s, axis=1, keepdims=True)
        return Fetched(rates, times_s, switched.astype(float), (counts[1] - 1).clip(0), counts[0])

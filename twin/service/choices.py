"""How far a player's choices are from the logged ones, on the same networks and titles."""

from pathlib import Path
from typing import Any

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
        self.seen = ~np.isnan(self.logged[0])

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
        """The errors in each rung, in the bitrate over all, in when segments are asked for, and in wasted requests."""
        (kbps, times_s, asked), (own_kbps, own_s, own_asked) = self.logged, self._played(player, audio_kbps)
        both = self.seen & ~np.isnan(own_kbps)
        weights = (both / both.sum(axis=1, keepdims=True).clip(1) ** 0.5)[both]  # a long view is not many views
        ratios, late_s = np.log(own_kbps[both] / kbps[both]), np.abs(own_s - times_s)[both].clip(None, LATEST_S)
        each, bias, wasted = (
            np.average(values, weights=weights)
            for values in (np.abs(ratios) + A_SECOND * late_s, ratios, (own_asked - asked)[both])
        )
        return float(each + abs(bias) + abs(wasted))

    def _played(self, player: Keys, audio_kbps: float) -> tuple[Floats, Floats, Floats]:
        keys = self.scenario | {"player": player, "video": self.scenario["video"] | {"audio_kbps": audio_kbps}}
        self.latest = open_study(keys, None, self.study.loader)
        (setup,), (audience,) = self.latest.setups, self.study.audiences
        world, room = setup.world(audience.behaviour, audience.sensitivities), 4 * MOST_SEGMENTS * len(self.plans)
        requests = with_journal(lambda journal: engine.play(world, self.plans, journal), room, 0)[1].requests
        row, ladders = requests["session"], setup.catalogue.titles["ladder_row"][self.plans["title"]]
        kbps = setup.catalogue.table[ladders[row], requests["rung"].astype(int)]
        return self._tabled(row, requests["segment"], kbps, requests["request_s"], requests["outcome"] == OK)

    def _tabled(
        self, row: Any, segment: Any, kbps: Floats, request_s: Floats, is_whole: Any
    ) -> tuple[Floats, Floats, Floats]:
        """By view and segment: the bitrate first fetched, when it was first asked for, and how often."""
        place = segment.astype(np.int64) - self.first[row]
        kept = np.flatnonzero((place >= 0) & (place < MOST_SEGMENTS))[::-1]  # so that the first is written last
        rates, times_s, asked = np.full((3, len(self.first), MOST_SEGMENTS), np.nan)
        whole, asked[:] = kept[is_whole[kept]], 0
        rates[row[whole], place[whole]], times_s[row[kept], place[kept]] = kbps[whole], request_s[kept]
        np.add.at(asked, (row[kept], place[kept]), 1)
        return rates, times_s - np.fmin.reduce(times_s, axis=1, keepdims=True), asked

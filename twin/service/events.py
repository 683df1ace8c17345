"""A scenario from a player's event log alone, which has no downloads.

Its traces are synthetic, scaled to the logged throughput. Their kind and the player are those under which viewers of
each speed get the logged bitrate, start-up, stalls and switches.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from simulator.encoding import NOMINAL_SEGMENT_S
from simulator.errors import TwinError
from twin.experiment.running.study import Study, open_study
from twin.inputs.logs.log import Batch, PlayerLog
from twin.notes import note
from twin.service.fidelity import FIGURES, doubting, fidelity_table, is_held_out, simulated_views
from twin.service.player import Clues, Keys, fit_player

BANDS, COMPARED_BANDS = 12, 4  # of throughput, each as common as the next
MIDDLES, SCALINGS = (np.arange(BANDS) + 0.5) / BANDS, 1
LEAST_STARTING = 0.25
MOST_RUNGS = 10
RARE_RUNG = 0.002  # of playing time
RUNG_STEP = 1.15  # bitrates closer than this are one rung
LEAST_TOP_KBPS = 50
USED_SHARE = 0.7  # of throughput, where only the bitrate is logged
SEARCH_SESSIONS, CHECK_SESSIONS = 1500, 10_000
FAMILIES = ("lte", "3g", "broadband")
SEGMENTS_S = (NOMINAL_SEGMENT_S, 4.0, 6.0)
NEARLY = 1.5  # times the best error
IS_SHORT = pl.col("played_s") < 20
# Each figure, what is added to it before logarithms are compared, and its weight
COMPARED = {
    "bitrate": (FIGURES["mean_bitrate_kbps"][0], 0, 1.0),
    "early bitrate": (pl.col("kbit").dot(IS_SHORT) / pl.col("played_s").dot(IS_SHORT), 0, 0.5),
    "views with a stall": ((pl.col("stall_s") > 0.1).mean(), 0.03, 0.2),
    "exits before start": ((pl.col("played_s") == 0).mean(), 0.02, 0.2),
    "usual startup": (pl.median("startup_s"), 0.2, 0.3),
    "startup": (FIGURES["startup_s"][0], 0.5, 0.3),
    "stalls": (FIGURES["stall_ratio"][0], 0.005, 0.2),
    "switches": (60 * pl.sum("switches") / pl.sum("played_s"), 0.3, 0.2),
}


def earlier_part(log: PlayerLog) -> PlayerLog:
    """The log without the last views of each policy."""
    kept = log.views.select("view", "policy").collect().sort("view").filter(~is_held_out("policy"))["view"].implode()

    def batches() -> Iterator[Batch]:
        for batch in log.batches():
            yield Batch._make(rows if rows is None else rows.filter(pl.col("view").is_in(kept)) for rows in batch)

    return replace(log, batches=batches, views=log.views.filter(pl.col("view").is_in(kept)))


def has_bitrates(log: PlayerLog) -> bool:
    top_kbps = log.views.select(pl.max("mean_bitrate_kbps")).collect().item() if log.has_events else None
    if top_kbps and top_kbps < LEAST_TOP_KBPS:
        raise TwinError(f"No bitrate is over {LEAST_TOP_KBPS} kbit/s. Export bitrates in bit/s.")
    return bool(top_kbps)


def resemble(
    log: PlayerLog, twins: Path, profile: str | None, video: dict[str, Any]
) -> tuple[dict[str, Any], pl.DataFrame]:
    """The scenario, with `video` in it and to be saved beside the twins; and its fidelity."""
    views, seen = _usual_arm(log)
    fitted, ladder = views.filter(~pl.col("is_held_out")), _ladder(seen)
    rates = fitted.filter(pl.col("played_s") > 0)["throughput_kbps"].drop_nulls()
    if not (has_throughput := len(rates) > 0):
        rates = fitted["mean_bitrate_kbps"].drop_nulls() / USED_SHARE
        note("The log has no throughput, so the scenario guesses it from bitrates, which understates fast links.")
    segments_s = [video.get("segment_s")] if video else views["segment_s"].drop_nulls().mode().sort().to_list()[:1]
    duration_s = min(max(round(views["duration_s"].fill_null(300).to_numpy().mean()), 1), 86_400)
    devices = _devices(views, seen, ladder)
    base = {
        "video": video if "files" in video else {"ladder_kbps": ladder, "duration_s": duration_s},
        "viewers": {"twins": twins} | ({"devices": devices} if devices else {}),
    }
    search = Search(base, fitted, np.quantile(rates.to_numpy(), MIDDLES), has_throughput)
    first_kbps = next(iter(fitted["first_kbps"].drop_nulls().mode().sort()), ladder[0])
    scenario = search.run(Clues(first_kbps, NOMINAL_SEGMENT_S, profile=profile), segments_s or SEGMENTS_S)
    if not segments_s:
        note(
            f"The log has no segment length, so the scenario has {scenario['video']['segment_s']:g} s, which fits it "
            "best. Set `video.segment_s` to yours: it can change which rule wins."
        )
    simulated = simulated_views(open_study(scenario, {"sessions": CHECK_SESSIONS, "seed": 1}))
    table = fidelity_table(views.filter("is_held_out"), simulated, by_chance=True)
    if rival := search.rival(scenario):
        doubt = f"{rival} reproduces the log as well. Fit it again, naming your player and the length of its segments"
        table = doubting(table, doubt, "startup_s", "stall_ratio")
    return scenario | {"viewers": base["viewers"] | {"twins": "."}}, table


class Search:
    """Looks for the networks, segment length and player in turn."""

    def __init__(self, base: dict[str, Any], logged: pl.DataFrame, bands_kbps: Any, has_throughput: bool) -> None:
        self.base, self.bands_kbps, self.has_throughput = base, bands_kbps.clip(50, 1e6), has_throughput
        self.logged, self.studies = self._figures(logged), list[Study]()
        self.errors: dict[str, float] = {}  # the least of each player and length of segment

    def run(self, clues: Clues, segments_s: Any) -> dict[str, Any]:
        keys = self._with_networks(
            self._with_segments(self.base | {"player": {"first_kbps": clues.first_kbps}}, segments_s[0]), FAMILIES[0]
        )
        finalists = [self._with_player(self._with_segments(keys, each), clues) for each in segments_s]
        keys = min((self._with_networks(each, family) for each in finalists for family in FAMILIES), key=self._error)
        keys = self._with_player(keys, clues)
        return {block: keys[block] for block in ("video", "network", "player", "viewers")}

    def rival(self, keys: Keys) -> str | None:
        """Another player or length of segment that fits nearly as well as these, if there is one."""
        others = {name: error for name, error in self.errors.items() if name != _identity(keys)}
        best = min(others, key=others.__getitem__, default=None)
        return best if best and others[best] < NEARLY * self._error(keys) else None

    def _with_player(self, keys: Keys, clues: Clues) -> Keys:
        return keys | {"player": fit_player(lambda player: self._error(keys | {"player": player}), clues)[0]}

    def _with_segments(self, keys: Keys, segment_s: float | None) -> Keys:
        return keys | {"video": keys["video"] | {"segment_s": segment_s}} if segment_s else keys

    def _with_networks(self, keys: Keys, family: str) -> Keys:
        """Traces on which the views that start measure the logged rates. A view that never started logged no rate,
        so a band counts for as much more as it loses of those.
        """
        bands_kbps, weights = self.bands_kbps, np.ones(BANDS)
        for _ in range(1 + SCALINGS * self.has_throughput):
            traces = [
                {"path": f"synthetic/{family}", "mean_kbps": round(kbps), "weight": round(float(weight), 2)}
                for kbps, weight in zip(bands_kbps, weights, strict=True)
            ]
            keys, has_started = keys | {"network": {"traces": traces}}, pl.col("played_s") > 0
            views, count = self._played(keys), len(self.studies[-1].setups[0].networks.names)
            bands = views.group_by(band=pl.col("network") * BANDS // count).agg(
                has_started.mean().clip(LEAST_STARTING), pl.col("throughput_kbps").filter(has_started).median()
            )
            _, starting, measured_kbps = bands.sort("band").to_numpy().T
            bands_kbps = (bands_kbps * np.nan_to_num(self.bands_kbps / measured_kbps, nan=1)).clip(50, 1e6)
            weights = 1 / starting
        return keys

    def _played(self, keys: Keys) -> pl.DataFrame:
        loader = self.studies[0].loader if self.studies else None
        study = open_study(keys | {"sessions": SEARCH_SESSIONS}, None, loader)
        self.studies = [*self.studies[:1], study]  # what they hold is not loaded again
        return simulated_views(study)

    def _error(self, keys: Keys) -> float:
        weights = np.array([weight for *_, weight in COMPARED.values()])
        error = float(np.nan_to_num(np.abs(self._figures(self._played(keys)) - self.logged)).mean(axis=0) @ weights)
        self.errors[_identity(keys)] = min(error, self.errors.get(_identity(keys), error))
        return error

    def _figures(self, views: pl.DataFrame) -> Any:
        """The logarithm of each figure: by band of throughput, and over all views, some of which never started."""
        speed = pl.col("throughput_kbps") if self.has_throughput else pl.col("kbit") / pl.col("played_s")
        figures = {name: (figure + floor).log() for name, (figure, floor, _) in COMPARED.items()}
        started = views.filter(pl.col("played_s") > 0, speed.is_not_null())
        bands = started.group_by(band=(speed.rank("ordinal") - 1) * COMPARED_BANDS // pl.len()).agg(**figures)
        by_band = np.resize(bands.sort("band").drop("band").to_numpy(), (COMPARED_BANDS, len(COMPARED)))
        return np.vstack([by_band, views.select(**figures).to_numpy().repeat(COMPARED_BANDS, axis=0)])


def _identity(keys: Keys) -> str:
    segment_s = keys["video"].get("segment_s")
    return f"`{keys['player']['profile']}`" + (f" with segments of {segment_s:g} s" if segment_s else "")


def _usual_arm(log: PlayerLog) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The views of the log's first policy, in order; and the time for which each device played each bitrate."""
    views = log.views.filter(pl.col("ending") != "lost").collect().sort("view")
    if views["policy"].n_unique() > 1:
        arm = (
            views.group_by("policy", maintain_order=True).len().filter(pl.col("len") > 0.9 * pl.max("len"))["policy"][0]
        )
        views = views.filter(pl.col("policy").eq_missing(arm))
        note(f"The log has several policies. The scenario is like the views under {arm or 'none'!r}.")
    each, seen = [], []
    for _, events in log.batches():
        assert events is not None
        shown = events.filter(pl.col("state") == "playing", pl.col("kbps") >= 1).join(
            views.select("view", "device"), "view", maintain_order="left"
        )
        each.append(
            shown.group_by("view").agg(first_kbps=pl.first("kbps"), switches=(pl.col("kbps").diff() != 0).sum())
        )
        seen.append(shown.group_by("device", pl.col("kbps").round()).agg(pl.sum("duration_s")))
    views = views.join(pl.concat(each), "view", "left", maintain_order="left")
    kbit = (pl.col("mean_bitrate_kbps") * pl.col("played_s")).fill_null(0)
    return views.with_columns(kbit=kbit, is_held_out=is_held_out("policy")), pl.concat(seen)


def _ladder(seen: pl.DataFrame) -> list[int]:
    """The most watched bitrates that are clearly apart."""
    shares = (
        seen.group_by("kbps")
        .agg(pl.sum("duration_s") / seen["duration_s"].sum())
        .sort("duration_s", "kbps", descending=True)
    )
    ladder: list[int] = []
    for kbps, share in shares.rows():
        if (share >= RARE_RUNG or not ladder) and all(max(kbps / rung, rung / kbps) >= RUNG_STEP for rung in ladder):
            ladder.append(int(kbps))
    return sorted(ladder[:MOST_RUNGS])


def _devices(views: pl.DataFrame, seen: pl.DataFrame, ladder: list[int]) -> dict[str, Any]:
    """Each one's share of the views, and a cap if it never played the top rung."""
    highest = dict(seen.group_by("device").agg(pl.max("kbps")).rows())
    devices = {}
    for device, share in views["device"].drop_nulls().value_counts(normalize=True).sort("device").rows():
        capped = highest.get(device, ladder[-1]) * RUNG_STEP <= ladder[-1]
        devices[device] = {"share": max(round(share, 3), 0.001)} | ({"max_kbps": highest[device]} if capped else {})
    return devices

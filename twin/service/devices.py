"""A service's devices: the groups of views that each get a player of their own."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import polars as pl

from twin.notes import note
from twin.service.player import Clues, Keys

MOST_DEVICES, LEAST_SHARE = 6, 0.03
FEWEST_FOR_A_CAP = 50  # views, and a tenth of the others' must go higher
OTHER = "other"


def devices_of(views: pl.DataFrame, agents: Sequence[tuple[str, str]]) -> pl.Series:
    """A name for each view's device, from its user agent and, where that plays both, whether it is HLS or DASH."""
    names = pl.Series(["-".join(filter(None, agent)) for agent in agents]).gather(views["agent"])
    rows = views.select("is_hls", name=names).with_columns(
        pl.col("is_hls").fill_null(pl.col("is_hls").mean().over("name") > 0.5)
    )
    protocol = pl.when("is_hls").then(pl.lit("-hls")).otherwise(pl.lit("-dash"))
    is_mixed = pl.col("is_hls").mean().over("name").is_between(LEAST_SHARE, 1 - LEAST_SHARE)
    names = rows.select(pl.col("name") + pl.when(is_mixed).then(protocol).otherwise(pl.lit(""))).to_series()
    counts = names.value_counts().sort("count", "name", descending=True)
    common = counts.head(MOST_DEVICES).filter(pl.col("count") >= LEAST_SHARE * len(names))["name"]
    rare = OTHER if (~names.is_in(common.implode())).sum() >= LEAST_SHARE * len(names) else counts["name"][0]
    return names.replace_strict(common, common, default=rare)


def clues_of(views: pl.DataFrame, agents: Sequence[tuple[str, str]]) -> Clues:
    named = agents[views["agent"].mode().sort()[0]][1]
    if named == "avplayer":
        note("Apple's player is closed, and is not modelled. The player that chooses most like it stands in.")
    segment_s, full_s, hls = views.select(pl.median("segment_s", "full_s"), pl.mean("is_hls")).row(0)
    protocol = None if hls is None else "hls" if hls > 0.5 else "dash"
    return Clues(views["first_kbps"].mode().sort()[0], segment_s, full_s, protocol, named)


def fleet_keys(players: dict[str, Keys], views: pl.DataFrame) -> dict[str, Any]:
    """The scenario's `player` and `viewers`."""
    if len(players) == 1:
        return {"player": next(iter(players.values())), "viewers": {}}
    is_shared = len(Counter(map(repr, players.values()))) == 1
    devices: dict[str, Any] = {}
    for name, keys in players.items():
        own, others = views.filter(device=name), views.filter(pl.col("device") != name)
        devices[name] = {"share": round(len(own) / len(views), 4)} | ({} if is_shared else {"player": keys})
        top_kbps = own["top_kbps"].to_numpy().max()
        if len(own) >= FEWEST_FOR_A_CAP and (others["top_kbps"] > top_kbps).sum() > len(others) / 10:
            devices[name]["max_kbps"] = float(top_kbps) + 1
    return ({"player": next(iter(players.values()))} if is_shared else {}) | {"viewers": {"devices": devices}}

"""Keys that can be judged only once the video and the demand are known."""

import numpy as np

from simulator.abr.optimal import MAX_PLANNED_SEGMENTS
from simulator.session import BUFFERED_SEGMENTS
from twin.experiment.scenario.cdn_schema import Outage
from twin.experiment.scenario.schema import DAY_S
from twin.experiment.world.setup import Setup
from twin.section import KeyedError

MAX_SEGMENTS = 10**12  # in a variant


def refuse_misfits(setup: Setup) -> None:
    scenario, player, titles = setup.scenario, setup.scenario.player, setup.catalogue.titles
    for key in ("buffer_s", "top_buffer_s", "long_top_buffer_s"):
        target_s = getattr(player, key)
        if player.room_for_segment and target_s < titles["segment_s"].max():
            raise KeyedError(
                f"player.{key}", f"It must hold a segment. Raise it to {titles['segment_s'].max():g} or more."
            )
        if (np.minimum(target_s / titles["segment_s"] + 4, titles["segments"]) > BUFFERED_SEGMENTS).any():
            raise KeyedError(f"player.{key}", f"A buffer holds at most {BUFFERED_SEGMENTS - 4} segments. Lower it.")
    if setup.rule.name == "fixed" and setup.rule.parameters["rung"] >= (rungs := titles["rungs"].max()):
        raise KeyedError("player.abr.rung", f"The ladder has {rungs} rungs. Give one from 0 to {rungs - 1}.")
    if scenario.network.players_per_link > 1 and not player.rtt_moves_trace:
        raise KeyedError(
            "network.players_per_link",
            "Players on one link need one clock. Set `player.rtt_moves_trace: true`.",
        )
    if scenario.live and (scenario.live.join_s or 0) >= titles["duration_s"].min():
        raise KeyedError("live.join_s", "The stream is over by then. Lower it.")
    if scenario.cdn and scenario.cdn.edges and setup.demand:
        _refuse_outages(scenario.cdn.outages, scenario.cdn.edges, setup.demand.length_s)
        if scenario.cdn.placement.policy == "releases" and setup.demand.log:
            raise KeyedError("cdn.placement", "A log has no metadata and no schedule of releases. Use `predicted`.")
    if setup.segments > MAX_SEGMENTS:
        raise KeyedError(
            "demand" if scenario.demand else "sessions", f"That is over {MAX_SEGMENTS:,} segments. Run fewer."
        )
    if setup.rule.name == "optimal":
        obstacles = {
            "cdn": scenario.cdn,
            "live": scenario.live,
            "network.players_per_link": scenario.network.players_per_link > 1,
            "viewers.seeks_per_minute": scenario.viewers.seeks_per_minute,
        }
        for key in filter(obstacles.get, obstacles):
            raise KeyedError(
                "player.abr", f"`optimal` plans one on-demand playback on a link of its own. Remove `{key}`."
            )
        if titles["segments"].max() > MAX_PLANNED_SEGMENTS:
            raise KeyedError(
                "player.abr", f"`optimal` plans at most {MAX_PLANNED_SEGMENTS} segments. Shorten the video."
            )


def _refuse_outages(outages: list[Outage], edges: int, length_s: float) -> None:
    for index, outage in enumerate(outages):
        key = ("cdn", "outages", index)
        down = [other.edge for other in outages if other.day <= outage.day <= other.day + other.hours / 24]
        if outage.edge >= edges:
            raise KeyedError((*key, "edge"), f"There are {edges} edges. Give one from 0 to {edges - 1}.")
        if outage.day * DAY_S >= length_s:
            raise KeyedError((*key, "day"), "The run is over by then. Make it earlier.")
        if len(down) >= edges or len(set(down)) < len(down):
            raise KeyedError(key, "No edge would be left, or one would fail while it is down. Space the outages out.")

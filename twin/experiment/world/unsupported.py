"""Keys that can be judged only beside others, or once the video and the demand are known."""

import numpy as np

from simulator.abr.optimal import MAX_PLANNED_SEGMENTS
from simulator.encoding import ROUNDING
from simulator.stream import BUFFERED_SEGMENTS
from twin.experiment.world.setup import Setup
from twin.experiment.world.unsupported_cdn import refuse_unsupported_cdn
from twin.section import KeyedError

MAX_SEGMENTS = 10**12  # in a variant
SLOWEST_SHARE = 0.25  # of the lowest rung; on a slower link, playback is mostly stalls


def refuse_unsupported(setup: Setup) -> None:
    scenario, player, titles = setup.scenario, setup.scenario.player, setup.catalogue.titles
    for key in ("buffer_s", "top_buffer_s", "long_top_buffer_s"):
        target_s = getattr(player, key)
        if player.room_for_segment and target_s < titles["segment_s"].max():
            raise KeyedError(
                f"player.{key}", f"It must hold a segment. Raise it to {titles['segment_s'].max():g} or more."
            )
        if (np.minimum(target_s / titles["segment_s"] + 4, titles["segments"]) > BUFFERED_SEGMENTS).any():
            raise KeyedError(f"player.{key}", f"A buffer holds at most {BUFFERED_SEGMENTS - 4} segments. Lower it.")
        for start_key in ("start_buffer_s", "resume_buffer_s"):
            _refuse_unreachable_start(setup, key, start_key)
    if (
        player.buffer_bytes
        and (
            np.minimum((player.most_buffer_s or 0) / titles["segment_s"] + 4, titles["segments"]) > BUFFERED_SEGMENTS
        ).any()
    ):
        raise KeyedError("player.most_buffer_s", f"A buffer holds at most {BUFFERED_SEGMENTS - 4} segments. Lower it.")
    if (player.refill_buffer_s or 0) > (player.buffer_s or 0):
        raise KeyedError("player.refill_buffer_s", "It is above the target. Lower it, or raise `player.buffer_s`.")
    if (live := scenario.live) and (least_s := live.chunk_s or titles["segment_s"].max()) > (
        live.target_latency_s or 0
    ):
        raise KeyedError(
            "live.target_latency_s",
            f"No player can be less than a {'chunk' if live.chunk_s else 'segment'} behind. Raise it to {least_s:g}.",
        )
    _refuse_slow_traces(setup)
    for name, parameter in setup.rule.rule.parameters.items():
        if parameter.is_rung and setup.rule.parameters[name] >= (rungs := titles["rungs"].max()):
            raise KeyedError(f"player.abr.{name}", f"The ladder has {rungs} rungs. Give one from 0 to {rungs - 1}.")
    if (wanted := setup.rule.rule.rungs) and (titles["rungs"] != wanted).any():
        raise KeyedError("player.abr", f"`{setup.rule.name}` plays only ladders of {wanted} rungs. Give it one.")
    if scenario.network.players_per_link > 1 and not player.rtt_moves_trace:
        raise KeyedError(
            "network.players_per_link",
            "Players on one link need one clock. Set `player.rtt_moves_trace: true`.",
        )
    if scenario.live and (scenario.live.join_s or 0) >= titles["duration_s"].min():
        raise KeyedError("live.join_s", "The stream is over by then. Lower it.")
    if scenario.cdn:
        refuse_unsupported_cdn(setup)
    if setup.segments > MAX_SEGMENTS:
        raise KeyedError(
            "demand" if scenario.demand else "sessions", f"That is over {MAX_SEGMENTS:,} segments. Run fewer."
        )
    if setup.rule.rule.is_searched:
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


def refuse_unsupported_fleet(setup: Setup) -> None:
    if any(rule.rule.is_searched for rule in setup.rules):
        raise KeyedError("viewers.devices", "`optimal` is a bound for one player. Remove it, or the devices' players.")
    if len({rule.code for rule in setup.rules if rule.interpreted}) > 1:
        raise KeyedError("viewers.devices", "Only one rule of a fleet may run interpreted. Make the others compile.")


def _refuse_slow_traces(setup: Setup) -> None:
    lowest_kbps = min(ladder[0].bitrate_kbps for ladder in setup.catalogue.ladders)
    for name, mean_kbps, peak_kbps in setup.networks.as_read:
        if peak_kbps < lowest_kbps and mean_kbps < SLOWEST_SHARE * lowest_kbps:
            raise KeyedError(
                "network.traces",
                f"{name} averages {mean_kbps:.3g} kbit/s and never reaches the lowest rung, {lowest_kbps:g} kbit/s, so "
                "its unit is likely wrong. Correct its header. If it really is so slow, set `network.scale: 1`.",
            )


def _refuse_unreachable_start(setup: Setup, target_key: str, start_key: str) -> None:
    """A full buffer starts playing, so a higher `start_buffer_s` would do nothing."""
    player, titles = setup.scenario.player, setup.catalogue.titles
    start_s, segment_s = getattr(player, start_key), titles["segment_s"]
    spare = not player.room_for_segment or bool(setup.scenario.live)  # one segment more than the target
    full_s = (np.floor(getattr(player, target_key) / segment_s + ROUNDING) + spare) * segment_s
    if (short := full_s + ROUNDING < np.minimum(start_s, titles["duration_s"])).any():
        raise KeyedError(
            f"player.{start_key}",
            f"The buffer is full at {full_s[short].min():g} s. Lower this to that, "
            f"or raise `player.{target_key}` to {np.ceil(np.ceil(start_s / segment_s) * segment_s).max():g}.",
        )

"""Stock dash.js 5.3: dynamic, its two guard rules, abandonment and fast switching. The lowest proposal wins."""

from dataclasses import replace

import numpy as np

from simulator.abr import dashjs_abandon, dashjs_bola, dashjs_dynamic, dashjs_throughput
from simulator.abr.ladder import fit
from simulator.abr.rule import Player, Video
from simulator.arrays import Record
from simulator.encoding import MAX_RUNGS
from simulator.jit import compiled
from simulator.parameters import Parameter

NO_PROPOSAL = MAX_RUNGS
SEGMENTS_IGNORED = 2
HISTORY = 8
FAST_SWITCH_SEGMENTS = 1.5


@compiled
def insufficient_buffer(player: Player, video: Video, own: Record) -> int:
    if player.live or player.samples - own.samples_at_seek < SEGMENTS_IGNORED:
        return NO_PROPOSAL
    if player.buffer_empty:
        return 0
    return fit(player, video, own.buffer_safety * player.throughput_kbps * player.buffer_s / video.segment_s)


@compiled
def switch_history(own: Record) -> int:
    if own.decisions < HISTORY:
        return NO_PROPOSAL
    drops, highest, highest_dropped = 0, 0, -1
    for index in range(HISTORY):
        highest = max(highest, own.rung_before[index])
        if own.dropped[index]:
            drops += 1
            highest_dropped = max(highest_dropped, own.rung_before[index])
    if drops <= own.drop_share * (HISTORY - drops):
        return NO_PROPOSAL
    return highest - 1 if highest_dropped == highest else highest


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    rung = dashjs_dynamic.choose(player, video, own)
    if not own.on_bola and dashjs_throughput.abstains(player, own):
        rung = NO_PROPOSAL
    rung = min(rung, insufficient_buffer(player, video, own), switch_history(own))
    if rung == NO_PROPOSAL:  # which is no decision, and leaves the history as it is
        return player.rung
    rung = dashjs_abandon.hold_down(player, own, rung)

    own.rung_before[own.decisions % HISTORY] = player.rung
    own.dropped[own.decisions % HISTORY] = rung < player.rung
    own.decisions += 1
    if own.fast_switching and rung != player.rung and not player.live and not dashjs_abandon.on_hold(player, own):
        own.refetch_s = FAST_SWITCH_SEGMENTS * video.segment_s
    return rung


@compiled
def seeked(player: Player, video: Video, own: Record) -> None:
    dashjs_bola.seeked(player, video, own)
    own.samples_at_seek = player.samples


@compiled
def abandon(player: Player, video: Video, own: Record) -> int:
    rung = dashjs_bola.abandon(player, video, own)
    if rung < player.rung:
        own.decisions = 0
    return rung


RULE = replace(
    dashjs_dynamic.RULE,
    choose=choose,
    about="Stock dash.js 5.3: dynamic, guard rules, abandonment and fast switching",
    parameters={
        **dashjs_dynamic.RULE.parameters,
        "buffer_safety": Parameter(0.7, "share of the buffer that the next download may use", 0.01),
        "drop_share": Parameter(
            0.075, "the rung is capped once switches down exceed this share of the other decisions", 0
        ),
        "fast_switching": Parameter(True, "replace buffered segments after a switch up"),
    },
    state={
        **dashjs_dynamic.RULE.state,
        "samples_at_seek": 0,
        "decisions": 0,
        "rung_before": np.zeros(HISTORY, np.int64),
        "dropped": np.zeros(HISTORY, np.int8),
    },
    seeked=seeked,
    abandon=abandon,
    abandons_by_default=True,
)

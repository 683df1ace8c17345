"""dash.js 5.3 with both throughput and BOLA on: the buffer decides which of them is asked."""

from dataclasses import replace

from simulator.abr import dashjs_bola, dashjs_throughput
from simulator.abr.rule import Player, Video
from simulator.arrays import Record
from simulator.jit import compiled
from simulator.parameters import Parameter


@compiled
def hand_over(player: Player, own: Record) -> None:
    own.on_bola = player.buffer_s >= (own.threshold_s / 2 if own.on_bola else own.threshold_s)


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    hand_over(player, own)
    if own.on_bola:
        return dashjs_bola.choose(player, video, own)
    return dashjs_throughput.choose(player, video, own)


@compiled
def downloaded(player: Player, video: Video, own: Record) -> None:
    hand_over(player, own)  # the buffer is at its lowest now
    dashjs_bola.downloaded(player, video, own)


RULE = replace(
    dashjs_bola.RULE,
    choose=choose,
    about="dash.js 5.3's throughput rule and BOLA, without its guards",
    parameters={
        **dashjs_bola.RULE.parameters,
        "threshold_s": Parameter(12.0, "buffer at which BOLA takes over; it hands back at half that", 0),
    },
    state={**dashjs_bola.RULE.state, "on_bola": False},
    downloaded=downloaded,
)

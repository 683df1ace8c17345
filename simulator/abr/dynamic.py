"""DYNAMIC (Spiteri, Sitaraman and Sparacio): throughput on a low buffer, BOLA on a high one."""

from simulator.abr import bola, throughput, too_slow
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Record
from simulator.jit import compiled
from simulator.parameters import Parameter


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    by_buffer, by_throughput = bola.choose(player, video, own), throughput.choose(player, video, own)
    if by_buffer >= by_throughput:
        own.on_bola = own.on_bola or player.buffer_s > own.threshold_s
    elif player.buffer_s < own.threshold_s:
        own.on_bola = False
    return by_buffer if own.on_bola else by_throughput


RULE = Rule(
    choose,
    about="throughput on a low buffer and bola on a high one, as Sabre runs it",
    parameters={
        **throughput.RULE.parameters,
        **bola.RULE.parameters,
        "threshold_s": Parameter(10.0, "buffer at which it changes between `throughput` and `bola`", 0),
    },
    state={**throughput.RULE.state, **bola.RULE.state, "on_bola": False},
    abandon=too_slow.abandon,
    ignores=("empty",),
)

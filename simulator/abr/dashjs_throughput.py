"""dash.js 5.3's throughput rule."""

from simulator.abr import dashjs_abandon
from simulator.abr.ladder import fit
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Record
from simulator.jit import compiled
from simulator.parameters import Parameter


@compiled
def abstains(player: Player, own: Record) -> bool:
    starved = player.buffer_empty and not player.live
    return player.samples == 0 or starved or dashjs_abandon.on_hold(player, own)


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    return player.rung if abstains(player, own) else fit(player, video, own.safety * player.throughput_kbps)


RULE = Rule(
    choose,
    about="dash.js 5.3's throughput rule alone",
    parameters={
        "safety": Parameter(0.9, "share of the estimate to use", 0.01, 10),
        **dashjs_abandon.PARAMETERS,
    },
    state=dashjs_abandon.STATE,
    abandon=dashjs_abandon.abandon,
    is_asked_at_once=True,
)

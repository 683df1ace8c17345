"""dash.js's abandonment rule, and the hold that follows it."""

import math

from simulator.abr.ladder import fit
from simulator.abr.rule import Player, Video
from simulator.abr.too_slow import GRACE_S, is_smaller
from simulator.arrays import Record
from simulator.encoding import BYTES_PER_KBIT
from simulator.jit import compiled
from simulator.parameters import Parameter

PARAMETERS = {
    "abandon_after": Parameter(1.8, "with abandonment: segment lengths that a download may take", 0.1),
    "hold_s": Parameter(10.0, "seconds after an abandoned download in which the rung may not rise", 0),
}
STATE = {"hold_until_s": -math.inf, "abandoned_segment": -1}


@compiled
def on_hold(player: Player, own: Record) -> bool:
    holding: bool = player.time_s < own.hold_until_s
    return holding


@compiled
def hold_down(player: Player, own: Record, rung: int) -> int:
    return min(rung, player.rung) if on_hold(player, own) else rung


@compiled
def abandon(player: Player, video: Video, own: Record) -> int:
    download = player.download
    flowing_s = download.elapsed_s - download.wait_s
    # Each term is the soonest that one of the conditions can come true.
    allowed_s = own.abandon_after * video.segment_s * download.received_bytes / download.bytes
    own.delay_s = max(GRACE_S - flowing_s, allowed_s - flowing_s, player.buffer_s - player.max_buffer_s, 0.0)
    if own.delay_s > 0 or player.segment == own.abandoned_segment:
        return player.rung
    rung = fit(player, video, download.received_bytes / BYTES_PER_KBIT / flowing_s)
    if rung >= player.rung or not is_smaller(player, video, rung):
        return player.rung
    own.abandoned_segment, own.hold_until_s = player.segment, player.time_s + own.hold_s
    return rung

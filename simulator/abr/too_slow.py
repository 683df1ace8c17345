"""The abandonment test of the throughput rule, which also serves rules that have none of their own."""

from simulator.abr.ladder import fit, sustainable_kbps
from simulator.abr.rule import Player, Video
from simulator.arrays import Record
from simulator.encoding import BYTES_PER_KBIT
from simulator.jit import compiled

GRACE_S = 0.5
SEGMENT_LENGTHS = 1.8
SAFETY = 0.9


@compiled
def is_smaller(player: Player, video: Video, rung: int) -> bool:
    """Would the whole segment at this rung be fewer bytes than are still missing?"""
    download = player.download
    size = download.bytes * video.ladder_kbps[rung] / video.ladder_kbps[player.rung]
    smaller: bool = size < download.bytes - download.received_bytes
    return smaller


@compiled
def abandon(player: Player, video: Video, own: Record) -> int:
    download = player.download
    flowing_s = download.elapsed_s - download.wait_s
    # Even if no more arrives, the download cannot look too slow before then.
    allowed_s = (SEGMENT_LENGTHS * video.segment_s - download.wait_s) * download.received_bytes / download.bytes
    own.delay_s = max(GRACE_S - download.elapsed_s, allowed_s - flowing_s, 0.0)
    if own.delay_s > 0 or flowing_s <= 0:
        return player.rung
    rung = fit(
        player, video, sustainable_kbps(player, video, SAFETY * download.received_bytes / BYTES_PER_KBIT / flowing_s)
    )
    return rung if rung < player.rung and is_smaller(player, video, rung) else player.rung

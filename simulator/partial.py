"""Playing a segment while it arrives, as ExoPlayer does. Its content is taken to be spread evenly over its bytes.

What has arrived joins the buffer only when that matters: just before a stall, and when there is enough to play.
"""

import math

from simulator.arrays import Record
from simulator.jit import compiled
from simulator.screen import PLAYING, buffer_s, needed_s
from simulator.stream import playable_s

FRAME_S = 0.03  # less than this cannot be played
MARGIN_S = 0.001  # before the buffer runs out, so that rounding starts no stall


@compiled
def arrived_s(download: Record, stream: Record) -> float:
    """Where the content that has arrived ends."""
    length_s = download.chunk.end_s - stream.segment * stream.title.segment_s
    end_s: float = download.chunk.end_s - length_s * download.left_bits / download.bits
    return end_s


@compiled
def plan_append(download: Record, screen: Record, stream: Record, settings: Record, now_s: float) -> None:
    """Set the download's next report for the next time that the buffer needs what has arrived."""
    report, left_s = download.report, playable_s(stream) - screen.position_s
    if screen.state == PLAYING and left_s > FRAME_S:
        report.time_s, report.left_bits = now_s + left_s / screen.rate - MARGIN_S, math.inf
        return
    if screen.state == PLAYING:  # but about to stall
        wanted_s = playable_s(stream) + max(settings.resume_buffer_s, 2 * FRAME_S)
    else:
        wanted_s = screen.position_s + max(needed_s(screen, settings), buffer_s(screen, stream) + 2 * FRAME_S)
    length_s = download.chunk.end_s - stream.segment * stream.title.segment_s
    report.left_bits = download.bits * (download.chunk.end_s - wanted_s) / length_s
    report.time_s = now_s if report.left_bits > 0 else math.inf

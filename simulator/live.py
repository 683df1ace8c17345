"""Live: chunks or whole segments released on a clock, and catching up by playback rate as dash.js does."""

import math

from simulator.arrays import Record
from simulator.download import PACKET_BITS
from simulator.jit import compiled
from simulator.powers import LOG2_E, exp2
from simulator.screen import INSTANT_S, buffer_s
from simulator.settings import BUFFER_CATCH_UP, NO_CATCH_UP
from simulator.titles import segment_end_s

LEAST_TIMED_SHARE = 0.5
LOW_BUFFER_S = 0.5
STEER_S = 0.5  # the longest between two looks at the latency; a rate held for longer overshoots
STEEPNESS = 5.0  # of the logistic curve from the error in seconds to the playback rate
CLOSE_ENOUGH = 0.02  # both of the latency target, and between playback rates
UNNOTICED_S = 4 * CLOSE_ENOUGH / STEEPNESS  # less change of error keeps the rate close, even where the curve is steep


@compiled
def latency_s(screen: Record, stream: Record, now_s: float) -> float:
    behind_s: float = now_s + stream.live_offset_s - screen.position_s
    return behind_s


@compiled
def release_s(stream: Record, content_s: float) -> float:
    """The time at which the encoder has finished the content up to here."""
    clock_s: float = content_s - stream.live_offset_s
    return clock_s


@compiled
def first_chunk_end_s(stream: Record, settings: Record) -> float:
    title = stream.title
    end_s: float = min(stream.segment * title.segment_s + settings.chunk_s, segment_end_s(title, stream.segment))
    return end_s


@compiled
def split_into_chunks(download: Record, stream: Record, settings: Record) -> None:
    chunk = download.chunk
    length_s = chunk.end_s - stream.segment * stream.title.segment_s
    chunk.left = max(math.ceil(length_s / settings.chunk_s - INSTANT_S), 1)
    chunk.bits = download.bits / chunk.left
    if chunk.left > 1:
        chunk.end_s = first_chunk_end_s(stream, settings)
    chunk.rate_sum, chunk.timed = 0.0, 0


@compiled
def await_next_chunk(download: Record, stream: Record, settings: Record, now_s: float) -> None:
    """Time the chunk that just ended, and hold the response until the next one exists."""
    chunk = download.chunk
    # The player's clock starts only when the first packet has come, so small chunks seem faster than they are.
    timed_share = max(1 - PACKET_BITS / chunk.bits, LEAST_TIMED_SHARE)
    chunk.rate_sum += chunk.bits / max(timed_share * (now_s - chunk.start_s), INSTANT_S)
    chunk.timed += 1
    chunk.end_s = segment_end_s(stream.title, stream.segment) if chunk.left == 1 else chunk.end_s + settings.chunk_s
    download.leg.start_s = chunk.start_s = max(now_s, release_s(stream, chunk.end_s))


@compiled
def steer(screen: Record, stream: Record, settings: Record, now_s: float) -> None:
    """Set the playback rate, to bring the latency to its target."""
    if settings.catch_up == NO_CATCH_UP:
        return
    error_s = latency_s(screen, stream, now_s) - settings.target_latency_s
    if settings.catch_up != BUFFER_CATCH_UP:
        error_s = 0.0 if screen.empty else error_s
    elif buffer_s(screen, stream) < LOW_BUFFER_S:
        error_s = buffer_s(screen, stream) - LOW_BUFFER_S
    elif abs(error_s) <= CLOSE_ENOUGH * settings.target_latency_s:
        error_s = 0.0
    if error_s != 0 and abs(error_s - screen.steered_by_s) < UNNOTICED_S:
        return
    rate = 1 + settings.max_rate_change * (2 / (1 + exp2(-STEEPNESS * LOG2_E * error_s)) - 1)
    if rate == 1 or abs(rate - screen.rate) >= CLOSE_ENOUGH * 2 * settings.max_rate_change:
        screen.rate, screen.steered_by_s = rate, error_s

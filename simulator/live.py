"""Low-latency live: chunks released on a clock, and catching up by playback rate as dash.js does."""

import math

from simulator.arrays import Record
from simulator.jit import compiled
from simulator.playback import INSTANT_S, buffer_s
from simulator.settings import BUFFER_CATCH_UP, NO_CATCH_UP
from simulator.titles import segment_end_s

LOW_BUFFER_S = 0.5
STEER_S = 0.5  # the longest between two looks at the latency; a rate held for longer overshoots
CLOSE_ENOUGH = 0.02  # both of the latency target, and between playback rates


@compiled
def latency_s(session: Record) -> float:
    behind_s: float = session.now_s + session.live_offset_s - session.playback.position_s
    return behind_s


@compiled
def release_s(session: Record, content_s: float) -> float:
    """When the encoder has finished the content up to here."""
    clock_s: float = content_s - session.live_offset_s
    return clock_s


@compiled
def first_chunk_end_s(session: Record, settings: Record) -> float:
    title = session.title
    end_s: float = min(session.segment * title.segment_s + settings.chunk_s, segment_end_s(title, session.segment))
    return end_s


@compiled
def split_into_chunks(session: Record, settings: Record) -> None:
    download = session.download
    length_s = download.chunk_end_s - session.segment * session.title.segment_s
    download.chunks_left = max(math.ceil(length_s / settings.chunk_s - INSTANT_S), 1)
    download.chunk_bits = download.bits / download.chunks_left
    if download.chunks_left > 1:
        download.chunk_end_s = first_chunk_end_s(session, settings)
    download.chunk_rate_sum, download.chunks_timed = 0.0, 0


@compiled
def await_next_chunk(session: Record, settings: Record) -> None:
    """Time the chunk that just ended, and hold the response until the next one exists."""
    download = session.download
    download.chunk_rate_sum += download.chunk_bits / max(session.now_s - download.chunk_start_s, INSTANT_S)
    download.chunks_timed += 1
    if download.chunks_left == 1:
        download.chunk_end_s = segment_end_s(session.title, session.segment)
    else:
        download.chunk_end_s += settings.chunk_s
    download.leg_start_s = download.chunk_start_s = max(session.now_s, release_s(session, download.chunk_end_s))


@compiled
def steer(session: Record, settings: Record) -> None:
    playback = session.playback
    if settings.catch_up == NO_CATCH_UP:
        return
    error_s = latency_s(session) - settings.target_latency_s
    if settings.catch_up != BUFFER_CATCH_UP:
        error_s = 0.0 if playback.empty else error_s
    elif buffer_s(playback) < LOW_BUFFER_S:
        error_s = buffer_s(playback) - LOW_BUFFER_S
    elif abs(error_s) <= CLOSE_ENOUGH * settings.target_latency_s:
        error_s = 0.0
    rate = 1 + settings.max_rate_change * math.tanh(2.5 * error_s)  # a logistic curve of slope 5
    if rate == 1 or abs(rate - playback.rate) >= CLOSE_ENOUGH * 2 * settings.max_rate_change:
        playback.rate = rate

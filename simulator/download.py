"""One request on the link, as a series of legs.

A leg ends at the first of: the end of a chunk, a progress report, the end of a slow-start round, a failure.
Its end is planned when it starts, and `cut_leg` revises it if something happens first.
"""

import math

import numpy as np

from simulator import network
from simulator.arrays import Record, Records, record_type
from simulator.estimators import add_sample
from simulator.jit import compiled, rarely

PACKET_BITS = 1460 * 8.0
INITIAL_WINDOW_BITS = 10 * PACKET_BITS  # RFC 6928
IDLE_RESTART_S = 0.2  # plus one RTT: Linux's shortest retransmission timeout

# What the server answered to the latest media request
SERVED = record_type(
    cache_hit=np.bool_,
    is_hindered=np.bool_,  # if not, the fields below add nothing
    is_error=np.bool_,
    has_fallback=np.bool_,
    wait_s=np.float64,
    ready_s=np.float64,
    bps=np.float64,
)
LEG = record_type(
    start_s=np.float64,
    left_bits=np.float64,  # at its planned end
    cap_bps=np.float64,
    # Where the link stood at its start
    row=np.int64,
    row_end_s=np.float64,
)
REPORT = record_type(time_s=np.float64, left_bits=np.float64)  # the next one of progress is due when both have passed
WINDOW = record_type(bits=np.float64, round_end_s=np.float64)  # of slow start
# On demand, a segment is one chunk.
CHUNK = record_type(
    left=np.int64,  # this one included
    bits=np.float64,
    end_s=np.float64,  # in the content
    start_s=np.float64,  # on the clock
    # Of the segment's earlier chunks
    rate_sum=np.float64,
    timed=np.int64,
)
DOWNLOAD = record_type(
    is_media=np.bool_,
    replaces=np.bool_,  # a segment that was already buffered
    bits=np.float64,
    left_bits=np.float64,
    audio_bits=np.float64,
    rung_kbps=np.float64,  # nominal, with audio
    request_s=np.float64,
    first_byte_s=np.float64,
    heard_s=np.float64,  # when data last arrived
    source_bps=np.float64,
    granted_bps=np.float64,  # its share of a busy edge
    fails_s=np.float64,  # unless it has ended by then
    stall_before_s=np.float64,
    # As it was requested, for the journal
    buffer_s=np.float64,
    estimate_kbps=np.float64,
    served=SERVED,
    leg=LEG,
    report=REPORT,
    window=WINDOW,
    chunk=CHUNK,
)


@compiled
def send(download: Record, link: Record, settings: Record, rows: Records, now_s: float, bits: float) -> None:
    if settings.rtt_moves_trace:
        answer_s = network.round_trip(link, rows, now_s)
    else:
        network.move_to(link, rows, now_s)
        answer_s = now_s + rows[link.row].rtt_s
        link.row_end_s += answer_s - now_s
    if not settings.slow_start:
        download.window.bits = download.window.round_end_s = math.inf
    elif now_s - download.heard_s > IDLE_RESTART_S + answer_s - now_s:
        download.window.bits = INITIAL_WINDOW_BITS
    download.bits = download.left_bits = download.chunk.bits = bits
    download.request_s = now_s
    download.source_bps = download.granted_bps = download.fails_s = download.report.time_s = math.inf
    download.chunk.left = 1
    if download.served.is_hindered and download.is_media:
        answer_s += download.served.wait_s
        hinder(download, settings, answer_s)
    download.first_byte_s = download.leg.start_s = download.chunk.start_s = answer_s


@compiled
def hinder(download: Record, settings: Record, first_byte_s: float) -> None:
    """Apply the server's rate, and see whether the request will fail.

    It times out only for a server that is too slow. An outage of the viewer's own link is waited out.
    """
    served, request_s = download.served, download.request_s
    # An object still on its way from the origin flows no faster than it arrives.
    filling_s = served.ready_s - request_s - served.wait_s
    download.source_bps = min(download.bits / filling_s if filling_s > 0 else math.inf, served.bps)
    if served.is_error:
        download.fails_s = first_byte_s
    elif served.wait_s > min(settings.first_byte_timeout_s, settings.timeout_s):
        download.fails_s = request_s + min(settings.first_byte_timeout_s, settings.timeout_s)
    elif download.bits > download.source_bps * (settings.timeout_s - served.wait_s):
        download.fails_s = request_s + settings.timeout_s


@compiled
def received_bytes(download: Record) -> float:
    size: float = (download.bits - download.left_bits) / 8
    return size


@compiled
def expect_progress(download: Record, settings: Record, now_s: float, skip_s: float) -> None:
    """Set the next progress report, leaving out those of the next `skip_s` seconds."""
    download.report.time_s = now_s + max(settings.progress_s, skip_s)
    download.report.left_bits = download.left_bits - 8 * settings.progress_bytes


@compiled
def plan_leg(download: Record, link: Record, rows: Records) -> float:
    """Plan the next leg, and return when it ends."""
    leg, report = download.leg, download.report
    until_s: float = download.fails_s
    if rarely(leg.start_s >= until_s):  # nothing will come. Only a player that looks by the clock reports on that.
        leg.row, leg.row_end_s, leg.left_bits = link.row, link.row_end_s, download.left_bits
        return min(until_s, report.time_s if report.left_bits >= download.left_bits else math.inf)
    leg.cap_bps = min(download.source_bps, download.granted_bps)
    if download.window.bits < math.inf:
        until_s = min(until_s, slow_start_round(download, link, rows))
    leg.row, leg.row_end_s = link.row, link.row_end_s
    stop_at_bits = (download.chunk.left - 1) * download.chunk.bits
    if report.time_s < math.inf:
        if leg.start_s < report.time_s:
            until_s = min(until_s, report.time_s)
        else:
            stop_at_bits = max(stop_at_bits, min(report.left_bits, download.left_bits))
    end_s, unsent_bits = network.carry(link, rows, leg.start_s, until_s, download.left_bits - stop_at_bits, leg.cap_bps)
    leg.left_bits = stop_at_bits + unsent_bits
    return end_s


@compiled
def slow_start_round(download: Record, link: Record, rows: Records) -> float:
    """Hold the leg to one window an RTT, doubling each round until the link is the limit. Returns the round's end."""
    leg, window = download.leg, download.window
    network.move_to(link, rows, leg.start_s)
    rtt_s = rows[link.row].rtt_s
    if leg.start_s >= window.round_end_s:
        # The window grows only after a round in which it was used throughout.
        if window.round_end_s > download.chunk.start_s:
            window.bits *= 2
        window.round_end_s = leg.start_s + rtt_s
    if window.bits >= rows[link.row].bps * link.share * rtt_s:
        window.bits = math.inf
        return math.inf
    leg.cap_bps = min(leg.cap_bps, window.bits / rtt_s)
    round_end_s: float = window.round_end_s
    return round_end_s


@compiled
def end_leg(download: Record, now_s: float) -> bool:
    """The leg has run to its planned end. Returns whether a chunk ended with it."""
    download.left_bits, download.heard_s = download.leg.left_bits, now_s
    download.leg.start_s = max(download.leg.start_s, now_s)
    ends_chunk: bool = download.left_bits <= (download.chunk.left - 1) * download.chunk.bits
    return ends_chunk


@compiled
def cut_leg(download: Record, link: Record, rows: Records, now_s: float) -> None:
    """End the leg now, before its planned end, and keep what has arrived."""
    leg = download.leg
    link.row, link.row_end_s = leg.row, leg.row_end_s
    if now_s > leg.start_s:
        _, left_bits = network.carry(link, rows, leg.start_s, now_s, download.left_bits, leg.cap_bps)
        download.left_bits = max(left_bits, leg.left_bits)
        leg.start_s = now_s


@compiled
def measure(download: Record, estimate: Record, settings: Record, now_s: float) -> None:
    """Add the segment that has just arrived to the estimate of throughput."""
    transfer_s = now_s - download.first_byte_s
    if download.chunk.timed > 0:  # the mean rate of the chunks, so that waiting for the encoder is left out
        transfer_s = download.bits * download.chunk.timed / download.chunk.rate_sum
    rtt_s = download.first_byte_s - download.request_s
    add_sample(estimate, settings, download.bits - download.audio_bits, transfer_s, rtt_s)

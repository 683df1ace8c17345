"""One request on the link, as a series of legs.

A leg ends at the first of: the end of a chunk, a progress report, the end of a slow-start round.
Its end is planned when it starts, and `cut_leg` revises it if something happens first.
"""

import math

from simulator import network
from simulator.arrays import Record, Records
from simulator.jit import compiled
from simulator.session import RECEIVE

INITIAL_WINDOW_BITS = 10 * 1460 * 8.0  # RFC 6928
IDLE_RESTART_S = 0.2  # plus one RTT: Linux's shortest retransmission timeout


@compiled
def send(session: Record, settings: Record, rows: Records, bits: float) -> None:
    download, link, now_s = session.download, session.link, session.now_s
    if settings.rtt_moves_trace:
        answer_s = network.round_trip(link, rows, now_s)
    else:
        network.move_to(link, rows, now_s)
        answer_s = now_s + rows[link.row].rtt_s
        link.row_end_s += answer_s - now_s
    if not settings.slow_start:
        download.window_bits = download.round_end_s = math.inf
    elif now_s - download.heard_s > IDLE_RESTART_S + answer_s - now_s:
        download.window_bits = INITIAL_WINDOW_BITS
    first_byte_s = answer_s + download.source_wait_s
    download.bits = download.left_bits = download.chunk_bits = bits
    download.request_s = now_s
    download.first_byte_s = download.leg_start_s = download.chunk_start_s = first_byte_s
    # An object still on its way from the origin flows no faster than it arrives.
    filling_s = download.source_ready_s - now_s - download.source_wait_s
    download.source_bps = bits / filling_s if filling_s > 0 else math.inf
    download.chunks_left = 1
    download.check_s = math.inf
    session.phase = RECEIVE


@compiled
def expect_progress(session: Record, settings: Record, skip_s: float) -> None:
    """Set the next progress report, leaving out those of the next `skip_s` seconds."""
    download = session.download
    download.check_s = session.now_s + max(settings.progress_s, skip_s)
    download.check_left_bits = download.left_bits - 8 * settings.progress_bytes


@compiled
def plan_leg(session: Record, rows: Records) -> None:
    download, link = session.download, session.link
    now_s = download.leg_start_s
    until_s = math.inf
    download.leg_cap_bps = download.source_bps
    if download.window_bits < math.inf:
        until_s = slow_start_round(session, rows)
    download.leg_row, download.leg_row_end_s = link.row, link.row_end_s
    stop_at_bits = (download.chunks_left - 1) * download.chunk_bits
    if download.check_s < math.inf:
        if now_s < download.check_s:
            until_s = min(until_s, download.check_s)
        else:
            stop_at_bits = max(stop_at_bits, min(download.check_left_bits, download.left_bits))
    bits = download.left_bits - stop_at_bits
    session.wake_s, unsent_bits = network.carry(link, rows, now_s, until_s, bits, download.leg_cap_bps)
    download.leg_left_bits = stop_at_bits + unsent_bits


@compiled
def slow_start_round(session: Record, rows: Records) -> float:
    """Hold the leg to one window an RTT, doubling each round until the link is the limit."""
    download, link = session.download, session.link
    now_s = download.leg_start_s
    network.move_to(link, rows, now_s)
    rtt_s = rows[link.row].rtt_s
    if now_s >= download.round_end_s:
        # The window grows only after a round in which it was used throughout.
        if download.round_end_s > download.chunk_start_s:
            download.window_bits *= 2
        download.round_end_s = now_s + rtt_s
    if download.window_bits >= rows[link.row].bps * link.share * rtt_s:
        download.window_bits = math.inf
        return math.inf
    download.leg_cap_bps = min(download.leg_cap_bps, download.window_bits / rtt_s)
    round_end_s: float = download.round_end_s
    return round_end_s


@compiled
def cut_leg(session: Record, rows: Records) -> None:
    """End the leg now, before its planned end, and keep what has arrived."""
    download, link = session.download, session.link
    link.row, link.row_end_s = download.leg_row, download.leg_row_end_s
    if session.now_s > download.leg_start_s:
        _, left_bits = network.carry(
            link, rows, download.leg_start_s, session.now_s, download.left_bits, download.leg_cap_bps
        )
        download.left_bits = max(left_bits, download.leg_left_bits)
        download.leg_start_s = session.now_s

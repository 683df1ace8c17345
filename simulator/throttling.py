"""How a server that shares its egress paces a player's download: it is held, and released at the rate that it got."""

import math

from simulator import download as transfer
from simulator import network
from simulator.arrays import Record, Records
from simulator.jit import compiled
from simulator.session import RECEIVE, World


@compiled
def is_flowing(session: Record) -> bool:
    """Whether media is on its way, or will be before the request fails."""
    download = session.download
    flowing: bool = session.phase == RECEIVE and download.is_media and download.leg.start_s < download.fails_s
    return flowing


@compiled
def hold(session: Record, rows: Records, span_s: float) -> tuple[float, float, float]:
    """Stop the download until `release`. Returns when it could go on, the bits that it could take next, and their rate.

    Those end with its chunk, or after `span_s`.
    """
    download, link = session.download, session.link
    transfer.cut_leg(download, link, rows, session.now_s)
    start_s, row, row_end_s = download.leg.start_s, link.row, link.row_end_s
    bits = download.left_bits - (download.chunk.left - 1) * download.chunk.bits
    end_s, unsent_bits = network.carry(link, rows, start_s, start_s + span_s, bits, download.source_bps)
    link.row, link.row_end_s = row, row_end_s
    return start_s, bits - unsent_bits, (bits - unsent_bits) / max(end_s - start_s, 1e-9)


@compiled
def release(session: Record, world: World, bps: float, broken_s: float) -> None:
    """Go on at no more than this rate, until the connection breaks. Both may be infinite."""
    download = session.download
    download.granted_bps = bps
    if bps < math.inf:
        timeout_s = download.request_s + world.settings[session.plan.player].timeout_s
        download.fails_s = min(download.fails_s, max(timeout_s, session.now_s))
    if broken_s < download.fails_s:
        download.fails_s, download.served.is_error = max(broken_s, session.now_s), True
    session.wake_s = transfer.plan_leg(download, session.link, world.trace_rows)

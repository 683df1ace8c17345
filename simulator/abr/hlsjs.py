"""hls.js 1.7's AbrController: its own estimate, its search of the ladder, and its emergency switch down."""

import math

import numpy as np

from simulator.abr.rule import Download, Player, Rule, Video
from simulator.arrays import Record, record_type
from simulator.encoding import BYTES_PER_KBIT, MAX_RUNGS
from simulator.estimators import AVERAGE, add_timed_sample, smooth
from simulator.jit import compiled
from simulator.parameters import Parameter
from simulator.powers import exp2

NO_RUNG = -1
FIRST_WAIT_S, LEAST_WAIT_S = 0.1, 0.005  # for a first byte: the estimate before any sample, and the least sample
CHECK_S = 0.1  # between looks at a download
HOPELESS_SEGMENTS = 10  # it does not switch to a download that would take this many segment lengths
# A slow download goes on while the playlist of the rung to fall to is fetched. Its rung is 0 if there is none.
SLOW = record_type(rung=np.int64, bytes=np.float64, bytes_per_s=np.float64, request_s=np.float64, wait_s=np.float64)


@compiled
def sample(player: Player, own: Record, download: Download) -> None:
    """Measure the download so far. No more than the usual wait for a first byte is taken off its time."""
    took_s = download.elapsed_s - min(download.wait_s, own.wait_s)
    took_s = max(took_s, min(0.05, 1e-8 * download.received_bytes))
    own.reported_kbps = add_timed_sample(
        own.fast, own.slow, player, download.received_bytes / BYTES_PER_KBIT / took_s, took_s
    )


@compiled
def forget(own: Record, kbps: float) -> None:
    own.fast.total = own.fast.weight = own.slow.total = own.slow.weight = own.waits.total = own.waits.weight = 0.0
    own.reported_kbps, own.wait_s = kbps, FIRST_WAIT_S


@compiled
def fetch_s(player: Player, video: Video, own: Record, rung: int, kbps: float) -> float:
    """The time to fetch a segment at this rate, with its rung's playlist if that is still to come."""
    playlist_s = own.wait_s + own.playlist_s if player.live or not own.has_playlist[rung] else 0.0
    took_s: float = own.wait_s + (video.ladder_kbps[rung] + video.audio_kbps) * video.segment_s / kbps + playlist_s
    return took_s


@compiled
def best_rung(player: Player, video: Video, own: Record, top: int, kbps: float, up_kbps: float, most_s: float) -> int:
    """The highest rung up to `top` that the rate sustains, and that would arrive within `most_s`."""
    for rung in range(top, -1, -1):
        allowed_kbps = up_kbps if rung > own.loaded_rung else kbps
        is_sustained = allowed_kbps >= video.ladder_kbps[rung] + video.audio_kbps
        if is_sustained and (player.live or fetch_s(player, video, own, rung, allowed_kbps) < most_s):
            return rung
    return NO_RUNG


@compiled
def switch_to(own: Record, rung: int) -> int:
    own.awaits_playlist = not own.has_playlist[rung]
    return rung


@compiled
def rest_of(player: Player, video: Video, own: Record, download: Download, rung: int) -> tuple[float, float]:
    """A download's rate so far, and the time that the rest would take."""
    if download.received_bytes <= 0:
        return own.reported_kbps, own.wait_s + (
            video.ladder_kbps[rung] + video.audio_kbps
        ) * video.segment_s / own.reported_kbps
    kbps = download.received_bytes / BYTES_PER_KBIT / (download.elapsed_s - download.wait_s)
    return kbps, (download.bytes - download.received_bytes) / BYTES_PER_KBIT / kbps


@compiled
def fall_back(player: Player, video: Video, own: Record, download: Download, slow_rung: int) -> int:
    """The rung to fall to if a download will outlast the buffer and that is quicker; otherwise `player.rung`."""
    left_s, was_told = player.buffer_s / player.playback_rate, slow_rung != player.rung
    kbps, rest_s = rest_of(player, video, own, download, slow_rung)
    rung = slow_rung - 1
    instead_s = math.inf
    while rung > 0:
        instead_s = fetch_s(player, video, own, rung, kbps)
        if instead_s < min(left_s, video.segment_s + own.wait_s):
            break
        rung -= 1
    if rest_s <= left_s or instead_s >= rest_s or instead_s > HOPELESS_SEGMENTS * video.segment_s:
        return player.rung
    if download.received_bytes > 0:
        sample(player, own, download)
    rung_kbps = video.ladder_kbps[rung] + video.audio_kbps
    if own.up_safety * own.reported_kbps > rung_kbps:
        forget(own, rung_kbps)
    best = best_rung(player, video, own, rung, rung_kbps, rung_kbps, left_s)
    lower = rung if best == NO_RUNG else best
    own.is_forced = True
    if was_told or rest_s > 2 * instead_s:  # it loses hope, and starts again from the lowest rung
        if lower > 0:
            forget(own, video.ladder_kbps[0] + video.audio_kbps)
        return 0
    if not own.has_playlist[lower]:
        going = own.going
        going.rung, going.bytes, going.wait_s = slow_rung, download.bytes, download.wait_s
        going.request_s, going.bytes_per_s = player.time_s - download.elapsed_s, BYTES_PER_KBIT * kbps
    return lower


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    if own.awaits_playlist:  # it has just come
        own.has_playlist[player.rung] = True
        own.playlist_s = player.download.elapsed_s - player.download.wait_s
        going, elapsed_s = own.going, player.time_s - own.going.request_s
        slow_rung, going.rung = going.rung, 0
        if slow_rung:
            received = min(going.bytes_per_s * (elapsed_s - going.wait_s), going.bytes)
            download = Download(going.bytes, received, elapsed_s, going.wait_s, False)
            return switch_to(own, fall_back(player, video, own, download, slow_rung))
    if own.is_forced:
        return switch_to(own, player.rung)
    top, left_s = len(video.ladder_kbps) - 1, player.buffer_s / player.playback_rate
    kbps, up_kbps = own.safety * own.reported_kbps, own.up_safety * own.reported_kbps
    rung = best_rung(player, video, own, top, kbps, up_kbps, left_s) if left_s else NO_RUNG
    if rung == NO_RUNG:
        rung = best_rung(player, video, own, top, kbps, up_kbps, left_s + min(video.segment_s, own.most_stall_s))
    return switch_to(own, max(rung, 0))


@compiled
def downloaded(player: Player, video: Video, own: Record) -> None:
    wait_s = player.download.wait_s
    weight = math.sqrt(2) * exp2(-wait_s * wait_s / (2 * math.log(2)))  # a long wait counts for little
    own.wait_s = smooth(own.waits, max(wait_s, LEAST_WAIT_S), exp2(-weight / player.slow_half_life_s))
    sample(player, own, player.download)
    own.loaded_rung, own.is_forced, own.going.rung = player.rung, False, 0
    own.has_playlist[player.rung], own.awaits_playlist = True, False  # under a profile that does not ask again


@compiled
def abandon(player: Player, video: Video, own: Record) -> int:
    download, left_s = player.download, player.buffer_s / player.playback_rate
    if own.loaded_rung == NO_RUNG or player.rung < 2:  # its search never tries the lowest rung
        own.delay_s = math.inf
        return player.rung
    _, rest_s = rest_of(player, video, own, download, player.rung)
    early_s = max(own.wait_s, video.segment_s / (2 * player.playback_rate)) - download.elapsed_s
    if early_s >= 0 or rest_s <= left_s:
        safe_s = (left_s - rest_s) * download.received_bytes / download.bytes  # even if nothing more arrives
        own.delay_s = CHECK_S * (max(early_s, safe_s, 0.0) // CHECK_S + 1)
        return player.rung
    return switch_to(own, fall_back(player, video, own, download, player.rung))


RULE = Rule(
    choose,
    about="hls.js 1.7: the highest rung that its estimate sustains and the buffer can wait for",
    parameters={
        "safety": Parameter(0.95, "share of the estimate that a rung may use, to stay or go down", 0.01, 10),
        "up_safety": Parameter(0.7, "share of the estimate that a higher rung may use", 0.01, 10),
        "most_stall_s": Parameter(4.0, "stall that it accepts if no rung avoids one; at most a segment's length", 0),
    },
    state={
        **dict.fromkeys(("fast", "slow", "waits"), np.zeros((), AVERAGE)),
        "wait_s": FIRST_WAIT_S,
        "playlist_s": 0.0,
        "loaded_rung": NO_RUNG,
        "is_forced": True,  # to stay on the rung until a segment of it arrives
        "going": np.zeros((), SLOW),
        "awaits_playlist": False,
        "has_playlist": np.zeros(MAX_RUNGS, np.int8),
    },
    downloaded=downloaded,
    abandon=abandon,
    abandons_by_default=True,
    is_asked_at_once=True,
    ignores=("estimate", "empty"),
    reads_half_lives=True,
)

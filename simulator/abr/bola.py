"""BOLA (Spiteri, Urgaonkar and Sitaraman), with the paper's dynamic V and its guard against oscillation."""

from simulator.abr.ladder import best_score, fit, sustainable_kbps
from simulator.abr.rule import Player, Rule, Video
from simulator.abr.too_slow import is_smaller
from simulator.arrays import Record
from simulator.jit import compiled
from simulator.parameters import Parameter


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    # The buffer that BOLA aims at shrinks near both ends of the video.
    from_either_end = min(player.segment, video.segments - player.segment)
    aim_s = min(player.max_buffer_s, video.segment_s * max(from_either_end / 2, 3.0))
    own.v_s = (aim_s - video.segment_s) / (video.utility[-1] + own.gamma)
    if player.samples == 0:
        own.last_rung = player.rung
        return player.rung
    rung = best_score(player, video, own.v_s, own.v_s * own.gamma - player.buffer_s)
    if rung > own.last_rung:
        sustained = fit(player, video, sustainable_kbps(player, video, player.throughput_kbps))
        rung = min(rung, max(own.last_rung, sustained + 1))
    own.last_rung = rung
    return rung


@compiled
def abandon(player: Player, video: Video, own: Record) -> int:
    """Give up if a lower rung, fetched whole, scores more a byte than the rest of this one."""
    download, kbps = player.download, video.ladder_kbps
    offset_s = own.v_s * own.gamma - player.buffer_s
    best = (own.v_s * video.utility[player.rung] + offset_s) / (download.bytes - download.received_bytes)
    choice = player.rung
    if best >= 0:
        for rung in range(player.rung):
            size = download.bytes * kbps[rung] / kbps[player.rung]
            score = (own.v_s * video.utility[rung] + offset_s) / size
            if score > best and is_smaller(player, video, rung):
                best, choice = score, rung
    own.last_rung = choice
    return choice


RULE = Rule(
    choose,
    about="Buffer-based Lyapunov control, as Sabre runs it",
    parameters={"gamma": Parameter(5.0, "weight of avoiding stalls against utility (the paper's gamma p)", 0.01)},
    state={"v_s": 0.0, "last_rung": 0},
    abandon=abandon,
    ignores=("empty",),
)

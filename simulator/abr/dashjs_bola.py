"""dash.js 5.3's BOLA: a throughput-led start, then the buffer plus a virtual placeholder."""

from simulator.abr import dashjs_abandon, dashjs_throughput
from simulator.abr.ladder import best_score, fit
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Record
from simulator.jit import compiled
from simulator.parameters import Parameter

BUFFER_PER_RUNG_S = 2.0
PLACEHOLDER_DECAY = 0.99


@compiled
def highest_buffer_s(video: Video, own: Record, rung: int) -> float:
    """Above this level, BOLA would rather wait than fetch the rung."""
    level_s: float = own.v_s * (video.utility[rung] + 1 + own.gamma)
    return level_s


@compiled
def lowest_buffer_s(video: Video, own: Record, rung: int) -> float:
    """Below this level, BOLA prefers a lower rung."""
    if rung == 0:
        return 0.0
    kbps, utility = video.ladder_kbps, video.utility
    # Of all the lower rungs the next one down binds, since utility is concave.
    crossing = (kbps[rung] * utility[rung - 1] - kbps[rung - 1] * utility[rung]) / (kbps[rung] - kbps[rung - 1])
    level_s: float = max(own.v_s * (own.gamma + 1 + crossing), 0.0)
    return level_s


@compiled
def propose(player: Player, video: Video, own: Record) -> int:
    rungs = len(video.ladder_kbps)
    if rungs == 1:
        return 0
    if own.v_s == 0:
        stable_s = min(player.max_buffer_s, player.target_latency_s) if player.live else player.max_buffer_s
        aim_s = max(stable_s, own.min_buffer_s + BUFFER_PER_RUNG_S * rungs)
        own.gamma = video.utility[-1] / (aim_s / own.min_buffer_s - 1)
        own.v_s = own.min_buffer_s / own.gamma
    if player.samples == 0:
        return player.rung

    sustained = fit(player, video, own.safety * player.throughput_kbps)
    if not own.steady:
        own.placeholder_s = max(lowest_buffer_s(video, own, sustained) - player.buffer_s, 0.0)
        own.steady = own.seen_segment and player.buffer_s >= video.segment_s
        return sustained

    own.placeholder_s += player.time_s - own.counted_until_s
    own.counted_until_s = player.time_s
    level_s = player.buffer_s + own.placeholder_s
    # dash.js scores with a utility one less than that of the two levels above.
    rung = min(best_score(player, video, own.v_s, own.v_s * own.gamma - level_s), max(player.rung, sustained))
    excess_s = max(level_s - highest_buffer_s(video, own, rung), 0.0)
    own.delay_s = max(excess_s - own.placeholder_s, 0.0) if rung < rungs - 1 else 0.0
    own.placeholder_s = max(own.placeholder_s - excess_s, 0.0)
    return rung


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    return dashjs_abandon.hold_down(player, own, propose(player, video, own))


@compiled
def downloaded(player: Player, video: Video, own: Record) -> None:
    if own.v_s > 0:  # it sees nothing before its first call
        own.seen_segment, own.counted_until_s = True, player.time_s
        room_s = highest_buffer_s(video, own, player.rung) - player.buffer_s - player.download.elapsed_s
        own.placeholder_s = min(PLACEHOLDER_DECAY * own.placeholder_s, max(room_s, 0.0))
        if player.download.replaces:
            own.placeholder_s += video.segment_s


@compiled
def ran_dry(player: Player, video: Video, own: Record) -> None:
    if own.steady:
        own.placeholder_s = 0.0


@compiled
def seeked(player: Player, video: Video, own: Record) -> None:
    own.steady = own.seen_segment = False
    own.placeholder_s = 0.0


@compiled
def abandon(player: Player, video: Video, own: Record) -> int:
    rung = dashjs_abandon.abandon(player, video, own)
    if rung < player.rung:
        level_s = lowest_buffer_s(video, own, rung) if rung > 0 else own.min_buffer_s
        own.placeholder_s = min(own.placeholder_s, max(level_s - player.buffer_s, 0.0))
    return rung


RULE = Rule(
    choose,
    about="dash.js 5.3's BOLA alone",
    parameters={
        **dashjs_throughput.RULE.parameters,
        "min_buffer_s": Parameter(10.0, "buffer from which BOLA's thresholds for the rungs are scaled", 0.1),
    },
    state={
        "v_s": 0.0,
        "gamma": 0.0,
        "steady": False,
        "seen_segment": False,
        "placeholder_s": 0.0,
        "counted_until_s": 0.0,
        **dashjs_abandon.STATE,
    },
    downloaded=downloaded,
    ran_dry=ran_dry,
    seeked=seeked,
    abandon=abandon,
    is_asked_at_once=True,
)

"""Shaka Player 5.3's SimpleAbrManager. It decides by the clock, as downloads progress, and ignores the buffer."""

import math

import numpy as np

from simulator.abr.ladder import fit
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Record
from simulator.encoding import BYTES_PER_KBIT
from simulator.estimators import AVERAGE, add_timed_sample
from simulator.jit import compiled
from simulator.parameters import Parameter

LEAST_SAMPLE_BYTES, LEAST_SAMPLE_S = 16_000, 0.005


@compiled
def take_progress(player: Player, video: Video, own: Record) -> None:
    """Measure what has come since the last report, and decide if it is time to. The first includes the wait."""
    download = player.download
    size, took_s = download.received_bytes - own.reported_bytes, download.elapsed_s - own.reported_s
    own.reported_bytes, own.reported_s = download.received_bytes, download.elapsed_s
    if size >= LEAST_SAMPLE_BYTES and took_s >= LEAST_SAMPLE_S:
        own.sampled_bytes += size
        own.kbps = add_timed_sample(own.fast, own.slow, player, size / BYTES_PER_KBIT / took_s, took_s)
    if own.kbps and own.sampled_bytes >= own.least_bytes and player.time_s >= own.next_choice_s:
        own.rung = fit(player, video, own.safety * own.kbps / player.playback_rate - video.audio_kbps)
        own.next_choice_s, own.reported_kbps = player.time_s + own.interval_s, own.kbps


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    own.reported_bytes = own.reported_s = 0.0
    if own.rung < 0:
        own.rung = player.rung
    rung: int = own.rung
    return rung


@compiled
def progressed(player: Player, video: Video, own: Record) -> int:
    """Any switch cancels the download, since Shaka drops what it has prefetched for the old rung."""
    take_progress(player, video, own)
    # Long before a choice, one long sample leaves nearly the same averages as many short ones, and is far quicker.
    own.delay_s = max(own.next_choice_s - player.time_s, 0.0) / 2
    return choose(player, video, own) if own.rung != player.rung else player.rung


RULE = Rule(
    choose,
    about="Shaka Player 5.3: every few seconds, the highest rung that its estimate sustains",
    parameters={
        "safety": Parameter(0.95, "share of the estimate to use", 0.01, 10),
        "interval_s": Parameter(8.0, "seconds between choices of rung", 0),
        "least_bytes": Parameter(128_000.0, "bytes that must be measured before the first choice", 0),
    },
    state={
        **dict.fromkeys(("fast", "slow"), np.zeros((), AVERAGE)),
        **dict.fromkeys(("kbps", "sampled_bytes", "reported_bytes", "reported_s"), 0.0),
        "next_choice_s": -math.inf,
        "rung": -1,
    },
    downloaded=take_progress,
    abandon=progressed,
    abandons_by_default=True,
    abandons_upwards=True,
    ignores=("estimate", "empty"),
    reads_half_lives=True,
)

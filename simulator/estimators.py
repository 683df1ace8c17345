"""Throughput and RTT estimates, shared by the player and by rules that keep their own."""

import math
from typing import Any

import numpy as np

from simulator.arrays import Record, record_type
from simulator.jit import compiled
from simulator.powers import exp2
from simulator.settings import EWMA, HARMONIC

MAX_WINDOW = 16
# Of ExoPlayer's weighted median: the weight that it keeps, and the time or the bytes after which it is first used
MEDIAN_WEIGHT, MEDIAN_AFTER_S, MEDIAN_AFTER_BYTES = 2000, 2.0, 512 * 1024

AVERAGE = record_type(total=np.float64, weight=np.float64)
WINDOW = record_type(count=np.int64, values=(np.float64, MAX_WINDOW))
MEDIAN = record_type(measured_s=np.float64, measured_bytes=np.float64, weights=(np.int32, MAX_WINDOW))
ESTIMATE = record_type(
    samples=np.int64,
    sample_kbps=np.float64,
    kbps=np.float64,
    rtt_s=np.float64,
    fast_kbps=AVERAGE,
    slow_kbps=AVERAGE,
    fast_rtt=AVERAGE,
    slow_rtt=AVERAGE,
    fast_fading=np.float64,  # log2 of what outlasts a second; dividing for it at each sample is slow
    slow_fading=np.float64,
    fast_rtt_keep=np.float64,
    slow_rtt_keep=np.float64,
    recent=WINDOW,
    median=MEDIAN,
)


@compiled
def smooth(average: Record, value: float, keep: float) -> float:
    """An exponential average, corrected for having started from zero."""
    average.total = keep * average.total + (1 - keep) * value
    average.weight = keep * average.weight + (1 - keep)
    mean: float = average.total / average.weight
    return mean


@compiled
def add_timed_sample(fast: Record, slow: Record, player: Any, kbps: float, took_s: float) -> float:
    """For a rule that keeps its own averages, with the player's half-lives. Returns the lower one."""
    return min(
        smooth(fast, kbps, exp2(-took_s / player.fast_half_life_s)),
        smooth(slow, kbps, exp2(-took_s / player.slow_half_life_s)),
    )


@compiled
def push(window: Record, size: int, value: float) -> int:
    """Keep the latest `size` values. Returns how many there are."""
    window.values[window.count % size] = value
    window.count += 1
    held: int = min(window.count, size)
    return held


@compiled
def harmonic_mean(window: Record, size: int, value: float) -> float:
    held = push(window, size, 1 / value)
    total = 0.0
    for index in range(held):
        total += window.values[index]
    return held / total


@compiled
def weighted_median(window: Record, weights: Record, value: float, weight: int) -> float:
    """The median of the latest values, up to MEDIAN_WEIGHT in all. The oldest one may count in part."""
    weights[window.count % MAX_WINDOW] = weight
    held, total, count = push(window, MAX_WINDOW, value), 0, 0
    while count < held and total < MEDIAN_WEIGHT:
        count += 1
        at = (window.count - count) & (MAX_WINDOW - 1)
        weights[at] = min(weights[at], MEDIAN_WEIGHT - total)
        total += weights[at]
    median = math.inf
    for one in range(window.count - count, window.count):
        candidate, below = window.values[one & (MAX_WINDOW - 1)], 0
        for other in range(window.count - count, window.count):
            below += weights[other & (MAX_WINDOW - 1)] * (window.values[other & (MAX_WINDOW - 1)] <= candidate)
        median = min(median, candidate if 2 * below >= total else math.inf)
    return median


@compiled
def start_estimate(estimate: Record, settings: Record, kbps: float, segment_s: float) -> None:
    estimate.kbps = estimate.sample_kbps = kbps
    estimate.fast_fading, estimate.slow_fading = -1 / settings.fast_half_life_s, -1 / settings.slow_half_life_s
    estimate.fast_rtt_keep = np.exp2(segment_s * estimate.fast_fading)
    estimate.slow_rtt_keep = np.exp2(segment_s * estimate.slow_fading)


@compiled
def add_sample(estimate: Record, settings: Record, bits: float, transfer_s: float, rtt_s: float) -> None:
    # A floor keeps the weights above zero on links too fast for the clock.
    took_s = max(transfer_s + rtt_s if settings.sample_includes_rtt else transfer_s, 1e-6)
    sample_kbps = (bits + 8 * settings.header_bytes) / (1000 * took_s)
    if settings.whole_kbps:
        sample_kbps = max(np.rint(sample_kbps), 1.0)
    if settings.estimator == EWMA:
        kbps = min(
            smooth(estimate.fast_kbps, sample_kbps, exp2(took_s * estimate.fast_fading)),
            smooth(estimate.slow_kbps, sample_kbps, exp2(took_s * estimate.slow_fading)),
        )
    elif settings.estimator == HARMONIC:
        kbps = harmonic_mean(estimate.recent, settings.window, sample_kbps)
    else:
        median = estimate.median
        kbps = weighted_median(estimate.recent, median.weights, sample_kbps, int(math.sqrt(bits / 8)))
        median.measured_s, median.measured_bytes = median.measured_s + took_s, median.measured_bytes + bits / 8
        if median.measured_s < MEDIAN_AFTER_S and median.measured_bytes < MEDIAN_AFTER_BYTES:
            return
    estimate.kbps = np.rint(kbps) if settings.whole_kbps else kbps
    estimate.sample_kbps = sample_kbps
    estimate.samples += 1
    if not settings.sample_includes_rtt:
        estimate.rtt_s = max(
            smooth(estimate.fast_rtt, rtt_s, estimate.fast_rtt_keep),
            smooth(estimate.slow_rtt, rtt_s, estimate.slow_rtt_keep),
        )

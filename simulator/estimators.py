"""Throughput and RTT estimates, shared by the player and by rules that keep their own."""

import numpy as np

from simulator.arrays import Record, record_type
from simulator.jit import compiled
from simulator.powers import exp2
from simulator.settings import EWMA

MAX_WINDOW = 16

AVERAGE = record_type(total=np.float64, weight=np.float64)
WINDOW = record_type(count=np.int64, values=(np.float64, MAX_WINDOW))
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
)


@compiled
def smooth(average: Record, value: float, keep: float) -> float:
    """An exponential average, corrected for having started from zero."""
    average.total = keep * average.total + (1 - keep) * value
    average.weight = keep * average.weight + (1 - keep)
    mean: float = average.total / average.weight
    return mean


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
    else:
        kbps = harmonic_mean(estimate.recent, settings.window, sample_kbps)
    estimate.kbps = np.rint(kbps) if settings.whole_kbps else kbps
    estimate.sample_kbps = sample_kbps
    estimate.samples += 1
    if not settings.sample_includes_rtt:
        estimate.rtt_s = max(
            smooth(estimate.fast_rtt, rtt_s, estimate.fast_rtt_keep),
            smooth(estimate.slow_rtt, rtt_s, estimate.slow_rtt_keep),
        )

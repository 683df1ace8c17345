"""Fits a synthetic family to real traces: `python -m twin.inputs.traces.fit FORMAT PATH...`."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from simulator.arrays import Floats
from simulator.trace import Trace
from twin.inputs.traces.find import find_traces
from twin.inputs.traces.synthetic import SECONDS, Family, generate_kbps

SHORTEST_S = 150
SLOWEST_KBPS = 200  # slower windows lie inside one long outage, which would never end once looped
OUTAGE_BELOW = 0.02  # of the window's mean: logs show an outage as a trickle as often as a zero
LAGS_S = (1, 5, 30)
LEVELS = np.linspace(0, 1, 21)


def windows_kbps(traces: Iterable[Trace]) -> list[Floats]:
    """Rates second by second, in pieces no longer than a synthetic trace."""
    windows = []
    for trace in traces:
        time_s = np.append(0, np.cumsum(trace.duration_s))
        kilobits = np.append(0, np.cumsum(trace.duration_s * trace.kbps))
        kbps = np.diff(np.interp(np.arange(int(time_s[-1]) + 1), time_s, kilobits))
        windows += np.split(kbps, range(SECONDS, len(kbps), SECONDS))
    return [kbps for kbps in windows if len(kbps) >= SHORTEST_S and kbps.mean() >= SLOWEST_KBPS and kbps.std() > 0]


def in_outage(kbps: Floats) -> Floats:
    return np.where(kbps < OUTAGE_BELOW * kbps.mean(), 1.0, 0.0)


def mean_outage_s(windows: Sequence[Floats]) -> float:
    out = np.concatenate([np.append(0, in_outage(kbps)) for kbps in windows])
    return max(float(out.sum() / max((np.diff(out) > 0).sum(), 1)), 1.0)


def autocorrelation(windows: Iterable[Floats]) -> Floats:
    """The windows' mean autocorrelation at each of `LAGS_S`."""
    centred = [kbps - kbps.mean() for kbps in windows]
    return np.array([np.mean([x[lag:] @ x[:-lag] / (x @ x) for x in centred]) for lag in LAGS_S])


def fit_family(traces: Iterable[Trace]) -> Family:
    windows = windows_kbps(traces)
    up = [kbps[in_outage(kbps) == 0] for kbps in windows]
    family = Family(
        mean_kbps=np.quantile([kbps.mean() for kbps in windows], LEVELS).round().tolist(),
        variation=np.quantile([kbps.std() / kbps.mean() for kbps in up], LEVELS).round(3).tolist(),
        outage_share=np.quantile([in_outage(kbps).mean() for kbps in windows], LEVELS).round(3).tolist(),
        peak_kbps=round(float(np.concatenate(windows).max())),
        outage_s=round(mean_outage_s(windows), 1),
        memory_s=20.0,
        noise_share=0.1,
    )
    wanted = autocorrelation(windows)

    # Outages and short windows both bend the autocorrelation, so it is matched by simulation.
    def error(guess: Floats) -> Floats:
        trial = replace(family, memory_s=guess[0], noise_share=guess[1])
        return autocorrelation(generate_kbps(trial, seed=0)) - wanted

    best = least_squares(error, [family.memory_s, family.noise_share], bounds=([1, 0], [SECONDS, 1])).x
    return replace(family, memory_s=round(float(best[0]), 1), noise_share=round(float(best[1]), 3))


if __name__ == "__main__":
    files = [file for source in sys.argv[2:] for file in find_traces(source, Path(), sys.argv[1])]
    for key, value in asdict(fit_family(file.trace for file in files)).items():
        print(f"{key} = {value}")

"""Fitting and thinning a Hawkes process of a million events, beside hawkesbook and tick.

pip install hawkesbook tick numpydoc six; python -m benchmarks.hawkes
"""

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from simulator.arrays import Floats
from simulator.hawkes import Background, Hawkes, exponential_kernel
from twin.demand.uploads.likelihood import Events, fit_hawkes, log_likelihood

BACKGROUND, BRANCHING, DECAY = 1.0, 0.6, 2.0
LENGTH = 1e6 * (1 - BRANCHING) / BACKGROUND
hawkesbook, tick = import_module("hawkesbook"), import_module("tick.hawkes")


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The least CPU time, which leaves compiling out."""
    spent_s = []
    for _ in range(repeats):
        before_s = time.process_time()
        answer = work()
        spent_s.append(time.process_time() - before_s)
    return min(spent_s), answer


def thin() -> Floats:
    kernel, rng = exponential_kernel(BRANCHING, 1 / DECAY), np.random.default_rng(0)
    return Hawkes(np.array([BACKGROUND]), np.zeros(1), kernel, Background(), rng).sample(LENGTH)[0]


def tick_thin() -> Any:
    process = tick.SimuHawkesExpKernels([[BRANCHING]], DECAY, [BACKGROUND], end_time=LENGTH, seed=1, verbose=False)
    process.simulate()
    return process.timestamps[0]


def hawkesbook_fit(times: Floats) -> tuple[float, float, float]:
    background, jump, decay = hawkesbook.exp_mle(times, LENGTH)
    return background, jump / decay, decay


def tick_fit(times: Floats, decay: float) -> tuple[tuple[float, float, float], float]:
    """By least squares, its default and its fastest. It must be told the decay."""
    learner = tick.HawkesExpKern(decay, penalty="none")
    learner.fit([times])
    return (learner.baseline[0], learner.adjacency[0, 0], decay), learner._model_obj.loss(learner.coeffs)


def tick_search(times: Floats) -> tuple[float, float, float]:
    best = minimize_scalar(lambda log: tick_fit(times, float(np.exp(log)))[1], bounds=(-5, 5), options={"xatol": 0.01})
    return tick_fit(times, float(np.exp(best.x)))[0]


def main() -> None:
    ours_s, times = timed(thin, 7)
    print(f"Thinning {len(times):,} events: {ours_s:.3f} s")
    truth = np.array([BACKGROUND, BRANCHING * DECAY, DECAY])
    for name, work in {
        "hawkesbook": lambda: hawkesbook.exp_simulate_by_thinning(truth, LENGTH),
        "tick": tick_thin,
    }.items():
        spent_s, theirs = timed(work, 7)
        print(f"  {name}: {spent_s:.3f} s for {len(theirs):,}, {spent_s / ours_s:.2f} times as long")

    events = Events(times, LENGTH, np.ones(len(times)))
    fits: dict[str, Callable[[], Any]] = {
        "ours": lambda: fit_hawkes(events, 1e-4, 100.0).values,
        "hawkesbook": lambda: hawkesbook_fit(times),
        "tick, searching for the decay": lambda: tick_search(times),
        "tick, told the true decay": lambda: tick_fit(times, DECAY)[0],
    }
    results = {name: timed(work, 3) for name, work in fits.items()}
    print("Fitting")
    for name, (spent_s, (background, branching, decay)) in results.items():
        value = log_likelihood(events, np.array([background, branching, np.log(decay)]))[0]
        print(
            f"  {name}: {spent_s:.3f} s, {spent_s / results['ours'][0]:.1f} times ours; "
            f"{background:.4f}, {branching:.4f}, {decay:.4f}; log-likelihood {value:.2f}"
        )


if __name__ == "__main__":
    main()

"""Hawkes processes, sampled by Ogata's thinning.

A kernel is a mixture of exponentials, so that a process's whole past is a few numbers.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints, Record, Records, record_type
from simulator.errors import TwinError
from simulator.jit import compiled, entry
from simulator.units import DAY_S

LONGEST_MEMORY_S = 36500 * DAY_S

PROCESS = record_type(
    rate=np.float64,  # the background at birth, a second, before the daily cycle
    born_s=np.float64,
    clock_s=np.float64,  # what its excitation refers to
    ceiling=np.float64,  # on its intensity, until the candidate
    candidate_s=np.float64,
)


class Kernel(NamedTuple):
    offspring: Floats  # expected from each exponential; they sum to the branching ratio
    decay: Floats  # a second


class Background(NamedTuple):
    """A process's own rate times (1 + age / life_s) ** -fading, times a daily cosine."""

    life_s: float = DAY_S
    fading: float = 0.0
    daily_swing: float = 0.0
    peak_s: float = 0.0


def exponential_kernel(branching: float, delay_s: float) -> Kernel:
    return _subcritical(branching, np.ones(1), np.array([1 / delay_s]))


def power_law_kernel(branching: float, delay_s: float, tail: float) -> Kernel:
    """Proportional to (t + delay_s) ** -(1 + tail): exponentials whose rates follow a gamma distribution."""
    step = 0.75 / math.sqrt(max(tail, 1.0))
    scaled = np.exp(np.arange(math.log(20 + 4 * tail), math.log(delay_s / LONGEST_MEMORY_S), -step))
    weights = step * scaled**tail * np.exp(-scaled) / math.gamma(tail)
    weights[-1] += max(1 - weights.sum(), 0.0)  # the slowest stands for all that are slower
    return _subcritical(branching, weights / weights.sum(), scaled / delay_s)


def _subcritical(branching: float, weights: Floats, decay: Floats) -> Kernel:
    if not 0 <= branching < 1:
        raise TwinError(f"A branching ratio of {branching} is supercritical: events never stop. Keep it below 1.")
    return Kernel(branching * weights, decay)


def exposure_s(background: Background, age_s: Floats) -> Floats:
    """The background's age factor, summed from birth."""
    lives = np.log1p(np.maximum(age_s, 0) / background.life_s)
    power = 1 - background.fading
    return background.life_s * (np.expm1(power * lives) / power if power else lives)


class Hawkes:
    """Independent processes with one kernel, sampled a window at a time from time 0."""

    def __init__(
        self, rates: Floats, born_s: Floats, kernel: Kernel, background: Background, rng: np.random.Generator
    ) -> None:
        self.first_rates, self.kernel, self.background, self.rng = rates, kernel, background, rng
        self.processes = np.zeros(len(rates), PROCESS)
        self.processes["rate"], self.processes["born_s"] = rates, born_s
        self.processes["clock_s"] = self.processes["candidate_s"] = np.maximum(born_s, 0)
        # Those born earlier start as excited as their expected past would leave them.
        age_s = np.maximum(-born_s, 0)[:, None]
        recalled_s = np.clip(age_s, 1e-9, 1 / kernel.decay)
        lately = (exposure_s(background, age_s) - exposure_s(background, age_s - recalled_s)) / recalled_s
        past_rate = rates[:, None] * lately / (1 - kernel.offspring.sum())
        self.excitation = past_rate * kernel.offspring * -np.expm1(-kernel.decay * age_s)

    def expected_count(self, until_s: float, steps: int = 48) -> float:
        """The expected count of events from time 0, without the daily cycle.

        Offspring that would come later than `until_s` do not count.
        """
        rates, born_s, (offspring, decay) = self.processes["rate"], self.processes["born_s"], self.kernel
        edges_s = np.linspace(0, until_s, steps + 1)
        arrived = [rates @ exposure_s(self.background, edge_s - born_s) for edge_s in edges_s]
        released = -np.expm1(-decay * edges_s[1])
        held_over = offspring * released / (decay * edges_s[1])  # of the offspring of a step's own events
        pending, total = self.excitation.sum(axis=0) / decay, 0.0
        for first_events in np.diff(arrived):
            events = (first_events + pending @ released) / (1 - (offspring - held_over).sum())
            pending, total = pending * (1 - released) + events * held_over, total + events
        return float(total)

    def change_rates(self, rates: Floats, now_s: float) -> None:
        """Change the background rates from `now_s`, which is where sampling has reached.

        Candidates have no memory, so they are drawn again.
        """
        self.processes["rate"], self.processes["ceiling"] = rates, 0.0
        self.processes["candidate_s"] = np.maximum(self.processes["born_s"], now_s)

    def sample(self, until_s: float) -> tuple[Floats, Ints]:
        """The times of the events since the last call, in order, and the process of each."""
        times_s, counts = _thin(self.processes, self.excitation, self.kernel, self.background, self.rng, until_s)
        owners = np.repeat(np.arange(len(counts)), counts)
        if len(self.processes) == 1:
            return times_s, owners
        order = np.argsort(times_s, kind="stable")
        return times_s[order], owners[order]


class Scheduled(Hawkes):
    """Processes whose background has a row of `rates` for each period. The periods part at `changes_s`."""

    def __init__(
        self,
        rates: Floats,
        changes_s: Floats,
        born_s: Floats,
        kernel: Kernel,
        background: Background,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(rates[0], born_s, kernel, background, rng)
        self.changes = deque(zip(changes_s, rates[1:], strict=True))

    def sample(self, until_s: float) -> tuple[Floats, Ints]:
        parts = []
        while self.changes and self.changes[0][0] < until_s:
            change_s, rates = self.changes.popleft()
            parts.append(super().sample(change_s))
            self.change_rates(rates, change_s)
        times_s, owners = map(np.concatenate, zip(*parts, super().sample(until_s), strict=True))
        return times_s, owners


@compiled
def fade(excitation: Floats, kernel: Kernel, span_s: float) -> float:
    total = 0.0
    for term in range(len(excitation)):
        excitation[term] *= math.exp(-kernel.decay[term] * span_s)
        total += excitation[term]
    return total


@compiled
def excite(excitation: Floats, kernel: Kernel) -> float:
    total = 0.0
    for term in range(len(excitation)):
        excitation[term] += kernel.offspring[term] * kernel.decay[term]
        total += excitation[term]
    return total


@compiled
def aged_rate(process: Record, background: Background, now_s: float) -> float:
    rate: float = process.rate * (1 + (now_s - process.born_s) / background.life_s) ** -background.fading
    return rate


@entry(allocates=True)
def _thin(
    processes: Records,
    excitations: Floats,
    kernel: Kernel,
    background: Background,
    rng: np.random.Generator,
    until_s: float,
) -> tuple[Floats, Ints]:
    times_s, counts = [], np.zeros(len(processes), np.int64)
    for index in range(len(processes)):
        process, excitation = processes[index], excitations[index]
        while process.candidate_s < until_s:
            now_s = process.candidate_s
            excited = fade(excitation, kernel, now_s - process.clock_s)
            # The power and the cosine would be half of the work for a constant background.
            aged = aged_rate(process, background, now_s) if background.fading else process.rate
            daily = 1.0
            if background.daily_swing:
                daily += background.daily_swing * math.cos(2 * math.pi * (now_s - background.peak_s) / DAY_S)
            # A ceiling of 0 marks the start, which is no candidate.
            if process.ceiling > 0 and rng.random() * process.ceiling < aged * daily + excited:
                times_s.append(now_s)
                counts[index] += 1
                excited = excite(excitation, kernel)
            process.clock_s = now_s
            process.ceiling = aged * (1 + background.daily_swing) + excited  # both terms only fall from here
            process.candidate_s = now_s - math.log(1 - rng.random()) / process.ceiling
    return np.array(times_s, np.float64), counts

"""The unit of speed: how many timeouts a CPU-second an otherwise empty SimPy loop handles."""

import time

import simpy
from simpy.events import ProcessGenerator

PLAYERS, SEGMENTS = 3000, 150
SEGMENT_S, ARRIVAL_GAP_S = 2.0, 1.2003


def _idle_player(env: simpy.Environment, index: int) -> ProcessGenerator:
    yield env.timeout(index * ARRIVAL_GAP_S)
    for _ in range(SEGMENTS):
        yield env.timeout(SEGMENT_S)


def events_per_second() -> float:
    env = simpy.Environment()
    for index in range(PLAYERS):
        env.process(_idle_player(env, index))
    before_s = time.process_time()
    env.run()
    return PLAYERS * SEGMENTS / (time.process_time() - before_s)

"""A randomised trial on the built-in population. Its logs are all that the twins ever learn of it."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from simulator.units import DAY_S
from twin.engagement.population import Population
from twin.experiment.scenario.sweep import expand
from twin.experiment.world.loader import Loader
from twin.experiment.world.simulate import pieces, simulate
from twin.experiment.world.timeline import as_log
from twin.inputs.logs.log import Batch, PlayerLog, in_memory

ARMS = 60
RULES = ("throughput", "bola", "l2a", "lolp", "fixed")
# By preset: the videos' lengths, and a segment length that keeps the trial quick
VIDEOS_S = {
    "clips": ((15, 60, 150, 300, 300, 600, 1800), 2),
    "episodes": ((300, 900, 1300, 1300, 1300, 2700, 5400), 6),
    "live": ((60, 150, 300, 300, 600, 1800, 5400), 2),
}
LADDER_STEP = 1.8
RUNGS = 7
FIRST_TIME_S, TRIAL_S = 1.7e9, 28 * DAY_S


def log_population(population: Population, count: int, arms: list[dict[str, Any]] | None = None) -> PlayerLog:
    """Each session meets a random arm: by default a rule, video length and ladder, so that no effect hides another."""
    rng = np.random.default_rng([population.seed, count])
    arms = arms or [_arm(rng, index, *VIDEOS_S[population.preset or "clips"]) for index in range(ARMS)]
    sessions = math.ceil(count * population.logged_sessions / len(arms))
    viewers = {"model": "population", "population": population.model_dump()}
    drafts = [
        arm | {"seed": int(rng.integers(2**32)), "sessions": sessions, "viewers": viewers, "record": "segments"}
        for arm in arms
    ]
    behaviour, sensitivities = population.behaviour(), population.sensitivities(count)
    views, events = [], []
    loader = Loader()
    for index, setup in enumerate([loader.setup(expand(draft)[0], Path()) for draft in drafts]):
        world = setup.world(behaviour, sensitivities)
        for piece in pieces(setup):
            played, journal = simulate(setup, world, np.ones(count), piece)
            batch = as_log(setup, played, journal.stretches, index * sessions + piece.first)
            views.append(batch.views.with_columns(policy=pl.lit(str(index))))
            assert batch.events is not None
            events.append(batch.events)
    logged = pl.concat(views).with_columns(
        time=FIRST_TIME_S + rng.uniform(0, TRIAL_S, len(arms) * sessions),
        video=pl.col("duration_s").rank("dense").cast(pl.String),  # arms of one length show one video
    )
    return in_memory("population", Batch(logged, pl.concat(events)), synthetic=True)


def _arm(rng: np.random.Generator, index: int, durations_s: Sequence[float], segment_s: float) -> dict[str, Any]:
    rule = RULES[index % len(RULES)]
    lowest_kbps = 100 * 4 ** rng.random()
    return {
        "video": {
            "ladder_kbps": (lowest_kbps * LADDER_STEP ** np.arange(RUNGS)).tolist(),
            "duration_s": durations_s[index % len(durations_s)] * 2 ** rng.uniform(-0.5, 0.5),
            "segment_s": segment_s,
        },
        "player": {"abr": {"name": rule, "rung": int(rng.integers(RUNGS - 2))} if rule == "fixed" else rule},
    }

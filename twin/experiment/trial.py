"""A randomised trial on the built-in population. Its logs are all that the twins ever learn of it."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from twin.engagement.population import Population
from twin.engagement.slices import VIEW, Logs
from twin.experiment.setup import prepare
from twin.experiment.simulate import pieces, simulate
from twin.experiment.sweep import expand

ARMS = 60
RULES = ("throughput", "bola", "l2a", "lolp", "fixed")
DURATIONS_S = (15, 60, 150, 300, 300, 600, 1800)
LADDER_STEP = 1.8
RUNGS = 7


def log_population(population: Population, count: int) -> Logs:
    """Each session meets a random rule, video length and ladder, so that no effect hides behind another."""
    rng = np.random.default_rng([population.seed, count])
    drafts = [_arm(rng, index, math.ceil(count * population.logged_sessions / ARMS)) for index in range(ARMS)]
    behaviour, sensitivities = population.behaviour(), population.sensitivities(count)
    views, stretches = [], []
    logged = 0
    for setup in prepare([expand(draft)[0] for draft in drafts], Path()):
        world = setup.world(behaviour, sensitivities)
        for piece in pieces(setup):
            played, journal = simulate(setup, world, piece, stretches=True)
            view = np.zeros(piece.sessions, VIEW)
            view["viewer"], view["quit"] = played.plans["viewer"], played.outcomes["quit"]
            view["duration_s"] = setup.scenario.video.duration_s
            views.append(view)
            stretches.append(journal.stretches.copy())
            stretches[-1]["session"] += logged - piece.first
            logged += piece.sessions
    return Logs(np.concatenate(views), np.concatenate(stretches))


def _arm(rng: np.random.Generator, index: int, sessions: int) -> dict[str, Any]:
    rule = RULES[index % len(RULES)]
    lowest_kbps = 100 * 4 ** rng.random()
    return {
        "seed": int(rng.integers(2**32)),
        "sessions": sessions,
        "video": {
            "ladder_kbps": (lowest_kbps * LADDER_STEP ** np.arange(RUNGS)).tolist(),
            "duration_s": DURATIONS_S[index % len(DURATIONS_S)] * 2 ** rng.uniform(-0.5, 0.5),
        },
        "player": {"abr": {"name": rule, "rung": int(rng.integers(RUNGS - 2))} if rule == "fixed" else rule},
    }

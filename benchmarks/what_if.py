"""How well twins fitted to logs predict the effect of a change, in simulated worlds where the truth is known."""

import itertools
import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr

import twin
from simulator.arrays import Floats
from twin.engagement.digitwise import Options, fit_digitwise
from twin.engagement.fit import fit_twins
from twin.engagement.population import Population
from twin.experiment.world.trial import log_population

VIEWERS, SESSIONS = 150, 30_000
SEEDS = range(5)
CLEAR_POINTS = 0.5
POLICIES: list[Any] = [
    *({"name": "throughput", "safety": safety} for safety in (0.3, 0.6, 0.9, 1.5)),
    *({"name": "fixed", "rung": rung} for rung in (0, 2, 4)),
    "bola",
    "bba",
    "dashjs",
]
WORLDS: dict[str, dict[str, Any]] = {
    "hazard": {},
    "no effect": {"stall_weight": 0, "quality_weight": 0, "switch_weight": 0, "startup_loss": 0},
    "threshold": {"kind": "threshold"},
    "confounded": {"network_bias": 0.3},
}


def engagement_points(viewers: dict[str, Any], sessions: int = SESSIONS) -> Floats:
    scenario = {"seed": 99, "sessions": sessions, "record": "summary", "sweep": {"player.abr": POLICIES}}
    return (100 * twin.run(scenario | {"viewers": viewers}).summary["engagement"]).to_numpy()


def pair_differences(points: Floats) -> Floats:
    return np.array([first - second for first, second in itertools.combinations(points, 2)])


def trial(world: str, seed: int, search: bool) -> dict[str, float]:
    population = Population(seed=seed, **WORLDS[world])
    log = log_population(population, VIEWERS, [{"player": {"abr": policy}} for policy in POLICIES])
    twins = fit_twins(log)
    true = pair_differences(engagement_points({"model": "population", "count": VIEWERS, "population": population}))
    with tempfile.TemporaryDirectory() as folder:
        twins.save(Path(folder))
        predicted = pair_differences(engagement_points({"twins": folder}))
        paper = fit_digitwise(next(log.batches()), options=Options(search=search, benchmark=False))
        paper.save(Path(folder))
        papers = pair_differences(engagement_points({"twins": folder, "model": "digitwise"}, SESSIONS // 10))
    clear, actual = np.abs(true) >= CLEAR_POINTS, population.sensitivities(VIEWERS)[twins.viewers["viewer"].cast(int)]
    return {
        "true effect": float(np.abs(true).mean()),
        "reported": float(np.abs(predicted).mean()),
        "error": float(np.abs(predicted - true).mean()),
        "sign right": float(np.mean(np.sign(predicted[clear]) == np.sign(true[clear]))) if clear.any() else np.nan,
        "paper's error": float(np.abs(papers - true).mean()),
        **{f"rho {term}": spearmanr(twins.viewers[term], actual[term]).statistic for term in ("stalls", "impatience")},
    }


def main() -> None:
    """`--quick` fits the paper's method with fixed settings, in place of its search."""
    logging.getLogger("twin").setLevel(logging.ERROR)
    for world in WORLDS:
        trials = [trial(world, seed, search="--quick" not in sys.argv) for seed in SEEDS]
        means = (f"{name} {np.mean([each[name] for each in trials]):.2f}" for name in trials[0])
        print(f"{world:11}", ", ".join(means), flush=True)


if __name__ == "__main__":
    main()

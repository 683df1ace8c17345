"""By simulation: how often 95 % intervals hold the truth, and how often equal variants yield a winner.

python -m benchmarks.coverage [TRIALS]
"""

import logging
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from twin.experiment.running.runner import run_study
from twin.experiment.running.study import Study, open_study

METRICS = ("engagement", "mean_bitrate_kbps", "stall_ratio", "origin_gb")
COMMON: dict[str, Any] = {
    "record": "summary",
    "video": {"duration_s": 60},
    "viewers": {"model": "population", "count": 50},
}
RULES = {"player.abr": ["throughput", "bba"]}
SERVICE = {"replications": 5, "demand": {"days": 0.5, "videos": 50, "views_per_day": 600}, "cdn": {"edges": 2}}


def drawn(study: Study, seed: int, traces: int) -> Study:
    """The same study as someone else would have it: other sessions, other viewers, and other traces of the pool."""
    pool = study.setups[0].networks
    weights = np.zeros(len(pool.names))
    weights[np.random.default_rng(seed).choice(len(weights), traces, replace=False)] = 1 / traces
    networks, setups = replace(pool, weights=weights), []
    for setup in study.setups:
        viewers = setup.scenario.viewers
        viewers = viewers.model_copy(update={"population": viewers.population.model_copy(update={"seed": seed})})
        scenario = setup.scenario.model_copy(update={"seed": seed, "viewers": viewers})
        setups.append(replace(setup, networks=networks, variant=replace(setup.variant, scenario=scenario)))
    return Study(study.source, setups)


def comparisons(scenario: dict[str, Any], trials: int, traces: int) -> pl.DataFrame:
    study = open_study(COMMON | scenario, None)
    runs = (
        run_study(drawn(study, seed, traces), 1, None).comparison.with_columns(trial=seed) for seed in range(trials)
    )
    return pl.concat(runs).filter(pl.col("metric").is_in(METRICS))


def covered(rows: pl.DataFrame) -> dict[str, float]:
    """The truth is the mean over all the trials."""
    holds = pl.mean("difference").is_between("low", "high").mean()
    return dict(rows.group_by("metric", maintain_order=True).agg(holds=holds).rows())


def independent(trials: int, traces: int, sessions: int) -> dict[str, float]:
    return covered(comparisons({"sessions": sessions, "sweep": RULES}, trials, traces))


def coupled(trials: int) -> dict[str, float]:
    return covered(comparisons(SERVICE | {"sweep": RULES}, trials, 40))


def false_winners(scenario: dict[str, Any], trials: int) -> float:
    """The variants are one rule that tosses a coin for each segment's rung, each with coins of its own."""
    sweep = {"player.abr.coins": list(range(5))}
    rule = {"player": {"abr": f"{Path(__file__).with_name('coin_rule.py')}:choose"}, "sweep": sweep}
    rows = comparisons(scenario | rule, trials, 40).filter(metric="engagement")
    return rows.filter(pl.col("verdict").is_in(["better", "worse"]))["trial"].n_unique() / trials


def main(trials: int) -> None:
    logging.getLogger("twin").setLevel(logging.ERROR)
    for traces in (20, 60):
        print(f"Independent, {traces} traces:", independent(trials, traces, 1500), flush=True)
    print("Coupled, 5 replications:", coupled(trials), flush=True)
    for name, scenario in (("Independent", {"sessions": 600}), ("Coupled", SERVICE)):
        print(f"{name}, equal variants with a winner:", false_winners(scenario, trials // 2), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 600)

"""Trained rules beside published and built-in ones. Give the folder of public data, and then any of CASES."""

import logging
import sys
import time
from pathlib import Path
from typing import Any

import polars as pl

import twin
from twin.experiment.running.study import open_study

SEEDS = range(1, 6)
FOLDER = Path("results/learning")


def pensieves(data: Path, traces: str, form: str = "pensieve") -> dict[str, Any]:
    """Pensieve's own setting, on these traces."""
    return {
        "video": {"files": [data / "abr/videos/envivio"], "duration_s": 192},
        "network": {"traces": [data / "abr/traces" / traces], "format": form},
        "player": {"profile": "pensieve"},
    }


def learned(name: object) -> dict[str, str]:
    return {"name": "learned", "model": str((FOLDER / str(name)).absolute())}


def chunk_qoe(scenario: dict[str, Any], rules: dict[str, Any]) -> dict[str, float]:
    """Pensieve's score: the mean reward of every chunk but the first, from the start of each trace."""
    (setup,) = open_study(scenario, None).setups
    ladder_mbps = [rung.bitrate_kbps / 1000 for rung in setup.catalogue.ladders[0]]
    result = twin.run(scenario | {"sessions": "each-trace", "record": "segments", "sweep": {"player.abr": rules}})
    assert result.segments is not None
    scores = {}
    for name in rules:
        mbps = pl.col("rung").replace_strict(dict(enumerate(ladder_mbps)))
        reward = mbps - ladder_mbps[-1] * pl.col("stall_s") - mbps.diff().over("session").abs()
        scores[name] = result.segments.filter(variant=name).select(reward.filter(pl.col("segment") > 0).mean()).item()
    return scores


def train(data: Path) -> None:
    for seed in SEEDS:
        before_s = time.process_time()
        scenario = pensieves(data, "pensieve_train") | {"seed": seed}
        training = twin.train(scenario, out=FOLDER / str(seed), replace=True, jobs=1)
        print(f"Seed {seed}, {time.process_time() - before_s:.0f} CPU-s:", training.answer[1], flush=True)


def score(data: Path) -> None:
    ours = {f"seed {seed}": learned(seed) for seed in SEEDS if (FOLDER / str(seed)).exists()}
    built_in = {name: name for name in ("robust-mpc", "throughput")}
    published = {
        name: {"name": "pensieve", "weights": data / f"learned/{name}_actor.npz"}
        for name in ("pensieve_ppo", "pensieve")
    }
    norway, other_video = pensieves(data, "pensieve_norway_test"), {"files": [data / "abr/videos/sabre/bbb.json"]}
    cases = {
        "Norway": (norway, published),
        "Oboe": (pensieves(data, "oboe", "oboe"), published),
        "4G": (pensieves(data, "ghent_4g_raw", "hsdpa"), published),
        "Norway, Big Buck Bunny": (norway | {"video": other_video}, {}),
    }
    for name, (scenario, others) in cases.items():
        scores = chunk_qoe(scenario, ours | others | built_in)
        seeds = [scores.pop(seed) for seed in ours]
        said = ", ".join(f"{rule} {value:.3f}" for rule, value in scores.items())
        print(f"{name}: learned {sum(seeds) / len(seeds):.3f} ({min(seeds):.3f} to {max(seeds):.3f}), {said}")


CASES = {each.__name__: each for each in (train, score)}

if __name__ == "__main__":
    logging.getLogger("twin").setLevel(logging.ERROR)
    for case in sys.argv[2:] or CASES:
        CASES[case](Path(sys.argv[1]).absolute())

"""Trained rules beside published and built-in ones. Give the folder of public data, and then any of CASES."""

import logging
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import twin
from benchmarks.emulation import DURATION_S, TRACES
from benchmarks.engine import segments_per_second
from benchmarks.yardstick import events_per_second
from twin.experiment.judging.wording import change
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


def engagement(data: Path) -> None:
    """Trained against twins, and judged by the synthetic population that they were fitted to."""
    scenario = {"network": {"traces": [data / "abr/traces/oboe"], "format": "oboe"}, "player": {"profile": "hlsjs"}}
    question = {"tune": {"constraints": {"delivered_gb": {"max_ratio": 1}}}}
    training = twin.train(scenario | question, out=FOLDER / "engagement", replace=True)
    print(*training.answer, sep="\n")
    rules = {f"tuned {pick}": tuned["player"]["abr"] for pick, tuned in training.tuning.scenarios.items()}
    rules |= {"stock": "hlsjs", "learned": learned("engagement")}
    unseen = [data / "abr/traces/oboe" / Path(name).name for name in training.tuning.traces["confirmed"]]
    for model in ("twins", "population"):
        keys = {"network.traces": unseen, "viewers.model": model, "sessions": 100_000, "seed": 99}
        rows = twin.run(scenario | {"sweep": {"player.abr": rules}, "compare": {"pairs": "all"}}, keys).comparison
        print(model, rows.filter(pl.col("metric").is_in(["engagement", "delivered_gb"]), variant="learned")[:, :7])


def playbacks(data: Path) -> None:
    """hls.js and dash.js with their own rules and with a learned one, on Pensieve's sets of traces."""
    video = {"files": [data / "abr/videos/sabre/bbb.json"], "duration_s": DURATION_S}
    learning = pensieves(data, "pensieve_train")["network"]
    tested = sorted((data / "abr/traces/pensieve_norway_test").iterdir())
    network = learning | {"traces": tested[:: len(tested) // TRACES][:TRACES]}
    for player in ("hlsjs", "dashjs"):
        scenario: dict[str, Any] = {"video": video, "player": {"profile": player}, "viewers": {"model": "none"}}
        if not (FOLDER / player).exists():
            print(*twin.train(scenario | {"network": learning}, out=FOLDER / player, minutes=1).answer)
        scenario |= {"network": network, "sessions": "each-trace"}
        scenario |= {"sweep": {"player.abr": {"stock": player, "learned": learned(player)}}}
        real = twin.emulate(scenario, sample=TRACES, repeats=1, out=FOLDER / f"real-{player}", replace=True, jobs=14)
        for name, result in (("real", real), ("simulated", twin.run(scenario))):
            (row,) = result.comparison.filter(metric="qoe_lin").to_dicts()
            figures = result.summary["qoe_lin", "mean_bitrate_kbps", "stall_ratio"].rows()
            print(f"{player}, {name}: QoE {change(row)}, {row['verdict']}; {np.round(figures, 3).tolist()}", flush=True)


def speed(data: Path) -> None:
    scenario = pensieves(data, "pensieve_train")
    envs, rungs = twin.env(scenario, num_envs=1024), np.random.default_rng(0).integers(3, size=(2000, 1024))

    def steps_per_second() -> float:
        envs.reset(seed=1)
        before_s = time.process_time()
        for actions in rungs:
            envs.step(actions)
        return rungs.size / (time.process_time() - before_s)

    playing = scenario | {"sessions": 200_000, "player": {"profile": "pensieve", "abr": learned(SEEDS[0])}}
    for name, timed in {"learned": lambda: segments_per_second(playing), "vector": steps_per_second}.items():
        rate, yardstick = map(max, zip(*((timed(), events_per_second()) for _ in range(4)), strict=True))
        print(f"{name}: {rate / 1e6:.1f} M a second, {rate / yardstick:.1f} yardsticks")


def ppo(data: Path) -> None:
    """Stable-Baselines3, which must be installed, in `twin.env`."""
    algorithm, stacking = (import_module(f"stable_baselines3{name}") for name in ("", ".common.env_util"))
    envs = stacking.make_vec_env(lambda: twin.env(pensieves(data, "pensieve_train")), n_envs=8, seed=1)
    agent = algorithm.PPO("MlpPolicy", envs, n_steps=512, batch_size=512, seed=1)
    test = twin.env(pensieves(data, "pensieve_norway_test") | {"sessions": "each-trace"}, num_envs=95)
    for steps in (0, 500_000):
        before_s = time.process_time()
        agent.learn(steps)
        (seen, _), total = test.reset(seed=1), 0.0
        for _ in range(48):
            seen, rewards, *_ = test.step(agent.predict(seen, deterministic=True)[0])
            total += rewards.mean()
        print(f"After {steps:,} steps and {time.process_time() - before_s:.0f} CPU-s, a chunk earns {total / 48:.3f}")


CASES = {each.__name__: each for each in (train, score, engagement, playbacks, speed, ppo)}

if __name__ == "__main__":
    logging.getLogger("twin").setLevel(logging.ERROR)
    for case in sys.argv[2:] or CASES:
        CASES[case](Path(sys.argv[1]).absolute())

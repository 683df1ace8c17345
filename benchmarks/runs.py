"""What users run: `twin run` on one core, with its saving and its report, in yardsticks.

Each case runs at two sizes. The difference in CPU time leaves out starting Python and loading compiled code.
The engine is tailored to both sizes, or to neither.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.commands import TWIN, process_s
from benchmarks.yardstick import events_per_second
from twin.experiment.running.study import open_study

ABR_DATA = Path(__file__).parents[2] / "shared" / "data" / "abr"
REPEATS = 3
Scenario = dict[str, Any]


def sessions(count: int, **keys: Any) -> list[Scenario]:
    return [{"sessions": size, **keys} for size in (count // 2, count)]


def full_loop(videos: int) -> list[Scenario]:
    demand = {"views_per_day": 200_000, "videos": videos}
    return [{"demand": demand | {"days": days}, "cdn": {"edges": 8}, "replications": 3} for days in (1, 2)]


def on_3g(rule: str, count: int) -> list[Scenario]:
    """Sabre's profile, traces and video, as its peers are timed."""
    network, video = (
        {"traces": [ABR_DATA / "traces/sabre_json/3Glogs"]},
        {"files": [ABR_DATA / "videos/sabre/bbb.json"]},
    )
    return sessions(count, network=network, video=video, player={"profile": "sabre", "abr": rule})


CASES = {
    "independent sessions": sessions(1_600_000),
    "live": sessions(1_050_000, live={}),
    "full loop": full_loop(2000),
    "full loop, 50,000 videos": full_loop(50_000),
    "robust-mpc on 3G": on_3g("robust-mpc", 24_000),
    "bola on 3G": on_3g("bola", 800_000),
    "throughput on 3G": on_3g("throughput", 800_000),
}


def timed(scenario: Scenario) -> tuple[float, int]:
    """CPU seconds, and the segments played."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s.yaml").write_text(json.dumps(scenario, default=str))
        cpu_s = process_s(*TWIN, "run", f"{folder}/s.yaml", "--jobs", "1", "--out", f"{folder}/saved")
        return cpu_s, int(pl.read_csv(f"{folder}/saved/summary.csv")["segments"].sum())


def main(words: list[str]) -> None:
    print(f"{'':28}{'M segments/s':>14}{'yardsticks':>12}")
    for name, sizes in CASES.items():
        if all(word in name for word in words) and (ABR_DATA.is_dir() or "3G" not in name):
            assert len({open_study(each, None).setups[0].is_large for each in sizes}) == 1
            rounds = [(*map(timed, reversed(sizes)), events_per_second()) for _ in range(REPEATS)]
            large, small, yardsticks = zip(*rounds, strict=True)
            (large_s, more), (small_s, fewer) = min(large), min(small)  # so not a run that compiled
            rate = (more - fewer) / (large_s - small_s)
            print(f"{name:28}{rate / 1e6:14.2f}{rate / max(yardsticks):12.2f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

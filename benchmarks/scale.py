"""Whole runs through the command line and `twin.run`: two cores against one, memory, and the cost of a variant."""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import twin

SESSIONS = {"player": {"profile": "sabre"}, "viewers": {"model": "none"}}
LOOP = {"replications": 1, "player": {"abr": "bola"}, "cdn": {"edges": 8}}


def wall_s(scenario: dict[str, Any], jobs: int | None = None) -> float:
    with tempfile.TemporaryDirectory() as folder:
        before_s = time.perf_counter()
        twin.run(scenario, out=Path(folder, "out"), jobs=jobs)
        return time.perf_counter() - before_s


def in_own_process(scenario: dict[str, Any]) -> tuple[float, float]:
    """CPU seconds, and peak GB."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s.yaml").write_text(json.dumps(scenario))
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            [sys.executable, "-m", "twin", "run", "s.yaml"], cwd=folder, stdout=quiet, stderr=quiet
        )
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def cores() -> None:
    many = {"sessions": 50_000, "sweep": {"player.buffer_s": list(range(10, 26))}}
    for name, keys in (("one variant", {"sessions": 800_000}), ("16 variants", many)):
        one_s, two_s = (min(wall_s(SESSIONS | keys, jobs=jobs) for _ in range(2)) for jobs in (1, 2))
        print(f"Two cores, {name}: {one_s / two_s:.2f} times one")


def variants() -> None:
    small = SESSIONS | {"sessions": 20, "sweep": {"player.buffer_s": [10 + step / 100 for step in range(1000)]}}
    print(f"1,000 variants of 20 sessions, saved: {wall_s(small, jobs=1):.1f} ms each, simulation included")


def memory() -> None:
    print("10 M sessions: {:.0f} CPU-s, {:.2f} GB".format(*in_own_process(SESSIONS | {"sessions": 10_000_000})))
    short, long = (in_own_process(LOOP | {"demand": {"days": days, "views_per_day": 50_000}}) for days in (2, 20))
    print(
        f"1 M full-loop sessions: {long[0]:.0f} CPU-s, {long[1]:.2f} GB, {long[0] / short[0]:.1f} times the short run"
    )


if __name__ == "__main__":
    logging.getLogger("twin").setLevel(logging.ERROR)
    wall_s(SESSIONS | {"sessions": 10})  # compiles
    for part in (cores, variants, memory):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()

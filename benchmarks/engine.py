"""Segments a CPU-second through `twin.run` on one core, in yardsticks."""

import logging
import sys
import time
from pathlib import Path
from typing import Any

import twin
from benchmarks.yardstick import events_per_second

ABR_DATA = Path(__file__).parents[2] / "shared" / "data" / "abr"
REPEATS = 3


def cases() -> list[tuple[str, dict[str, Any]]]:
    """Each has a name and a scenario."""
    inputs: dict[str, Any] = {}
    if ABR_DATA.is_dir():
        inputs = {
            "network": {"traces": [ABR_DATA / "traces/sabre_json"]},
            "video": {"files": [ABR_DATA / "videos/sabre/bbb.json"]},
        }

    def sessions(rule: str, count: int, profile: str = "dashjs", viewers: str = "none") -> dict[str, Any]:
        return inputs | {
            "sessions": count,
            "player": {"profile": profile, "abr": rule},
            "viewers": {"model": viewers},
        }

    def service(policy: str, **demand: float) -> dict[str, Any]:
        return {
            "replications": 1,
            "player": {"abr": "bola"},
            "demand": demand,
            "cdn": {"edges": 8, "policy": policy},
        }

    own_rule = f"{Path(__file__).parent / 'own_rule.py'}:choose"
    return [
        *((f"{rule}, sabre profile", sessions(rule, 100_000, "sabre")) for rule in ("bola", "throughput")),
        ("a user's copy of throughput", sessions(own_rule, 100_000, "sabre")),
        *((f"{rule}, dashjs profile", sessions(rule, 100_000)) for rule in ("bola", "throughput")),
        *(
            (f"{rule}, {profile}, twins quitting", sessions(rule, 250_000, profile, "twins"))
            for profile in ("sabre", "dashjs")
            for rule in ("bola", "throughput")
        ),
        *(
            (f"{name}, twins quitting", sessions(name, 100_000, name, "twins"))
            for name in ("hlsjs", "shaka", "exoplayer")
        ),
        *((rule, sessions(rule, 40_000)) for rule in ("l2a", "lolp")),
        *(
            (f"dashjs-{rule}", sessions(f"dashjs-{rule}", 40_000))
            for rule in ("throughput", "bola", "dynamic", "l2a", "lolp")
        ),
        ("dashjs, with abandonment", sessions("dashjs", 20_000)),
        ("robust-mpc", sessions("robust-mpc", 1000, "pensieve")),
        ("full loop, lru", service("lru")),
        ("full loop, predicted", service("predicted")),
        (
            "full loop, 5,000 viewers at once",
            service("lru", days=0.05, views_per_day=4.5e6, daily_swing=0),
        ),
    ]


def segments_per_second(scenario: dict[str, Any]) -> float:
    before_s = time.process_time()
    segments = twin.run(scenario, jobs=1).summary["segments"].sum()
    return float(segments) / (time.process_time() - before_s)


def main() -> None:
    logging.getLogger("twin").setLevel(logging.ERROR)
    print("Sessions play", "Sabre's traces and video." if ABR_DATA.is_dir() else "synthetic traces and sizes.")
    print(f"{'':36}{'M segments/s':>14}{'yardsticks':>12}")
    for name, scenario in cases():
        if all(word in name for word in sys.argv[1:]):
            segments_per_second(scenario)  # compiles
            timings = [(segments_per_second(scenario), events_per_second()) for _ in range(REPEATS)]
            rate, yardstick = map(max, zip(*timings, strict=True))
            print(f"{name:36}{rate / 1e6:14.2f}{rate / yardstick:12.2f}", flush=True)


if __name__ == "__main__":
    main()

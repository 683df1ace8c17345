"""Sampled runs beside full ones; and with the argument `large`, the time and memory of five million live viewers."""

import logging
import resource
import sys
import time
from typing import Any

import twin

METRICS = ("edge_peak_mbps", "origin_gb", "byte_hit_ratio", "stall_ratio", "engagement")
ALL = 10**9


def service(demand: dict[str, Any], **cdn: Any) -> dict[str, Any]:
    return {
        "record": "summary",
        "player": {"profile": "hlsjs"},
        "video": {"segment_s": 4},
        "demand": demand,
        "cdn": cdn,
    }


def event(kind: str, hours: float, views: int = 100_000) -> dict[str, Any]:
    return {"days": 1, "warmup_days": 0.75, "events": [{"kind": kind, "day": 0.8, "hours": hours, "views": views}]}


CASES = {  # with the size of the sample; None is the default
    "live": (service(event("live", 2), edges=8), None),
    "live on full edges": (service(event("live", 2), edges=8, edge_mbps=20_000), None),
    "premiere": (service(event("premiere", 0.1), edges=8), 10_000),
    "catalogue": (service({"days": 1, "videos": 50_000, "uploads_per_day": 500, "views_per_day": 1e6}), 100_000),
}


def compare(name: str) -> None:
    scenario, sample = CASES[name]
    full, sampled = (twin.run(scenario, {"demand.sample": size}).summary.row(0, named=True) for size in (ALL, sample))
    print(f"{name}: {sampled['segments'] / full['segments']:.0%} of the segments are played")
    for metric in METRICS:
        intervals = (
            f"{row[metric]:.5g} ({row[f'{metric}_low']:.5g} to {row[f'{metric}_high']:.5g})" for row in (full, sampled)
        )
        print(
            f"  {metric:16}{sampled[metric] / full[metric] - 1:+8.2%}   full {', sampled '.join(intervals)}", flush=True
        )


def large() -> None:
    final = {"demand": event("live", 2, 5_000_000), "cdn": {"edges": 30}}
    for name, keys in {"defaults": {}, "full edges": {"cdn.edge_mbps": 300_000}}.items():
        for model in ("twins", "none"):
            before_s = time.process_time()
            twin.run(final, keys | {"viewers.model": model})
            gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print(
                f"{name}, viewers {model}: {time.process_time() - before_s:.0f} CPU-s, {gigabytes:.2f} GB", flush=True
            )


if __name__ == "__main__":
    logging.getLogger("twin").setLevel(logging.ERROR)
    if sys.argv[1:] == ["large"]:
        large()
    else:
        for case in sys.argv[1:] or CASES:
            compare(case)

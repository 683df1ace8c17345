"""`twin fit service` against the truth of a synthetic service: `python -m benchmarks.service [SEED...]`, or `speed`."""

import logging
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

import twin
from benchmarks.made_up_service import DAY_S, LADDER_KBPS, Service, as_log, write_cloudfront, write_nginx

LARGE = Service(views_per_day=40_000, titles=3000, edge_gb=60)  # about ten million requests


def what_ifs(service: Service) -> dict[str, tuple[Service, dict[str, Any]]]:
    """Each change, as the service makes it and as the twin is asked it."""
    edge_gb = service.edge_gb
    return {
        "as logged": (service, {}),
        "edges doubled": (replace(service, edge_gb=2 * edge_gb), {"cdn.capacity": f"{2 * edge_gb}GB"}),
        "a shield": (replace(service, shield_gb=4 * edge_gb), {"cdn.shield.capacity": f"{4 * edge_gb}GB"}),
        "no top rung": (replace(service, rungs=len(LADDER_KBPS) - 1), {"video.max_kbps": 4000}),
        "demand doubled": (replace(service, views_per_day=2 * service.views_per_day), {"demand.scale": 2}),
    }


def errors(service: Service, scenario: Path, names: tuple[str, ...] = ()) -> dict[str, tuple[float, float]]:
    """For each what-if, the twin's error in the byte hit ratio, and its relative error in origin traffic."""
    found = {}
    for name, (changed, keys) in what_ifs(service).items():
        if name in (names or name):
            scored = changed.requests().filter(pl.col("began_s") > service.days * DAY_S / 2)
            asked, hit, origin = scored.select(
                asked=pl.sum("bytes"), **{each: pl.col("bytes").dot(each) for each in ("hit", "from_origin")}
            ).row(0)
            ours = twin.run(scenario, keys | {"replications": 2, "record": "summary"}, out=False).summary.row(
                0, named=True
            )
            found[name] = ours["byte_hit_ratio"] - hit / asked, 1e9 * ours["origin_gb"] / origin - 1
    return found


def accuracy(folder: Path, seed: int) -> None:
    service = Service(views_per_day=6000, titles=800, edge_gb=15, seed=seed)
    write_cloudfront(as_log(service.requests()), folder / "access.log")
    fitted = twin.fit.service(folder / "access.log", out=folder / str(seed))
    print(f"Seed {seed}: {fitted.found['edges']}. {' '.join(fitted.answer)}")
    for name, (hit, origin) in errors(service, folder / str(seed) / "scenario.yaml").items():
        print(f"  {name:16}hit ratio {100 * hit:+.1f} points, origin traffic {origin:+.1%}", flush=True)


def speed(folder: Path) -> None:
    log = as_log(LARGE.requests())
    for write in (write_cloudfront, write_nginx):
        write(log, folder / "access.log")
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = ["-m", "twin", "fit", "service", str(folder / "access.log"), "--out", str(folder / write.__name__)]
        peak = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        peak += (
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"  # from a small process, which lends it none
        )
        peak_kb = int(subprocess.check_output([sys.executable, "-c", peak, sys.executable, *command]))
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(
            f"{write.__name__.removeprefix('write_')}: {len(log):,} requests, {cpu_s:.0f} CPU-s, {peak_kb / 1e6:.2f} GB"
        )


if __name__ == "__main__":
    logging.getLogger("twin").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        for word in sys.argv[1:] or ["1", "2", "3"]:
            speed(Path(scratch)) if word == "speed" else accuracy(Path(scratch), int(word))

"""Every command and its Python call, on synthetic inputs of a usual size and of ten times that, in CPU seconds.

`emulate` and `train` are left out, since they take as long as they are given.
"""

import logging
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import twin
from benchmarks import player_logs, releases
from benchmarks.made_up_service import Service, as_log, write_cloudfront
from benchmarks.yardstick import events_per_second
from simulator.units import DAY_S

START_S = 1_700_006_400
TWIN = ("-m", "twin")
Case = tuple[str, Callable[[], object]]  # a command line, and the same in Python


def write_inputs(scale: int) -> None:
    random = np.random.default_rng(scale)
    Path("traces").mkdir()
    for index in range(100 * scale):
        trace = pl.DataFrame({"time_s": range(300), "mbps": random.lognormal(1, 0.6, 300).round(3)})
        trace.write_csv(f"traces/{index}.csv")
    Path("s.yaml").write_text(f"sessions: {2000 * scale}\nnetwork: {{traces: [traces]}}\n")
    Path("tuned.yaml").write_text(
        f"sessions: {200 * scale}\ntune: {{ranges: {{player.buffer_s: {{min: 8, max: 30}}}}, trials: 20}}\n"
    )
    for count, name, column, values in (
        (200_000 * scale, "requests", "object", lambda count: random.zipf(1.2, count) % 10**6),
        (20_000 * scale, "uploads", "tags", lambda count: random.choice(["music", "games", "news"], count)),
    ):
        times_s = np.sort(START_S + random.integers(120 * DAY_S, size=count))
        pl.DataFrame({"time": times_s, column: values(count)}).write_csv(f"{name}.csv")
    video, day = np.divmod(np.arange(100 * scale * 90), 90)
    views = random.poisson(random.lognormal(6, 1, 100 * scale)[video] / (1 + day) ** 0.7)
    pl.DataFrame({"video": video, "day": day, "views": views}).write_csv("views.csv")
    titles = releases.catalogue(1000 * scale).sort("release")
    titles.with_columns(pl.when(pl.int_range(pl.len()) < 0.9 * len(titles)).then("views")).write_csv("releases.csv")
    player_logs.write(Path("engagement.csv"), 50_000 * scale)
    write_cloudfront(as_log(Service(views_per_day=500 * scale).requests()), Path("access.log"))
    Path("shipped.yaml").write_text("network: {traces: [traces]}\nplayer: {profile: hlsjs}\n")


def cases() -> Iterator[Case]:
    yield "traces traces", partial(twin.describe_traces, "traces")
    yield "check s.yaml", partial(twin.check, "s.yaml")
    yield "run s.yaml --out out", lambda: twin.run("s.yaml", out=tempfile.mkdtemp(dir="."))
    for rule in ("bola", "throughput"):
        twin.run("s.yaml", {"player.abr": rule}, out=rule)
    yield "compare bola throughput", partial(twin.compare, "bola", "throughput")
    yield "explain bola --session 7 --out out", partial(twin.explain, "bola", session=7)
    yield "export shipped.yaml", partial(twin.export, "shipped.yaml")
    yield "fit service access.log --out out", partial(twin.fit, "service", "access.log", out="service", replace=True)
    yield "backtest network access.log", partial(twin.backtest, "network", "access.log")
    yield "cache --curve --policy lru requests.csv", partial(twin.cache, "requests.csv", "lru", curve=True)
    yield "tune tuned.yaml --out out", partial(twin.tune, "tuned.yaml")
    yield "cache requests.csv", partial(twin.cache, "requests.csv")
    for kind in ("engagement", "uploads", "views", "releases"):
        yield f"fit {kind} {kind}.csv --out out", partial(twin.fit, kind, f"{kind}.csv", out=kind, replace=True)
        yield f"backtest {kind} {kind}.csv", partial(twin.backtest, kind, f"{kind}.csv")
        if kind != "engagement":
            yield f"forecast {kind} {kind}.csv --out out", partial(twin.forecast, kind, f"{kind}.csv")


def process_s(*arguments: str) -> float:
    """An argument `out` stands for a new folder, so that nothing is reused."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        given = [f"{folder}/out" if argument == "out" else argument for argument in arguments]
        subprocess.run([sys.executable, *given], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def call_s(call: Callable[[], object]) -> float:
    before_s = time.process_time()
    call()
    return time.process_time() - before_s


def start_up() -> None:
    Path("twenty.yaml").write_text("sessions: 20\nnetwork: {traces: [twenty]}\nplayer: {abr: bola}\n")
    Path("twenty").mkdir()
    for index in range(20):
        Path(f"twenty/{index}.csv").write_bytes(Path(f"traces/{index}.csv").read_bytes())
    print(f"{'':28}{'CPU-s':>8}{'of the import':>15}")
    for command in ("--help", "list", "check twenty.yaml", "run twenty.yaml --out out"):
        timings = [
            (process_s(*TWIN, *command.split()), process_s("-c", "import numba, xgboost, polars")) for _ in range(3)
        ]
        ours_s, import_s = map(min, zip(*timings, strict=True))
        print(f"{command:28}{ours_s:8.2f}{ours_s / import_s:15.2f}", flush=True)


def main(words: list[str]) -> None:
    logging.getLogger("twin").setLevel(logging.ERROR)
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(scale)
            if scale == 1:
                start_up()
            print(f"\n{f'{scale} times the usual size':28}{'command':>8}{'Python':>8}{'yardstick, M/s':>16}")
            for command, call in cases():
                if all(word in command for word in words):
                    if scale == 1:
                        call()  # imports and compiles
                    name = " ".join(word for word in command.split()[:2] if "." not in word and word != "bola")
                    times = f"{process_s(*TWIN, *command.split()):8.2f}{call_s(call):8.2f}"
                    print(f"{name:28}{times}{events_per_second() / 1e6:16.2f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

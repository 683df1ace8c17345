"""The simulator against real players on real traces: `python -m benchmarks.emulation DATA OUT [STUDY]...`.

DATA is the folder of outside data. All the studies take about an hour on two idle cores. Of one that OUT holds
already, only the table is printed.
"""

import logging
import sys
from pathlib import Path
from typing import Any

import numpy as np

import twin
from twin.inputs.traces import find_traces
from twin.report.emulation import error_table, ranking_answer

TRACES, DURATION_S = 20, 60
SLOWEST_KBPS, FASTEST_KBPS = 600, 3000
CHANGED: dict[str, dict[str, Any]] = {
    "hlsjs": {"buffer_s": 12, "first_kbps": 1400, "abr": {"safety": 0.8, "up_safety": 0.6}},
    "shaka": {"buffer_s": 25, "start_buffer_s": 3, "first_kbps": 400, "abr": {"safety": 0.8, "interval_s": 4}},
    "dashjs": {"buffer_s": 12, "first_kbps": 400, "abr": {"safety": 0.7}},
}
BITRATE, FROM_LOGS = "mean_bitrate_kbps", "from-logs"  # that study follows `players`
STARTS_S = {"players": 120}  # the first minutes of these traces served to find faults in the on-demand models
STUDIES: dict[str, dict[str, Any]] = {
    "players": {
        "sweep": {
            "player": {name: {"profile": name} for name in CHANGED}
            | {f"{name}-changed": {"profile": name, **keys} for name, keys in CHANGED.items()}
        }
    },
    "low-latency": {"live": {"catch_up": "lolp"}, "player": {"abr": "dashjs-lolp"}},
    "live": {"live": {}, "sweep": {"player.profile": ["hlsjs", "shaka"]}},
    "dashjs-rules": {
        "sweep": {"player.abr": [f"dashjs-{name}" for name in ("throughput", "bola", "dynamic", "l2a", "lolp")]}
    },
}


def varied_traces(folder: Path, start_s: float) -> list[Path]:
    """Of the traces whose minute from `start_s` lies within the ladder, those that vary most in it."""
    variation = {}
    for file in find_traces(str(folder), Path(), None, None):
        if file.trace.length_s < start_s + 2 * DURATION_S * bool(start_s):
            continue
        seconds = np.searchsorted(file.trace.duration_s.cumsum(), start_s + np.arange(DURATION_S))
        kbps = file.trace.kbps[seconds]
        if file.path and SLOWEST_KBPS < kbps.mean() < FASTEST_KBPS:
            variation[file.path] = kbps.std() / kbps.mean()
    return sorted(variation, key=lambda path: -variation[path])[:TRACES]


def from_logs(out: Path) -> None:
    """Fit a twin to the server's log of a real player alone, and predict its playbacks under the changed settings."""
    real = twin.load(out / "players")
    for name in ("hlsjs", "dashjs"):
        log, folder = out / f"{name}-access.csv", out / f"{name}-twin"
        if not log.exists():
            keys = {block: real.scenario[block] for block in ("sessions", "video", "network", "viewers")}
            twin.emulate(keys, {"player.profile": name}, sample=TRACES, repeats=1, out=False, jobs=14, access_log=log)
        fitted = twin.fit.service(log, out=folder, replace=True)
        predicted = twin.run(folder / "scenario.yaml", {"player": CHANGED[name]}, out=False).summary
        before, after = (real.summary.filter(variant=each)[BITRATE].item() for each in (name, f"{name}-changed"))
        print(f"{name}: found {fitted.found['player']}. {' '.join(fitted.answer)}")
        print(
            f"  From {before:.0f} kbit/s, the change gives {after:.0f}, and the twin says "
            f"{predicted[BITRATE].item():.0f}."
        )


def main(data: Path, out: Path, names: list[str]) -> None:
    common = {
        "sessions": "each-trace",
        "video": {"files": [data / "abr/videos/sabre/bbb.json"], "duration_s": DURATION_S},
        "viewers": {"model": "none"},
    }
    for name in (name for name in names if name != FROM_LOGS):
        if not (out / name).exists():
            start_s = STARTS_S.get(name, 0)
            network = {"traces": varied_traces(data / "abr/traces/norway_hsdpa_raw", start_s), "start_s": start_s}
            twin.emulate(common | {"network": network} | STUDIES[name], sample=TRACES, out=out / name, jobs=14)
        result = twin.load(out / name)
        emulation = result.about["emulation"]
        table = error_table(emulation["errors"])
        print(f"\n{name}")
        for row in (table.headers, ["---"] * len(table.headers), *table.rows):
            print("|", " | ".join(row), "|")
        print(*result.notes, *ranking_answer(result), sep="\n")
        print(*(pair for pair in emulation["ranking"] if not pair["held"]), sep="\n", flush=True)
    if FROM_LOGS in names:
        from_logs(out)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute(), sys.argv[3:] or [*STUDIES, FROM_LOGS])

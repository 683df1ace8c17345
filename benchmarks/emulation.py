"""The simulator against the real dash.js on real traces: `python -m benchmarks.emulation DATA OUT`.

DATA is the folder of outside data. The playbacks take about twenty minutes on two idle cores. If OUT holds them
already, only the table is printed.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import polars as pl

import twin
from twin.emulation.fidelity import errors, gaps
from twin.inputs.traces import find_traces
from twin.report.emulation import error_table, ranking_answer

SINGLE_RULES = [f"dashjs-{name}" for name in ("throughput", "bola", "dynamic", "l2a", "lolp")]
TRACES, DURATION_S = 20, 60
SLOWEST_KBPS, FASTEST_KBPS = 600, 3000


def varied_traces(folder: Path) -> list[Path]:
    """Of the traces whose opening lies within the ladder, those that vary most in it."""
    variation = {}
    for file in find_traces(str(folder), Path(), None, None):
        seconds = np.searchsorted(file.trace.duration_s.cumsum(), np.arange(DURATION_S))
        kbps = file.trace.kbps[seconds]
        if file.path and SLOWEST_KBPS < kbps.mean() < FASTEST_KBPS:
            variation[file.path] = kbps.std() / kbps.mean()
    return sorted(variation, key=lambda path: -variation[path])[:TRACES]


def main(data: Path, out: Path) -> None:
    scenario = {
        "sessions": "each-trace",
        "video": {"files": [data / "abr/videos/sabre/bbb.json"], "duration_s": DURATION_S},
        "network": {"traces": varied_traces(data / "abr/traces/norway_hsdpa_raw")},
        "viewers": {"model": "none"},
        "sweep": {"player.abr": [*SINGLE_RULES, "dashjs"]},
    }
    result = twin.load(out) if out.exists() else twin.emulate(scenario, sample=TRACES, out=out, jobs=14)
    emulation = result.about["emulation"]
    singles = errors("single rules", [row for row in emulation["sessions"] if row["variant"] in SINGLE_RULES])
    table = error_table(emulation["errors"] + singles)
    for row in (table.headers, ["---"] * len(table.headers), *table.rows):
        print("|", " | ".join(row), "|")
    for name, variants in {"single rules": SINGLE_RULES, "dashjs": ["dashjs"]}.items():
        rows = [row for row in emulation["sessions"] if row["variant"] in variants]
        error = pl.DataFrame(gaps(row["simulated"], real) for row in rows for real in row["real"])
        spread = pl.DataFrame(gaps(*row["real"]) for row in rows)
        for key in error.columns:
            print(f"{name}, mean {key}: {error[key].to_numpy().mean():.3f} ({spread[key].to_numpy().mean():.3f})")
    print(*result.notes, *ranking_answer(result), sep="\n")
    print(*(pair for pair in emulation["ranking"] if not pair["held"]), sep="\n")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))

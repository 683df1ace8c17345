"""Small scenarios and files that several test modules use."""

from pathlib import Path

import twin
from twin.inputs.dialect import Stated
from twin.inputs.sheets import open_sheet
from twin.inputs.tables import read_table, read_tables
from twin.inputs.traces import read_traces

SERVICE = {
    "replications": 5,
    "video": {"duration_s": 60},
    "player": {"abr": "throughput"},
    "viewers": {"model": "population"},
    "demand": {"days": 1, "videos": 60, "uploads_per_day": 5, "views_per_day": 1500},
    "cdn": {"edges": 2},
}


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_trace(rows, name="trace.csv"):
    return write(name, "duration_s,bandwidth_kbps,rtt_ms\n" + "".join(f"{d},{k},{r}\n" for d, k, r in rows))


def play(rows, **keys):
    """One playback of a constant-bitrate video on a bare player. Keys are dotted with `__`."""
    scenario = {
        "sessions": "each-trace",
        "video": {"duration_s": 20, "variation": 0},
        "network": {"traces": [write_trace(rows)]},
        "player": {"profile": "sabre"},
        "record": "segments",
    }
    return twin.run(scenario, {key.replace("__", "."): value for key, value in keys.items()})


def serve(views, kbps=8000, days=None, **keys):
    """Views (time, video, site) through a CDN, on a steady link. A video is 5 segments of 1 Mbit; no miss waits."""
    write("views.csv", "time,video,site\n" + "".join(f"{time},{video},{site}\n" for time, video, site in views))
    scenario = {
        "replications": 1,
        "record": "segments",
        "video": {"duration_s": 10, "variation": 0, "ladder_kbps": [500]},
        "network": {"traces": [write_trace([(1000, kbps, 0)])]},
        "player": {"profile": "sabre", "abr": "fixed"},
        "demand": {"log": "views.csv", "warmup_days": 0, "days": days},
        "cdn": {"capacity": "1GB", "miss_rtt_ms": 0, "miss_mbps": 1e9},
    }
    return twin.run(scenario, {key.replace("__", "."): value for key, value in keys.items()})


def verdicts(result, metric):
    return dict(result.comparison.filter(metric=metric).select("variant", "verdict").rows())


def read_trace(path, format=None, columns=None, dialect=None):
    """The one trace of a file."""
    (file,) = read_traces(path, format, Stated.of(columns, dialect))
    return file


def table_of(path, spellings, required=(), columns=None, dialect=None):
    return read_table(open_sheet(Path(path), Stated.of(columns, dialect)), spellings, required)


def pieces_of(path, spellings, required=()):
    return list(read_tables(open_sheet(Path(path), Stated(), whole=False), spellings, required))

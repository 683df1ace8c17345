"""`twin.write_access_log`: a run's requests as nginx would log them, to try `twin cache` and `twin fit service` on."""

from pathlib import Path

import polars as pl

from simulator.errors import TwinError
from twin.experiment.results.result import Result
from twin.inputs.requests.lines import SYNTHETIC_AGENT
from twin.saved.folders import new_file

FIRST_TIME_S = 1_704_067_200  # 2024-01-01
LINE = '192.0.2.1 - - [{} +0000] "GET /synthetic/{}/{}/{}.m4s?session={} HTTP/1.1" 200 {} "-" "{}" rt={}{}'


def write_access_log(result: Result, path: str | Path) -> None:
    """The finished downloads of the first variant and replication, at all edges, in the combined format."""
    path = Path(path)
    if "segments" not in result.tables:
        raise TwinError("This run kept no requests. Run it again with `record: segments`.")
    first = {"variant": result.summary["variant"][0], "replication": 0}
    sessions = result.tables["sessions"].filter(**first).select("session", "video", "start_s", "^edge$")
    downloads = result.tables["segments"].filter(**first, outcome="ok").join(sessions, on="session")
    time_s = FIRST_TIME_S + pl.col("start_s") + pl.col("request_s")
    stamp = pl.from_epoch((1000 * time_s).cast(pl.Int64), "ms").dt.strftime("%d/%b/%Y:%H:%M:%S%.3f")
    took_s = (pl.col("end_s") - pl.col("request_s")).round(3)
    status = pl.when("cache_hit").then(pl.lit("HIT")).otherwise(pl.lit("MISS"))
    at_edge = pl.format(" {} pop=edge{}", status, "edge") if "edge" in sessions.collect_schema() else pl.lit("")
    lines = downloads.sort(time_s, "session").select(
        pl.format(LINE, stamp, "video", "rung", "segment", "session", "bytes", pl.lit(SYNTHETIC_AGENT), took_s, at_edge)
    )
    with new_file(path) as scratch:
        lines.sink_csv(
            scratch,
            include_header=False,
            quote_style="never",
            compression="gzip" if path.suffix.lower() == ".gz" else "uncompressed",
        )

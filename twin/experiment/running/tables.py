"""A row for each session, and for each request, from the engine's records."""

import numpy as np
import polars as pl

from simulator.arrays import Floats, Records
from simulator.encoding import BYTES_PER_KBIT
from simulator.journal import OUTCOMES, Journal
from simulator.qoe import REWARD_S
from twin.engagement.segments import SEGMENTS, segment_of
from twin.experiment.judging.metrics import METRICS
from twin.experiment.world.audience import Audience
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import Played
from twin.experiment.world.timeline import timeline_rows


def tables_of(
    setup: Setup, audience: Audience, played: Played, sums: dict[str, Floats], journal: Journal
) -> dict[str, pl.DataFrame]:
    """Those that the scenario's `record` asks for."""
    tables, plans = {}, played.plans
    if setup.scenario.record != "summary":
        tables["sessions"] = _session_rows(setup, played, sums)
        if audience.behaviour.quits:
            kinds = pl.Series("viewer_segment", SEGMENTS).gather(segment_of(audience.sensitivities)[plans["viewer"]])
            tables["sessions"] = tables["sessions"].with_columns(kinds)
    if setup.scenario.record == "segments":
        tables |= {
            "segments": _request_rows(setup, plans, journal.requests),
            "timeline": timeline_rows(journal.stretches),
        }
    return tables


def _session_rows(setup: Setup, played: Played, sums: dict[str, Floats]) -> pl.DataFrame:
    scenario, plans = setup.scenario, played.plans

    def ratio(numerator: Floats, denominator: Floats) -> pl.Series:
        return pl.Series(numerator / np.where(denominator > 0, denominator, np.nan), nan_to_null=True)

    columns: dict[str, object] = {
        "session": plans["session"],
        "viewer": plans["viewer"],
        "video": plans["video"],
        "trace": pl.Series(setup.networks.names).gather(plans["network"]),
        "start_s": plans["start_s"],
        **{name: sums[name] for name in ("startup_s", "stall_s", "stall_count")},
        "mean_bitrate_kbps": ratio(sums["played_kbit"], sums["played_s"]),
        **{name: sums[name] for name in ("switches", "played_s", "watch_share")},
        "qoe_lin": ratio(REWARD_S * sums["reward_lin"], sums["played_s"]),
        "qoe_log": ratio(REWARD_S * sums["reward_log"], sums["played_s"]),
        "bytes": sums["bytes"].astype(np.int64),
        **{name: played.outcomes[name] for name in ("wall_s", "abandoned", "quit")},
        "throughput_kbps": ratio(sums["bytes"] / BYTES_PER_KBIT, sums["transfer_s"]),
        "offset_s": plans["offset_s"],
        **{name: setup.catalogue.titles[name][plans["title"]] for name in ("duration_s", "segment_s")},
    }
    for name in ("vmaf", "latency_s", "fairness"):
        if (metric := METRICS[name]).applies(setup):
            columns[name] = ratio(sums[metric.numerator], sums[metric.denominator])
    if setup.demand and len(names := setup.demand.video_ids):  # a premiere or a drawn upload has none
        columns["video_id"] = names.extend_constant(None, int(plans["video"].max(initial=0)) + 1).gather(plans["video"])
    if scenario.video.files:
        columns["video_file"] = pl.Series(setup.catalogue.names).gather(plans["title"])
    if scenario.viewers.devices:
        columns["device"] = pl.Series(list(scenario.viewers.devices)).gather(plans["device"])
    if scenario.viewers.seeks_per_minute:
        columns["seek_wait_s"] = sums["seek_wait_s"]
    if scenario.cdn:
        columns |= {"edge": plans["edge"], "origin_bytes": sums["origin_bytes"].astype(np.int64)}
        columns |= {name: sums[name] for name in ("errors", "failed")}
        if setup.demand and setup.demand.sites:
            columns["site"] = pl.Series(setup.demand.sites).gather(plans["edge"])
    if setup.demand and setup.demand.is_sampled:
        columns["stands_for"] = plans["viewers"]
    return pl.DataFrame(columns)


def _request_rows(setup: Setup, plans: Records, requests: Records) -> pl.DataFrame:
    rows = pl.from_numpy(requests).with_columns(
        pl.col("request_buffer_s", "estimate_kbps").fill_nan(None),
        pl.col("segment", "rung", "bytes").cast(pl.Int64),
        outcome=pl.Series(OUTCOMES).gather(requests["outcome"].astype(np.int64)),
        cache_hit=pl.col("cache_hit") if setup.scenario.cdn else pl.lit(None, pl.Boolean),
    )
    return _with_looks(setup, plans, rows.sort("session", maintain_order=True))


def _with_looks(setup: Setup, plans: Records, requests: pl.DataFrame) -> pl.DataFrame:
    """The requests with the resolution and the codec of each request's rung, where they are known."""
    catalogue = setup.catalogue
    looks = [
        (shape, index, rung.resolution, rung.codec)
        for shape, ladder in enumerate(catalogue.ladders)
        for index, rung in enumerate(ladder)
    ]
    if not any(resolution or codec for *_, resolution, codec in looks):
        return requests
    schema = {"shape": pl.Int64, "rung": pl.Int64, "resolution": pl.String, "codec": pl.String}
    shapes = pl.DataFrame({"session": plans["session"], "shape": catalogue.shapes[plans["title"]]})
    requests = requests.join(shapes, "session", "left", maintain_order="left")
    rungs = pl.DataFrame(looks, schema, orient="row")
    return requests.join(rungs, ["shape", "rung"], "left", maintain_order="left").drop("shape")

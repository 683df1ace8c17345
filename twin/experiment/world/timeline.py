"""What the engine showed on screen, in the form of a player log."""

import numpy as np
import polars as pl

from simulator.arrays import Floats, Records
from simulator.encoding import BYTES_PER_KBIT
from simulator.screen import INSTANT_S
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import Played
from twin.inputs.logs.log import EVENTS, STATE, VIEWS, Batch, conform


def watch_shares(setup: Setup, played: Played) -> Floats:
    """How far each view got, as in a player log. Live, it is what was seen: a jump to the live edge is content lost."""
    plans, outcomes, is_live = played.plans, played.outcomes, setup.is_live(played.plans)
    length_s = setup.catalogue.titles["duration_s"][plans["title"]] - plans["join_s"] * is_live
    reached_s = np.where(is_live, outcomes["played_s"], outcomes["furthest_s"])
    return np.where(reached_s > length_s - INSTANT_S, 1.0, reached_s / length_s)


def timeline_rows(stretches: Records) -> pl.DataFrame:
    """Sessions that share a CDN are logged in turns, so their stretches are gathered and joined up."""
    rows = pl.from_numpy(stretches).filter(pl.col("duration_s") > 0).sort("session", maintain_order=True)
    return (
        rows.group_by(run=pl.struct("session", "state", "kbps", "jumps").rle_id(), maintain_order=True)
        .agg(pl.first("session", "state"), pl.sum("duration_s"), pl.first("position_s", "kbps", "picture_kbps"))
        .drop("run")
        .with_columns(
            pl.col("state").replace_strict(dict(enumerate(STATE.categories)), return_dtype=pl.String),
            pl.col("kbps", "picture_kbps").replace(0.0, None),
        )
    )


def as_log(setup: Setup, played: Played, stretches: Records, first_view: int = 0) -> Batch:
    """Views are numbered from `first_view`."""
    plans, outcomes = played.plans, played.outcomes
    duration_s = setup.catalogue.titles["duration_s"][plans["title"]]
    views = pl.DataFrame(
        {
            "view": first_view + np.arange(len(plans)),
            "duration_s": duration_s,
            "watch_share": watch_shares(setup, played),
            **{name: plans[name] for name in ("viewer", "video")},
            **{name: outcomes[name] for name in ("startup_s", "played_s", "stall_s", "stall_count")},
        }
    ).with_columns(
        ending=pl.Series(["finished", "quit"]).gather(outcomes["quit"].astype(np.int64)),
        mean_bitrate_kbps=(pl.Series(outcomes["played_kbit"]) / pl.col("played_s")).fill_nan(None),
        throughput_kbps=(pl.Series(outcomes["bytes"]) / BYTES_PER_KBIT / pl.Series(outcomes["transfer_s"])).fill_nan(
            None
        ),
        viewer=pl.col("viewer").cast(pl.String).str.zfill(5),  # so that names sort as their numbers do
    )
    shift = first_view - (int(plans["session"][0]) if len(plans) else 0)
    events = timeline_rows(stretches).with_columns(view=pl.col("session") + shift).drop("session")
    return Batch(conform(views, VIEWS), conform(events, EVENTS))

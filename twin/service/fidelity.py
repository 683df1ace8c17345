"""Logged against simulated figures. Both come from frames with a row a view, so one formula serves each."""

from typing import Any

import numpy as np
import polars as pl

from simulator.encoding import BYTES_PER_KBIT
from twin.experiment.running.study import Study
from twin.experiment.world.simulate import pieces, simulate
from twin.experiment.world.timeline import watch_shares

HELD_OUT = 0.3  # the last share of a log's views, which the fit does not see
BATCHES = 20
ASKED = pl.sum("asked_bytes")
# Each figure, and the share of it and the amount by which the twin may be off, whichever is more
FIGURES: dict[str, tuple[pl.Expr, float, float]] = {
    "startup_s": (pl.mean("startup_s"), 0.25, 0.5),
    "stall_ratio": (pl.sum("stall_s") / (pl.sum("stall_s") + pl.sum("played_s")), 0.3, 0.0025),
    "mean_bitrate_kbps": (pl.sum("kbit") / pl.sum("played_s"), 0.075, 0),
    "engagement": (pl.mean("watch_share"), 0.1, 0.02),
    "delivered_gb": (pl.sum("bytes") / 1e9, 0.1, 0),
    "byte_hit_ratio": (pl.sum("hit_bytes") / ASKED, 0, 0.02),
    "origin_gb": ((ASKED - pl.sum("hit_bytes")) / 1e9, 0.1, 0),
}
TABLE: dict[str, Any] = {
    **dict.fromkeys(("metric", "site"), pl.String),
    **dict.fromkeys(("logged", "simulated", "tolerance"), pl.Float64),
}
SUMMED = ("bytes", "asked_bytes", "hit_bytes")


def is_held_out(*groups: str) -> pl.Expr:
    """The last views of each group, in a frame that is in order of time. A lone view is the fit's."""
    place, count = pl.int_range(pl.len()), pl.len()
    return (place >= ((1 - HELD_OUT) * count).floor().clip(1)).over(*groups)


def simulated_views(study: Study, replications: int = 1) -> pl.DataFrame:
    """The views of a study's one variant. Over several replications, the bytes of each count for their share."""
    (setup,), (audience,), frames = study.setups, study.audiences, []
    world = setup.world(audience.behaviour, audience.sensitivities)
    for piece in (piece for piece in pieces(setup) if piece.replication < replications):
        played, _ = simulate(setup, world, audience.activity, piece)
        outcomes = played.outcomes
        columns = {
            "view": played.plans["session"],
            "network": played.plans["network"],
            **{name: outcomes[name] for name in ("startup_s", "stall_s", "played_s", "switches", "bytes")},
            "kbit": outcomes["played_kbit"],
            "watch_share": watch_shares(setup, played),
            "throughput_kbps": outcomes["bytes"] / BYTES_PER_KBIT / outcomes["transfer_s"].clip(1e-6),
        }
        if played.cdn:
            columns |= {
                "hit_bytes": outcomes["source_bytes"][:, 0],
                "asked_bytes": outcomes["source_bytes"].sum(axis=1),
            }
        frames.append(pl.DataFrame({name: np.ascontiguousarray(values) for name, values in columns.items()}))
    views = pl.concat(frames)
    return views.with_columns(pl.col(name) / replications for name in SUMMED if name in views)


def fidelity_table(logged: pl.DataFrame, simulated: pl.DataFrame, *, by_chance: bool) -> pl.DataFrame:
    """A row for each figure that the twin has: for the service, and then for each `site` if there are several.

    A column that is null in `logged` gives figures that are unchecked. If the twin's viewers or networks are drawn
    `by_chance`, the logged figure's own luck adds to the tolerance.
    """
    sites = sorted(logged["site"].unique()) if "site" in logged else []
    rows = []
    for site in [None, *sites] if len(sites) > 1 else [None]:
        ours, theirs = (each.filter(site=site) if site else each for each in (simulated, logged))
        for name, (figure, share, amount) in FIGURES.items():
            if set(columns := figure.meta.root_names()) <= {*ours.columns} & {*theirs.columns}:
                is_shown = all(theirs[column].count() for column in columns)
                value, own = (_value(each, figure) for each in (theirs, ours))
                tolerance = max(share * (value or 0), amount, 2 * _error(theirs, name) if by_chance else 0)
                if name == "origin_gb":  # a small rest cannot be held closer than the hit ratio is
                    tolerance = max(tolerance, FIGURES["byte_hit_ratio"][2] * theirs.select(ASKED).item() / 1e9)
                rows.append((name, site, value if is_shown else None, own, tolerance))
    return pl.DataFrame(rows, TABLE, orient="row")


def doubting(table: pl.DataFrame, doubt: str | None, *figures: str) -> pl.DataFrame:
    """The table with a reason why a match of these figures proves too little, if there is one."""
    return table.with_columns(doubt=pl.when(pl.col("metric").is_in(figures)).then(pl.lit(doubt))) if doubt else table


def as_keys(table: pl.DataFrame) -> dict[str, Any]:
    """The scenario's `fidelity` block."""
    rows = table.filter(pl.col("site").is_null()).with_columns(pl.col(pl.Float64).round_sig_figs(4))
    figures = {row.pop("metric"): row for row in rows.drop("site").to_dicts()}
    return {name: {key: row[key] for key in row if key != "doubt" or row[key]} for name, row in figures.items()}


def _value(views: pl.DataFrame, figure: pl.Expr) -> float | None:
    value: float | None = views.select(figure.fill_nan(None)).item() if len(views) else None
    return value


def _error(views: pl.DataFrame, name: str) -> float:
    """The standard error of a figure, from batches of the views."""
    batches = views.group_by(pl.int_range(pl.len()) % BATCHES).agg(value=FIGURES[name][0].fill_nan(None))
    spread = batches.select(pl.std("value")).item() or 0.0
    return float(spread * max(len(batches), 1) ** (0.5 if name.endswith("_gb") else -0.5))

"""The network behind a session's downloads, by the engine's own model: a wait of one RTT, then a flow at its capacity.

Throughput is not capacity. A small download is mostly waiting, so it looks slow, and says little of the link.
The frames here have `session`, `request_s`, `first_byte_s`, `end_s`, `bytes` and `rtt_s`, with nulls for the unknown.
"""

import numpy as np
import polars as pl

from simulator.arrays import Floats

USUAL_RTT_S, RTT_SPREAD_S = 0.06, 0.05  # where nothing tells it
CLOCK_S = 0.01  # how well a first byte is timed
LEAST_FLOW = 0.1  # of a download's time, however long the wait is taken to be
UNLIKE = 1.5  # two sizes this many times apart show how much of a download's time is not for its bytes
FEWEST_PAIRS = 3
HALF_LIFE = 0.4  # of the link's level, in downloads: the last one says by far the most
LONGEST_GAP_S, SET_UP_S = 120.0, 0.14  # a longer gap is a pause; a player takes the other to read its manifest
HEADER_BYTES, NO_TRUST = 5000, 1e-9  # a smaller download comes in one burst, whose time says nothing of capacity
LONG_S, END_SHARE = 2.0, 1 / 3
CONTINUED_ROWS = 200
SLOWEST_KBPS, FASTEST_KBPS = 8.0, 1e7

TOOK_S = pl.col("end_s") - pl.col("request_s")


def one_at_a_time(downloads: pl.DataFrame) -> pl.DataFrame:
    """The downloads in order. Those that mostly overlap share the link, as audio and video do, and become one."""
    rows = downloads.sort("session", "request_s", maintain_order=True)
    busy_until_s = pl.col("end_s").cum_max().shift().over("session")
    shared_s = pl.min_horizontal(busy_until_s, "end_s") - pl.col("request_s")
    is_apart = busy_until_s.is_null() | (shared_s <= pl.min_horizontal(TOOK_S, TOOK_S.shift()) / 2)
    return (
        rows.group_by(is_apart.cum_sum().alias("spell"), maintain_order=True)
        .agg(pl.first("session", "request_s", "rtt_s"), pl.min("first_byte_s"), pl.max("end_s"), pl.sum("bytes"))
        .drop("spell")
    )


def with_capacity(rows: pl.DataFrame, *, so_far: bool = False) -> pl.DataFrame:
    """Add each download's `wait_s`, the `kbps` at which it flowed, and the `level_kbps` of the link after it.

    With `so_far`, nothing rests on a later download, so the row can predict the next.
    """

    def typical(values: pl.Expr, share: float) -> pl.Expr:
        if so_far:
            return values.rolling_quantile(share, "linear", window_size=1000, min_samples=1).over("session")
        return values.quantile(share, "linear").over("session")

    size, before = pl.col("bytes"), pl.col("bytes").shift().over("session")
    intercept_s = (TOOK_S.shift().over("session") * size - TOOK_S * before) / (size - before)
    rows = rows.with_columns(
        logged_wait_s=pl.col("first_byte_s") - pl.col("request_s"),
        intercept_s=pl.when((size / before).log().abs() > np.log(UNLIKE)).then(intercept_s),
        took_s=TOOK_S.clip(1e-4),
    )
    pairs = (pl.col("intercept_s").cum_count() if so_far else pl.count("intercept_s")).over("session")
    quickest_s = (pl.col("took_s").cum_min() if so_far else pl.min("took_s")).over("session")
    # A queue lengthens logged RTTs, so the least counts. The intercepts move it as far as they agree with each other.
    prior_s = typical(pl.col("rtt_s"), 0.0).fill_null(pl.min_horizontal(USUAL_RTT_S, quickest_s / 2))
    low_s, middle_s, high_s = (typical(pl.col("intercept_s"), share) for share in (0.25, 0.5, 0.75))
    weight = 1 / (1 + ((high_s - low_s) / RTT_SPREAD_S) ** 2 / pairs)
    inferred_s = pl.when(pairs >= FEWEST_PAIRS).then(prior_s + weight * (middle_s.clip(0, 2 * quickest_s) - prior_s))
    rows = rows.with_columns(usual_wait_s=pl.coalesce(typical(pl.col("logged_wait_s"), 0.5), inferred_s, prior_s))
    wait_s = pl.min_horizontal(pl.coalesce("logged_wait_s", "usual_wait_s"), (1 - LEAST_FLOW) * pl.col("took_s"))
    flow_s = pl.col("took_s") - wait_s
    doubt_s = pl.when(pl.col("logged_wait_s").is_null()).then(pl.col("usual_wait_s") / 2).otherwise(CLOCK_S)
    trust = pl.when(size < HEADER_BYTES).then(NO_TRUST).otherwise(1 / (1 + (doubt_s / flow_s) ** 2))
    rows = rows.with_columns(wait_s=wait_s, rate=(8e-3 * size / flow_s).log(), trust=trust)

    def recent(values: pl.Expr) -> pl.Expr:
        return values.ewm_mean(half_life=HALF_LIFE).over("session")

    rate, trust = pl.col("rate"), pl.col("trust")
    rows = rows.with_columns(level=recent(trust * rate) / recent(trust))
    return rows.with_columns(
        kbps=(trust * rate + (1 - trust) * pl.col("level")).exp().clip(SLOWEST_KBPS, FASTEST_KBPS),
        level_kbps=pl.col("level").exp(),
    )


def networks(downloads: pl.DataFrame) -> dict[str, tuple[Floats, Floats, Floats]]:
    """For each session, the lengths in seconds, rates in kbit/s and RTTs in ms of its periods.

    After its last download, the network goes on as those of the
    sessions nearest to it in speed did, scaled to its own. So a longer what-if does not just loop.
    """
    rows = with_capacity(one_at_a_time(downloads))
    rows = _periods(rows).with_columns(
        mean_kbps=((pl.col("kbps") * pl.col("duration_s")).sum() / pl.sum("duration_s")).over("session"),
        number=pl.col("session").rle_id(),
    )
    rows = rows.sort("mean_kbps", "number", maintain_order=True)
    duration_s, kbps, mean_kbps, wait_s, usual_s = (
        rows[name].to_numpy() for name in ("duration_s", "kbps", "mean_kbps", "wait_s", "usual_wait_s")
    )
    sessions = rows.with_row_index().group_by("session").agg(pl.first("index", "number"), pl.len()).sort("number")
    found = {}
    for session, first, _, count in sessions.iter_rows():
        onward = np.arange(first + count, first + count + CONTINUED_ROWS) % (2 * len(rows))
        onward = np.minimum(onward, 2 * len(rows) - 1 - onward)  # past the fastest session, it turns back
        own = slice(first, first + count)
        found[str(session)] = (
            np.concatenate([duration_s[own], duration_s[onward]]),
            np.concatenate([kbps[own], kbps[onward] * (mean_kbps[first] / mean_kbps[onward])]),
            1000 * np.concatenate([wait_s[own], np.full(CONTINUED_ROWS, usual_s[first])]),
        )
    return found


def _periods(rows: pl.DataFrame) -> pl.DataFrame:
    """Each download's capacity holds until halfway to the next.

    A long download is an average, which hides how deep a dip was. Its ends are taken to be as fast as its shorter
    neighbours, and its middle as slow as then gives the same bytes.
    """
    sure_kbps = pl.when(pl.col("trust") > NO_TRUST).then("kbps").backward_fill().over("session")
    gap_s = (pl.col("request_s") - pl.col("end_s").shift()).over("session").clip(None, LONGEST_GAP_S)
    lead_s = SET_UP_S + pl.col("wait_s") * pl.when(pl.col("bytes") < HEADER_BYTES).then(1).otherwise(2)
    rows = rows.with_columns(
        kbps=sure_kbps.fill_null(pl.col("kbps")),
        flow_s=pl.col("took_s") - pl.col("wait_s"),
        before_s=(gap_s / 2).fill_null(lead_s) + pl.col("wait_s"),
        after_s=(gap_s.shift(-1) / 2).fill_null(0),
    )
    kbps, flow_s = pl.col("kbps"), pl.col("flow_s")
    ends: dict[str, pl.Expr] = {}
    for side, step in (("first", 1), ("last", -1)):
        other_kbps, other_s = (each.shift(step).over("session").fill_null(each) for each in (kbps, flow_s))
        end_kbps = kbps * (other_kbps / kbps) ** (flow_s / (flow_s + other_s))
        end_s = pl.when(flow_s > LONG_S).then(END_SHARE * flow_s * (kbps / end_kbps).clip(None, 1)).otherwise(0)
        ends |= {f"{side}_kbps": end_kbps, f"{side}_s": end_s}
    first_s, last_s, is_long = pl.col("first_s"), pl.col("last_s"), flow_s > LONG_S
    middle_s = flow_s - first_s - last_s
    middle_kbps = (kbps * flow_s - first_s * pl.col("first_kbps") - last_s * pl.col("last_kbps")) / middle_s
    outer_s = pl.col("before_s"), pl.col("after_s")
    lengths_s = (first_s + outer_s[0]) * is_long, middle_s + sum(outer_s) * ~is_long, (last_s + outer_s[1]) * is_long
    parts = {"duration_s": pl.concat_list(lengths_s), "kbps": pl.concat_list("first_kbps", middle_kbps, "last_kbps")}
    rows = rows.with_columns(**ends).select("session", "wait_s", "usual_wait_s", **parts).explode(*parts)
    return rows.filter(pl.col("duration_s") > 0)

"""Bitmovin Analytics exports: a row for each stretch of one player state."""

import polars as pl

from twin.inputs.logs.fields import Fields, names_all, read_fields
from twin.inputs.logs.log import STATE
from twin.inputs.logs.source import MS, Rows, Source
from twin.inputs.logs.units import KBPS_IN, per_unit
from twin.inputs.sheets import Sheet

# The first name of each state is the one that we write.
STATE_NAMES = {
    "starting": ("startup", "videostart_failed"),
    "playing": ("playing",),
    "stalled": ("rebuffering", "buffering"),
    "seeking": ("seeking", "end_play_seeking", "paused_seeking", "play_seeking"),
    "paused": ("paused", "pause"),
    "ad": ("ad",),
}
STATES = {name: state for state, names in STATE_NAMES.items() for name in names}
IDLE = ("setup", "ready", "closed", "source_changed", "customdatachange")  # also sent before anyone presses play
TIME_IN_STATE = {"played": "playing", "buffered": "stalled", "seeked": "seeking", "paused": "paused"}
SPELLINGS = {
    "view": "impression_id",
    "viewer": "custom_user_id",
    "video": "video_id",
    "device": "device_class",
    "connection": "isp",
    "policy": "experiment_name",
    "videotime_start": "video_time_start",
    "videotime_end": "video_time_end",
    "video_startuptime": "video_startup_time",
    "videostart_failed": "video_start_failed",
    "videostart_failed_reason": "video_start_failed_reason",
    "avg_download_speed": "(download_speed_info_)?avg_download_speed(_k?bps)?",
    **dict.fromkeys(("user_id", "video_title", "video_duration", "is_live", "sequence_number", "time"), ""),
    **dict.fromkeys(("client_time", "state", "duration", "video_bitrate", "error_code", "ad", "synthetic"), ""),
    **dict.fromkeys(("download_speed", "segment_download_size", "segment_download_time", "platform"), ""),
    **dict.fromkeys(("error_severity", *TIME_IN_STATE), ""),
}
REQUIRED = ("view", "state", "duration", "videotime_end", "video_duration")
MANY_QUALITY_CHANGES = "10000"  # an error code that only informs
ANDROID = "android|fire"  # platforms whose collector gives `avg_download_speed` in kbit/s, and not in bit/s
TOO_SLOW, NEARLY_ALL = 0.05, 0.95  # a download speed under this share of the bitrate played is in another unit
# The web collector reports a running stall after 3 s, and then at least once a minute. Sending takes a moment.
FIRST_REPORT_S, LONGEST_REPORT_S, SENDING_S = 3.0, 60.0, 0.5


def recognises(sheet: Sheet) -> bool:
    return any(
        names_all(sheet, {name: SPELLINGS[name] for name in names}) for names in (("view", "state"), ("videotime_end",))
    )


def rows(sheet: Sheet, source: Source) -> Rows:
    for fields in read_fields(sheet, source, SPELLINGS, REQUIRED):
        source.synthetic |= fields.flag("synthetic").any()
        yield _rows(fields), fields.table.share_read


def _rows(fields: Fields) -> pl.DataFrame:
    names = fields.word("state")
    state = _state(fields, names)
    server_s, client_s, duration_s = fields.time("time"), fields.time("client_time"), fields.seconds("duration", MS)
    untimed_start = (names == "startup") & (duration_s.fill_null(0) == 0)
    duration_s = fields.seconds("video_startuptime", MS).zip_with(untimed_start, duration_s)
    duration_s = duration_s.set(names.eq_missing("setup"), 0.0)  # the page's loading, which precedes the play button
    left = fields.word("videostart_failed_reason").eq_missing("page_closed")
    start_failed = fields.flag("videostart_failed") | names.eq_missing("videostart_failed")
    is_warning = fields.is_warning("error_severity") | fields.word("error_code").eq_missing(MANY_QUALITY_CHANGES)
    content = pl.when(state.ne_missing("ad"))  # during an advert, positions and lengths may be its own
    kbps = fields.kbps("video_bitrate", 1e3)
    return fields.rows(
        key=fields.key("view"),
        viewer=fields.text_or("viewer", "user_id", unset=("0", "none", "nan")),
        video=fields.text_or("video", "video_title"),
        device=fields.text("device"),
        connection=fields.text("connection"),
        policy=fields.text("policy"),
        time=pl.coalesce(server_s, client_s) - duration_s.fill_null(0),  # a row is sent when its stretch ends
        live=fields.flag("is_live"),
        error=(start_failed & ~left) | ((names.eq_missing("error") | fields.has_code("error_code")) & ~is_warning),
        idle=names.is_in(IDLE) & ~start_failed,
        closes=names == "closed",
        length_s=content.then(fields.seconds("video_duration", MS)),
        throughput_kbps=_throughput_kbps(fields, kbps),
        state=state,
        sequence=fields.number("sequence_number"),
        client_s=pl.coalesce(client_s, server_s),
        duration_s=duration_s,
        position_s=content.then(fields.seconds("videotime_start", MS)),
        end_s=content.then(fields.seconds("videotime_end", MS)),
        kbps=content.then(kbps),
        latency_s=server_s - client_s,
    )


def _state(fields: Fields, names: pl.Series) -> pl.Series:
    """Each row's state. Collectors differ in their names, so an unknown one goes by the column that holds its time."""
    own = pl.coalesce(
        names.replace_strict(STATES, default=None, return_dtype=pl.String),
        *(pl.when(fields.number(column) > 0).then(pl.lit(state)) for column, state in TIME_IN_STATE.items()),
    )
    # An advert that the server stitched in comes over the same link as the video, so its stalls are the video's.
    is_stitched = fields.word("ad").is_in(["2", "2.0"])
    is_wait = own.eq_missing("starting") | (own.eq_missing("stalled") & is_stitched)
    return pl.select(pl.when(fields.has_code("ad") & ~is_wait).then(pl.lit("ad")).otherwise(own)).to_series()


def _throughput_kbps(fields: Fields, bitrates_kbps: pl.Series) -> pl.Expr:
    size, time_s = fields.number("segment_download_size"), fields.seconds("segment_download_time", MS)
    rates = (
        fields.kbps("download_speed", 1e3),
        size / 125 / time_s.set(time_s == 0, None),
        _average_kbps(fields, bitrates_kbps),
    )
    return pl.coalesce(pl.when(each > 0).then(each) for each in rates)


def _average_kbps(fields: Fields, bitrates_kbps: pl.Series) -> pl.Series:
    """The download speed in kbit/s.

    Without a `platform` or a unit, the first rows must rule out one of the collectors' two units.
    """
    name, table = "avg_download_speed", fields.table
    kbps = fields.kbps(name, 1e3)
    if name not in table or per_unit(table, name, KBPS_IN):
        return kbps
    if "platform" in table:
        return (kbps * 1e3).zip_with(fields.word("platform").str.contains(ANDROID).fill_null(False), kbps)
    is_slow = (kbps < TOO_SLOW * bitrates_kbps).set((kbps <= 0).fill_null(False), None)
    if name not in fields.source.settled and is_slow.count():
        share = is_slow.sum() / is_slow.count()
        if 1 - NEARLY_ALL < share < NEARLY_ALL:
            fix = f"Export `platform` too, or add {table.stated.option(f'{name}_bps', table.headers[name])} or `_kbps`."
            table.refuse(name, is_slow.fill_null(False), f"looks like Android's kbit/s, and others like bit/s. {fix}")
        fields.source.settled[name] = 1e3 if share > 0.5 else 1.0
        fields.source.notes.append(f"`{table.headers[name]}` is read as {'kbit/s' if share > 0.5 else 'bit/s'}")
    return kbps * fields.source.settled.get(name, 1.0)


def with_last_stalls(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows, with a wait before `closed` marked as the stall that the viewer left in.

    The web collector sends nothing for that stall. A pause looks the same, unless it outlasts the time after which
    a stall would have been reported.
    """
    if not rows["closes"].any():
        return rows
    before = pl.col("state").forward_fill().shift().over("key")
    wait_s = pl.col("time") - (pl.col("time") + pl.col("duration_s")).shift()
    longest_s = pl.when(before == "stalled").then(LONGEST_REPORT_S).when(before == "playing").then(FIRST_REPORT_S)
    is_over = (pl.col("end_s") >= pl.col("length_s") - 1).fill_null(False)
    stalled = (
        pl.col("closes") & (pl.col("duration_s") == 0) & wait_s.is_between(SENDING_S, longest_s + SENDING_S) & ~is_over
    )
    return rows.with_columns(
        state=pl.when(stalled).then(pl.lit("stalled", STATE)).otherwise("state"),
        duration_s=pl.when(stalled).then(wait_s.round(3)).otherwise("duration_s"),
    )

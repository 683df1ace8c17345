"""Mux Data exports: daily tables with a row a view, and streamed JSON lines whose views carry their events."""

import re

import polars as pl

from twin.inputs.logs.fields import Fields, names_all, read_fields
from twin.inputs.logs.mux_stream import read_stream
from twin.inputs.logs.source import MS, Rows, Source
from twin.inputs.sheets import Sheet

SPELLINGS = {
    "view": "view_id",
    "viewer": "viewer_user_id",
    "video": "video_id",
    "device": "viewer_device_category",
    "connection": "viewer_connection_type",
    "policy": "experiment_name",
    "video_startup_time": "time_to_first_frame",
    "rebuffer_count": "buffering_count",
    "rebuffer_duration": "buffering_duration",
    "request_throughput": "view_average_request_throughput",
    "error_severity": "view_error_severity|player_error_severity",
    "stream_type": "video_stream_type",
    **dict.fromkeys(("mux_viewer_id", "video_title", "video_duration", "player_source_duration", "view_start"), ""),
    **dict.fromkeys(("view_max_playhead_position", "view_playing_time", "watch_time", "weighted_average_bitrate"), ""),
    **dict.fromkeys(("exit_before_video_start", "video_startup_failure", "view_dropped", "player_error_code"), ""),
}
OWN_FIELDS = "viewer_user_id|mux_viewer_id|view_max_playhead_position|view_playing_time"


def recognises(sheet: Sheet) -> bool:
    if _is_stream(sheet):  # other tables are saved as JSON lines too
        return not sheet.json_fields or names_all(sheet, {"events": OWN_FIELDS})
    return names_all(sheet, {"view_max_playhead_position": "mux_viewer_id"})


def rows(sheet: Sheet, source: Source) -> Rows:
    if not _is_stream(sheet):
        for fields in read_fields(sheet, source, SPELLINGS, ("view", "view_max_playhead_position")):
            yield _views(fields), fields.table.share_read
        return
    for fields, events in read_stream(sheet, source, SPELLINGS):
        views = _views(fields)
        if len(events):
            events = events.with_columns(idle=pl.col("state").is_null().all().over("record"))
            idle = pl.int_range(pl.len()).is_in(events.filter("idle")["record"].implode())
            views = views.with_columns(
                idle=idle & ~fields.flag("exit_before_video_start") & ~fields.flag("video_startup_failure")
            )
            events = events.with_columns(key=views["key"].gather(events["record"])).drop("record")
            views = pl.concat([events, views], how="diagonal")
        yield views, fields.table.share_read


def _is_stream(sheet: Sheet) -> bool:
    return bool(re.search(r'\A\s*(\[\s*)?{|^{"', sheet.start.text[:1000], re.MULTILINE))


def _views(fields: Fields) -> pl.DataFrame:
    left, failed = fields.flag("exit_before_video_start"), fields.flag("video_startup_failure")
    started = pl.when(~left & ~failed)
    source_s = fields.seconds("player_source_duration", MS)
    stalls = fields.number("rebuffer_count")
    return fields.rows(
        key=fields.key("view"),
        viewer=fields.text_or("viewer", "mux_viewer_id", unset=("none", "nan")),
        video=fields.text_or("video", "video_title"),
        device=fields.text("device"),
        connection=fields.text("connection"),
        policy=fields.text("policy"),
        time=fields.time("view_start"),
        live=fields.word("stream_type").str.starts_with("live"),
        error=failed
        | fields.flag("view_dropped")
        | (fields.has_code("player_error_code") & ~fields.is_warning("error_severity")),
        # The player measured the source; the other length is only declared.
        length_s=pl.when(source_s > 0).then(source_s).otherwise(fields.seconds("video_duration", MS)),
        furthest_s=started.then(fields.seconds("view_max_playhead_position", MS)).otherwise(0),
        startup_s=started.then(fields.seconds("video_startup_time", MS)).otherwise(fields.seconds("watch_time", MS)),
        played_s=started.then(fields.seconds("view_playing_time", MS)).otherwise(0),
        stall_s=pl.coalesce(fields.seconds("rebuffer_duration", MS), pl.when(stalls == 0).then(0)),
        stall_count=stalls,
        mean_bitrate_kbps=fields.kbps("weighted_average_bitrate", 1e3),
        throughput_kbps=fields.kbps("request_throughput", 1e3),
    )

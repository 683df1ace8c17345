"""A results folder of `twin run`, as the log of a service whose experiment arms are the variants."""

import json
from pathlib import Path

import polars as pl

from simulator.errors import TwinError
from twin.inputs.dialect import Stated
from twin.inputs.logs.fields import Fields, read_fields
from twin.inputs.logs.source import Rows, Source
from twin.inputs.sheets import Sheet, open_sheet
from twin.inputs.text import read_text
from twin.options import option

SESSIONS, TIMELINE, ABOUT = "sessions.parquet", "timeline.parquet", "run.json"
SESSION_KEY = ("variant", "replication", "session")
TOTALS = ("watch_share", "startup_s", "played_s", "stall_s", "stall_count", "mean_bitrate_kbps", "throughput_kbps")
SESSION_COLUMNS = (*SESSION_KEY, *TOTALS, "viewer", "video", "start_s", "duration_s", "quit")
STRETCH = ("duration_s", "position_s", "kbps")
TIMELINE_COLUMNS = (*SESSION_KEY, "state", *STRETCH)


def recognises(sheet: Sheet) -> bool:
    return sheet.path.name == SESSIONS and sheet.path.with_name(ABOUT).exists()


def rows(sheet: Sheet, source: Source) -> Rows:
    path = sheet.path
    source.synthetic |= _has_synthetic_viewers(path.with_name(ABOUT))
    timeline = path.with_name(TIMELINE)
    own_share = 0.25 if timeline.exists() else 1.0
    quits: dict[str, bool] = {}
    spellings = dict.fromkeys((*SESSION_COLUMNS, "device", "segment_s"), "")
    for fields in read_fields(sheet, source, spellings, SESSION_COLUMNS):
        frame = fields.rows(
            key=_key(fields),
            viewer=fields.text("viewer"),
            video=fields.text("video"),
            device=fields.text("device"),
            replay=pl.format("{}/{}", fields.number("replication"), fields.number("session")),
            policy=fields.table.cells("variant"),
            clock=fields.number("start_s"),
            order=fields.number("session"),
            length_s=fields.number("duration_s"),
            segment_s=fields.number("segment_s"),
            ending=pl.when(fields.flag("quit")).then(pl.lit("quit")).otherwise(pl.lit("finished")),
            **{name: fields.number(name) for name in TOTALS},
        )
        for policy, any_quit in frame.group_by("policy").agg((pl.col("ending") == "quit").any()).iter_rows():
            quits[policy] = quits.get(policy, False) or any_quit
        yield frame, own_share * fields.table.share_read
    if not any(quits.values()):
        raise TwinError(
            f"{path.parent}: nobody quits in this run, so it holds nothing to learn. "
            f"Run it again with {option('overrides', {'viewers.model': 'population'})}."
        )
    source.notes += [f"nobody quits in the variant {policy!r}" for policy in sorted(quits) if not quits[policy]]
    if not timeline.exists():
        source.notes.append(
            f"the run has no {TIMELINE}, so no events; {option('overrides', {'record': 'segments'})} writes one"
        )
        return
    spellings = dict.fromkeys((*TIMELINE_COLUMNS, "picture_kbps"), "")
    for fields in read_fields(open_sheet(timeline, Stated(), whole=False), Source(()), spellings, TIMELINE_COLUMNS):
        table = fields.table
        stretches = {name: fields.number(name) for name in (*STRETCH, "picture_kbps")}
        frame = fields.rows(key=_key(fields), state=fields.text("state"), sequence=pl.Series(table.lines), **stretches)
        yield frame, own_share + (1 - own_share) * table.share_read


def _key(fields: Fields) -> pl.Expr:
    variant = fields.table.cells("variant")
    return pl.struct(variant=variant, replication=fields.number("replication"), session=fields.number("session")).hash()


def _has_synthetic_viewers(about: Path) -> bool:
    try:
        return "synthetic" in json.loads(read_text(about))["basis"].get("viewers", "")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise TwinError(f"{about}: not as `twin run` wrote it. Run the scenario again.") from None

"""A plain table with a row a view."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from simulator.errors import TwinError
from simulator.units import DAY_S
from twin.inputs.dates import TIME_OF_DAY
from twin.inputs.logs.fields import Fields, read_fields
from twin.inputs.logs.log import ENDING
from twin.inputs.logs.source import Rows, Source
from twin.inputs.logs.units import KBPS_IN, SECONDS_IN, per_unit
from twin.inputs.names import column_key
from twin.inputs.sheets import Sheet
from twin.inputs.table import EARLIEST_EPOCH_S
from twin.options import column_option, option

TIME_UNIT = "|".join(SECONDS_IN)
TIMED = f"(_(in_)?({TIME_UNIT}))"
RATED = f"_(in_)?({'|'.join(KBPS_IN)})"
PERCENT = "(percent|percentage|pct)"
SPELLINGS = {
    "view": "(view|impression)_?id",
    "viewer": "(viewer|user|account|customer|subscriber|member|student)(_?id)?|uid",
    "video": "(video|content|item|asset|movie|media)(_?id)?",
    "watch_share": f"(watch|watched|completion|engagement)(_(share|fraction|ratio|rate|{PERCENT}))?"
    f"|(share|fraction|{PERCENT})_(watched|viewed|complete)",
    "watch_percent": "",  # these two are for `columns`, to say what values above 1 mean
    "watch_replays": "",
    "time": "timestamp|datetime|date_time|ts|time_(s|ms|us|min|h)|start_time|started_at|view_start|(viewed|watched)_at",
    "date": "",
    "order": "seq|sequence|sequence_number",
    "duration_s": f"(video_|content_)?(duration|length){TIMED}?",
    "played_s": f"(play|played|(play|playing|watch)_(time|duration)){TIMED}?|watched{TIMED}"
    f" else ({TIME_UNIT})_(played|watched|viewed)",
    "startup_s": f"start_?up(_time|_delay)?{TIMED}? else (ttff|time_to_first_frame){TIMED}?",
    "stall_s": f"(stall|rebuffer|rebuffering)((_time|_duration){TIMED}?|{TIMED})",
    "stall_count": "stalls|rebuffers|(rebuffer|rebuffering)_count",
    "mean_bitrate_kbps": f"(mean_|avg_|average_)?bitrate{RATED}",
    "throughput_kbps": f"(throughput|bandwidth){RATED}",
    "ending": "",
    "device": "device_(type|class|category)",
    "connection": "(connection|network)_type else isp",
    "policy": "arm|variant|experiment|experiment_name|abr",
}
SHARES = ("watch_percent", "watch_replays", "watch_share")
WELL_ABOVE_ONE = 1.05
MOST_CORRUPT = 0.1  # more shares above 1 than this are another scale, and not dirt
MOST_REPLAYS = 5  # as a median
MOST_STARTUP_S = 100  # likewise
LEAST_USUAL_S = {"duration_s": 0.5, "played_s": 0.1, "startup_s": 1e-3, "stall_s": 1e-3}
TOO_LONG = "is too long for seconds, as most are. Rename it as `{}_UNIT`, where UNIT is us, ms or s."
TOO_SHORT = (
    "is too short for seconds, as most are. A spreadsheet counts lengths of time in days. "
    "Rename it as `{}_UNIT`, where UNIT is days, h, min or s."
)
COUNTS_NOTE = "the times are neither dates nor Unix times, so they only put the views in order"


def rows(sheet: Sheet, source: Source) -> Rows:
    columns = dict(sheet.stated.columns)
    if re.fullmatch(SPELLINGS["video"], column_key(columns.get("order", ""))):  # a course, watched in order
        sheet = replace(sheet, stated=replace(sheet.stated, columns={"video": columns["order"]} | columns))
    for fields in read_fields(sheet, source, SPELLINGS, ("viewer", "video")):
        frame = fields.rows(
            key=fields.key("view"),
            **{name: fields.text(name) for name in ("viewer", "video", "device", "connection", "policy")},
            **_lengths_of_time(fields),
            **{name: fields.kbps(name) for name in ("mean_bitrate_kbps", "throughput_kbps")},
            stall_count=fields.number("stall_count"),
            **_times(fields),
            watch_share=_share(fields),
            ending=_ending(fields),
        )
        if "clock" in frame and COUNTS_NOTE not in source.notes:
            source.notes.append(COUNTS_NOTE)
        yield frame if "view" in fields.table else _with_keys(frame, fields), fields.table.share_read


def _with_keys(frame: pl.DataFrame, fields: Fields) -> pl.DataFrame:
    """The rows with a key each. Equal rows share one only if they have a time of day or a sequence number."""
    placed = [pl.col(name).is_not_null() for name in ("order", "clock") if name in frame]
    placed += [pl.col("time") % DAY_S != 0] if "time" in frame else []
    line = pl.struct(line=pl.Series(fields.table.lines), file=pl.lit(str(fields.table.path)))
    # Which columns are null throughout differs between pieces, so nulls must not count.
    said = [
        pl.when(pl.col(name).is_not_null()).then(pl.struct(name, of=pl.lit(name)).hash()).otherwise(0)
        for name in frame.columns
        if not name.endswith(" number")
    ]
    content = pl.reduce(lambda left, right: left ^ right, said)
    return frame.with_columns(key=pl.when(pl.any_horizontal(False, *placed)).then(content).otherwise(line.hash()))


def _lengths_of_time(fields: Fields) -> dict[str, pl.Series]:
    """The lengths in seconds. A column that names no unit is refused if it is beyond belief as seconds."""
    found = {name: fields.seconds(name) for name in LEAST_USUAL_S}
    most_s = {"played_s": MOST_REPLAYS * found["duration_s"], "startup_s": MOST_STARTUP_S}
    checks = [(name, found[name] > limit_s, TOO_LONG) for name, limit_s in most_s.items()]
    checks += [(name, found[name] < limit_s, TOO_SHORT) for name, limit_s in LEAST_USUAL_S.items()]
    for name, is_odd, problem in checks:
        is_odd = is_odd.set((found[name] <= 0).fill_null(False), None)
        # A file's first piece with any such lengths settles it, since its last may hold only a few odd views.
        if is_odd.count() and name + problem not in fields.source.settled:
            fields.source.settled[name + problem] = 1.0
            if 2 * is_odd.sum() > is_odd.count() and not per_unit(fields.table, name, SECONDS_IN):
                fields.table.refuse(name, is_odd.fill_null(False), problem.format(name.removesuffix("_s")))
    return {"length_s": found.pop("duration_s"), **found}


def _times(fields: Fields) -> dict[str, pl.Series]:
    table = fields.table
    times = {"order": fields.number("order")}
    if "time" not in table:
        return times | {"time": fields.time("date")}
    if table.columns["time"].dtype == pl.String and table.cells("time").head(1).str.contains(f"^{TIME_OF_DAY}$").any():
        table.refuse("time", ~table.missing("time"), f"has no date. {table.stated.fix('Add one', 'date', 'THEIRS')}")
    times_s = pl.Series(table.times_s("time", counts=True, missing_ok=True), nan_to_null=True)
    if (times_s >= EARLIEST_EPOCH_S).any():
        return times | {"time": times_s}
    return times | {"clock": times_s, "time": fields.time("date")}


def _ending(fields: Fields) -> pl.Series:
    words = fields.word("ending")
    unknown = ~words.is_in(ENDING.categories.to_list()).fill_null(True)
    fields.table.refuse("ending", unknown, "is not quit, finished or lost. Correct it or leave it empty.")
    return words


def _share(fields: Fields) -> pl.Series:
    table = fields.table
    name = next((name for name in SHARES if name in table), None)
    if name is None:
        if "played_s" not in table or "duration_s" not in table:
            raise TwinError(
                f"{table.path}: no column says how much was watched. Name one with {column_option('watch_share')}, "
                f"or two with {option('columns', {'played_s': 'THEIRS', 'duration_s': 'THEIRS'})}."
            )
        return fields.number("watch_share")
    header = table.headers[name]
    if table.columns[name].dtype == pl.String and (signed := table.cells(name).str.ends_with("%")).any():
        table.refuse(name, ~signed.to_numpy() & ~table.missing(name), "lacks the % that others have. Add it.")
        bare = table.with_cells(name, table.cells(name).str.strip_chars_end("% \u00a0\u202f"))
        return pl.Series(bare.numbers(name, missing_ok=True) / 100, nan_to_null=True)
    shares = fields.number(name)
    if "per_share" not in fields.source.settled and (shares > 0).any():
        fields.source.settled["per_share"] = _per_share(fields, name, header, shares.filter(shares > 0).to_numpy())
    shares /= fields.source.settled.get("per_share", 1)
    return shares.clip(upper_bound=1) if name == "watch_replays" else shares


def _per_share(fields: Fields, name: str, header: str, positive: np.ndarray) -> int:
    """What stands for a whole video: 1, or 100. Values above 1 do not prove percentages, as replays pass it too."""
    above_one = (positive > WELL_ABOVE_ONE).mean() > MOST_CORRUPT
    if name == "watch_percent" or (above_one and re.search(f"%|{PERCENT}", header.lower())):
        return 100
    if above_one and (name == "watch_share" or np.median(positive) > MOST_REPLAYS):
        fields.table.refuse(
            name,
            (fields.number(name) > WELL_ABOVE_ONE).fill_null(False),
            f"is above 1, as many are. Add {column_option('watch_percent', header)} if they are percentages, "
            f"{column_option('watch_replays', header)} if replays count, or {column_option('played_s', header)} "
            "for seconds.",
        )
    return 1

"""A clean table with awkward but valid values reads back exactly, through each reader.

`TABLES=10000 pytest tests/inputs/test_round_trips.py` is the long run.
"""

import csv
import json
import os
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from simulator.errors import TwinError
from twin.inputs.demand.releases import read_catalogue
from twin.inputs.demand.uploads import read_uploads
from twin.inputs.demand.view_log import read_view_log
from twin.inputs.demand.view_series import read_view_series
from twin.inputs.logs import read_log
from twin.inputs.requests import read_request_log
from twin.inputs.traces import read_traces
from twin.inputs.videos import load_video

TABLES = int(os.environ.get("TABLES", "40"))
NAMES = [
    *("NA", "none", "None", "null", "nan", "N/A", "-", "true", "Total", "Sum", "mean", "#Alive", "# 2", "007", "7"),
    *("7.0", "1.500", "1,5", "1e5", "a,b", "a;b", "a|b", "a b", "a  b", "a\tb", 'say "hi", "you"', '12"', "two\nlines"),
    *("Zürich", "東京", "=1+1", "2024-03-25", "10:00:00", "video", "time", "size", "{x}", "[1]", "'q'", "\\N"),
]
# Only semicolons and tabs leave it open whether 1.500 is fifteen hundred, and only then may a clean table be refused.
WAYS = {",": "", "|": "", " ": "", ";": "may hold decimals", "\t": "may hold decimals", "jsonl": "", "parquet": ""}


class Draw(random.Random):
    def names(self, count):
        """The first row may be the sum of the others, so it is not labelled as a total too."""
        names = self.choices(self.sample(NAMES, self.randint(2, 6)), k=count)
        return [name if row or name not in ("Total", "Sum", "null") else "a" for row, name in enumerate(names)]

    def numbers(self, count, least=1):
        """Written in one of the ways that look like something else: thousands, a total, a date or a running total."""
        kind = self.choice(["three decimals", "mixed", "sum", "serial", "rising", "exponent"])
        if kind in ("sum", "rising"):
            whole = [self.randint(least, 900) for _ in range(count)]
            return list(map(str, np.cumsum(whole) if kind == "rising" else [sum(whole[1:]) or least, *whole[1:]]))
        spell = {
            "three decimals": lambda: f"{self.randint(4, 3999) / 4:.3f}",
            "mixed": lambda: self.choice([f"{self.randint(4, 39) / 4:.3f}", str(self.randint(100, 999))]),
            "serial": lambda: str(self.randint(36_526, 54_000)),
            "exponent": lambda: f"{self.uniform(least, 9e4):.4e}",
        }[kind]
        return [spell() for _ in range(count)]

    def times(self, count):
        """A column of times in order, and what they are in Unix seconds."""
        start = datetime(2024, self.randint(1, 12), self.randint(1, 12), tzinfo=UTC)
        times = [start + timedelta(hours=19 * row, seconds=self.randint(0, 3000)) for row in range(count)]
        spell = self.choice(["%F %T", "%FT%TZ", "%d %b %Y %T", "%Y%m%d%H%M%S", 1, 1000])
        cells = [
            time.strftime(spell) if isinstance(spell, str) else str(spell * int(time.timestamp())) for time in times
        ]
        return cells, [time.timestamp() for time in times]

    def saved(self, way, **columns):
        """In any order of columns, beside one that no reader asks for."""
        columns["remark"] = self.names(len(next(iter(columns.values()))))
        frame = pl.DataFrame(dict(self.sample(list(columns.items()), len(columns))))
        path = Path(f"table.{way if way.isalpha() else 'csv'}")
        if way == "parquet":
            frame.write_parquet(path)
        elif way == "jsonl":
            path.write_text("".join(f"{json.dumps(row)}\n" for row in frame.to_dicts()))
        else:
            with path.open("w", encoding="utf-8", newline="") as file:
                quoting = csv.QUOTE_ALL if way == " " else self.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
                csv.writer(file, delimiter=way, quoting=quoting).writerows([frame.columns, *frame.rows()])
        return path


def floats(cells):
    return list(map(float, cells))


def trace(draw, way, rows):
    durations, rates = draw.numbers(rows), draw.numbers(rows)
    (file,) = read_traces(draw.saved(way, duration_s=durations, bandwidth_kbps=rates))
    return (file.trace.duration_s.tolist(), file.trace.kbps.tolist()), (floats(durations), floats(rates))


def request_log(draw, way, rows):
    objects, sites, sizes, (times, times_s) = draw.names(rows), draw.names(rows), draw.numbers(rows), draw.times(rows)
    log = read_request_log(draw.saved(way, time=times, object=objects, site=sites, size=sizes))
    (found,) = log
    keys = [list(dict.fromkeys(objects)).index(name) for name in objects]
    read = found.time_s.tolist(), found.key.tolist(), found.bytes.tolist(), [log.sites[each] for each in found.site]
    return read, (times_s, keys, floats(sizes), sites)


def view_log(draw, way, rows):
    videos, minutes = draw.names(rows), sorted(dict.fromkeys(draw.numbers(rows)), key=float)
    log = read_view_log(draw.saved(way, time_min=minutes, video=videos[: len(minutes)]))
    since_first_s = [round(60 * (each - float(minutes[0])), 3) for each in floats(minutes)]
    return (log.times_s.round(3).tolist(), log.videos.gather(log.video_of).to_list()), (
        since_first_s,
        videos[: len(minutes)],
    )


def watch_log(draw, way, rows):
    columns = {name: draw.names(rows) for name in ("viewer", "video", "arm")}
    times, times_s = draw.times(rows)
    rates, shares = draw.numbers(rows), [f"{draw.random():.3f}" for _ in range(rows)]
    log = read_log(draw.saved(way, time=times, watch_share=shares, throughput_kbps=rates, **columns))
    read = log.views.select("viewer", "video", "policy", "time", "watch_share", "throughput_kbps").collect().rows()
    return read, list(zip(*columns.values(), times_s, floats(shares), floats(rates), strict=True))


def view_series(draw, way, rows):
    videos = sorted(draw.sample(NAMES, 2))
    views = [draw.numbers(rows) for _ in videos]
    days = [str(day) for _ in videos for day in range(rows)]
    path = draw.saved(way, video=np.repeat(videos, rows), day=days, daily_views=[*views[0], *views[1]])
    found = read_view_series(path).arrays
    return (found["videos"].tolist(), found["views"].tolist()), (videos, list(map(floats, views)))


def uploads(draw, way, rows):
    uploaders, views, (times, times_s) = draw.names(rows + 10), draw.numbers(rows + 10), draw.times(rows + 10)
    found = read_uploads(draw.saved(way, time=times, uploader=uploaders, views=views)).rows
    ranks = [sorted(set(uploaders)).index(name) + 1 for name in uploaders]
    return found.select("time_s", "uploader", "popularity").rows(), list(
        zip(times_s, ranks, floats(views), strict=True)
    )


def catalogue(draw, way, rows):
    titles, views, scores, (times, times_s) = draw.names(rows), draw.numbers(rows), draw.numbers(rows), draw.times(rows)
    found = read_catalogue(draw.saved(way, title=titles, release=times, views=views, score=scores), ignore=["remark"])
    read = found.titles.select("title", pl.col("release").dt.epoch("s"), "views", "score").rows()
    return read, list(zip(titles, times_s, floats(views), floats(scores), strict=True))


def segment_sizes(draw, way, rows):
    sizes = [[draw.randint(220 * kbps, 280 * kbps) for kbps in (2, 300)] for _ in range(rows)]
    spell = draw.choice([str, "{:.1f}".format, "{:.3f}".format])
    low, high = ([spell(row[rung]) for row in sizes] for rung in range(2))
    return load_video(
        draw.saved(way, bytes_2=low, bytes_300=high, index=range(rows))
    ).encoding.segment_bytes.tolist(), sizes


@pytest.mark.parametrize(
    "reader", [trace, request_log, view_log, watch_log, view_series, uploads, catalogue, segment_sizes]
)
def test_a_clean_table_reads_back_exactly(reader):
    for seed in range(TABLES):
        draw = Draw(f"{reader.__name__} {seed}")
        way = list(WAYS)[seed % len(WAYS)]
        try:
            read, written = reader(draw, way, draw.choice([1, 2, 3, 5, 13, 30]))
        except TwinError as error:
            assert WAYS[way] and WAYS[way] in str(error), f"seed {seed}"
        else:
            assert read == written, f"seed {seed}"


def test_two_views_of_one_viewer_that_add_up_the_others_in_one_column_are_no_totals():
    rows = [("a", 0.8, 100), ("null", 0.2, 450), ("b", 0.3, 200), ("c", 0.9, 300), ("null", 0.1, 150)]
    lines = (f"{viewer},v{index},{share},{kbps}" for index, (viewer, share, kbps) in enumerate(rows))
    Path("views.csv").write_text("\n".join(["viewer,video,watch_share,throughput_kbps", *lines]))
    assert read_log("views.csv").views.select("viewer", "watch_share", "throughput_kbps").collect().rows() == rows

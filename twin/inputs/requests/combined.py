"""Access logs of nginx and Apache, in the combined or the common format."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from simulator.errors import TwinError
from twin.inputs.requests.keys import hashed, without_cmcd
from twin.inputs.requests.log import Piece
from twin.inputs.rows import counted, whole_rows
from twin.inputs.text import text_blocks

LINE = (
    r"^(?:(?P<host>[^ :]*[A-Za-z]:[0-9]+) )?[^\[]*\[(?P<time>[0-9]+/[A-Za-z]{3}/[^\]]+)\] "
    r'"(?P<method>[^ "]*) ?(?P<url>(?:[^ "\\]|\\.)*)[^"]*" (?P<status>[0-9]{3}) (?P<size>[0-9]+|-)'
)
RANGE = r' "?(bytes=[0-9]*-[0-9]*)"?(?: |$)'
DROPS = {  # a line is counted under the first that fits it
    "empty lines": pl.col("line").str.strip_chars() == "",
    "lines in another format": pl.col("time").is_null() | pl.col("size").is_null(),
    "requests other than GET": pl.col("method") != "GET",
    "responses other than 200 or 206": ~pl.col("status").is_in(["200", "206"]),
    "responses without a body": pl.col("size") == 0,
}


def recognises(start: str) -> bool:
    return any(re.match(LINE, line) for line in start.split("\n", 100)[:100])


def read(path: Path, columns: Mapping[str, str]) -> Iterator[Piece]:
    if columns:
        raise TwinError(f"{path}: an access log has no columns to name. Leave out `--column`.")
    dropped: Counter[str] = Counter()
    for text, _ in whole_rows(path, text_blocks(path), quoted=False):
        rows = _fields(pl.Series("line", text.split("\n")))
        for what, is_dropped in DROPS.items():
            kept = rows.filter(~is_dropped)
            dropped[what] += len(rows) - len(kept)
            rows = kept
        names = rows["host"].fill_null("") + without_cmcd(rows["url"]) + rows["line"].str.extract(RANGE).fill_null("")
        notes = tuple(note for what, count in dropped.items() for note in counted(f"{what} left out", count))
        yield Piece(hashed(names), rows["time"].to_numpy(), rows["size"].to_numpy(), notes=notes)


def _fields(lines: pl.Series) -> pl.DataFrame:
    fields = lines.str.extract_groups(LINE).struct.unnest()
    instant = pl.col("time").str.to_datetime("%d/%b/%Y:%H:%M:%S%.f %z", strict=False)
    size = pl.col("size").replace("-", "0").cast(float, strict=False)
    return fields.with_columns(lines, size, instant.dt.epoch("ms") / 1e3)

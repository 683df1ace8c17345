"""Access logs without a header, known by the shape of their lines."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.inputs.dates import instants_us
from twin.inputs.json_lines import logged_lines
from twin.inputs.notes import all_counted
from twin.inputs.requests.keys import ADDRESS, DOMAIN
from twin.inputs.sheets import Sheet
from twin.inputs.table import Table
from twin.options import option

STAMP = r'\[[0-9]+[-/][^\]]+\] "'
PLAIN_START = r"^[^\[]*"
REQUEST = (
    r"\[(?P<time>[0-9]+[-/][^\]]+)\] "
    r'"(?P<method>[^ "]*)(?: (?P<object>(?:[^ "\\]|\\.)*)(?: [^"]*)?)?" (?P<status>[0-9]{1,3}) '
)
FORMATS = {  # in the order in which they are tried
    "envoy": rf'^{REQUEST}\S+(?: \S+ \S+ "[^"]*")? [0-9]+ (?P<size>[0-9]+) \S+ \S+ (?:"[^"]*" ){{3}}"(?P<vhost>[^"]*)"',
    "combined": rf"{REQUEST}(?P<size>[0-9]+|-)",
    "squid": r"^(?P<time>[0-9]+\.[0-9]+) +[0-9]+ \S+ (?P<cache>\w+)/(?P<status>[0-9]{3}) (?P<size>[0-9]+) "
    r"(?P<method>\S+) (?P<object>\S+)",
    "bunny": r"^(?P<cache>[A-Z-]+)\|(?P<status>[0-9]{3})\|(?P<time>[0-9]{13})\|(?P<size>[0-9]+)\|(?:[^|]*\|){3}"
    r"(?P<object>[^|]*)\|(?P<site>[^|]*)\|",
}
JOINED = f"{STAMP}.*{STAMP}[A-Z]"
HOSTS = (  # the first that fits. A name alone at the start is the client's
    r"^([^ :A-Za-z]*[A-Za-z][^ :]*:[0-9]+) ",  # Apache's `vhost_combined`
    rf'^(?:[^"]* )?"?([0-9]*[A-Za-z][0-9A-Za-z_-]+|{DOMAIN})(?::[0-9]+)?"? (?:{ADDRESS}|{DOMAIN})[ ,][^"]*{STAMP}',
    rf'^(?:[^"]* )?{ADDRESS} (?:- )*"?({DOMAIN})(?::[0-9]+)?"? (?:[^ ]+ )+{STAMP}',  # lighttpd's
    # After the referrer and the agent.
    rf'" [0-9]{{3}} [0-9]+ "[^"]*" "[^"]*"(?: [^ ]+)*? (?:[a-z_]*host=|sn=)?"?({DOMAIN})(?::[0-9]+)?"?(?: |$)',
)
STATUS = r'[ "=:\[]((?i:HIT|MISS)|EXPIRED|STALE|UPDATING|REVALIDATED|BYPASS)["\]]?'
Added: TypeAlias = Mapping[str, tuple[str, Sequence[str]]]
# What people add to the combined format: the part of a line that holds it, and the patterns, of which the first that
# fits counts. The `rest` follows the size.
ADDED: Added = {
    "vhost": ("line", HOSTS),
    "range": ("line", [r'[ "=](bytes[= ][0-9]*-[0-9]*(?:/[0-9]+)?)"?(?: |$)']),
    "cache": ("rest", [f"{STATUS}$", f"{STATUS} [^ ]*$", f".*{STATUS} "]),
    "site": ("rest", [r' (?:pop|site|colo|edge)="?([\w.-]+)']),
}
SYNTHETIC_AGENT = "StreamTwin (synthetic)"  # in the logs that we write


def format_of(start: str) -> str | None:
    head = logged_lines(start).head(100)
    return next((name for name, line in FORMATS.items() if any(re.search(line, each) for each in head)), None)


def read(sheet: Sheet, format: str, added: Added = ADDED) -> Iterator[Table]:
    if sheet.stated.columns:
        raise TwinError(
            f"{sheet.path}: an access log has no columns to name. Leave out {option('columns')}; "
            "log a site as `pop=FRA`."
        )
    counts, first_line = Counter[str](), 1
    for block in sheet.blocks():
        lines = logged_lines(block.text)
        if has_joined := lines.str.contains(JOINED).any():
            lines = _parted(lines)
        rows = _fields(lines, format).with_columns(lines)
        rows = rows.with_columns(time=_times(rows["time"])).with_row_index("number", first_line)
        first_line += block.text.count("\n")
        is_joined = pl.col("line").str.contains(JOINED) if has_joined else pl.lit(False)
        for what, is_left_out in {  # a line is counted under the first that fits it
            "empty lines left out": pl.col("line").str.strip_chars() == "",
            "lines of several requests that cannot be parted left out": is_joined,
            "lines in another format left out": pl.col("time").is_null(),
        }.items():
            before, rows = len(rows), rows.remove(is_left_out)
            counts[what] += before - len(rows)
        counts["synthetic requests"] += int(rows["line"].str.contains(f'"{SYNTHETIC_AGENT}"', literal=True).sum())
        columns = rows.drop("line", "number", "rest", strict=False).to_dict()
        for name, (part, patterns) in added.items() if format == "combined" else ():
            if (found := _first_match(rows[part], patterns)).count():
                columns[name] = found.fill_null("")
        notes = (*block.notes, *all_counted(counts))
        numbers = rows["number"].to_numpy().astype(np.int64)
        yield Table(sheet.path, columns, {name: name for name in columns}, numbers, share_read=block.share, notes=notes)


def _fields(lines: pl.Series, format: str) -> pl.DataFrame:
    pattern = FORMATS[format]
    if format == "combined":  # a pattern is several times faster if it starts with the line, and never has to go back
        start = PLAIN_START if lines.str.contains(PLAIN_START + STAMP).all() else ""
        pattern = f"{start}{pattern}(?P<rest>[^0-9].*)?"
    return lines.str.extract_groups(pattern).struct.unnest().with_columns(pl.exclude("time").fill_null(""))


def _first_match(text: pl.Series, patterns: Sequence[str]) -> pl.Series:
    found = text.clear(len(text))
    for pattern in patterns:
        if found.has_nulls() and text.str.contains(pattern).any():  # searching is far quicker than extracting
            found = found.fill_null(text.str.extract(pattern))
    return found


def _parted(lines: pl.Series) -> pl.Series:
    """The lines, split at a closing quote where joining files has put two requests on one."""
    broken = lines.str.replace_all(rf'"([^ "][^"]*{STAMP})', '"\n${1}').zip_with(lines.str.contains(JOINED), lines)
    return pl.Series("line", broken.str.join("\n").item().split("\n"))


def _times(stamps: pl.Series) -> pl.Series:
    """Unix times stay as they are. What is neither that nor a date becomes null."""
    if stamps.str.contains(r"^[0-9.]+$").all():
        return stamps
    times_us = instants_us(stamps.fill_null(""), "%d/%b/%Y:%H:%M:%S%.f %z")
    if times_us.null_count() > stamps.null_count():
        times_us = times_us.fill_null(instants_us(stamps.fill_null(""), None))
    return times_us.cast(pl.Datetime("us"))

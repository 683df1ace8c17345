"""Access logs of nginx and Apache, in the combined or the common format."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from simulator.errors import TwinError
from twin.inputs.json_lines import logged_lines
from twin.inputs.lines import whole_rows
from twin.inputs.notes import counted
from twin.inputs.requests.drops import NO_BODY, NOT_GET, NOT_SUCCESS, SUCCESSES, UNRANGED, Drops
from twin.inputs.requests.keys import ADDRESS, DOMAIN, hashed, without_cmcd
from twin.inputs.requests.log import Piece
from twin.inputs.text import text_blocks

LINE = (
    r"^[^\[]*(?:\[[0-9]+\]:[^\[]*)?"  # or syslog's `nginx[12]:`
    r"\[(?P<time>[0-9]+[-/][^\]]+)\] "
    r'"(?P<method>[^ "]*) ?(?P<url>(?:[^ "\\]|\\.)*)[^"]*" (?P<status>[0-9]{3}) (?P<size>[0-9]+|-)'
)
STAMP = r'\[[0-9]+[-/][^\]]+\] "'
JOINED = f"{STAMP}.*{STAMP}[A-Z]"
HOSTS = (  # the first that fits. A name alone at the start is the client's
    r"^([^ :A-Za-z]*[A-Za-z][^ :]*:[0-9]+) ",  # Apache's `vhost_combined`
    rf'^(?:[^"]* )?"?([0-9]*[A-Za-z][0-9A-Za-z_-]+|{DOMAIN})(?::[0-9]+)?"? (?:{ADDRESS}|{DOMAIN})[ ,][^"]*{STAMP}',
    rf'^(?:[^"]* )?{ADDRESS} (?:- )*"?({DOMAIN})(?::[0-9]+)?"? (?:[^ ]+ )+{STAMP}',  # lighttpd's
    # After the referrer and the agent.
    rf'" [0-9]{{3}} [0-9]+ "[^"]*" "[^"]*"(?: [^ ]+)*? (?:[a-z_]*host=|sn=)?"?({DOMAIN})(?::[0-9]+)?"?(?: |$)',
)
SYNTHETIC_AGENT = "StreamTwin (synthetic)"  # in the logs that we write
RANGE = r'[ "=](bytes=[0-9]*-[0-9]*)"?(?: |$)'
DROPS = {  # a line is counted under the first that fits it
    "empty lines": pl.col("line").str.strip_chars() == "",
    "lines of several requests that cannot be parted": pl.col("line").str.contains(JOINED),
    "lines in another format": pl.col("time").is_null() | pl.col("size").is_null(),
    NOT_GET: pl.col("method") != "GET",
    NOT_SUCCESS: ~pl.col("status").is_in(SUCCESSES),
    NO_BODY: pl.col("size") == 0,
}


def recognises(start: str) -> bool:
    return any(re.match(LINE, line) for line in logged_lines(start).head(100))


def read(path: Path, columns: Mapping[str, str]) -> Iterator[Piece]:
    if columns:
        raise TwinError(f"{path}: an access log has no columns to name. Leave out `--column`.")
    drops, unranged, synthetic = Drops(), 0, 0
    for block in whole_rows(path, text_blocks(path), quoted=False):
        rows = drops.kept(_fields(_parted(logged_lines(block.text))), DROPS)
        ranges = rows["line"].str.extract(RANGE)
        unranged += int(((rows["status"] == "206") & ranges.is_null()).sum())
        names = _hosts(rows["line"]) + without_cmcd(rows["url"]) + ranges.fill_null("")
        synthetic += int(rows["line"].str.ends_with(f'"{SYNTHETIC_AGENT}"').sum())
        notes = counted("synthetic requests", synthetic) + block.notes + drops.notes + counted(UNRANGED, unranged)
        yield Piece(hashed(names), rows["time"].to_numpy(), rows["size"].to_numpy(), notes=notes)


def _parted(lines: pl.Series) -> pl.Series:
    """Joining a file that lacks its last line break puts two requests on a line. A closing quote parts them."""
    joined = lines.str.contains(JOINED)
    if not joined.any():
        return lines
    broken = lines.str.replace_all(rf'"([^ "][^"]*{STAMP})', '"\n${1}').zip_with(joined, lines)
    return pl.Series("line", broken.str.join("\n").item().split("\n"))


def _hosts(lines: pl.Series) -> pl.Series:
    found = [lines.str.extract(host) for host in HOSTS if lines.str.contains(host).any()]  # searching is far quicker
    return pl.select(pl.coalesce(*found, pl.repeat("", len(lines)))).to_series()


def _fields(lines: pl.Series) -> pl.DataFrame:
    fields = lines.str.extract_groups(LINE).struct.unnest()
    size = pl.col("size").replace("-", "0").cast(float, strict=False)
    return fields.with_columns(lines, size, _times_s(fields["time"]))


def _times_s(stamps: pl.Series) -> pl.Series:
    """From nginx's `$time_local` or `$time_iso8601`. Anything else becomes null."""
    instants = stamps.str.to_datetime("%d/%b/%Y:%H:%M:%S%.f %z", strict=False)
    if instants.has_nulls():
        instants = instants.fill_null(stamps.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", strict=False))
    return instants.dt.epoch("ms") / 1e3

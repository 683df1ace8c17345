"""A CDN's access log as downloads: who asked for which object, and how long it took. No address or token is kept."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.inputs.downloads import cmcd
from twin.inputs.downloads.table import UNIT, span_s
from twin.inputs.requests import fields, lines, log_format, table
from twin.inputs.requests.keys import ADDRESS, PATH_TOKENS, Key, Names, hashed
from twin.inputs.requests.log import MOST_SITES
from twin.inputs.requests.numbering import Numbering
from twin.inputs.sheets import Sheet
from twin.inputs.table import Table
from twin.inputs.tables import read_tables
from twin.options import column_option

SPELLINGS = {
    **table.SPELLINGS,
    "client_ip": f"{table.NESTED}(request_)?(remote|client|cli|c)_(addr(ess)?|ip) else client|ip",
    "agent": f"{table.NESTED}(cs_|client_request_|request_(headers_)?)?user_agent(_original)?|ua",
    "session": "(session|view|playback)(_id)?|sid|token",
    "transfer": f"{table.NESTED}(time_taken|(request|transfer|response|download)_(time|duration)|time_elapsed|elapsed"
    f"|duration|took)({UNIT})?|transfer{UNIT}",
    "ttfb": f"(edge_)?(ttfb|time_to_first_byte|turn_around_time)({UNIT})?",
    "end": "edge_end_timestamp",
    **cmcd.HEADERS,
}
ADDED: lines.Added = {  # to the combined format
    **lines.ADDED,
    "client_ip": ("line", [rf'^(?:[^"\[]*? )??({ADDRESS}) ']),
    "agent": ("rest", [r'^ "[^"]*" "([^"]*)"']),
    "transfer": ("rest", [r' (?:rt|request_time|time_taken)[=:]"?([0-9]+\.[0-9]+)', r' "?([0-9]+\.[0-9]{3})"?(?: |$)']),
}
# Servers' own names for a duration, with the unit that they leave out
UNITS = {"time-to-first-byte": "s", "transfer": "s", "timeTaken": "s", "timeToFirstByte": "s"}
SESSION_PARAMETER = r"(?i)[?&](?:sid|session_?-?(?:id)?|sessid)=([^&]+)"
FEWEST_A_TOKEN = 3  # requests, on average; a token that is rarer signs one URL, and names no session
# By the first that fits a user agent
DEVICES = {
    "tv": r"smart-?tv|tizen|web[o0]s|roku|appletv|tvos|\bAFT|bravia|crkey|hbbtv|android ?tv|googletv|playstation|xbox",
    "ios": "iphone|ipad|applecoremedia",
    "android": "android|exoplayer|media3",
    "desktop": "windows|macintosh|x11|cros",
    "other": "",
}
PLAYERS = {
    "exoplayer": "exoplayer|media3",
    "avplayer": "applecoremedia",
    "hlsjs": r"hls\.?js",
    "shaka": "shaka",
    "dashjs": r"dash\.?js",
    "": "",
}
OBJECTS = {"path": pl.String, "start": pl.Float64}
AGENTS = [(device, player) for device in DEVICES for player in PLAYERS]


@dataclass
class AccessLog:
    """Give it each file in turn.

    `requests` have `client`, `object`, `site` and `agent` as numbers; `time_s`, `bytes`; and where the log has them
    `took_s`, `wait_s` and `hit`. `objects` have a row for each number: its `path`, and what CMCD says of it.
    """

    key: Key
    requests: list[pl.DataFrame] = field(default_factory=list)
    objects: list[pl.DataFrame] = field(default_factory=list)
    sites: dict[str, None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    told_by: set[str] = field(default_factory=set)  # what tells sessions apart
    _clients: Numbering = field(default_factory=Numbering)
    _objects: Numbering = field(default_factory=Numbering)
    _has_tokens: bool | None = None

    def __post_init__(self) -> None:
        self._names = Names(self.key)

    def read(self, sheet: Sheet) -> Iterator[float]:
        """Yields the share of the file that has been read."""
        notes: Sequence[str] = ()
        for rows in fields.viewers_tables(_tables(sheet), self.key):
            if len(rows.lines):
                self._add(replace(rows, headers={ours: _with_unit(theirs) for ours, theirs in rows.headers.items()}))
            notes = rows.notes
            yield rows.share_read
        self.notes += [f"{sheet.path.name}: {note}" for note in notes]

    def _add(self, rows: Table) -> None:
        for name, what in {"time": "when each request was made", "size": "the size of each response"}.items():
            if name not in rows:
                raise TwinError(f"{rows.path}: no field gives {what}. Name it with {column_option(name)}.")
        urls = fields.urls_of(rows)
        columns: dict[str, Any] = {name: each for name, each in rows.columns.items() if name != "query_string"}
        piece = fields.piece_of(replace(rows, columns=columns | {"object": urls}), self._names)
        reports, start = cmcd.reports(rows, urls), piece.columns.get("start", np.full(len(urls), -1.0))
        objects, firsts = self._objects.number(
            np.where(start > 0, piece.name ^ (start.astype(np.int64) << 20), piece.name)
        )
        # A fresh copy of the paths, since a slice of text would keep the whole block of the log alive
        new = pl.DataFrame({"path": self.key.of(urls[firsts]).to_list(), "start": start[firsts]}, OBJECTS)
        self.objects.append(new if reports is None else new.hstack(cmcd.about_objects(reports[firsts])))
        columns = {
            "client": self._clients.number(hashed(self._sessions(rows, urls, reports)))[0].astype(np.uint32),
            "object": objects.astype(np.uint32),
            "site": self._sites(rows, piece.site),
            "agent": _agents(rows),
            "time_s": piece.columns["time_s"],
            "bytes": piece.columns["bytes"].astype(np.float32),
        }
        if "transfer" in rows or "end" in rows:
            took_s = rows.times_s("end") - columns["time_s"] if "end" in rows else span_s(rows, "transfer")
            columns["took_s"] = took_s.astype(np.float32)
        if "ttfb" in rows:
            columns["wait_s"] = span_s(rows, "ttfb").astype(np.float32)
            if "around" in rows.headers["ttfb"].lower() and "took_s" in columns:  # Akamai's transfer follows its wait
                columns["took_s"] += columns["wait_s"]
        if "hit" in piece.columns:
            columns["hit"] = pl.Series(piece.columns["hit"], nan_to_null=True).cast(pl.Boolean)
        self.requests.append(pl.DataFrame(columns, nan_to_null=True))

    def _sessions(self, rows: Table, urls: pl.Series, reports: pl.Series | None) -> pl.Series:
        """What the requests of one session have in common."""
        ids = pl.repeat(None, len(urls), dtype=pl.String, eager=True)
        if reports is not None and (ids := cmcd.session_ids(reports)).count():
            self.told_by.add("CMCD's id")
        if not ids.has_nulls():
            return ids
        client = [rows.cells(name) for name in ("client_ip", "agent") if name in rows]
        token = rows.cells("session") if "session" in rows else _tokens(urls)
        if self._has_tokens is None:
            self._has_tokens = 1 < token.n_unique() <= len(token) / FEWEST_A_TOKEN or "session" in rows
        if not (self._has_tokens or "client_ip" in rows or ids.count()):
            raise TwinError(
                f"{rows.path}: nothing tells one viewer from another. Log CMCD, or name the client's address with "
                f"{column_option('client_ip')} or a session's id with {column_option('session')}."
            )
        self.told_by.add("a token" if self._has_tokens else "the client and its pauses")
        return ids.fill_null(pl.select(pl.concat_str(pl.lit(""), *client, *[token] * self._has_tokens)).to_series())

    def _sites(self, rows: Table, names: pl.Series | None) -> pl.Series:
        names = pl.repeat("", len(rows.lines), eager=True) if names is None else names
        self.sites |= dict.fromkeys(names.unique().sort())
        if len(self.sites) > MOST_SITES:
            raise TwinError(f"{rows.path}: over {MOST_SITES} sites. Name another {column_option('site')}.")
        return names.cast(pl.Enum(list(self.sites))).to_physical().cast(pl.UInt16)


def is_access_log(sheet: Sheet) -> bool:
    if sheet.w3c_header or (not sheet.json_fields and lines.format_of(sheet.start.text[: 2**16])):
        return True
    header = sheet.find_header(SPELLINGS)
    if not header or not (places := header.matches.get("object") or header.matches.get("request_line")):
        return False
    cells = (str(row[places[0]]) for row in sheet.rows_under(header) if len(row) > places[0])
    return any(
        re.search(r"(?i)(?<!:)/\S*(\.(m4[sva]|mp4|ts|cmf[va]|m3u8|mpd|dash|aac|webm)\b|/)|\bCMCD=", cell)
        for cell in cells
    )


def _tables(sheet: Sheet) -> Iterator[Table]:
    if (format := log_format(sheet)) in lines.FORMATS:
        return lines.read(sheet, format, ADDED)
    return read_tables(sheet, SPELLINGS, ("object",))


def _with_unit(header: str) -> str:
    name = header.rpartition(".")[2]
    return f"{header}, in {UNITS[name]}" if name in UNITS else header


def _tokens(urls: pl.Series) -> pl.Series:
    """A parameter that names a session, or else the whole query and any token in the path."""
    if urls.head(100).str.contains(SESSION_PARAMETER).any():
        return urls.str.extract(SESSION_PARAMETER).fill_null("")
    query = urls.str.splitn("?", 2).struct[1].fill_null("")
    if query.str.contains("CMCD=", literal=True).any():
        query = query.str.replace("&?CMCD=[^&]*", "")
    return (
        query + urls.str.extract(PATH_TOKENS, 0).fill_null("")
        if urls.head(100).str.contains(PATH_TOKENS).any()
        else query
    )


def _agents(rows: Table) -> pl.Series:
    """Each request's place in AGENTS."""
    if "agent" not in rows:
        return pl.repeat(len(AGENTS) - 1, len(rows.lines), dtype=pl.UInt8, eager=True)
    agents = (cells := rows.cells("agent")).unique()
    return cells.replace_strict(agents, list(map(_agent, agents)), return_dtype=pl.UInt8)


@functools.lru_cache(maxsize=2**14)
def _agent(text: str) -> int:
    device, player = (
        next(name for name, pattern in known.items() if re.search(pattern, text, re.IGNORECASE))
        for known in (DEVICES, PLAYERS)
    )
    return AGENTS.index((device, player))

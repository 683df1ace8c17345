"""A row a request, in any file that the table reader takes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path

import numpy as np
import polars as pl

from simulator.arrays import Floats, Ints
from twin.inputs import view_log
from twin.inputs.notes import counted
from twin.inputs.requests.drops import NO_BODY, NOT_GET, NOT_SUCCESS, SUCCESSES, UNRANGED, Drops
from twin.inputs.requests.fields import OTHER_METHODS, host_is_served, with_request_line_parsed, with_status_codes
from twin.inputs.requests.keys import hashed, without_cmcd
from twin.inputs.requests.log import Piece
from twin.inputs.tables import Table, read_tables
from twin.inputs.units import BYTES_IN, ending_unit

# With the names that nginx, IIS, CloudFront, Cloudflare, Fastly and Akamai use.
SPELLINGS = {
    "object": "(client_)?request_uri else (object|obj|key|cache_key|item|content|asset|video|file|url|uri)(_?id)?|id"
    "|cs_uri(_stem)?|((client_)?(request|req)_)?(uri|url|path) else request(_line)?",
    "request_line": "request",
    # Not `request_time`, which in nginx is how long a request took.
    "time": f"{view_log.SPELLINGS['time']}|(clock|unix|epoch)_time|(time|timestamp)_(s|ms|us|utc|local|iso8601)"
    "|msec|edge_start_timestamp|req_time_sec",
    "size": "bytes|body_bytes_sent|((edge_)?response|resp)_body_(size|bytes)"
    " else ((object|obj|response|edge_response|file|content|sc)_?)?(size|bytes)(_bytes|_b)?|content_length|bytes_sent"
    f" else ((object|obj|response|file|content)_?)?size_(in_)?(bytes|{'|'.join(BYTES_IN)})",
    "site": f"{view_log.SPELLINGS['site']}|edge_id|edge_location|x_edge_location|edge_colo_code",
    "vhost": "(client_request|request|req|cs|http|virtual)_host else server_name|authority",
    "host": "domain",
    "client_ip": "remote_addr",
    "query_string": "((cs_uri|uri|url|request|req)_)?(query(_?str|_?string)?|args)",
    "range": "(http|cs|byte)_range",
    "range_start": "sc_range_start",
    "range_end": "sc_range_end",
    "method": "(http|req|request|client_request|cs)_method",
    "status": "((http|resp|response|edge_response|sc)_)?status(_code)? else (http|resp|response)_code",
    "status_code": "http_status(_code)?",
}
RANGE_COLUMNS = ("range", "range_start", "range_end")
METHOD, STATUS = pl.col("method"), pl.col("status")
# Other words, such as a status of HIT, drop nothing unless the column also holds HTTP's.
OTHER_METHOD = METHOD.str.contains(f"(?i)^({OTHER_METHODS})$") | (METHOD == "GET").any()
OTHER_STATUS = STATUS.str.contains(r"^\d{3}$") | STATUS.is_in(SUCCESSES).any()
DROPS = {  # each with the columns that it needs
    NOT_GET: (OTHER_METHOD & (METHOD.str.to_uppercase() != "GET"), {"method"}),
    NOT_SUCCESS: (OTHER_STATUS & ~STATUS.is_in(SUCCESSES), {"status"}),
    NO_BODY: (STATUS.is_in(SUCCESSES) & pl.col("size").is_in(["", "-"]), {"status", "size"}),
}


def read(path: Path, columns: Mapping[str, str]) -> Iterator[Piece]:
    drops, unranged = Drops(), 0
    for whole in read_tables(path, SPELLINGS, ("object",), columns):
        table = _successful(with_status_codes(with_request_line_parsed(whole, columns)), drops)
        ranges = _joined(table, RANGE_COLUMNS)
        if "status" in table:
            partial = table.cells["status"] == "206"
            unranged += int((partial if ranges is None else partial & (ranges.str.strip_chars() == "")).sum())
        notes = table.notes + drops.notes + counted(UNRANGED, unranged)
        if not len(table.lines):
            yield Piece(np.empty(0, np.int64), notes=notes)
            continue
        yield Piece(
            _names(table, ranges, with_host=host_is_served(table, columns)),
            view_log.seconds(table) if "time" in table else None,
            _sizes_bytes(table) if "size" in table else None,
            table.filled("site") if "site" in table else None,
            notes,
        )


def _sizes_bytes(table: Table) -> Floats:
    sizes, unit_bytes = table.amounts("size"), ending_unit(table.headers["size"], BYTES_IN)
    return np.round(sizes * unit_bytes) if unit_bytes else sizes


def _successful(table: Table, drops: Drops) -> Table:
    reasons = {why: dropped for why, (dropped, needs) in DROPS.items() if needs <= table.headers.keys()}
    if not reasons:
        return table
    rows = pl.DataFrame({name: table.cells[name] for name in ("method", "status", "size") if name in table})
    kept = np.zeros(len(rows), bool)
    kept[drops.kept(rows.with_row_index(), reasons)["index"].to_numpy()] = True
    return table.only(kept)


def _joined(table: Table, names: Sequence[str]) -> pl.Series | None:
    """Those of the columns that the table has, as one. Servers log an empty field as `-`."""
    parts = [table.cells[name].replace("-", "") for name in names if name in table]
    return reduce(lambda left, right: left + " " + right, parts) if parts else None


def _names(table: Table, ranges: pl.Series | None, *, with_host: bool) -> Ints:
    hosts = _joined(table, ["vhost", "host"] if with_host else ["vhost"])
    queries = _joined(table, ["query_string"])
    if hosts is None and queries is None and ranges is None:
        return _plain_names(table)
    urls = table.filled("object")
    if queries is not None:
        urls = urls.zip_with(
            (queries == "") | urls.str.contains("?", literal=True), urls + "?" + queries.str.strip_prefix("?")
        )
    parts = [part for part in (hosts, without_cmcd(urls), ranges) if part is not None]
    return hashed(reduce(lambda left, right: left + " " + right, parts))


def _plain_names(table: Table) -> Ints:
    """A plain integer is its own name, whether its piece of the file came typed or as text."""
    stored = table.typed.get("object")
    if stored is not None and stored.dtype.is_integer() and not stored.has_nulls():
        return stored.to_numpy(writable=True) if stored.dtype == pl.Int64 else hashed(stored)
    cells = without_cmcd(table.filled("object"))
    names, integers = hashed(cells), cells.cast(pl.Int64, strict=False)
    plain = integers.cast(pl.String).eq_missing(cells)
    names[plain.to_numpy()] = integers.filter(plain).to_numpy()
    return names

"""A server's fields, as people log them, turned into viewers' requests. The other rows are counted."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from simulator.arrays import Floats, Ints
from simulator.errors import TwinError
from twin.inputs.names import BYTES_IN, column_key
from twin.inputs.notes import all_counted
from twin.inputs.requests.keys import ADDRESS, DOMAIN, Key, Names
from twin.inputs.requests.log import Piece
from twin.inputs.requests.objects import CUT_SHORT, UNRANGED, WHOLE
from twin.inputs.table import Table
from twin.options import column_option, option

REQUEST_LINE = r"^(GET|HEAD|POST|PUT|DELETE|OPTIONS|PATCH|PURGE) (/|http|\S+ HTTP/)"
STATUS_CODE = r"(?:^|[ /])([0-9]{3})(?:[.,]0+)?(?:$|[ :(-])"  # 404.0, 404 Not Found, TCP_MISS/404
# Served from this cache's own copy, or not. In `MISS, HIT`, the last word is the edge's.
HIT = (
    r'(?i)(^|[ ,"])((TCP_)?(MEM_|IMS_|CF_|REFRESH_?)?HIT|STALE|UPDATING|REVALIDATED|TCP_REFRESH_UNMODIFIED)'
    r'(-[\w-]+|_ABORTED|/\d+| from .*|;[^,]*|"\])?$|^(true|yes|1|1\.0)$'
)
MISS = r"(?i)miss|hit|expired|pass|dynamic|error|fwd=|_?no_?(cache|store)|modified|^(false|no|0|0\.0)$"
# Where a vendor names a server, the part of the name that is its site
SITE_IN = {"fastly_server": r"^.*-([^-]+)$", "json_payload_cache_id": r"^([A-Za-z]{3})-.*$"}
MOST_CUT_SHORT = 0.5  # of the responses; more are likely to be for other objects than their key's largest
NEARLY_ALL = 0.95  # scanners send an address as their Host


def pieces(tables: Iterator[Table], key: Key) -> Iterator[Piece]:
    names = Names(key)
    return (piece_of(table, names) for table in viewers_tables(tables, key))


def viewers_tables(tables: Iterator[Table], key: Key) -> Iterator[Table]:
    """The viewers' requests in each table. The first of them settle which columns are used."""
    left_out, unused = Counter[str](), None
    assumed: tuple[str, ...] = ()
    for whole in tables:
        table = _viewers_requests(_with_status(_with_request_line(whole)), left_out)
        if unused is None and len(table.lines):
            unused, assumed = _unusable(table, key)
        columns = {name: each for name, each in table.columns.items() if name not in (unused or ())}
        yield replace(table, columns=columns, notes=(*table.notes, *assumed, *all_counted(left_out)))


def _with_request_line(table: Table) -> Table:
    """The table with `GET /a?b HTTP/1.1` split into method and object. Unlike nginx's `uri`, that has the query."""
    for name in ("object",) if "object" in table.stated.columns else ("request_line", "object"):
        if (
            name in table
            and table.columns[name].dtype == pl.String
            and table.columns[name].head(1000).str.contains(REQUEST_LINE).any()
        ):
            method, url = table.columns[name].str.split_exact(" ", 1).struct.unnest()
            return table.with_cells("method", method.fill_null("")).with_cells("object", url.fill_null(""))
    return table


def _with_status(table: Table) -> Table:
    """The table with each status cut to its three digits. A `status` of HIT or MISS also becomes `cache`."""
    if "status" not in table or (cells := table.cells("status")).unique().str.contains("^[0-9]{3}$").all():
        return table
    if "cache" not in table and cells.str.contains("(?i)hit|miss").any():
        table = table.with_cells("cache", cells)
    codes = [table.cells(name).str.extract(STATUS_CODE) for name in ("status", "status_code") if name in table]
    return table.with_cells("status", pl.select(pl.coalesce(*codes, cells)).to_series())


def _viewers_requests(table: Table, left_out: Counter[str]) -> Table:
    """The requests that a viewer made with GET, and that got a body.

    A row is counted under the first reason that fits it.
    """
    reasons: dict[tuple[str, str], Callable[[pl.Series], pl.Series]] = {
        ("from_viewer", "requests made within the CDN"): lambda cells: ~cells.str.contains("(?i)^(eyeball|true|1|-|)$"),
        ("from_within", "requests made within the CDN"): lambda cells: cells.str.contains("(?i)^(true|[1-9])"),
        ("method", "requests other than GET"): lambda cells: cells.str.to_uppercase() != "GET",
        ("status", "responses other than 200 or 206"): lambda cells: ~cells.str.contains("^(200|206)$|^[A-Za-z]"),
    }
    if "from_viewer" in table:  # a shield also has viewers of its own
        del reasons["from_within", "requests made within the CDN"]
    if "status" in table:
        reasons["size", "responses without a body"] = lambda cells: cells.is_in(["", "-", "0"])
    kept = np.ones(len(table.lines), bool)
    for (name, what), is_left_out in reasons.items():
        if name in table and (name == "size" or is_left_out(table.cells(name).unique()).any()):
            dropped = kept & is_left_out(table.cells(name)).to_numpy()
            left_out[f"{what} left out"] += int(dropped.sum())
            kept &= ~dropped
    return table if kept.all() else table.only(kept)


def _unusable(head: Table, key: Key) -> tuple[list[str], tuple[str, ...]]:
    """The columns that were found by their names, and turn out not to be what those say; and notes on that."""
    unused: list[str] = []
    notes = _checked_key(head, key) if head.columns["object"].dtype == pl.String else ()
    if column_key(head.headers.get("site", "")) == "edge_ip":
        notes += (f"each server's address has a cache of its own; {column_option('site', '')} makes them one",)
    if "site" in head and "site" not in head.stated.columns and (head.cells("site") == "").any():
        unused.append("site")
        notes += (f"not every request has `{head.headers['site']}`, so all go to one cache",)
    if "host" in head and "host" not in head.stated.columns and "client_ip" not in head:  # it may be the client
        hosts = head.cells("host").filter(given := ~head.missing("host"))
        clients, domains = (hosts.str.contains(f"^{each}(:[0-9]+)?$").sum() for each in (ADDRESS, DOMAIN))
        if max(clients, domains) < NEARLY_ALL * len(hosts) and hosts.n_unique() > 1:
            fixes = ", or else ".join(head.stated.option(ours, head.headers["host"]) for ours in ("host", "client_ip"))
            head.refuse("host", given, f"may be part of the URL, or a client or server. Say which: {fixes}.")
        if clients > domains:
            unused.append("host")
    return unused, notes


def _checked_key(head: Table, key: Key) -> tuple[str, ...]:
    """Refuse a default key that may part one object or join several, or else note what it leaves out."""
    urls, choice = (
        urls_of(head),
        f"Add {option('key', 'path')} if your cache ignores it, or else {option('key', 'url')}.",
    )
    if parameter := key.unclear_parameter(urls):
        raise TwinError(
            f"{head.path}: the URLs of one path differ in `{parameter}`, which may be a token or may name the object. "
            f"{choice} {option('key', 'path,NAME')} keeps one parameter."
        )
    if key.kind or not urls.str.contains("?", literal=True).any():
        return ()
    keys = key.of(urls)
    names = (each.str.extract_all("[?&][^=&]+=").explode().drop_nulls().str.strip_chars("?&=") for each in (urls, keys))
    tokens = sorted(set(next(names)) - set(next(names)))
    if "size" in head and not ("range" in head or "length" in head):
        sizes = pl.DataFrame({"key": keys, "size": head.amounts("size")})
        if sizes.select((pl.col("size") < CUT_SHORT * pl.max("size").over("key")).mean()).item() > MOST_CUT_SHORT:
            raise TwinError(
                f"{head.path}: most responses for one key differ in size, so the query "
                f"({', '.join(tokens) or 'cut off'}) may name the object. {choice}"
            )
    if set(tokens) <= {"CMCD"}:
        return ()
    return (f"tokens left out of the key, unless {option('key', 'url')}: {', '.join(tokens[:10])}",)


def piece_of(table: Table, names: Names) -> Piece:
    if not len(table.lines):
        return Piece(np.empty(0, np.int64), notes=table.notes)
    columns = {}
    if "time" in table:
        if column_key(table.headers["time"]) == "msec":  # nginx's, which despite its name is in seconds
            table = replace(table, headers={**table.headers, "time": "msec, in s"})
        columns["time_s"] = table.times_s("time", counts=True)
    if "size" in table:
        sizes, unit_bytes = table.amounts("size"), table.unit("size", BYTES_IN)
        columns["bytes"] = np.round(sizes * unit_bytes) if unit_bytes else sizes
    if "status" in table or "range" in table or "length" in table:
        columns |= _extents(table, columns.get("bytes"))
    if "cache" in table:
        columns["hit"] = _hits(table)
    site = table.filled("site") if "site" in table else None
    if site is not None and (pattern := SITE_IN.get(column_key(table.headers["site"]))):
        site = site.str.replace(pattern, "${1}").str.to_uppercase()
    return Piece(_names(table, names), columns, site, table.notes)


def _hits(table: Table) -> Floats:
    """1 for a hit, 0 for a miss, and NaN for a status that says neither. Google leaves `cacheHit` out of a miss."""
    words = (cells := table.cells("cache")).unique()
    is_miss = words.str.contains(MISS) | ((words == "") & column_key(table.headers.get("cache", "")).endswith("hit"))
    hits = np.where(words.str.contains(HIT), 1, np.where(is_miss, 0, np.nan))
    return cells.replace_strict(words, hits, return_dtype=pl.Float64).to_numpy()


def _extents(table: Table, sent: Floats | None) -> dict[str, Floats]:
    """Which of an object's bytes each response held: their count, the first of them, and the object's least length."""

    def number(name: str, pattern: str) -> Floats:
        if name not in table or not (cells := table.cells(name)).str.contains(pattern).any():
            return np.full(len(table.lines), np.nan)
        plain = cells.cast(pl.Float64, strict=False)
        return (cells.str.extract(pattern).cast(pl.Float64) if plain.has_nulls() else plain).to_numpy()

    start = number("range", r'^(?:\[")?(?:bytes[= ])?([0-9]+)(?:-|$)')
    last = np.fmin(number("range", "[0-9]-([0-9]+)"), number("range_end", "^([0-9]+)$"))
    length, status = number("length", r'^(?:\[")?([1-9][0-9]*)'), number("status", "^(20[06])$")
    length = np.where(length > 0, length, np.nan)
    is_ranged = (start >= 0) & (status != 200)  # a server may answer a range with the whole object
    asked = np.where(is_ranged, (last - start + 1).clip(1), np.nan)
    if sent is None and not (asked > 0).any():
        return {}
    sent = np.fmin(np.fmin(asked, length), np.nan if sent is None else sent)  # some logs count the headers too
    reach = np.where(is_ranged, np.fmax(start + sent, number("range", "/([0-9]+)")), np.fmax(length, sent))
    start = np.where(is_ranged, start, np.where(status == 206, UNRANGED, WHOLE))
    return {"bytes": np.nan_to_num(sent), "start": start, "reach": np.nan_to_num(reach)}


def urls_of(table: Table) -> pl.Series:
    urls = table.filled("object")
    if "query_string" not in table:
        return urls
    # Servers log an empty field as `-`.
    queries = table.cells("query_string").str.strip_prefix("-").str.strip_prefix("?")
    if (queries == "").all():
        return urls
    return urls.zip_with((queries == "") | urls.str.contains("?", literal=True), urls + "?" + queries)


def _names(table: Table, names: Names) -> Ints:
    stored, hosts = table.columns["object"], [name for name in ("vhost", "host") if name in table]
    if stored.dtype == pl.Int64 and not (stored.has_nulls() or hosts or "query_string" in table):
        return stored.to_numpy(writable=True)
    return names.of(urls_of(table), [table.cells(name).str.strip_prefix("-") for name in hosts])

"""A row a request, in any file that the table reader takes."""

import re
from collections.abc import Iterator
from dataclasses import replace

from twin.inputs.names import BYTES_IN
from twin.inputs.sheets import Sheet
from twin.inputs.table import Table
from twin.inputs.tables import read_tables

# With the names that nginx, IIS, Caddy, Traefik, Elastic's schema, CloudFront, Cloudflare, Fastly, Akamai,
# Google Cloud CDN and Azure Front Door use.
NESTED = "(properties_|http_request_|json_payload_|http_)?"
RESPONSE_HEADER = "resp_headers|response_headers|sent_http|downstream"
SPELLINGS = {
    "object": f"{NESTED}(client_)?request_ur[il]|url_(original|full)"
    " else (object|obj|key|cache_key|item|content|asset|video|file|url|uri)(_?id)?"
    "|cs_uri(_stem)?|((client_)?(request|req)_|url_)?(uri|url|path) else id else request(_line)?",
    "request_line": "request",
    # Not `request_time`, which in nginx is how long a request took.
    "time": "msec|edge_start_timestamp|req_time_sec|timestamp|ts|(clock|unix|epoch|log)_time|date_?time"
    "|(time|timestamp)_(s|ms|us|ns|min|h) else (time|timestamp)_iso8601 else (time|timestamp)_local"
    " else start|start_s|start_time|view_start|time_of_day else date",
    "size": "bytes|body_bytes_sent|((edge_|http_)?response|resp)_body_(size|bytes)|downstream_content_size"
    f" else {NESTED}((object|obj|response|edge_response|file|content|sc)_?)?(size|bytes)(_bytes?|_b)?|bytes_sent"
    f" else content_length else ((object|obj|response|file|content)_?)?size_(in_)?(bytes|{'|'.join(BYTES_IN)})",
    "length": f"(sc|rsp)_content_len|(response|{RESPONSE_HEADER})_content_length else (object|obj)_size",
    "site": f"site_id|edge(_id)?|(x_)?edge_location|edge_colo_code|colo|{NESTED}pop|(server_|fastly_)?datacenter"
    " else fastly_server|json_payload_cache_id else edge_colo_id|edge_ip else region|location",
    "vhost": "(client_request|request|req|cs|http|virtual)_host|url_domain else server_name|authority",
    "host": "domain",
    "client_ip": "remote_addr",
    "query_string": "((cs_uri|uri|url|request|req)_)?(query(_?str|_?string)?|args)",
    "range": f"(({RESPONSE_HEADER})_)?content_range"
    " else range|(http|cs|byte|request|req|request_headers)_range|sc_range_start",
    "range_end": "sc_range_end",
    "method": f"{NESTED}((http|req|request|client_request|cs)_)?method",
    "status": f"{NESTED}((http|resp|response|edge_response|sc|downstream)_)?status(_code)?"
    " else ((http|resp|response)_)?code",
    "status_code": "http_status(_code)?",
    "cache": f"(x_edge_)?response_result_type else (x_edge_)?result_type"
    f"|{NESTED}((cache_|upstream_)?cache_(status|hit))|response_state"
    " else (resp_headers_|sent_http_)?(x|cf)_cache(_status)?",
    "from_viewer": f"client_request_source|fastly_is_edge|{NESTED}is_received_from_client(_b)?",
    "from_within": "worker_subrequest|(is_)?midgress(_traffic)?|(fastly_)?is_shield",
}
LRB_COLUMNS = {"time": "1", "object": "2", "size": "3"}


def is_lrb(sheet: Sheet) -> bool:
    """Three whole numbers a line, or more in a `.tr` file: time, id, size and any features."""
    more = "*" if ".tr" in sheet.path.suffixes else "{0}"
    rows = [line for line in sheet.head[:-1] or sheet.head if line.strip()]
    return bool(rows) and all(re.fullmatch(rf"\s*\d+[ \t]+\d+[ \t]+\d+([ \t]+\d+){more}\s*", row) for row in rows)


def read(sheet: Sheet, *, is_lrb: bool) -> Iterator[Table]:
    if is_lrb:
        stated = replace(sheet.stated, columns=LRB_COLUMNS | dict(sheet.stated.columns))
        notes = (*sheet.start.notes, "read in LRB's format, as time, object and size")
        sheet = replace(sheet, start=sheet.start._replace(notes=notes), stated=stated)
    return read_tables(sheet, SPELLINGS, ("object",))

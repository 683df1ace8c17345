"""A server's fields, as people log them, brought to one form."""

from collections.abc import Mapping
from dataclasses import replace

from twin.inputs.requests.keys import ADDRESS, DOMAIN
from twin.inputs.tables import Table

OTHER_METHODS = "HEAD|POST|PUT|DELETE|OPTIONS|PATCH|PURGE"
REQUEST_LINE = rf"^(GET|{OTHER_METHODS}) (/|http|\S+ HTTP/)"
STATUS_CODE = r"(?:^|[ /])([1-5][0-9]{2})(?:[.,]0+)?(?:$|[ :(-])"  # 404.0, 404 Not Found, TCP_MISS/404
NEARLY_ALL = 0.95  # scanners send an address as their Host


def with_request_line_parsed(table: Table, columns: Mapping[str, str]) -> Table:
    """`GET /a?b HTTP/1.1` is a method and an object. Unlike nginx's `uri`, it has the query."""
    for name in ("object",) if "object" in columns else ("request_line", "object"):
        if name in table and name not in table.typed:
            cells, key = table.cells[name], f"{name} holds request lines"
            if table.learned.get(key) or cells.head(1000).str.contains(REQUEST_LINE).any():
                table.learned[key] = True
                method, url = cells.str.split_exact(" ", 1).struct.unnest()
                table = table.with_cells("method", method.fill_null("")).with_cells("object", url.fill_null(""))
                return replace(table, headers={**table.headers, "method": table.headers[name]})
    return table


def with_status_codes(table: Table) -> Table:
    """Three digits, where a cell has them. `status` may be the cache's HIT or MISS, beside `status_code`."""
    for name in ("status", "status_code"):
        if name in table:
            cells = table.cells[name]
            if name == "status" and cells.str.contains("^[0-9]{3}$").all():
                break
            if (codes := cells.str.extract(STATUS_CODE)).count():
                return table.with_cells("status", codes.fill_null(cells))
    return table


def host_is_served(table: Table, columns: Mapping[str, str]) -> bool:
    """Whether `host` is what was asked for. In some logs it is the client. The first rows settle it."""
    if "host" not in table or "host" in columns or "client_ip" in table:
        return "host" in table
    if "host is served" not in table.learned:
        given = ~table.missing("host")
        hosts = table.cells["host"].filter(given)
        clients, domains = (hosts.str.contains(f"^{each}(:[0-9]+)?$").sum() for each in (ADDRESS, DOMAIN))
        if max(clients, domains) < NEARLY_ALL * len(hosts) and hosts.n_unique() > 1:
            fixes = (f"`--column {ours}={table.headers['host']}`" for ours in ("host", "client_ip"))
            table.refuse(
                "host", given, f"may be part of the URL, or a client or server. Say which: {', or else '.join(fixes)}."
            )
        table.learned["host is served"] = clients <= domains
    return bool(table.learned["host is served"])

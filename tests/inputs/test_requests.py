"""Request logs as CDNs and web servers write them."""

import json

import polars as pl
import pytest

import twin
from tests.helpers import write
from twin.inputs import parquet, text
from twin.inputs.requests import read_request_log
from twin.report.cache import verdict

NOON_S = 1_431_864_000  # 2015-05-17


def nginx(answer="200 5", before="", after="", time="17/May/2015:12:00:00 +0000"):
    return f'{before}10.0.0.1 - - [{time}] "GET /a HTTP/1.1" {answer} "-" "agent"{after}\n'


def read(*lines):
    return read_request_log(write("a.log", "".join(lines)))


def keys(log):
    return next(iter(log)).key.tolist()


def test_a_host_may_end_in_a_digit_but_a_clients_port_is_no_host():
    hosts = ["cdn1:443 ", "cdn2:443 ", "cdn1:443 ", "10.0.0.7:5001 ", "10.0.0.8:5002 "]
    assert keys(read(*(nginx(before=host) for host in hosts))) == [0, 1, 0, 2, 2]


@pytest.mark.parametrize(
    "content",
    [
        nginx(time="2015-05-18T14:00:00+02:00") + nginx(time="2015-05-17T12:00:00Z"),
        nginx(time="18/May/2015:12:00:00 +0000") + nginx(before="May 17 12:00:00 edge nginx[12]: "),
        "time_local,uri,request_time\n18/May/2015:14:00:00 +0200,/a,0.1\n17/May/2015:12:00:00 +0000,/a,0.2\n",
        f"msec,uri,request_time\n{NOON_S + 86_400}.000,/a,0.1\n{NOON_S}.000,/a,0.2\n",
        "date,time,cs-uri-stem\n2015-05-18,12:00:00,/a\n2015-05-17,12:00:00,/a\n",
        "date,url\n2015-05-18 12:00:00,/a\n2015-05-17 12:00:00,/a\n",
    ],
)
def test_a_servers_times(content):
    assert next(iter(read(content))).time_s.tolist() == [NOON_S, NOON_S + 86_400]


def test_how_long_a_request_took_is_not_its_time():
    assert not read("uri,request_time\n/a,0.9\n/b,0.1\n").has_times


def test_a_table_keeps_only_successful_gets(monkeypatch):
    rows = "POST,/b,200,9\nGET,/a,200,5\nGET,/a,304,-\nGET,/c,200,7\nGET,,400,-\n"
    log = read("method,url,status,bytes\n", rows)
    pl.read_csv("a.log", null_values="-").write_parquet("a.parquet")
    monkeypatch.setattr(parquet, "PIECE_ROWS", 1)
    for each in (log, read_request_log(log.path.with_suffix(".parquet"))):
        assert next(iter(each)).bytes.tolist() == [5, 7]
        assert each.notes[:2] == ("requests other than GET left out: 1", "responses other than 200 or 206 left out: 2")
    assert read("url,status\n/a,MISS\n/a,HIT\n").requests == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("url,request_path\n/a,/a\n", "both 'url' and 'request_path'"),
        (nginx() + "\0\0" + nginx(), "line 2: NUL bytes.*tr -d"),
        ('{\n  "url": "/a"\n}\n', "not a whole object a line"),
        ('{"url": "/a", "bytes": 5}\n\n{"url": "/a", "bytes": "x"}\n', "line 3: bytes 'x'"),
        ('{"url": "/a"}\n\n{"url": NaN}\n{"url": "/a"}\n', "line 3.*NaN"),
        ("#Fields: sc-bytes cs-uri\n5 /a\n#Fields: cs-uri sc-bytes\n/a 5\n", "line 3: the fields change"),
        ("url,status\n/a,404\n", "no requests to replay"),
    ],
)
def test_what_cannot_be_read_says_why(content, message):
    with pytest.raises(twin.TwinError, match=message):
        read(content)


# Second, method, host, path, query, status, bytes.
REQUESTS = [
    (0, "GET", "a.example", "/1.m4s", "", 200, 500),
    (2, "CONNECT", "a.example", "/1.m4s", "", 200, 9),
    (4, "GET", "b.example", "/1.m4s", "", 200, 600),
    (6, "GET", "a.example", "/1.m4s", "", 0, 9),
    (8, "GET", "a.example", "/1.m4s", "v=2", 200, 700),
    (9, "GET", "a.example", "/1.m4s", "CMCD=bl%3D9", 200, 500),
]


def cloudflare(second, method, host, path, query, status, size):
    return {
        "ClientRequestBytes": 1, "ClientRequestHost": host, "ClientRequestMethod": method, "ClientRequestPath": path,
        "ClientRequestURI": f"{path}?{query}".rstrip("?"), "EdgeResponseBodyBytes": size,
        "EdgeResponseBytes": size + 300, "EdgeResponseStatus": status, "EdgeStartTimestamp": (NOON_S + second) * 10**9,
        "OriginResponseStatus": 0, "RequestHeaders": {"id": "x"}, "SecurityActions": [],
    }  # fmt: skip


def fastly(second, method, host, path, query, status, size):
    return {
        "timestamp": f"2015-05-17T12:00:0{second}+0000", "client_ip": f"192.0.2.{second}", "host": host,
        "url": f"{path}?{query}".rstrip("?"), "request_method": method, "response_state": "HIT",
        "response_status": status, "response_reason": None, "response_body_size": size, "fastly_is_edge": True,
    }  # fmt: skip


def akamai(second, method, host, path, query, status, size):
    return {
        "reqTimeSec": f"{NOON_S + second}.000", "reqId": str(second), "reqHost": host, "reqMethod": method,
        "reqPath": path, "statusCode": str(status), "bytes": str(size), "objSize": str(size), "totalBytes": "9999",
    } | ({"queryStr": query} if query else {})  # fmt: skip


def nginx_json(second, method, host, path, query, status, size):
    return {
        "msec": NOON_S + second, "host": host, "request_method": method, "uri": path, "args": query,
        "status": float(status), "body_bytes_sent": size,
    }  # fmt: skip


def request_line(second, method, host, path, query, status, size):
    return {
        "msec": NOON_S + second, "server_name": host, "request": f"{method} {path}{query and '?'}{query} HTTP/1.1",
        "status": f"{status} Reason", "body_bytes_sent": size,
    }  # fmt: skip


def caddy(second, method, host, path, query, status, size):
    request = {"remote_port": second, "method": method, "host": host, "uri": f"{path}?{query}".rstrip("?")}
    return {"ts": NOON_S + second, "request": request, "bytes_read": 0, "size": size, "status": status}


def traefik(second, method, host, path, query, status, size):
    return {
        "time": f"2015-05-17T12:00:0{second}Z", "StartUTC": "2015-05-17T12:00:00Z", "RequestMethod": method,
        "RequestHost": host, "RequestPath": f"{path}?{query}".rstrip("?"), "DownstreamStatus": status,
        "DownstreamContentSize": size, "OriginStatus": 0, "RequestContentSize": 0,
    }  # fmt: skip


def google(second, method, host, path, query, status, size):
    url = f"https://{host}{path}?{query}".rstrip("?")
    request = {"requestMethod": method, "requestUrl": url, "requestSize": "1", "responseSize": str(size)}
    return {"timestamp": f"2015-05-17T12:00:0{second}Z", "httpRequest": request | {"status": status}}


def azure(second, method, host, path, query, status, size):
    uri = f"https://{host}:443{path}?{query}".rstrip("?")
    own = {"httpMethod": method, "requestUri": uri, "requestBytes": "1", "responseBytes": str(size)}
    return {"time": f"2015-05-17T12:00:0{second}Z", "properties": own | {"httpStatusCode": str(status)}}


def elastic(second, method, host, path, query, status, size):
    http = {"request": {"method": method}, "response": {"status_code": status, "body": {"bytes": size}}}
    return {"@timestamp": NOON_S + second, "url": {"domain": host, "path": path, "query": query}, "http": http}


def squid(second, method, host, path, query, status, size):
    url = f"http://{host}{path}?{query}".rstrip("?")
    return f"{NOON_S + second}.000     15 192.0.2.1 TCP_MISS/{status:03} {size} {method} {url} - DIRECT/::1 video/mp4\n"


def envoy(second, method, host, path, query, status, size):
    request = f"{method} {path}{query and '?'}{query} HTTP/2"
    return f'[2015-05-17T12:00:0{second}.000Z] "{request}" {status} - 0 {size} 5 4 "-" "agent" "id" "{host}" "::1"\n'


def docker(lines):
    return [json.dumps({"log": line, "stream": "stdout", "time": "2020-01-01T00:00:00Z"}) + "\n" for line in lines]


def json_lines(record, before=""):
    return [f"{before}{json.dumps(record(*request))}\n" for request in REQUESTS]


def w3c(separator):
    head = "#Version: 1.0\n#Fields: date time sc-bytes cs-method cs(Host) cs-uri-stem sc-status cs-uri-query cs-bytes\n"
    rows = [
        f"2015-05-17 12:00:0{second} {size} {method} {host} {path} {status:03} {query or '-'} 1\n"
        for second, method, host, path, query, status, size in REQUESTS
    ]
    return [head * (index % 4 == 0) + row.replace(" ", separator) for index, row in enumerate(rows)]


SERVER_LOGS = {
    "Cloudflare": json_lines(cloudflare),
    "Fastly": json_lines(fastly),
    "Fastly by syslog": json_lines(fastly, "<134>2015-05-17T12:00:00Z cache-fra1 logs[7]: "),
    "Akamai": json_lines(akamai),
    "CloudFront": w3c("\t"),
    "IIS": w3c(" "),
    "CSV": pl.DataFrame(fastly(*request) for request in REQUESTS).write_csv().splitlines(True),
    "nginx": [
        f'{host}:443 ::1 - - [17/May/2015:12:00:0{second} +0000] "{method} {path}{query and "?"}{query} HTTP/2" '
        f"{status:03} {size}\n"
        for second, method, host, path, query, status, size in REQUESTS
    ],
}
SERVER_LOGS |= {
    **{each.__name__: json_lines(each) for each in (caddy, traefik, google, azure, elastic)},
    **{each.__name__: [each(*request) for request in REQUESTS] for each in (squid, envoy)},
    "nginx behind a proxy": [line.replace("::1 ", "::1 - [::1] ") for line in SERVER_LOGS["nginx"]],
    "nginx with three times": json_lines(lambda *row: nginx_json(*row) | {"time_local": "", "time_iso8601": ""}),
    "nginx as JSON": json_lines(nginx_json),
    "request lines": json_lines(request_line),
    "request lines beside paths": json_lines(lambda *request: request_line(*request) | {"uri": request[3]}),
    "nginx without ports": [line.replace(":443", "") for line in SERVER_LOGS["nginx"]],
    "nginx in Docker": docker(SERVER_LOGS["nginx"]),
    "JSON in Docker": docker(SERVER_LOGS["Fastly"]),
}


def assert_the_four_requests(log):
    (requests,) = log
    assert (requests.time_s - NOON_S).tolist() == [0, 4, 8, 9]
    assert (requests.key.tolist(), requests.bytes.tolist()) == ([0, 1, 2, 0], [500, 600, 700, 500])
    assert {"requests other than GET left out: 1", "responses other than 200 or 206 left out: 1"} <= set(log.notes)


@pytest.mark.parametrize("name", SERVER_LOGS)
def test_every_servers_log_gives_the_same_requests(name):
    assert_the_four_requests(read(*SERVER_LOGS[name]))


def test_json_lines_that_are_cut_short_are_counted():
    lines = SERVER_LOGS["Fastly"]
    log = read("Export\n", *lines, "\n", lines[0][:30] + lines[0], lines[0][:30])
    assert_the_four_requests(log)
    assert log.notes[:2] == ("empty rows left out: 1", "lines that are no JSON object left out: 3")


def test_a_host_that_may_be_the_client_is_no_part_of_the_key():
    assert keys(read("host,url\n192.0.2.1,/a\n192.0.2.2,/a\n")) == [0, 0]


def test_a_host_that_may_be_either_is_asked_about():
    path = write("a.csv", "host,url\n192.0.2.1,/a\nproxy.example,/a\n")
    with pytest.raises(twin.TwinError, match=r"--column host=host.*--column client_ip=host"):
        read_request_log(path)
    assert [keys(read_request_log(path, {ours: "host"})) for ours in ("host", "client_ip")] == [[0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("old", "new", "objects"),
    [
        ("10.0.0.1", "{}.example 10.0.0.1", 2),
        ("10.0.0.1", "cdn-{} 10.0.0.2, 10.0.0.1", 2),
        ("10.0.0.1", "May 17 12:00:00 edge nginx[12]: {}.example 10.0.0.1", 2),
        ("10.0.0.1 -", "10.0.0.1 {}.example", 2),
        ('"agent"', '"agent" "-" "{}.example"', 2),
        ('"agent"', '"agent" host={}.example rt=0.1', 2),
        ("10.0.0.1", "{}.example", 1),  # the client
        ("10.0.0.1", "May 17 12:00:00 edge-{} nginx[12]: 10.0.0.1", 1),
        ("- - ", "- {}.doe ", 1),
        ('"-" "agent"', '"{0}.example" "bot {0}.example 1"', 1),
    ],
)
def test_where_an_access_log_has_its_host(old, new, objects):
    assert read(*(nginx().replace(old, new.format(name)) for name in "ab")).objects == objects


def test_a_column_of_request_lines_may_be_named():
    path = write("a.csv", "what\nGET /a HTTP/1.1\nPOST /a HTTP/1.1\nGET /a HTTP/2.0\n-\n")
    log = read_request_log(path, {"object": "what"})
    assert (keys(log), log.notes) == ([0, 0], ("requests other than GET left out: 2",))


@pytest.mark.parametrize("status", ["{}.0", "{} Some Reason", "HTTP/1.1 {} Reason", "TCP_MISS/{}", "HIT,{}"])
def test_a_status_is_read_however_it_is_written(status):
    header = "url,status,status_code" if "," in status else "url,status"
    assert read(f"{header}\n/a,{status.format(200)}\n/b,{status.format(404)}\n").requests == 1


def test_requests_on_one_line_are_parted_or_counted():
    log = read(nginx().strip() * 2, nginx(), nginx(after=" 0.1").strip(), nginx())
    assert next(iter(log)).bytes.tolist() == [5, 5, 5]
    assert log.notes == ("lines of several requests that cannot be parted left out: 1",)
    first, *rest = SERVER_LOGS["Fastly"]
    assert "lines that are no JSON object left out: 1" in read(first.strip(), first, *rest).notes


def test_lrbs_format_and_columns_by_number():
    log = read("0 7 100\n1 8 200\n2 7 100\n")
    assert (keys(log), next(iter(log)).bytes.tolist()) == ([0, 1, 0], [100, 200, 100])
    log = read_request_log(write("a.txt", "x;7;100\ny;8;200\nz;7;100\n"), {"object": 2, "size": 3})
    assert (keys(log), next(iter(log)).bytes.tolist()) == ([0, 1, 0], [100, 200, 100])


@pytest.mark.parametrize(
    ("field", "viewer", "inner"),
    [
        ("ClientRequestSource", "eyeball", "edgeWorkerFetch"),
        ("WorkerSubrequest", False, True),
        ("fastly_is_edge", True, False),
        ("isReceivedFromClient", True, False),
        ("isMidgress", "0", "2"),
        ("fastly_is_shield", False, True),
    ],
)
def test_only_viewers_requests_count(field, viewer, inner):
    log = read(*(json.dumps({"url": "/a", field: each}) + "\n" for each in (viewer, inner, viewer)))
    assert (log.requests, log.notes) == (2, ("requests made within the CDN left out: 1",))


@pytest.mark.parametrize(
    ("record", "sites"),
    [
        (lambda site, n: {"fastly_server": f"cache-{site}{n}-{site.upper()}"}, ["FRA", "LHR"]),
        (lambda site, n: {"jsonPayload": {"cacheId": f"{site}-{n}"}}, ["FRA", "LHR"]),
        (lambda site, n: {"jsonPayload": {"cacheId": f"{site}-{n}"} if n else {}}, [""]),  # only hits have one
        (lambda site, _: {"properties": {"pop": site}}, ["fra", "lhr"]),
        (lambda site, _: {"EdgeColoCode": site}, ["fra", "lhr"]),
        (lambda site, _: {"edgeIP": site}, ["fra", "lhr"]),
    ],
)
def test_each_vendors_site_is_found(record, sites):
    lines = (json.dumps({"url": "/a"} | record(site, n)) + "\n" for site in ("fra", "lhr") for n in range(2))
    assert read(*lines).sites == sites


@pytest.mark.parametrize(
    ("column", "hit", "miss"),
    [
        ("x-edge-result-type", "RefreshHit", "OriginShieldHit"),
        ("CacheCacheStatus", "hit", "expired"),
        ("response_state", "HIT-CLUSTER", "HITPASS"),
        ("cacheStatus", "1", "0"),
        ("cache", "1.0", "0.0"),
        ("cache-status", "Souin; hit; ttl=100", "Souin; fwd=uri-miss"),
        ("x-edge-result-type,x-edge-response-result-type", "Error,Hit", "Error,Miss"),
        ("properties.cacheStatus", "HIT", "REMOTE_HIT"),
        ("httpRequest.cacheHit", "true", ""),
        ("x-cache", '"MISS, HIT"', '"HIT, MISS"'),
        ("status", "TCP_MEM_HIT/200", "TCP_MISS/200"),
    ],
)
def test_the_logged_hit_ratio_stands_beside_the_replays(column, hit, miss):
    path = write("a.csv", f"url,bytes,{column}\n/a,30,{miss}\n/b,10,{miss}\n/a,30,{miss}\n/a,30,{hit}\n")
    rows = twin.cache(path, "lru", "100%", score_from="start")
    assert rows.select("miss_ratio", "logged_miss_ratio", "logged_byte_miss_ratio").row(0) == (0.5, 0.75, 0.7)
    assert "hit ratio is 25.0% of requests, and the replay's is 50.0%. If your" in verdict(rows, False)[-1]


def test_statuses_that_say_neither_give_no_logged_ratio():
    rows = twin.cache(write("a.csv", "url,CacheCacheStatus\n/a,unknown\n/a,hit\n"), "lru", "100%")
    assert "logged_misses" not in rows


def test_what_people_add_to_an_access_log():
    log = read(*(nginx(after=f" upstream=HIT cache={own} pop={site}") for own, site in (("miss", "A"), ("HIT", "B"))))
    assert (log.sites, log.served(0)["logged_misses"].to_list()) == (["A", "B"], [1, 0])


def test_a_field_that_first_shows_late_is_read(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 4096)
    records = [{"reqPath": "/a"} | ({"queryStr": f"id={row}"} if row >= 900 else {}) for row in range(1000)]
    assert read(*(json.dumps(record) + "\n" for record in records)).objects == 101

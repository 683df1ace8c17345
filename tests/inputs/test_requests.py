"""Request logs as CDNs and web servers write them."""

import polars as pl
import pytest

import twin
from tests.helpers import write
from twin.inputs import parquet
from twin.inputs.requests import read_request_log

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


def test_ranges_are_told_apart_or_counted():
    log = read(*(nginx("206 5", after=each) for each in (' "bytes=0-4"', " range=bytes=0-4", ' r="bytes=5-9"', "")))
    assert keys(log) == [0, 0, 1, 2]
    assert log.notes == ("206 responses that log no range, taken as one object a URL: 1",)
    assert keys(read("url,http_range\n", "/a,bytes=0-4\n/a,bytes=5-9\n/a,bytes=0-4\n/a,-\n/a,\n")) == [0, 1, 0, 2, 2]


@pytest.mark.parametrize(
    "text",
    [
        nginx(time="2015-05-18T14:00:00+02:00") + nginx(time="2015-05-17T12:00:00Z"),
        nginx(time="18/May/2015:12:00:00 +0000") + nginx(before="May 17 12:00:00 edge nginx[12]: "),
        "time_local,uri,request_time\n18/May/2015:14:00:00 +0200,/a,0.1\n17/May/2015:12:00:00 +0000,/a,0.2\n",
        f"msec,uri,request_time\n{NOON_S + 86_400}.000,/a,0.1\n{NOON_S}.000,/a,0.2\n",
        "date,time,cs-uri-stem\n2015-05-18,12:00:00,/a\n2015-05-17,12:00:00,/a\n",
        "date,url\n2015-05-18 12:00:00,/a\n2015-05-17 12:00:00,/a\n",
    ],
)
def test_a_servers_times(text):
    assert next(iter(read(text))).time_s.tolist() == [NOON_S, NOON_S + 86_400]


def test_how_long_a_request_took_is_not_its_time():
    assert not read("uri,request_time\n/a,0.9\n/b,0.1\n").has_times


def test_a_table_keeps_only_successful_gets(monkeypatch):
    rows = "POST,/b,200,9\nGET,/a,200,5\nGET,/a,304,-\nGET,/c,206,7\nGET,,400,-\n"
    log = read("method,url,status,bytes\n", rows)
    pl.read_csv("a.log", null_values="-").write_parquet("a.parquet")
    monkeypatch.setattr(parquet, "PIECE_ROWS", 1)
    for each in (log, read_request_log(log.path.with_suffix(".parquet"))):
        assert next(iter(each)).bytes.tolist() == [5, 7]
        assert each.notes == ("requests other than GET left out: 1", "responses other than 200 or 206 left out: 2")
    assert read("url,status\n/a,MISS\n/a,HIT\n").requests == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,request_path\n1,/a\n", "both 'id' and 'request_path'"),
        ('{"url": "/a"}\n', "JSON"),
        ("#Version: 1.0\n#Fields: date cs-uri-stem\n2015-05-17\t/a\n", "W3C"),
        ("url,status\n/a,404\n", "no requests to replay"),
    ],
)
def test_what_cannot_be_read_says_why(text, message):
    with pytest.raises(twin.TwinError, match=message):
        read(text)

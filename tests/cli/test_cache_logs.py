"""Logs as CDNs and web servers write them."""

import logging
from pathlib import Path

import pytest

import twin
from tests.helpers import SERVICE, write
from twin.inputs.requests import read_request_log
from twin.report.cache import verdict


def nginx(url, answer="200 5", before="", after="", time="17/May/2015:10:05:03 +0200"):
    return f'{before}10.0.0.1 - - [{time}] "GET {url} HTTP/1.1" {answer} "-" "agent"{after}\n'


def test_a_run_written_as_an_access_log_replays_to_its_own_hit_ratio():
    keys = {"replications": 1, "record": "segments", "cdn.edges": 1, "cdn.capacity": "200MB", "demand.warmup_days": 0}
    result = twin.run(SERVICE, keys)
    twin.write_access_log(result, "a.log")
    row = twin.cache("a.log", "lru", "200MB", score_from="start").row(0, named=True)
    assert row["requests"] == len(result.segments.filter(outcome="ok"))
    assert 1 - row["byte_miss_ratio"] == pytest.approx(result.summary["byte_hit_ratio"][0], abs=0.02)
    twin.write_access_log(result, "a.log.gz")
    assert read_request_log(Path("a.log.gz")).notes[0] == f"synthetic requests: {row['requests']}"
    with pytest.raises(twin.TwinError, match="exists"):
        twin.write_access_log(result, "a.log")
    with pytest.raises(twin.TwinError, match="record: segments"):
        twin.write_access_log(twin.run(SERVICE, keys | {"record": "summary"}), "b.log")


@pytest.mark.parametrize(
    ("lines", "doubt"),
    [
        ([nginx(f"/{n}/a") for n in range(20)], "100% of requests are for a new object"),
        (
            [nginx("/a", f"200 {100 * n}") for n in range(1, 21)],
            "smaller than their object: cut short, or of a live playlist that changes: 19",
        ),
        (["object,size\n", *(f"a,{100 * n}\n" for n in range(1, 21))], "95% of the first 20 requests are far"),
        (["object\n", *"a\n" * 20], "No times were found"),
    ],
)
def test_a_log_that_may_mislead_is_doubted(lines, doubt, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("twin"), "handlers", [caplog.handler])
    twin.cache(write("clean.log", "".join(nginx("/a", "200 900") for _ in range(20))), "lru", "200%")
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
    twin.cache(write("a.log", "".join(lines)), "lru", "200%")
    assert doubt in caplog.text


@pytest.mark.parametrize(
    ("objects", "capacity", "score_from", "says"),
    [
        (60, "100", "25%", "the best policy is unknown"),
        (60, "100", "start", "lru, fifo tie"),
        (60, "10", "25%", "lru, fifo tie"),
        (20, "100", "25%", "lru, fifo tie"),  # it has met every object
    ],
)
def test_caches_that_have_not_filled_name_no_best_policy(objects, capacity, score_from, says):
    log = write("a.csv", "object\n" + "".join(f"o{request % objects}\n" for request in range(100)))
    line = verdict(twin.cache(log, "lru,fifo", capacity, score_from=score_from), in_objects=True)[-1]
    assert says in line

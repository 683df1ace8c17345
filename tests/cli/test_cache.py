import gzip
import itertools
import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import pyzstd
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import twin
from twin.cli import app
from twin.inputs.requests import read_request_log, spool
from twin.inputs.requests.oracle_general import RECORD

POLICIES = "lru,s3fifo,belady"


@pytest.fixture
def rows():
    random, count = np.random.default_rng(0), 3000
    objects = random.zipf(1.3, count) % 300
    times_s = 1_700_000_000 + np.sort(random.integers(0, 4 * 86400, count))
    made = pl.DataFrame({"time": times_s, "obj": objects, "size": 100 + objects * 37 % 900})
    made.write_csv("log.csv")
    made.with_columns(site=random.choice(["<b>", "=east"], count)).write_csv("sites.csv")
    made.select("obj").write_csv("bare.csv")
    return made


def test_every_format_gives_one_answer(rows):
    rows.write_parquet("log.parquet")
    urls = pl.format("/v/{}.m4s?CMCD=bl%3D{}", "obj", "time")
    rows.select(Timestamp=pl.from_epoch("time"), URL=urls, Bytes="size").write_csv("export.csv", separator=";")
    records = np.rec.fromarrays([*rows.to_numpy().T, np.full(len(rows), -1)], dtype=RECORD).tobytes()
    packed = {"a.oracleGeneral": records, "a.bin.gz": gzip.compress(records), "a.bin.zst": pyzstd.compress(records)}
    for name, content in packed.items():
        Path(name).write_bytes(content)
    expected = twin.cache("log.csv", POLICIES)
    for name in ("log.parquet", "export.csv", *packed):
        assert twin.cache(name, POLICIES).equals(expected), name
    for name, content in packed.items():
        Path(name).write_bytes(content[:-5])
        with pytest.raises(twin.TwinError, match=name):
            twin.cache(name, "lru")


def test_chunks_change_nothing_and_ties_keep_their_order(rows, monkeypatch):
    shuffled = pl.read_csv("sites.csv").with_columns(pl.col("time") // 5000).sample(fraction=1, shuffle=True, seed=1)
    shuffled.write_csv("shuffled.csv")
    shuffled.sort("time", maintain_order=True).write_csv("sorted.csv")
    expected = twin.cache("sorted.csv", POLICIES, by="site")
    monkeypatch.setattr(spool, "CHUNK_ROWS", 256)
    monkeypatch.setattr(spool, "MOST_HELD_ROWS", 1000)
    monkeypatch.setattr(spool, "SAMPLES_A_CHUNK", 16)
    assert twin.cache("shuffled.csv", POLICIES, by="site", jobs=2).equals(expected)


def test_an_access_logs_keys_and_drops():
    line = '2001:db8::{} - - [17/May/2015:10:05:03 +0200] "{} HTTP/1.1" {} "-" "a \\"b\\""{}'
    requests = [
        ("GET /a", "200 5", ""),
        ("GET /a?CMCD=br%3D1", "200 5", ""),
        ("GET /a?v=2", "200 5", ""),
        ("GET /a?CMCD=x&v=2", "200 5", ""),
        ("GET /a?v=2&CMCD=y", "200 5", ""),
        ("GET /a", "206 2", ' "bytes=0-1"'),
        ("POST /a", "200 5", ""),
        ("GET /a", "404 5", ""),
        ("GET /a", "200 -", ""),
    ]
    Path("access.log").write_text("\n".join([*(line.format(n, *each) for n, each in enumerate(requests)), "cut sh"]))
    log = read_request_log(Path("access.log"))
    assert next(iter(log)).key.tolist() == [0, 0, 1, 1, 1, 0]
    assert log.time_s(0) == 1431849903
    assert [note[-3:] for note in log.notes] == [": 1"] * 5


@given(st.lists(st.integers(0, 3), min_size=2, max_size=10), st.integers(1, 9), st.integers(0, 1))
def test_no_choice_of_contents_beats_the_bound(objects, capacity, warm_up):
    sizes = [1, 2, 3, 5]
    Path("log.csv").write_text("object,size\n" + "".join(f"{each},{sizes[each]}\n" for each in objects))
    missed = {frozenset(): 0}  # the fewest bytes, for each set that a cache could now hold
    for index, wanted in enumerate(objects):
        before, missed = missed, {}
        for held, so_far in before.items():
            cost = so_far + sizes[wanted] * (wanted not in held and index >= warm_up)
            for kept in (frozenset(c) for n in range(5) for c in itertools.combinations(held | {wanted}, n)):
                if sum(sizes[each] for each in kept) <= capacity:
                    missed[kept] = min(cost, missed.get(kept, cost))
    bound = twin.cache("log.csv", "lru", capacity, score_from=warm_up)["least_miss_bytes"].item()
    assert sum(sizes[each] for each in set(objects) - set(objects[:warm_up])) <= bound <= min(missed.values())


def test_the_bound_is_tight_on_a_loop():
    Path("loop.csv").write_text("object\n" + "a\nb\nc\nd\n" * 100)
    # Of 2 x 300 units of space, the first four hits take 0 + 1 + 2 + 3 and each other takes 4: 152.5 hits.
    assert twin.cache("loop.csv", "lru", 2)["misses", "least_miss_bytes"].row(0) == (300, 147)


def test_the_target_capacity_is_the_smallest(rows):
    found = twin.cache("bare.csv", "lru", target_hit=0.7)["capacity"].item()
    below, at = twin.cache("bare.csv", "lru", [found - 1, found])["byte_miss_ratio"]
    assert at <= 0.3 < below


@pytest.mark.parametrize(
    ("size", "options", "said", "each_cache"),
    [
        (1, [], "2 objects", "2"),
        (6_210_001, [], "12.5 MB", "12420002"),
        (9, ["--object-size", "2MB"], "2 objects", "2"),
    ],
)
def test_the_target_capacity_is_said_with_its_unit(size, options, said, each_cache):
    Path("loop.csv").write_text("object,size\n" + f"a,{size}\nb,{size}\n" * 9)
    command = ["cache", "loop.csv", "--policy", "lru", "--target-hit", "0.9", *options]
    assert f"needs {said} in each cache" in CliRunner().invoke(app, command).stdout
    assert json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)[0]["each_cache"] == each_cache


def test_object_size_turns_bytes_into_objects(rows):
    misses = twin.cache("bare.csv", "lru", "40MB,20", object_size="2MB")["misses"].to_list()
    assert misses == twin.cache("bare.csv", "lru", 20)["misses"].to_list() * 2


def test_own_policies_and_admission(rows):
    Path("mine.py").write_text(
        "import twin\n@twin.policy(parameters={'sign': -1.0})\n"
        "def priority(item, cache, own):\n    return own.sign * cache.requests\n"
    )
    own, lru = twin.cache("log.csv", "mine.py:priority:sign=1,lru", "5%")["miss_bytes"]
    assert own == lru > twin.cache("log.csv", "lru", "5%", admission="second-hit")["miss_bytes"].item()


def test_the_command_prints_json_and_saves_a_report(rows):
    options = "cache sites.csv --policy lru,belady --capacity 20% --placement none,fixed --by site --out out"
    printed = json.loads(CliRunner().invoke(app, [*options.split(), "--json"]).stdout)
    assert len(printed) == 6
    assert all((row["pushed_bytes"] > 0) == (row["placement"] == "fixed") for row in printed)
    assert set(pl.read_csv("out/cache.csv")["site"]) == {"<b>", "'=east"}
    assert "in all) at &lt;b&gt;" in Path("out/report.html").read_text(encoding="utf-8")
    assert "already holds" in str(CliRunner().invoke(app, options.split()).exception)
    assert "bytes pushed" in CliRunner().invoke(app, [*options.split(), "--replace"]).stdout


def test_the_curves_can_be_told_apart_without_colour(rows):
    twin.cache("log.csv", out="out")
    page = Path("out/report.html").read_text(encoding="utf-8")
    by_bytes, by_requests = re.findall(r'<script type="application/json">(.*?)</script>', page)
    for figure, count in ((by_bytes, 11), (by_requests, 10)):
        assert len({curve["marker"]["symbol"] for curve in json.loads(figure)["data"]}) == count


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"capacity": "1GB"}, "--object-size"),
        ({"capacity": "-5"}, "above zero"),
        ({"capacity": "5 apples"}, "above zero"),
        ({"policy": "lruu"}, "lru"),
        ({"policy": "lru:a=1"}, "no such parameter"),
        ({"score_from": "2024-01-01"}, "not a point"),
        ({"score_from": 10**6}, "nothing to score"),
        ({"target_hit": 0.999}, "at most 0.9"),
        ({"target_hit": 90}, "not a share"),
        ({"by": "site"}, "no sites"),
        ({"placement": "fixed"}, "several sites"),
    ],
)
def test_bad_options_name_their_fix(rows, options, message):
    with pytest.raises(twin.TwinError, match=message):
        twin.cache("bare.csv", **{"policy": "lru"} | options)


def test_an_object_has_one_key_in_typed_and_untyped_pieces(monkeypatch):
    monkeypatch.setattr("twin.inputs.text.BLOCK_BYTES", 64)
    monkeypatch.setattr("twin.inputs.rows.LEAST_TO_TYPE", 0)
    names = ["7", str(2**40)] * 30 + ["007", "a", "-7", "7", str(2**40)] + ["7"] * 60
    Path("log.csv").write_text("\n".join(["object", *names]))
    assert next(iter(read_request_log(Path("log.csv")))).key.tolist() == [0, 1] * 30 + [2, 3, 4, 0, 1] + [0] * 60


def test_a_spreadsheets_days_are_not_taken_for_seconds(monkeypatch):
    Path("days.csv").write_text("time,object\n45292.25,a\n45293.5,b\n")
    with pytest.raises(twin.TwinError, match=r"line 2: time '45292\.25' may be a count, or a spreadsheet"):
        read_request_log(Path("days.csv"))
    Path("named.csv").write_text("time_s,object\n45292.25,a\n45293.5,b\n")
    assert read_request_log(Path("named.csv")).time_s(1) == 45293.5
    monkeypatch.setattr("twin.inputs.text.BLOCK_BYTES", 64)
    Path("clock.csv").write_text("time,object\n" + "".join(f"{time_s},a\n" for time_s in range(0, 60000, 500)))
    assert read_request_log(Path("clock.csv")).requests == 120

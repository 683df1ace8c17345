import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twin
from simulator.errors import TwinError
from tests.helpers import read_trace, write
from twin.inputs.traces import describe_traces

SABRE = '[\n{"duration_ms": 1500, "bandwidth_kbps": 800, "latency_ms": 20},\n%s\n]'


def read(content, format=None, columns=None, dialect=None):
    Path("trace").write_text(content, encoding="utf-8")
    return read_trace(Path("trace"), format, columns, dialect)


def periods(file):
    return list(zip(file.trace.duration_s.round(6).tolist(), file.trace.kbps.round(6).tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("csv", "duration_s,bandwidth_kbps\n2,800\n2,1600"),
        ("csv", "Time (ms);Throughput [Mbit/s]\n500;0,8\n2500;1,6"),
        ("csv", "Bandwidth over time\ntime (s)  rate (kB/s)\n0  100\n2  200"),
        ("csv", "TIME_S,LINK_BPS,UPLOAD_KBPS\n2,1600000,1\n0,800000,1"),
        ("csv", "timestamp,bandwidthKbps\n1700000000000,800\n1700000002000,1600"),
        ("csv", "time,mbps\n10:00:00,0.8\n10:00:02,1.6"),
        ("csv", "start_s,end_s,kbps\n0,2,800\n9,11,1600"),
        ("pensieve", "180 9.9\n182 0.8\n184 1.6"),
        ("pensieve", "0\t9,9\n2\t0,8\n4\t1,6"),
        ("pensieve", "time,bandwidth\n0,9.9\n4,1.6\n2,0.8\n2,7"),
        ("hsdpa", "1300000002 5 NOFIX NOFIX 200000 2000\n1300000004 2005 59.9 10.7 400000 2000"),
        ("hsdpa", "1300000004,2005,59.9,10.7,400000,2000\n1300000002,5,NOFIX,NOFIX,200000,2000"),
        ("sabre", json.dumps([{"duration_ms": 2000, "bandwidth_kbps": kbps} for kbps in (800, 1600)])),
    ],
)
def test_formats_agree_and_a_named_format_settles_only_bare_columns(name, content):
    file = read(content, "pensieve")
    assert file.format == name
    assert periods(file) == [(2, 800), (2, 1600)]
    assert np.isnan(file.trace.rtt_ms).all()


def test_oboe_fills_the_gap_between_downloads():
    file = read("15 800\n515 800\n615 400\n1615 400", "oboe")
    assert periods(file) == [(0.5, 800), (0.1, 400), (1, 400)]
    assert file.notes == ("gaps between downloads given the next download's rate: 1",)


def test_cadvise_reads_zero_as_unlimited_and_leaves_out_null():
    rows = [
        {"duration": 5, "clientIngress": kbps, "serverEgress": cap, "serverLatency": 80, "clientLatency": 5}
        for kbps, cap in [(900, 0), (0, 0), (900, 300), (None, 0)]
    ]
    file = read(json.dumps(rows))
    assert periods(file) == [(5, 900), (5, 1e6), (5, 300)]
    assert file.trace.rtt_ms.tolist() == [80, 85, 80]  # the client's latency applies only without its rate limit
    assert file.notes == ("rows without a rate left out: 1", "rows of 0 (no limit) read as 1000 Mbit/s: 1")


def test_gnettrack_averages_repeated_seconds_and_holds_pings():
    rows = [(0, 100, "-"), (1, 200, 70), (1, 400, "-"), (2, "-", "-"), (3, 500, "-"), (4, 600, 90)]
    file = read("Timestamp,DL_bitrate,PINGAVG\n" + "".join(f"2020.02.14_13.21.0{s},{k},{p}\n" for s, k, p in rows))
    assert periods(file) == [(1, 100), (2, 300), (1, 500), (1, 600)]
    assert file.trace.rtt_ms.tolist() == [70, 70, 70, 90]
    assert file.notes == ("rows averaged with another of the same time: 1", "rows without a rate left out: 1")


def test_a_short_gap_holds_the_rate_and_is_noted():
    file = read("time_s,kbps,rtt_s\n0,1,0.04\n1,2,\n2,3,0.04\n62,4,0.04")
    assert periods(file) == [(1, 1), (1, 2), (60, 3), (1, 4)]
    np.testing.assert_allclose(file.trace.rtt_ms, [40, np.nan, 40, 40])
    assert file.notes == ("gaps (60 s in all) that hold the rate before them: 1",)


def test_mapped_columns_carry_their_units():
    file = read("Dauer;Tempo\n500;2\n", columns={"duration_ms": "Dauer", "bandwidth_mbps": "tempo"})
    assert periods(file) == [(0.5, 2000)]


@given(st.lists(st.integers(0, 2000), min_size=1).filter(max))
def test_mahimahi_keeps_every_packet_and_its_period(times_ms):
    trace = read("\n".join(map(str, sorted(times_ms))), format="mahimahi").trace
    assert trace.duration_s @ trace.kbps == pytest.approx(12 * len(times_ms))
    assert trace.length_s == pytest.approx(max(times_ms) / 1000)
    assert trace.duration_s.max() <= 0.1


@pytest.mark.parametrize(
    ("content", "format", "message"),
    [
        ("", None, "line 1: the file is empty"),
        ("[]", None, "line 1: no list of periods"),
        ("0 1.5\n1 2.5", None, "line 1: two bare.*--format pensieve"),
        ("0 1.5\n1 2.5", "sabre", "line 1: two bare"),
        ("0 1.5", "pensieve", "line 1: a single time"),
        ("0 5\n1 0\n2 0", "pensieve", "line 1 onwards: the rate is zero"),
        ("0 1\n\n1 -2", "pensieve", "line 3: rate '-2' is negative"),
        ("0 1\n1 nan", "pensieve", "line 2: rate 'nan' is not a finite"),
        ("0 1\n1 1e308", "pensieve", "line 1 onwards: the numbers are too large"),
        ("15 800\n515 800\n516 400\n1615 400", "pensieve", "line 1 onwards: as `pensieve`.*--format oboe"),
        ("0 2.5\n1000 3\n100000 2", "pensieve", "line 1 onwards: as `pensieve`.*header with the true units"),
        ("0 900\n1 800\n2 700", "oboe", "line 1 onwards: as `oboe`.*--format pensieve"),
        ("0 1 2\n1 1 2", "pensieve", "line 1: not a trace"),
        ("time,kbps\n0,800\n1,900", "pensieve", "line 2: the column 'time' has no unit"),
        ("duration,rate\n1,800\n2,900", "pensieve", "line 2: the column 'rate' has no unit"),
        ("kbps\n800\n900", None, "line 2: the rates have no times"),
        ("800\n500\n900", None, "line 2: time '500' is out of order"),
        ("1700000000000\n1700000000001", None, "line 1: .*limit of 7 days"),
        ("1 2 3 4 5 6", None, "line 1: .*not the Unix time"),
        ("duration_s,kbps\n0,800", None, "line 2 onwards: the trace lasts less"),
        ("start_s,end_s,kbps\n5,4,800", None, "line 2: end_s '4' is before"),
        (SABRE % '{"duration_ms": -1, "bandwidth_kbps": 1}', None, "line 3: duration_ms is -1"),
        (SABRE % '{"duration_ms": 1, "bandwidth_kbps": NaN}', None, "line 3: bandwidth_kbps is NaN"),
        (SABRE % '{"duration_ms": 1}', None, "line 3: bandwidth_kbps is missing"),
        (SABRE % "{", None, "line 4: not valid JSON"),
    ],
)
def test_a_bad_trace_names_file_line_and_cause(content, format, message):
    with pytest.raises(TwinError, match=f"^trace, {message}"):
        read(content, format)


def test_an_unknown_format_lists_the_known():
    with pytest.raises(TwinError, match="pensieve"):
        read("0 1", "pensive")


HEADERS = [
    "",
    "duration_s,kbps,rtt_ms\n",
    "time;mbps\n",
    "time_s end_s kbps\n",
    "Timestamp,DL_bitrate\n",
    "[{",
]
PIECES = [*'0159 ,;.-"#\t\n\n\n', "1e308", "nan", "2024-01-02 10:00:00", '"duration_ms":', "}]", "1700000000"]


@settings(max_examples=400)
@given(st.sampled_from(HEADERS), st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_gives_a_playable_trace_or_a_message(header, pieces):
    try:
        trace = read(header + "".join(pieces), "pensieve").trace
    except TwinError as error:
        assert str(error).startswith("trace, line ")
    else:
        assert np.isfinite([trace.duration_s, trace.kbps]).all()
        assert trace.duration_s.min() > 0 and trace.kbps.min() >= 0 and trace.kbps.max() > 0


@pytest.mark.parametrize(("step_s", "mbps"), [(1, 4000), (60, 3000), (600, 5)])
def test_fast_or_sparse_traces_are_not_taken_for_oboes(step_s, mbps):
    assert periods(read(f"0 1\n{step_s} {mbps}", "pensieve")) == [(step_s, 1000 * mbps)]


@pytest.mark.parametrize(("unit", "kbps"), [("MiB/s", 8388.608), ("KiB/s", 8.192), ("Mibit/s", 1048.576)])
def test_binary_prefixes(unit, kbps):
    assert periods(read(f"duration_s,throughput ({unit})\n1,1")) == [(1, kbps)]
    assert periods(read("duration_s,speed\n1,1", columns={f"bandwidth_{unit}": "speed"})) == [(1, kbps)]


def test_an_unknown_unit_is_not_guessed_in_the_fix():
    with pytest.raises(TwinError, match=r"no unit.*bandwidth_UNIT=kB/min.*Convert any other"):
        read("duration_s,kB/min\n1,1", columns={"bandwidth": "kB/min"})


def test_one_message_names_every_bad_trace_up_to_a_screenful():
    write("a/good.csv", "duration_s,kbps\n1,800")
    write("a/negative.csv", "duration_s,kbps\n1,-800")
    for index in range(22):
        write(f"b/{index:02}.csv", "")
    with pytest.raises(TwinError) as refusal:
        describe_traces(["a", "b"])
    count, negative, empty, *alike, rest = str(refusal.value).splitlines()
    assert (count, rest) == ("23 traces cannot be read.", "And 3 more.")
    assert negative.startswith("a/negative.csv, line 2")
    assert empty.startswith("b/00.csv, line 1: the file is empty")
    assert alike == [f"b/{index:02}.csv, line 1: likewise." for index in range(1, 19)]


def test_cadvises_earlier_schema():
    file = read(json.dumps([{"duration": 10, "availableBandwidth": 5000, "latency": 70, "packetLoss": 0}]))
    assert (periods(file), file.trace.rtt_ms.tolist()) == ([(10, 5000)], [70])


@pytest.mark.parametrize("content", ["4.5,Mbits/sec\n900,Kbits/sec", "time_s,rate,unit\n0,4.5,Mbit/s\n1,112.5,kB/s"])
def test_a_unit_in_its_own_column(content):
    assert periods(read(content)) == [(1, 4500), (1, 900)]


def test_iperf3s_json():
    intervals = [
        {"streams": [{"rtt": 25000}], "sum": {"seconds": 2, "bits_per_second": rate, "omitted": rate < 1e6}}
        for rate in (5e5, 4e6, 6e6)
    ]
    file = read(json.dumps({"start": {}, "intervals": intervals}, indent=1))
    assert (file.format, periods(file), file.trace.rtt_ms.tolist()) == ("iperf", [(2, 4000), (2, 6000)], [25, 25])


def test_an_http_archive_adds_what_overlaps_and_cuts_out_idle_time():
    def entry(second, size, receive_ms):
        timings = {"blocked": -1, "dns": -1, "send": 0, "wait": 40, "receive": receive_ms}
        response = {"bodySize": -1, "_transferSize": size}
        return {"startedDateTime": f"2024-03-25T13:00:0{second}.000+01:00", "timings": timings, "response": response}

    entries = [entry(0, 500_000, 2000), entry(1, 250_000, 1000), entry(5, 900, 1), entry(8, 125_000, 1000)]
    file = read(json.dumps({"log": {"entries": entries}}))
    assert (file.format, periods(file)) == ("har", [(1, 2000), (1, 4000), (1, 1000)])
    assert set(file.trace.rtt_ms) == {40}


def means(content, **options):
    return {row["trace"]: row["mean_kbps"] for row in describe_traces(write("t.csv", content), **options)}


@pytest.mark.parametrize("name", ["unit_id", "run_num", "Session"])
def test_each_link_of_a_table_is_a_trace(name):
    rows = "".join(f"{link},{2 * second + link},{1000 * link}\n" for second in range(9) for link in (1, 2))
    assert means(f"{name},time_s,kbps\n{rows}") == {f"t.csv#{name}=1": 1000, f"t.csv#{name}=2": 2000}


@pytest.mark.parametrize("order", [lambda row: row, lambda row: row[::-1]], ids=["by link", "by time"])
def test_links_under_any_other_name_are_asked_about_and_never_averaged(order):
    rows = sorted(((box, second) for box in (1, 2) for second in range(9)), key=order)
    content = "box,time_s,kbps\n" + "".join(f"{box},{second},{1000 * box}\n" for box, second in rows)
    with pytest.raises(TwinError, match="--split-by box"):
        means(content)
    assert list(means(content, split_by="box").values()) == [1000, 2000]
    scenario = {"sessions": "each-trace", "viewers": {"model": "none"}, "network": {"traces": "t.csv"}}
    assert twin.run(scenario, {"network.split_by": "box"}).sessions["trace"].to_list() == ["t.csv#box=1", "t.csv#box=2"]


def test_a_coarse_clock_of_one_link_is_averaged():
    assert means("time_s,kbps\n0,100\n0,300\n1,200\n1,200") == {"t.csv": 200}


@pytest.mark.parametrize(("header", "format"), [("time_s,mbps\n", None), ("", "pensieve")])
def test_a_gap_of_hours_parts_a_trace(header, format):
    rows = [f"{start + second},{mbps}\n" for start, mbps in ((0, 8), (36_000, 2)) for second in range(120)]
    assert means(header + "".join(rows), format=format) == {"t.csv#1": 8000, "t.csv#2": 2000}
    assert list(means(header + "".join(rows[:150]), format=format).values()) == [pytest.approx(6800, rel=0.01)]


def test_a_trace_too_slow_for_any_rung_is_refused_unless_it_is_meant():
    scenario = {"viewers": {"model": "none"}, "network": {"traces": write("t.csv", "duration_s,kbps\n1,3\n1,40")}}
    with pytest.raises(TwinError, match=r"t.csv averages 21.5 kbit/s.*unit is likely wrong.*`network.scale: 1`"):
        twin.check(scenario)
    twin.check(scenario, {"network.scale": 1})


def test_iperf3s_rate_is_what_arrived_at_the_client():
    up, down = ({"seconds": 1, "bits_per_second": rate} for rate in (2e6, 5e7))
    assert periods(read(json.dumps({"intervals": [{"sum": up, "sum_bidir_reverse": down}]}))) == [(1, 50_000)]
    with pytest.raises(TwinError, match="at which UDP was sent"):
        read(json.dumps({"start": {"test_start": {"protocol": "UDP"}}, "intervals": [{"sum": down}]}))


def test_a_column_of_units_may_not_contradict_the_header():
    with pytest.raises(TwinError, match=r"unit 'Mbps' is not the unit.*--column unit="):
        read("duration_s,bandwidth_kbps,unit\n1,4,Mbps")
    assert periods(read("0,900,Kbits/sec\n1,1.1,Mbits/sec", columns={"time_s": 1, "bandwidth": 2, "unit": 3})) == [
        (1, 900),
        (1, 1100),
    ]


@pytest.mark.parametrize(
    ("cells", "dates", "step_s"), [("00:01", "%M:%S", 1), ("00:01", "%H:%M", 60), ("00:01.5", "%M:%S.%f", 1.5)]
)
def test_a_time_of_two_parts_is_asked_about(cells, dates, step_s):
    content = f"time,kbps\n{cells.replace('1', '0').replace('5', '0')},5\n{cells},6"
    with pytest.raises(TwinError, match="dates="):
        read(content)
    assert periods(read(content, dialect={"dates": dates})) == [(step_s, 5), (step_s, 6)]


def test_a_link_may_take_two_columns():
    content = "device,run,time_s,kbps\n" + "".join(
        f"{a},{b},{s},{10 * a + b}\n" for a in (1, 2) for b in (1, 2) for s in range(3)
    )
    with pytest.raises(TwinError, match="--split-by run,device"):
        means(content)
    assert sorted(means(content, split_by="run,device").values()) == [11, 12, 21, 22]

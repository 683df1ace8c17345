"""`twin.play`, and functions as rules."""

import functools

import numba
import numpy as np
import polars as pl
import pytest

import twin
from tests.helpers import write_trace

LADDER = [300, 1000, 2500]
BARE = {"player.profile": "sabre", "player.rtt_ms": 0, "video.variation": 0, "video.duration_s": 20}
RUNG, TABLE = 1, np.array([1])


def rungs(rule, **overrides):
    return set(twin.play([9000], LADDER, rule, BARE | overrides).segments["rung"])


def test_a_session_is_as_arithmetic_says():
    playback = twin.play([500], LADDER, {"name": "fixed", "rung": 1}, BARE)
    assert playback.segments["end_s"].to_list() == pytest.approx([4 * n for n in range(1, 11)])
    assert playback.segments["bitrate_kbps"].to_list() == [1000] * 10
    assert [playback.summary[key] for key in ("startup_s", "stall_s", "played_s")] == pytest.approx([4, 18, 20])


@pytest.mark.parametrize("rule", ["bola", "dashjs", "optimal"])
def test_it_plays_as_a_run_does_whatever_form_the_trace_has(rule):
    kbps = [3000] * 20 + [200] * 30
    path = write_trace([(1, rate, 80) for rate in kbps])
    scenario = {"sessions": "each-trace", "record": "segments", "network": {"traces": [path]}, "player": {"abr": rule}}
    expected = twin.run(scenario, {"viewers.model": "none"}).segments.select("rung", "end_s")
    for trace, overrides in ((path, {}), (pl.read_csv(path), {}), (kbps, {"player.rtt_ms": 80})):
        assert twin.play(trace, rule=rule, overrides=overrides).segments.select("rung", "end_s").equals(expected)


def test_sizes_are_played_as_given():
    sizes = np.array([[70_000, 240_000], [80_000, 260_000]])
    playback = twin.play([9000], sizes, {"name": "fixed", "rung": 1}, {"video.ladder_kbps": [300, 1000]})
    assert playback.segments["bytes"].to_list() == [240_000, 260_000]


def test_a_set_of_traces_says_which_it_played(caplog):
    assert twin.play("lte").summary["trace"] == "synthetic/lte/000"
    assert "the first of 200" in caplog.text


def test_the_plot_shows_the_bitrates_and_the_stalls():
    figure = twin.play([500], LADDER, {"name": "fixed", "rung": 1}, BARE).plot()
    bandwidth, bitrate, _, stalls, _ = figure.data
    assert (set(bandwidth.y), set(bitrate.y), sum(stalls.x)) == ({0.5}, {1.0}, pytest.approx(18))


def from_global():
    return RUNG


@numba.njit
def from_jitted():
    return TABLE[0]


def test_a_function_is_compiled_and_follows_its_globals(monkeypatch, caplog):
    for rung in (1, 2, 1):
        monkeypatch.setitem(globals(), "RUNG", rung)
        monkeypatch.setitem(globals(), "TABLE", np.array([rung]))
        assert rungs(lambda player, video, own: from_global()) == {rung}
        assert rungs(lambda player, video, own: from_jitted()) == {rung}
    assert "interpreted" not in caplog.text
    assert not from_jitted.signatures  # the user's own was left alone


def test_a_function_typed_at_a_prompt_has_parameters_and_helpers(caplog):
    cell = "def twice(k): return 2 * k\n@twin.rule(parameters={'k': 0})\ndef pick(p, v, own): return twice(own.k)"
    names = {"twin": twin, "__name__": "__main__"}
    exec(compile(cell, "<cell>", "exec"), names)
    assert rungs(names["pick"], **{"player.abr.k": 1}) == {2}
    assert "interpreted" not in caplog.text


def test_a_function_may_note_what_it_sees():
    seen = []
    assert rungs(lambda player, video, own: seen.append(player.segment) or 0) == {0}
    assert seen == list(range(10))


def test_anything_callable_is_a_rule():
    assert rungs(functools.partial(lambda rung, player, video, own: rung, 2)) == {2}


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (([1000, -5],), "trace, row 2: .*negative"),
        ((np.ma.masked_equal([1000, 5], 5),), "trace, row 2"),
        (([3000], pl.DataFrame({"300": [75_000], "600": [150_000]})), "bytes_300"),
        ((3000,), "kbit/s of each second"),
        (([3000], np.ones((5, 2))), "video.ladder_kbps"),
        (([3000], None, lambda player, video, own: 99), "returned rung 99"),
        (([3000], None, "bola", {"cdn.edges": 2}), "twin.run"),
    ],
)
def test_bad_input_is_refused(arguments, says):
    with pytest.raises(twin.TwinError, match=says):
        twin.play(*arguments)


def test_weights_that_are_changed_in_place_count_in_the_next_session():
    weights = np.zeros(2)
    rule = twin.rule(shared={"weights": weights})(lambda player, video, own, shared: int(shared.weights[0]))
    for rung in (1, 2):
        weights[0] = rung
        assert rungs(rule) == {rung}

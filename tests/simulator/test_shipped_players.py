"""hls.js, Shaka and ExoPlayer, on links simple enough to work out by hand."""

import polars as pl
import pytest

import twin

LADDER = [300, 600, 1200, 2400]


def play(profile, kbps, ladder=LADDER, video=None, **keys):
    """`kbps` is the link's rate in each second. There is no manifest, RTT or turnaround."""
    bare = {"profile": profile, "rtt_ms": 0, "manifest_bytes": 0, "turnaround_s": 0, "init_bytes": 0}
    video = {"ladder_kbps": ladder, "segment_s": 4, "duration_s": 120, "variation": 0, "keyframe_s": 0} | (video or {})
    return twin.play(kbps, video, overrides={f"player.{key}": value for key, value in (bare | keys).items()})


@pytest.mark.parametrize("start_s", [1, 2.5, 6])
def test_exoplayer_starts_on_part_of_a_segment(start_s):
    assert play("exoplayer", [1200], start_buffer_s=start_s).summary["startup_s"] == pytest.approx(start_s / 2)


@pytest.mark.parametrize("resume_s", [2, 5])
def test_exoplayer_resumes_on_a_buffer_of_its_own(resume_s):
    """It starts at 1 s, and the 10 s that have come run out at 11 s. The link is back at 20 s, at the bitrate."""
    playback = play("exoplayer", [600] * 10 + [0] * 10 + [600] * 200, [600], resume_buffer_s=resume_s)
    assert playback.summary["stall_count"] == 1
    assert playback.summary["stall_s"] == pytest.approx(9 + resume_s, abs=0.05)


def test_exoplayer_goes_up_only_with_ten_seconds_and_down_only_under_twenty_five():
    requests = play("exoplayer", [4000] * 60 + [500] * 300, video={"duration_s": 240}).segments
    step = pl.col("rung").diff()
    assert 10 <= requests.filter(step > 0)["request_buffer_s"][0] < 14
    assert requests.filter(step < 0)["request_buffer_s"].max() < 25
    assert "abandoned" not in requests["outcome"]


def test_exoplayers_median_is_deaf_to_one_slow_download():
    requests = play("exoplayer", [3000] * 4 + [0] * 3 + [3000] * 200).segments
    assert (requests["end_s"] - requests["request_s"]).max() > 3
    assert requests["estimate_kbps"][2:].to_list() == pytest.approx([3000] * (len(requests) - 2))


def test_exoplayer_fetches_a_poor_picture_again_beyond_what_it_keeps():
    link = [700] * 100 + [8000] * 200
    again, never = (
        play("exoplayer", link, video={"duration_s": 240}, abr={"discard_below_kbps": kbps}).segments
        for kbps in (2000, 0)
    )
    assert never["segment"].is_unique().all()
    first = again.filter(pl.col("segment").diff() <= 0).row(0, named=True)
    assert 25 <= first["request_buffer_s"] < 29


@pytest.mark.parametrize(("kbps", "rung"), [(1700, 1), (1730, 2)])
def test_hlsjs_goes_up_to_seven_tenths_of_its_estimate(kbps, rung):
    assert play("hlsjs", [kbps]).segments["rung"].max() == rung


@pytest.mark.parametrize(
    ("keys", "goal_s"),
    [
        ({}, 200),
        ({"buffer_bytes": 0}, 30),
        ({"buffer_s": 12}, 12),
        ({"most_buffer_s": 9}, 9),
        ({"buffer_s": 12, "buffer_bytes": 6e6}, 20),
    ],
)
def test_hlsjs_buffers_sixty_megabytes(keys, goal_s):
    requests = play("hlsjs", [50_000], video={"duration_s": 590}, **keys).segments
    assert requests["request_buffer_s"][20:].max() == pytest.approx(goal_s, abs=0.2)


def test_hlsjs_gives_up_a_download_that_would_outlast_its_buffer():
    requests = play("hlsjs", [4000] * 8 + [300] * 200, buffer_s=8).segments
    dropped = requests["outcome"].index_of("abandoned")
    assert requests["segment"][dropped + 1] == requests["segment"][dropped]
    assert requests["rung"][dropped + 1] < requests["rung"][dropped]


def test_shaka_chooses_no_more_often_than_its_interval():
    link = ([3000] * 6 + [700] * 6) * 20
    often, seldom = (
        play("shaka", link, abr={"interval_s": interval_s}).segments.filter(pl.col("rung").diff() != 0)["request_s"]
        for interval_s in (1, 20)
    )
    assert len(often) > 2 * len(seldom) > 0
    assert seldom.diff().min() > 20 - 4  # a choice shows at the next request


@pytest.mark.parametrize("profile", ["hlsjs", "shaka", "exoplayer"])
def test_ordinary_live_starts_on_a_segment_three_behind_the_newest(profile):
    video = {"ladder_kbps": [300], "segment_s": 4, "duration_s": 120}
    playback = twin.play([100_000], video, overrides={"player.profile": profile, "live.join_s": 1})
    assert playback.summary["latency_s"] == pytest.approx(3 * 4 + 1 + playback.summary["startup_s"], abs=0.05)
    assert playback.summary["stall_s"] == 0

"""Published videos and manifests, whole and damaged."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

from simulator.errors import TwinError
from twin.inputs.videos import load_video

# Rungs, the top rate, segment length, duration, and whether sizes are generated.
FILES = {
    "sabre/bbb.json": (10, 6000, 3, 597, False),
    "sabre/bbb4k.json": (6, 35000, 3, 597, False),
    "envivio/Manifest.mpd": (6, 4300, 359408 / 90000, 193.68, True),
    "dash_mpd/ad-insertion-testcase1.mpd": (1, 100, 1.92, 28.8, True),
    "dash_mpd/cadvise-stc.mpd": (12, 17000, 4, 322, True),
    "dash_mpd/dash-testcases-5b-1-thomson.mpd": (2, 4000, 2, 248, True),
    "dash_mpd/dashif-live-atoinf.mpd": (1, 300, 2, 300, True),
    "dash_mpd/dashif-low-latency.mpd": (1, 303.78, 8, 300, True),
    "dash_mpd/motion-20120802-manifest.mpd": (5, 4190.76, 2, 112.43, True),
    "dash_mpd/oops-20120802-manifest.mpd": (5, 4190.76, 2, 242.93, True),
    "dash_mpd/vod-aip-unif-streaming.mpd": (5, 4017, 2, 146.248, True),
    "hls/alternateAudio.m3u8": (2, 591.68 - 195.023 / 2, 2, 300, True),
    "hls/brightcove.m3u8": (3, 1928, 2, 300, True),
    "hls/byteRange.m3u8": (1, 416, 10, 161.4167, False),
    "hls/master-fmp4.m3u8": (8, 7962.844 - 128, 2, 300, True),
    "hls/master.m3u8": (3, 1928, 10, 40, True),
    "../../dashjs/segment_sizes.csv": (6, 4500, 2, 90, False),
}
FUZZ_ROUNDS = 100
DAMAGE = [
    "",
    "0",
    "-1",
    "1",
    "nan",
    "1e999",
    "9" * 12,
    "9" * 19,
    "9" * 5000,
    "0.000001",
    '"',
    ",",
    "\n",
    "é",
    "$",
]


@pytest.fixture
def videos(data):
    return data / "abr" / "videos"


@pytest.mark.parametrize("name", FILES)
def test_each_file_loads_as_it_reads(videos, name):
    video = load_video(videos / name)
    encoding = video.encoding
    ladder = encoding.ladder_kbps
    found = (len(ladder), ladder[-1], encoding.segment_s, encoding.duration_s)
    assert (*found, video.generated_sizes) == pytest.approx(FILES[name])
    assert video.generated_sizes == any("synthetic" in note for note in video.notes)


def test_sabre_sizes_are_exact(videos):
    path = videos / "sabre" / "bbb.json"
    assert (load_video(path).encoding.segment_bytes * 8).tolist() == json.loads(path.read_text())["segment_sizes_bits"]


def test_envivio_is_pensieves_video(videos):
    encoding = load_video(videos / "envivio", duration_s=192, segment_s=4).encoding
    assert (encoding.segment_s, encoding.ladder_kbps.tolist()) == (4, [300, 750, 1200, 1850, 2850, 4300])
    sizes = np.column_stack([np.loadtxt(videos / "envivio" / f"video_size_{rung}") for rung in range(6)])
    assert np.array_equal(encoding.segment_bytes, sizes[:48])


def test_a_glob_takes_its_rungs_from_the_manifest(videos):
    assert load_video(videos / "envivio" / "video_size_[135]").encoding.ladder_kbps.tolist() == [
        750,
        1850,
        4300,
    ]


@pytest.mark.parametrize("name", ["1_tj", "2_EDG", "3_gy", "4_dx", "5_ss"])
def test_short_videos_have_one_second_segments(videos, name):
    assert load_video(videos / "short_video" / name, ladder_kbps=[750, 1200, 1850]).encoding.segment_s == 1


@pytest.mark.parametrize("genre", ["games", "movies", "musics", "news", "sports", "tvshows"])
def test_comyco_videos_have_a_score_for_every_size(videos, genre):
    folder = videos / "comyco" / genre / "0"
    encoding = load_video(folder).encoding
    assert (encoding.segment_s, len(encoding.ladder_kbps)) == (4, 9)
    assert np.array_equal(encoding.segment_bytes[:, 4], np.loadtxt(folder / "size" / "640x480_fps30_420_1050k"))
    assert np.array_equal(encoding.vmaf[:, 4], np.loadtxt(folder / "vmaf" / "640x480_fps30_420_1050k"))
    assert np.isfinite(encoding.vmaf).all()


@pytest.mark.parametrize("name", ["hls/media.m3u8", "hls/llhls.m3u8", "short_video/1_tj"])
def test_files_without_rates_ask_for_a_ladder(videos, name):
    with pytest.raises(TwinError, match=rf"{Path(name).name}: .*video\.ladder_kbps"):
        load_video(videos / name)
    assert load_video(videos / name, ladder_kbps=[750, 1200, 1850]).encoding.segment_bytes.shape[1] == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_a_sound_video_or_one_error(videos, name):
    tokens = re.findall(r"\d+|\w+|\W", (videos / name).read_text(encoding="utf-8"))
    numbers = [index for index, token in enumerate(tokens) if token.isdigit()]
    path, rng = Path(Path(name).name), random.Random(name)
    for _ in range(FUZZ_ROUNDS):
        damaged = tokens.copy()
        for _ in range(rng.randint(1, 3)):
            damaged[rng.choice(rng.choice([numbers, range(len(tokens))]))] = rng.choice(DAMAGE)
        path.write_text("".join(damaged), encoding="utf-8")
        try:
            encoding = load_video(path).encoding
        except TwinError as error:
            assert str(error).startswith(path.name) and str(error).count(path.name) == 1
            continue
        segments, rungs = encoding.segment_bytes.shape
        assert rungs == len(encoding.ladder_kbps) and np.all(np.diff(encoding.ladder_kbps) > 0)
        assert segments - 1 < encoding.duration_s / encoding.segment_s <= segments + 1e-5
        assert np.all((encoding.segment_bytes > 0) & np.isfinite(encoding.segment_bytes))


def test_real_h264_ladders_look_about_like_their_own_bitrates(videos):
    encodings = [load_video(folder).encoding for folder in sorted(videos.glob("comyco/*/0"))]
    ratios = np.array([encoding.picture_kbps / encoding.ladder_kbps for encoding in encodings])
    assert len(encodings) == 6 and encodings[0].resolutions[-1] == "1920x1080"
    assert np.exp(np.log(ratios).mean()) == pytest.approx(1, abs=0.15)
    assert np.exp(np.abs(np.log(ratios).mean(axis=0))).max() < 1.5

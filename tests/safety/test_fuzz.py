"""Damaged copies of valid files are read or refused. Any other exception fails."""

import os
import random
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import twin
from tests.helpers import read_trace
from tests.safety import samples
from twin.inputs.demand.releases import read_catalogue
from twin.inputs.demand.uploads import read_uploads
from twin.inputs.demand.view_log import read_view_log
from twin.inputs.demand.view_series import read_view_series
from twin.inputs.logs import read_log
from twin.inputs.requests import read_request_log
from twin.inputs.videos import load_video

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "20"))
NUMBERS = b"0 -1 0.5 1e-320 1e308 1e999 nan NaN .nan inf -inf .inf Infinity 4294967296 null true [] {}".split()
NUMBERS += [b"", b"9" * 19, b"9" * 400, b"9" * 5000]
MARKS = [*(bytes([mark]) for mark in b"\0\n\r\t\"',;:<>&*%$#=[]{}\\\xff"), "²\u202e".encode(), b"[" * 2000]


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2])):
        at = rng.randrange(len(content) + 1)
        pattern, choices = rng.choice(
            [(rb"\d+(\.\d+)?", NUMBERS)] * 4 + [(rb"\w+", NUMBERS), (rb"(?s).", MARKS), (rb".*\n", [b""])]
        )
        found = list(re.finditer(pattern, content))
        if found and rng.random() < 0.9:
            start, end = rng.choice(found).span()
            content = content[:start] + rng.choice(choices) + content[end:]
        else:
            content = content[:at]
    return content


def trace(path, format=None):
    played = read_trace(path, format=format).trace
    assert np.isfinite([played.duration_s, played.kbps]).all() and played.duration_s.min() > 0 < played.kbps.max()


def video(path, **keys):
    sizes = load_video(path, **keys).encoding.segment_bytes
    assert np.isfinite(sizes).all() and sizes.min() > 0


def player_log(path):
    assert all(batch.views["watch_share"].is_between(0, 1).all() for batch in read_log(path).batches())


CASES = {
    "scenario.yaml": (samples.SCENARIO, twin.check),
    "service.yaml": (samples.SERVICE, twin.check),
    **{name: (content, trace) for name, content in samples.TRACES.items()},
    **{name: (content, video) for name, content in samples.VIDEOS.items()},
    "pensieve": (samples.SECONDS_AND_MBPS, lambda path: trace(path, "pensieve")),
    "oboe": (samples.MILLISECONDS_AND_KBPS, lambda path: trace(path, "oboe")),
    "video_size_0": (samples.SIZE_LIST, lambda path: video(path, ladder_kbps=[300])),
    "clip/size/640x480_fps30_420_150k": (samples.SIZE_LIST, lambda _: video(Path("clip"))),
    "indexed.mp4": (samples.SIDX, lambda _: video(Path("indexed.mpd"))),
    **{name: (content, read_request_log) for name, content in samples.REQUESTS.items()},
    **{name: (content, player_log) for name, content in samples.PLAYER_LOGS.items()},
    "views.csv": (samples.VIEWS, read_view_series),
    "view-log.csv": (samples.REQUESTS["requests.csv"].replace("object", "video"), lambda path: read_view_log(path)),
    "uploads.csv": (samples.UPLOADS, read_uploads),
    "releases.csv": (samples.RELEASES, lambda path: read_catalogue(path)),
}


def save(name):
    content = CASES[name][0]
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


@pytest.mark.parametrize("name", CASES)
def test_a_damaged_file_is_read_or_refused(name):
    for named_by_another in ("media.m3u8", "indexed.mp4", "indexed.mpd"):
        save(named_by_another)
    path, read, rng = save(name), CASES[name][1], random.Random(name)
    read(path)
    whole = path.read_bytes()
    for _ in range(ROUNDS):
        path.write_bytes(damaged(whole, rng))  # after a failure, the file is in the test's folder
        with suppress(twin.TwinError):
            read(path)

"""What a player has of one title: its buffer, and where its downloads have got to."""

import math

import numpy as np

from simulator.arrays import Floats, Record, record_type
from simulator.encoding import BYTES_PER_KBIT
from simulator.jit import compiled
from simulator.titles import TITLE, segment_end_s

BUFFERED_SEGMENTS = 1024  # a power of two
NO_RUNG = -1
STREAM = record_type(
    title=TITLE,
    segment=np.int64,  # being fetched, or next to be
    rung=np.int64,
    init_rungs=np.int64,  # a bit for each rung whose initialisation segment need not be fetched
    needs_manifest=np.bool_,
    buffered_s=np.float64,  # where the buffered content ends
    reserve_s=np.float64,  # of that, what is not played while more is to come
    live_offset_s=np.float64,  # the live edge, less the clock
    buffered_rungs=(np.int8, BUFFERED_SEGMENTS),  # a ring, by segment
)


@compiled
def open_stream(stream: Record, title: Record, settings: Record, videos: Floats, max_kbps: float) -> None:
    """Keep the rungs that the device can play, and take the profile's opening one."""
    stream.title = title
    while stream.title.rungs > 1 and videos[title.ladder_row, stream.title.rungs - 1] > max_kbps:
        stream.title.rungs -= 1
    for rung in range(stream.title.rungs):
        if rung <= settings.first_rung or videos[title.ladder_row, rung] <= settings.first_kbps:
            stream.rung = rung
    stream.needs_manifest = settings.manifest_bytes > 0
    stream.reserve_s = min(settings.reserve_s, min(settings.start_buffer_s, settings.resume_buffer_s) / 2)


@compiled
def buffered_rung(stream: Record, segment: int) -> int:
    rung: int = stream.buffered_rungs[segment & (BUFFERED_SEGMENTS - 1)]
    return rung


@compiled
def add_to_buffer(stream: Record, segment: int, rung: int, end_s: float) -> None:
    stream.buffered_rungs[segment & (BUFFERED_SEGMENTS - 1)] = rung
    stream.buffered_s = max(stream.buffered_s, end_s)


@compiled
def playable_s(stream: Record) -> float:
    """Where playback stalls if nothing more arrives."""
    end_s: float = stream.buffered_s - stream.reserve_s * (stream.buffered_s < stream.title.duration_s)
    return end_s


@compiled
def discard(stream: Record, from_s: float, rung: int) -> None:
    """Drop the buffer from the first segment below this rung that starts no sooner than `from_s`."""
    for segment in range(math.ceil(from_s / stream.title.segment_s), stream.segment):
        if buffered_rung(stream, segment) < rung:
            stream.segment, stream.buffered_s = segment, segment * stream.title.segment_s
            return


@compiled
def video_bytes(stream: Record, videos: Floats) -> float:
    size: float = videos[stream.title.bytes_row + stream.segment, stream.rung]
    return size


@compiled
def media_bytes(stream: Record, settings: Record, videos: Floats) -> float:
    """The size of the next media request. Audio travels with its video segment."""
    if settings.audio_kbps <= 0:
        return video_bytes(stream, videos)
    length_s = segment_end_s(stream.title, stream.segment) - stream.segment * stream.title.segment_s
    return video_bytes(stream, videos) + float(np.rint(settings.audio_kbps * BYTES_PER_KBIT * length_s))

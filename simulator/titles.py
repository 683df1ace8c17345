"""Encodings packed for the compiled player: one read-only table with a column for each rung."""

from collections.abc import Sequence

import numpy as np

from simulator.arrays import Floats, Record, Records, record_type
from simulator.encoding import Encoding
from simulator.jit import compiled
from simulator.qoe import BASE_KBPS

TITLE = record_type(
    segment_s=np.float64,
    duration_s=np.float64,
    segments=np.int64,
    rungs=np.int64,
    # Where its parts start in the table
    ladder_row=np.int64,
    utility_row=np.int64,  # ln(bitrate / lowest bitrate)
    picture_row=np.int64,  # `Encoding.picture_kbps`
    log_picture_row=np.int64,  # ln(that / BASE_KBPS)
    bytes_row=np.int64,
    vmaf_row=np.int64,  # NaN where the video has none
)


def pack_titles(encodings: Sequence[Encoding]) -> tuple[Records, Floats]:
    titles = np.zeros(len(encodings), TITLE)
    row = max(len(encoding.segment_bytes) for encoding in encodings)  # titles without VMAF share the first rows
    height = row + sum(4 + len(each.segment_bytes) * (1 if each.vmaf is None else 2) for each in encodings)
    table = np.full((height, max(len(encoding.ladder_kbps) for encoding in encodings)), np.nan)
    for index, encoding in enumerate(encodings):
        segments, rungs = encoding.segment_bytes.shape
        bytes_row, vmaf_row = row + 4, 0 if encoding.vmaf is None else row + 4 + segments
        titles[index] = (
            encoding.segment_s,
            encoding.duration_s,
            segments,
            rungs,
            *range(row, bytes_row),
            bytes_row,
            vmaf_row,
        )
        table[row, :rungs] = encoding.ladder_kbps
        table[row + 1, :rungs] = np.log(encoding.ladder_kbps / encoding.ladder_kbps[0])
        table[row + 2, :rungs] = encoding.picture_kbps
        table[row + 3, :rungs] = np.log(encoding.picture_kbps / BASE_KBPS)
        row = bytes_row + segments
        table[bytes_row:row, :rungs] = encoding.segment_bytes
        if encoding.vmaf is not None:
            row += segments
            table[vmaf_row:row, :rungs] = encoding.vmaf
    table.flags.writeable = False
    return titles, table


@compiled
def segment_end_s(title: Record, segment: int) -> float:
    end_s: float = title.duration_s if segment + 1 >= title.segments else (segment + 1) * title.segment_s
    return end_s


@compiled
def segment_at(title: Record, position_s: float) -> int:
    segment: int = min(int(position_s / title.segment_s), title.segments - 1)
    return segment

"""The segments of one DASH representation, from a template, a list or an index."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats
from simulator.encoding import MAX_SEGMENTS, ROUNDING
from twin.inputs.videos.local_files import join, local_bytes, local_file
from twin.inputs.videos.sidx import read_index
from twin.inputs.videos.tracks import Segments
from twin.inputs.videos.xml_tree import Element

Lineage = Sequence[Element]  # the MPD, a Period, an AdaptationSet and a Representation

PLACEHOLDER = re.compile(r"\$(\w*)(?:%0?(\d{0,2})[diu])?\$")
BYTE_RANGE = re.compile(r"(\d{1,12})-(\d{1,12})?")


class Run(NamedTuple):
    """Segments of one length."""

    time: int  # of the first, in ticks
    ticks: int
    segments: float  # infinite if they go on to the period's end
    number: int  # of the first


def segments_of(lineage: Lineage, period_s: float | None) -> Segments:
    base = ""
    for level in lineage:
        for address in level.all("BaseURL")[:1]:  # any others are mirrors
            base = join(base, address.text)
    scheme = _scheme(lineage)
    if scheme.tag == "SegmentTemplate":
        return _from_template(scheme, base, lineage[-1], period_s)
    if scheme.tag == "SegmentList":
        return _from_list(scheme, base, period_s)
    return _from_index(scheme, base, period_s)


def _scheme(lineage: Lineage) -> Element:
    """The innermost segment description, with what it inherits from those around it."""
    for level in reversed(lineage):
        for tag in ("SegmentTemplate", "SegmentList", "SegmentBase"):
            if level.all(tag):
                chain = [element for outer in lineage for element in outer.all(tag)[:1]]
                return replace(
                    chain[-1],
                    attributes={name: value for each in chain for name, value in each.attributes.items()},
                    children={name: value for each in chain for name, value in each.children.items()},
                )
    return replace(lineage[-1], tag="SegmentBase", attributes={}, children={})


def _from_template(scheme: Element, base: str, representation: Element, period_s: float | None) -> Segments:
    names = {"": "$", "RepresentationID": representation.get("id"), "Bandwidth": representation.get("bandwidth")}

    def file_bytes(number: int, time: int) -> float:
        values = names | {"Number": str(number), "Time": str(time)}
        address = PLACEHOLDER.sub(lambda found: values.get(found[1], "").zfill(int(found[2] or 0)), scheme.get("media"))
        return local_bytes(scheme.path, join(base, address)) if address else math.nan

    times, numbers, lengths_s = _timing(scheme, period_s, listed_count=None)
    sizes = np.full(len(times), math.nan)
    for index, (time, number) in enumerate(zip(times, numbers, strict=True)):
        sizes[index] = file_bytes(number, time)
        if index == 1 and np.isnan(sizes[:2]).all():
            break  # the usual case, a manifest saved alone, need not cost a look for every segment
    whole = bool(times) and (period_s is not None or bool(scheme.all("SegmentTimeline")))
    return Segments(lengths_s, sizes, whole)


def _from_list(scheme: Element, base: str, period_s: float | None) -> Segments:
    entries = scheme.all("SegmentURL")
    _, numbers, lengths_s = _timing(scheme, period_s, listed_count=len(entries))
    skipped = numbers[0] - _runs(scheme, len(entries))[0].number if numbers else 0
    sizes = np.array([_listed_bytes(entry, base) for entry in entries[skipped:][: len(numbers)]])
    return Segments(lengths_s[: len(sizes)], sizes, whole=len(sizes) > 0)


def _from_index(scheme: Element, base: str, period_s: float | None) -> Segments:
    address, start = base, _byte_range(scheme, "indexRange")[0] if scheme.get("indexRange") else 0
    for separate in scheme.all("RepresentationIndex")[:1]:
        address, start = join(base, separate.get("sourceURL")), 0
    path = local_file(scheme.path, address)
    index = read_index(path, start) if path else None
    if index is None:
        return Segments()
    lengths_s, sizes = index
    # Periods split by adverts each play one stretch of the same file.
    offset_s = scheme.number("presentationTimeOffset", 0) / scheme.number("timescale", 1, least=1)
    edges_s = np.append(0.0, np.cumsum(lengths_s))
    played_s = np.diff(np.clip(edges_s - (offset_s if offset_s < edges_s[-1] else 0), 0, period_s))
    played = played_s > ROUNDING * lengths_s
    return Segments(played_s[played], sizes[played], whole=bool(played.any()))


def _timing(scheme: Element, period_s: float | None, listed_count: int | None) -> tuple[list[int], list[int], Floats]:
    """The timing of each segment within the period: its start in ticks, its number, and the seconds of it that play."""
    timescale, runs = scheme.number("timescale", 1, least=1), _runs(scheme, listed_count)
    offset = scheme.number("presentationTimeOffset", 0)  # the media time at which the period begins
    if not any(run.time + run.segments * run.ticks > offset for run in runs):
        offset = 0
    left = math.inf if period_s is None else period_s * timescale
    times: list[int] = []
    numbers: list[int] = []
    lengths: list[float] = []
    for time, ticks, count, number in runs:
        skipped = int(min(max(offset - time, 0) // ticks, count))
        time, number, count = time + skipped * ticks, number + skipped, count - skipped
        early = max(offset - time, 0) if count else 0
        count = min(count, (left + early) / ticks)
        count = 1 if count == math.inf else max(math.ceil(count - ROUNDING), 0)  # one shows the length
        if len(times) + count > MAX_SEGMENTS:
            raise scheme.error(f"makes more than {MAX_SEGMENTS:,} segments. Check its timescale, or use fewer.")
        times += range(time, time + count * ticks, ticks)
        numbers += range(number, number + count)
        lengths += [ticks - early, *[ticks] * (count - 1)][:count]
        left -= count * ticks - (early if count else 0)
    if lengths and left < 0:
        lengths[-1] += left
    return times, numbers, np.array(lengths, dtype=np.float64) / timescale


def _runs(scheme: Element, listed_count: int | None) -> list[Run]:
    number = scheme.number("startNumber", 1)
    if not scheme.all("SegmentTimeline"):
        if not scheme.get("duration"):
            return []
        start = scheme.number("presentationTimeOffset", 0)
        return [Run(start, scheme.number("duration", least=1), listed_count or math.inf, number)]
    entries = scheme.all("SegmentTimeline")[0].all("S")
    runs, time = [], 0
    for index, entry in enumerate(entries):
        time, ticks, number = entry.number("t", time), entry.number("d", least=1), entry.number("n", number)
        count: float = entry.number("r", 0, least=-1) + 1
        if count == 0:  # r="-1" repeats up to the next entry, or to the period's end
            is_last = index + 1 == len(entries)
            count = math.inf if is_last else math.ceil((entries[index + 1].number("t") - time) / ticks)
        runs.append(Run(time, ticks, count, number))
        if count < math.inf:
            time, number = time + int(count) * ticks, number + int(count)
    return runs


def _listed_bytes(entry: Element, base: str) -> float:
    """The size of the range that a SegmentURL names, or else of its file."""
    first, last = _byte_range(entry, "mediaRange") if entry.get("mediaRange") else (0, None)
    if last is not None:
        return last - first + 1.0
    size = local_bytes(entry.path, join(base, entry.get("media"))) - first
    return size if size > 0 else math.nan


def _byte_range(element: Element, name: str) -> tuple[int, int | None]:
    found = BYTE_RANGE.fullmatch(element.get(name))
    if not found or int(found[2] or found[1]) < int(found[1]):
        raise element.error(f"has {name}={element.get(name)[:40]!r}. Give its first and last byte: 0-863.")
    return int(found[1]), int(found[2]) if found[2] else None

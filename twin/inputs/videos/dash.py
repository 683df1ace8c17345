"""DASH manifests: periods, and the video tracks in them."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simulator.encoding import MAX_SEGMENTS
from simulator.errors import TwinError
from twin.inputs.videos.dash_segments import Lineage, segments_of
from twin.inputs.videos.source import Source, Wanted, about, plural, video_text
from twin.inputs.videos.tracks import (
    AUDIO_CODECS,
    Segments,
    Track,
    choose_rungs,
    codec_family,
    manifest_source,
    refuse_absent_codec,
    video_codec,
)
from twin.inputs.videos.xml_tree import Element, parse_xml

DURATION = re.compile(r"P(?:0+Y)?(?:0+M)?(?:N D)?(?:T(?:N H)?(?:N M)?(?:N S)?)?".replace("N ", r"(\d{1,12}(?:\.\d*)?)"))
UNITS_S = (86_400, 3_600, 60, 1)
SIDE_ROLES = {"alternate", "supplementary", "commentary", "sign", "caption", "subtitle"}
SWITCHING = "urn:mpeg:dash:adaptation-set-switching:2016"
HDR_TRANSFERS = {"16": "PQ", "18": "HLG"}
SAME_RUNG = 1.2  # the factor within which a rung's rate may differ from period to period
OPEN_PERIOD_S = 120.0  # for the last of a live stream, if it lists no segments: longer than an advert


@dataclass(frozen=True)
class Period:
    length_s: float | None
    rungs: list[Track[Lineage]]


def read(path: Path, wanted: Wanted) -> Source:
    mpd = parse_xml(video_text(path), path)
    if mpd.tag != "MPD":
        raise mpd.error("is not the MPD element that a DASH manifest starts with. Save the manifest itself.")
    notes: list[str] = []
    periods = _periods(mpd, wanted.codec, notes)
    programme = _programme(periods, notes)
    ladder = max(programme, key=_playing_s).rungs
    with about(path):
        refuse_absent_codec(ladder, wanted.codec)
    live = mpd.get("type") == "dynamic"
    if live:
        notes.append("The stream is live; it is read as a video on demand.")
        periods, programme = ([replace(each, length_s=None) for each in some] for some in (periods, programme))
    rungs = [_through_periods(periods, track.kbps, path) for track in ladder]
    if live:
        rungs = [replace(rung, whole=False) for rung in rungs]
    lengths_s = [period.length_s or 0 for period in periods]
    stated_s = round(sum(lengths_s), 9) if all(lengths_s) else None
    tracks = [
        Track(track.kbps, track.family, rung, track.codec, track.resolution)
        for track, rung in zip(ladder, rungs, strict=True)
    ]
    grid = _through_periods(programme, ladder[0].kbps, path) if len(programme) < len(periods) else None
    with about(path):
        return manifest_source([path], tracks, notes, stated_s, programme=grid)


def _periods(mpd: Element, codec: str | None, notes: list[str]) -> list[Period]:
    """The periods that have video. Side views stand in where there is no main view."""
    periods, unused = [], 0
    for element, length_s in zip(mpd.all("Period"), _period_lengths_s(mpd), strict=True):
        found: dict[str, list[tuple[Lineage, str]]] = {"video": [], "side": [], "audio": [], "other": []}
        groups = element.all("AdaptationSet")
        for group, label in zip(groups, _switching_labels(groups), strict=True):
            group_kind = _marked_kind(group)
            for representation in group.all("Representation"):
                found[_kind(group, representation, group_kind)].append(((mpd, element, group, representation), label))
        video = [_track(lineage, label) for lineage, label in found["video"] or found["side"]]
        unused += len(found["video"] + found["side"] + found["other"]) - len(video)
        if video and length_s != 0:
            with about(f"{mpd.path}, line {element.line}"):
                periods.append(Period(length_s, choose_rungs(video, codec, notes)))
    if not periods:
        raise TwinError(f"{mpd.path}: has no video to play. Name a manifest with a video Representation.")
    if unused:
        notes.append(f"Not rungs: {plural(unused, 'track')} of trick play, thumbnails, text or side views.")
    if skipped := len(mpd.all("Period")) - len(periods):
        notes.append(f"Left out: {plural(skipped, 'period')} with no video in this file.")
    return periods


def _period_lengths_s(mpd: Element) -> list[float | None]:
    periods = mpd.all("Period")
    lengths_s: list[float | None] = []
    total_s = _seconds(mpd, "mediaPresentationDuration") or None
    start_s: float | None = 0.0
    for index, period in enumerate(periods):
        start_s = _seconds(period, "start") if period.get("start") else start_s
        is_last = index + 1 == len(periods)
        end_s = total_s if is_last else _seconds(periods[index + 1], "start")
        length_s = _seconds(period, "duration")
        if length_s is None and start_s is not None and end_s is not None:
            length_s = end_s - start_s
            if length_s < 0:
                raise period.error("starts after it ends. Correct its start, or give it a duration.")
        lengths_s.append(length_s)
        start_s = None if start_s is None or length_s is None else start_s + length_s
    return lengths_s


def _seconds(element: Element, name: str) -> float | None:
    if not (value := element.get(name)):
        return None
    found = DURATION.fullmatch(value)
    if not found or not any(found.groups()):
        raise element.error(f"has {name}={value[:40]!r}. Write a duration such as PT1H2M3.5S.")
    return sum(float(amount or 0) * unit_s for amount, unit_s in zip(found.groups(), UNITS_S, strict=True))


def _properties(element: Element, scheme: str) -> list[str]:
    """The values of its descriptors whose scheme has this in its name."""
    properties = element.all("EssentialProperty") + element.all("SupplementalProperty")
    return [each.get("value") for each in properties if scheme in each.get("schemeIdUri")]


def _switching_labels(groups: list[Element]) -> list[str]:
    """A name for each adaptation set. A player switches only within one, or among those that say it may."""
    labels = [group.get("id") or f"no. {number}" for number, group in enumerate(groups, 1)]
    for index, group in enumerate(groups):  # FFmpeg gives each rung a set of its own
        if len(group.all("Representation")) == 1:
            labels[index] = " ".join(["of single tracks", group.get("lang")]).strip()
    by_id = {group.get("id"): index for index, group in enumerate(groups)}
    for index, group in enumerate(groups):
        for other in ",".join(_properties(group, SWITCHING)).replace(" ", "").split(","):
            if other and other in by_id:
                joined, label = labels[by_id[other]], labels[index]
                labels = [label if each == joined else each for each in labels]
    return labels


def _marked_kind(element: Element) -> str:
    """What a track or a set says of itself: `other` for trick play, `side` for an extra view or a tile."""
    is_fast = element.get("maxPlayoutRate") not in ("", "1", "1.0") and element.get("codingDependency") == "false"
    if is_fast or _properties(element, "trickmode"):
        return "other"
    for place in (value.replace(" ", "").split(",") for value in _properties(element, ":srd:")):
        if place[3:5] != (place[5:7] or place[3:5]) or set(place[1:3]) != {"0"}:  # a part of the whole picture
            return "side"
    roles = {role.get("value") for role in element.all("Role")}
    return "side" if roles & SIDE_ROLES and "main" not in roles else ""


def _kind(group: Element, representation: Element, group_kind: str) -> str:
    def inherited(name: str) -> str:
        return (representation.get(name) or group.get(name)).lower()

    codecs = inherited("codecs")
    components = [component.get("contentType") for component in group.all("ContentComponent")[:1]]
    content = inherited("mimeType").partition("/")[0] or inherited("contentType") or "".join(components)
    has_picture = bool(video_codec(codecs)) or (not codecs and (content == "video" or bool(inherited("width"))))
    if content == "audio" or (codecs.startswith(AUDIO_CODECS) and not has_picture):
        return "audio"
    if content in ("image", "text") or not has_picture:
        return "other"
    return _marked_kind(representation) or group_kind or "video"


def _track(lineage: Lineage, label: str) -> Track[Lineage]:
    *_, group, representation = lineage
    codecs, width, height = (representation.get(name) or group.get(name) for name in ("codecs", "width", "height"))
    viewpoints = [viewpoint.get("value") for viewpoint in group.all("Viewpoint")[:1]]
    transfers = [
        *_properties(representation, "TransferCharacteristics"),
        *_properties(group, "TransferCharacteristics"),
    ]
    ranges = [HDR_TRANSFERS[each] for each in transfers if each in HDR_TRANSFERS][:1]
    family = " ".join([codec_family(codecs), *ranges, *viewpoints, f"(set {label})"]).strip()
    resolution = f"{width}x{height}" if width and height else ""
    return Track(representation.number("bandwidth", least=1) / 1000, family, lineage, video_codec(codecs), resolution)


def _programme(periods: list[Period], notes: list[str]) -> list[Period]:
    """The periods of the ladder that plays longest, which leaves out adverts."""
    kinds: list[list[Period]] = []
    for period in periods:
        if alike := next((kind for kind in kinds if _same_ladder(kind[0], period)), None):
            alike.append(period)
        else:
            kinds.append([period])
    if len(kinds) > 1:
        notes.append(f"The {len(periods)} periods are joined. Their ladders differ; the longest-playing is used.")
    elif len(periods) > 1:
        notes.append(f"The {len(periods)} periods are joined.")
    return max(kinds, key=lambda kind: sum(map(_playing_s, kind))) if len(kinds) > 1 else periods


def _same_ladder(one: Period, other: Period) -> bool:
    ratios = (ours.kbps / theirs.kbps for ours, theirs in zip(one.rungs, other.rungs, strict=True))
    return len(one.rungs) == len(other.rungs) and all(1 / SAME_RUNG < ratio < SAME_RUNG for ratio in ratios)


def _playing_s(period: Period) -> float:
    if period.length_s:
        return period.length_s
    listed = segments_of(period.rungs[0].entry, None)
    return float(listed.lengths_s.sum()) if listed.whole and len(listed.lengths_s) > 1 else OPEN_PERIOD_S


def _through_periods(periods: list[Period], kbps: float, path: Path) -> Segments:
    """One rung from start to end: in each period, the track nearest to its rate."""
    parts, count = [], 0
    for period in periods:
        nearest = min(period.rungs, key=lambda rung: abs(math.log(rung.kbps / kbps)))
        parts.append(segments_of(nearest.entry, period.length_s))
        count += len(parts[-1].lengths_s)
        if count > MAX_SEGMENTS:
            raise TwinError(f"{path}: has more than {MAX_SEGMENTS:,} segments. Use fewer periods.")
    return Segments(
        lengths_s=np.concatenate([part.lengths_s for part in parts]),
        sizes_bytes=np.concatenate([part.sizes_bytes for part in parts]),
        whole=all(part.whole for part in parts),
    )

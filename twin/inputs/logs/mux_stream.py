"""Mux's streamed export: a JSON object a line. Its events are instants, which become stretches here."""

import json
import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.inputs.logs.fields import WARNING, Fields, require_features
from twin.inputs.logs.source import FASTEST_PLAYBACK, ROWS, Source, feature_columns
from twin.inputs.names import Spellings, column_key
from twin.inputs.sheets import Sheet
from twin.inputs.table import Table
from twin.options import column_option

# The state that an event begins. Other events leave it as it is.
BEGINS = {
    **dict.fromkeys(("viewstart", "play"), "starting"),
    **dict.fromkeys(("adbreakstart", "adplaying"), "ad"),
    **dict.fromkeys(("ended", "viewend", "error"), None),
    **dict.fromkeys(("rebufferstart", "bufferingstart", "bufferstart", "stallstart"), "stalled"),
    "playing": "playing",
    "seeking": "seeking",
    "pause": "paused",
}
STALL_ENDS = ("rebufferend", "bufferingend", "bufferend", "stallend")  # also sent when a pause or a seek ends one
HARMLESS = (
    "seeked",
    "adbreakend",
    "adplay",
    "adended",
    "warning",
    "renditionchange",
    "timeupdate",
    "playerready",
    "none",
)
STRETCH = ("state", "sequence", "duration_s", "position_s", "end_s", "kbps", "latency_s", "error")


class Event(NamedTuple):
    sequence: float
    viewer_s: float
    type: str
    position_s: float | None
    server_s: float | None
    kbps: float | None


def read_stream(sheet: Sheet, source: Source, spellings: Spellings) -> Iterator[tuple[Fields, pl.DataFrame]]:
    """The views' own fields, and their stretches, whose `record` is the view's row."""
    path, columns = sheet.path, sheet.stated.columns
    if unknown := [ours for ours in columns if ours not in spellings]:
        raise TwinError(f"{path}: no use for a field {unknown[0]!r}. Map {', '.join(spellings)}.")
    names = {ours: [ours, *usual.split("|")] for ours, usual in spellings.items()}
    names |= {ours: [column_key(theirs)] for ours, theirs in columns.items()}
    names |= {feature_columns(index)[1]: [column_key(name)] for index, name in enumerate(source.features)}
    number, seen, kinds = 0, set[str](), set[str]()
    for block in sheet.blocks():
        records: list[list[str]] = []
        lines, stretches = [], []
        for line in block.text.removesuffix("\n").split("\n"):
            number += 1
            if not line.strip():
                continue
            try:
                view = _keyed(json.loads(line))
                stretches += [(len(records), *stretch) for stretch in _stretches(view)]
                kinds.update(str(event.get("type") or event.get("name")) for event in view.get("events") or [])
                records.append([_text(view, choices) for choices in names.values()])
            except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
                raise TwinError(
                    f"{path}, line {number}: not a Mux view ({str(error)[:80]}). Save one whole JSON object a line."
                ) from None
            lines.append(number)
            seen.update(view)
        if records:
            cells = pl.DataFrame(records, dict.fromkeys(names, pl.String), orient="row").to_dict()
            headers = {ours: choices[-1] or ours for ours, choices in names.items()}
            table = Table(path, cells, headers, np.array(lines), share_read=block.share)
            schema = {"record": pl.Int64, **{name: ROWS[name] for name in STRETCH}}
            yield Fields(table, source), pl.DataFrame(stretches, schema, orient="row")
    source.notes += [f"{path.name}: {note}" for note in block.notes]
    if passed := sorted(
        kind for kind in kinds if column_key(kind).replace("_", "") not in (*BEGINS, *STALL_ENDS, *HARMLESS)
    ):
        source.notes.append(f"{path.name}: events taken not to change the player's state: {', '.join(passed[:20])}")
    require_features(path, source.features, sorted(seen))
    for ours, theirs in columns.items():
        if column_key(theirs) not in seen:
            raise TwinError(f"{path}: no view has a field {theirs!r}. Name another with {column_option(ours)}.")


def _keyed(record: dict[str, Any]) -> dict[str, Any]:
    return {column_key(name): value for name, value in record.items()}


def _text(view: dict[str, Any], names: list[str]) -> str:
    value = next((view[name] for name in names if view.get(name) is not None), "")
    return unicodedata.normalize("NFC", str(_seconds(value) if isinstance(value, dict) else value).strip())


def _seconds(value: Any) -> float | None:
    """Seconds, from milliseconds, or a protobuf time in either of its JSON forms."""
    if value is None:
        return None
    if isinstance(value, dict):
        return float(value.get("seconds") or 0) + float(value.get("nanos") or 0) / 1e9
    if isinstance(value, str) and value.endswith("s"):
        return float(value[:-1])
    if isinstance(value, str) and re.match(r"\d{4}-", value):
        moment = datetime.fromisoformat(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return float(value) / 1e3


def _event(record: dict[str, Any]) -> Event:
    server_s = _seconds(record.get("server_time", record.get("event_time")))
    viewer_s = _seconds(record.get("viewer_time")) or server_s
    kind = record.get("type") or record.get("name")
    if viewer_s is None or not kind:
        raise ValueError("an event has no type or no viewer_time")
    severity = _keyed(record.get("error_info") or record.get("details") or {}).get("error_severity", "")
    kind = "warning" if "error" in kind.lower() and re.search(WARNING, str(severity).lower()) else kind
    rendition = record.get("rendition_info") or record.get("rendition") or record.get("details") or {}
    bitrate = rendition.get("bitrate") or rendition.get("video_source_bitrate")
    return Event(
        float(record.get("sequence_number") or 0),
        viewer_s,
        column_key(kind).replace("_", ""),
        _seconds(record.get("playhead_time", record.get("playback_time"))),
        server_s,
        float(bitrate) / 1e3 if bitrate else None,
    )


def _stretches(view: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    records = view.get("events") or []
    events = sorted(dict.fromkeys(_event(_keyed(record)) for record in records), key=lambda event: event[:2])
    state = resumes = kbps = None
    shown, played_s = False, 0.0
    for index, (event, following) in enumerate(pairwise([*events, *events[-1:]])):
        if event.type in ("seeked", "adbreakend"):
            state = resumes if state in ("seeking", "ad") else state
            state = "ad" if shown and state == "starting" else state  # start-up ended with a pre-roll's first frame
        elif event.type in STALL_ENDS:
            state = "playing" if state == "stalled" else state
        elif state == "ad" and BEGINS.get(event.type) == "stalled":
            state = "ad"
        elif event.type == "adbreakstart" and not shown:
            state = "starting"
        elif event.type == "play" and shown:  # the wait for `playing` belongs to the pause or the seek
            resumes = "playing"
        else:
            state = BEGINS.get(event.type, state)
        if state not in ("seeking", "ad"):
            resumes = state
        shown, kbps = shown or state in ("playing", "ad"), event.kbps or kbps
        duration_s = round(following.viewer_s - event.viewer_s, 6)
        end_s = following.position_s
        if event.position_s is not None and end_s is not None:
            jumped = following.type in ("seeking", "seeked", "pause") and not (
                0 <= end_s - event.position_s <= FASTEST_PLAYBACK * duration_s + 1
            )
            end_s = event.position_s + duration_s * (state == "playing") if jumped else end_s
        if following is event and state == "playing":  # a view that was dropped has only its total to end it
            duration_s = max((_seconds(view.get("view_playing_time")) or 0) - played_s, 0)
            end_s = None
        played_s += duration_s * (state == "playing")
        latency_s = None if event.server_s is None else event.server_s - event.viewer_s
        yield state, index, duration_s, event.position_s, end_s, kbps, latency_s, event.type == "error"

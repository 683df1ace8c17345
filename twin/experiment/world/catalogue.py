"""The `video` block, read or generated, and packed for the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints, Records, joined
from simulator.encoding import (
    BYTES_PER_KBIT,
    MAX_SEGMENTS,
    NOMINAL_SEGMENT_S,
    ROUNDING,
    Encoding,
    cap,
    generate,
    keep_rungs,
    pay_for_keyframes,
    with_vmaf,
)
from simulator.errors import TwinError
from simulator.titles import pack_titles
from twin.experiment.scenario.schema import Video
from twin.inputs.videos import load_video
from twin.inputs.videos.shaping import keyframe_notes
from twin.inputs.videos.source import Wanted
from twin.inputs.videos.vmaf_log import mean_vmaf
from twin.section import KeyedError, blame

GENERATED_TITLES = 32  # a catalogue's videos take their sizes from one of these
# A log's titles of nearly one length have things in common, so that memory does not grow with their number.
SAME_SIZES = 1.02  # within this factor, each plays the start of the longest
SAME_SHAPE = 1.5  # within this one, the forecast pools their requests


class Rung(NamedTuple):
    """None stands for what nothing states."""

    bitrate_kbps: float
    resolution: str | None
    codec: str | None
    vmaf: float | None
    picture_kbps: float


@dataclass(frozen=True)
class Catalogue:
    titles: Records
    table: Floats
    shapes: Ints  # titles with the same ladder and about the same length have the same one
    ladders: list[list[Rung]]  # of each shape
    # These two are from before `rungs`, `max_kbps` and any re-cut, so that a variant is not measured by itself.
    whole_bytes: Floats  # of each title, all rungs
    top_picture_kbps: float
    names: list[str]  # of the files, if there are any
    videos: list[str]  # the names of the titles, if they come from `video.titles`
    paths: list[Path]
    has_vmaf: bool
    judged_by: str  # "vmaf", or the codec's name; where its files differ, each of those, joined by "and"
    synthetic: bool
    recut: bool  # as in `VideoFile`, for any of its titles
    own_segment_s: tuple[float, ...]  # of each file that has true sizes
    audio_kbps: float  # fetched with each segment
    notes: list[str]
    streams: int = 0  # the last titles, which are those of live events

    @property
    def on_demand(self) -> int:
        """The number of titles before those."""
        return len(self.titles) - self.streams


def with_streams(catalogue: Catalogue, lengths_s: Sequence[float]) -> Catalogue:
    """The catalogue with a live title of each length, which plays the first title's segments round and round."""
    model, tables = catalogue.titles[0], [catalogue.table]
    titles, whole = np.full(len(lengths_s), model), max(int(model.duration_s / model.segment_s + ROUNDING), 1)
    for title, length_s in zip(titles, lengths_s, strict=True):
        title.segments = max(round(length_s / model.segment_s), 1)
        if title.segments > MAX_SEGMENTS:
            raise KeyedError("demand.events", f"A live stream has over {MAX_SEGMENTS:,} segments. Shorten it.")
        title.duration_s = title.segments * model.segment_s
        for name in ("bytes_row", "vmaf_row"):
            title[name] = sum(map(len, tables))
            tables.append(catalogue.table[model[name] + np.arange(title.segments) % whole])
    return replace(
        catalogue,
        titles=joined([catalogue.titles, titles]),
        table=np.concatenate(tables),
        shapes=np.r_[catalogue.shapes, len(catalogue.ladders) + np.arange(len(titles))],
        ladders=catalogue.ladders + [catalogue.ladders[catalogue.shapes[0]]] * len(titles),
        whole_bytes=np.r_[catalogue.whole_bytes, catalogue.whole_bytes[0] * titles["duration_s"] / model.duration_s],
        streams=len(titles),
    )


def load_catalogue(video: Video, varied: bool, folder: Path, lengths_s: tuple[float, ...] = ()) -> Catalogue:
    """Load the `video` block. With `varied`, a generated video comes in several titles with different scenes.

    With `lengths_s`, which must rise, it comes in a title of each of those lengths.
    """
    if not lengths_s:
        return _catalogue(video, [video.duration_s] * (GENERATED_TITLES if varied else 1), folder)
    own_s = np.array(lengths_s)
    alike, shapes = (_classes(own_s, factor) for factor in (SAME_SIZES, SAME_SHAPE))
    longest = _catalogue(video, own_s[np.diff(alike, append=-1) != 0].tolist(), folder)
    titles = longest.titles[alike]
    whole_bytes = longest.whole_bytes[alike] * own_s / titles["duration_s"]
    titles["duration_s"], titles["segments"] = own_s, np.maximum(np.ceil(own_s / titles["segment_s"] - ROUNDING), 1)
    ladders = longest.ladders * (shapes[-1] + 1)
    return replace(longest, titles=titles, shapes=shapes, ladders=ladders, whole_bytes=whole_bytes)


def _classes(lengths_s: Floats, factor: float) -> Ints:
    """Numbered from 0, without gaps. The lengths of a class lie within this factor."""
    return np.unique(np.floor(np.log(lengths_s) / np.log(factor)), return_inverse=True)[1]


def _catalogue(video: Video, generated_s: Sequence[float | None], folder: Path) -> Catalogue:
    """The files; or without any, a generated title for each of these lengths."""
    scores, logs = _scores(video, folder)
    notes: list[str] = []
    files, named, options = [], {}, video.model_dump(exclude={"files", "titles", "vmaf"})
    if video.titles:
        from twin.inputs.videos.titles import load_titles

        with blame("video", "titles"):
            named = load_titles(folder / Path(video.titles).expanduser(), Wanted(**options, vmaf=scores))
        files = list(named.values())
        notes += max(files, key=lambda file: len(file.notes)).notes
    for index, name in enumerate(video.files):
        with blame("video", "files", index):
            files.append(file := load_video(folder / Path(name).expanduser(), **options, vmaf=scores))
            notes += [*(f"{name}: {note}" for note in file.notes), *_check_sizes(name, file.encoding)]
    if files:
        wholes, encodings = [file.whole for file in files], [file.encoding for file in files]
    else:
        wholes = [_generated(video, length_s, scores, seed) for seed, length_s in enumerate(generated_s)]
        encodings = [_shaped(whole, video) for whole in wholes]
        notes += keyframe_notes(encodings[0].segment_s, video.keyframe_s)
    if len({encoding.vmaf is None for encoding in encodings}) > 1:
        notes.append("Only some of the videos have VMAF scores, and `vmaf` covers only those.")
    generated = [file.generated_sizes for file in files] or [True] * len(wholes)
    distinct = len(files) or 1
    audio_kbps = video.audio_kbps or sum(file.fetched_audio_kbps for file in files) / distinct
    shapes = _shapes(encodings) if named else np.arange(len(files)) if files else np.zeros(len(encodings), np.int64)
    examples = np.unique(shapes, return_index=True)[1]
    return Catalogue(
        *pack_titles(encodings),
        shapes=shapes,
        ladders=[_ladder(encodings[index]) for index in examples],
        whole_bytes=np.array([_bytes(*each, audio_kbps) for each in zip(wholes, generated, strict=True)]),
        top_picture_kbps=max(float(whole.picture_kbps.max()) for whole in wholes[:distinct]),
        names=video.files,
        videos=list(named),
        paths=[*dict.fromkeys(path for file in files for path in file.paths), *logs],
        has_vmaf=any(encoding.vmaf is not None for encoding in encodings),
        judged_by=" and ".join(sorted({encoding.judged_by for encoding in encodings})),
        synthetic=any(generated),
        recut=any(file.recut for file in files) if files else video.segment_s != NOMINAL_SEGMENT_S,
        own_segment_s=tuple(file.whole.segment_s for file in files if not file.generated_sizes),
        audio_kbps=audio_kbps,
        notes=notes,
    )


def _shapes(encodings: list[Encoding]) -> Ints:
    numbers: dict[object, int] = {}
    lengths = _classes(np.array([each.duration_s for each in encodings]), SAME_SHAPE)
    keys = zip(lengths, (each.ladder_kbps.tobytes() for each in encodings), strict=True)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _scores(video: Video, folder: Path) -> tuple[list[float] | None, list[Path]]:
    """`video.vmaf` as numbers, and the logs that it names."""
    scores, logs = [], []
    for index, given in enumerate(video.vmaf or []):
        if isinstance(given, str):
            logs.append(folder / Path(given).expanduser())
        with blame("video", "vmaf", index):
            scores.append(mean_vmaf(logs[-1]) if isinstance(given, str) else given)
    return scores or None, logs


def _ladder(encoding: Encoding) -> list[Rung]:
    unknown, vmaf = [None] * len(encoding.ladder_kbps), encoding.mean_vmaf
    columns = (
        encoding.ladder_kbps.tolist(),
        [each or None for each in encoding.resolutions] or unknown,
        [encoding.codec or None] * len(unknown),
        unknown if vmaf is None else vmaf.tolist(),
        encoding.picture_kbps.tolist(),
    )
    return list(map(Rung._make, zip(*columns, strict=True)))


def _bytes(whole: Encoding, generated: bool, audio_kbps: float) -> float:
    """Generated sizes count at their nominal rates, which no segment length changes, even by rounding."""
    bytes_per_kbps = BYTES_PER_KBIT * whole.duration_s
    video_bytes = bytes_per_kbps * whole.ladder_kbps.sum() if generated else whole.segment_bytes.sum()
    return float(video_bytes + bytes_per_kbps * audio_kbps)


def _check_sizes(name: str, encoding: Encoding) -> list[str]:
    """Bitrate is reported from the ladder, so sizes far from it would make every result false."""
    ratios = encoding.segment_bytes.sum(axis=0) / (BYTES_PER_KBIT * encoding.duration_s * encoding.ladder_kbps)
    worst = int(np.abs(np.log(ratios)).argmax())
    found = (
        f"{name}: the {encoding.ladder_kbps[worst]:g} kbit/s rung's sizes come to {ratios[worst]:.2g} times that rate."
    )
    if not 1 / 20 < ratios[worst] < 20:
        raise TwinError(f"{found} Check the units, and that the segment files are whole.")
    return [] if 1 / 2 < ratios[worst] < 2 else [found]


def _generated(video: Video, length_s: float | None, scores: list[float] | None, seed: int) -> Encoding:
    assert video.ladder_kbps and video.segment_s and length_s
    with blame("video"):
        whole = generate(video.ladder_kbps, video.segment_s, length_s, variation=video.variation, seed=seed)
    with blame("video", "vmaf"):
        return replace(with_vmaf(whole, scores) if scores else whole, codec=video.codec or "")


def _shaped(generated: Encoding, video: Video) -> Encoding:
    with blame("video", "rungs"):
        kept = keep_rungs(generated, video.rungs) if video.rungs else generated
    with blame("video", "max_kbps"):
        return pay_for_keyframes(cap(kept, video.max_kbps) if video.max_kbps else kept, video.keyframe_s)

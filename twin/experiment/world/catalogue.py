"""The `video` block, read or generated, and packed for the engine."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simulator.arrays import Floats, Ints, Records
from simulator.encoding import Encoding, cap, generate, keyframe_scale, whole_bytes
from simulator.errors import TwinError
from simulator.titles import pack_titles
from twin.experiment.scenario.schema import Video
from twin.inputs.videos import load_video
from twin.section import blame

GENERATED_TITLES = 32  # a catalogue's videos take their sizes from one of these


@dataclass(frozen=True)
class Catalogue:
    titles: Records
    table: Floats
    title_bytes: Floats  # all rungs
    shapes: Ints  # titles with the same length and ladder have the same one
    names: list[str]  # of the files, if there are any
    paths: list[Path]
    has_vmaf: bool
    synthetic: bool
    notes: list[str]

    @property
    def lowest_kbps(self) -> Floats:
        kbps: Floats = self.table[self.titles["ladder_row"], 0]
        return kbps


def load_catalogue(video: Video, varied: bool, reference_s: float | None, folder: Path) -> Catalogue:
    """Generated sizes are nominal at segments of `reference_s`, and pay for their keyframes at any other length."""
    files = []
    for index, name in enumerate(video.files):
        with blame("video", "files", index):
            options = video.model_dump(exclude={"files"})
            files.append(load_video(folder / Path(name).expanduser(), **options))
    encodings = [file.encoding for file in files] or _generated(video, GENERATED_TITLES if varied else 1)
    notes = [f"{name}: {note}" for name, file in zip(video.files, files, strict=True) for note in file.notes]
    for index, (name, encoding) in enumerate(zip(video.files, encodings, strict=False)):
        with blame("video", "files", index):
            notes += _check_sizes(name, encoding)
    if not files and reference_s and video.segment_s and reference_s != video.segment_s:
        scale = keyframe_scale(reference_s, video.segment_s, video.keyframe_s)
        encodings = [replace(each, segment_bytes=whole_bytes(each.segment_bytes * scale)) for each in encodings]
        notes.append(
            f"For keyframes, {video.segment_s:g} s segments take {scale - 1:+.1%} bytes against {reference_s:g} s."
        )
    if len({encoding.vmaf is None for encoding in encodings}) > 1:
        notes.append("Only some of the videos have VMAF scores, and `vmaf` covers only those.")
    audio_bytes = [125 * video.audio_kbps * each.duration_s * len(each.ladder_kbps) for each in encodings]
    return Catalogue(
        *pack_titles(encodings),
        title_bytes=np.array([encoding.segment_bytes.sum() for encoding in encodings]) + audio_bytes,
        shapes=np.arange(len(files)) if files else np.zeros(len(encodings), np.int64),
        names=video.files,
        paths=[path for file in files for path in file.paths],
        has_vmaf=any(encoding.vmaf is not None for encoding in encodings),
        synthetic=not files or any(file.generated_sizes for file in files),
        notes=notes,
    )


def _check_sizes(name: str, encoding: Encoding) -> list[str]:
    """Bitrate is reported from the ladder, so sizes far from it would make every result false."""
    ratios = encoding.segment_bytes.sum(axis=0) / (125 * encoding.duration_s * encoding.ladder_kbps)
    worst = int(np.abs(np.log(ratios)).argmax())
    found = (
        f"{name}: the {encoding.ladder_kbps[worst]:g} kbit/s rung's sizes come to {ratios[worst]:.2g} times that rate."
    )
    if not 1 / 20 < ratios[worst] < 20:
        raise TwinError(f"{found} Check the units, and that the segment files are whole.")
    return [] if 1 / 2 < ratios[worst] < 2 else [found]


def _generated(video: Video, count: int) -> list[Encoding]:
    assert video.ladder_kbps and video.segment_s and video.duration_s
    with blame("video"):
        encodings = [
            generate(video.ladder_kbps, video.segment_s, video.duration_s, variation=video.variation, seed=seed)
            for seed in range(count)
        ]
    with blame("video", "max_kbps"):
        return [cap(encoding, video.max_kbps) for encoding in encodings] if video.max_kbps else encodings

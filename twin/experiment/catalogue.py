"""The `video` block, read or generated, and packed for the engine."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulator.arrays import Floats, Ints, Records
from simulator.encoding import Encoding, cap, generate
from simulator.titles import pack_titles
from twin.experiment.schema import Video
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


def load_catalogue(video: Video, varied: bool, folder: Path) -> Catalogue:
    files = []
    for index, name in enumerate(video.files):
        with blame("video", "files", index):
            options = video.model_dump(exclude={"files", "audio_kbps"})
            files.append(load_video(folder / Path(name).expanduser(), **options))
    encodings = [file.encoding for file in files] or _generated(video, GENERATED_TITLES if varied else 1)
    audio_bytes = [125 * video.audio_kbps * each.duration_s * len(each.ladder_kbps) for each in encodings]
    return Catalogue(
        *pack_titles(encodings),
        title_bytes=np.array([encoding.segment_bytes.sum() for encoding in encodings]) + audio_bytes,
        shapes=np.arange(len(files)) if files else np.zeros(len(encodings), np.int64),
        names=video.files,
        paths=[path for file in files for path in file.paths],
        has_vmaf=any(encoding.vmaf is not None for encoding in encodings),
        synthetic=not files or any(file.generated_sizes for file in files),
        notes=[f"{name}: {note}" for name, file in zip(video.files, files, strict=True) for note in file.notes],
    )


def _generated(video: Video, count: int) -> list[Encoding]:
    assert video.ladder_kbps and video.segment_s and video.duration_s
    with blame("video"):
        encodings = [
            generate(video.ladder_kbps, video.segment_s, video.duration_s, variation=video.variation, seed=seed)
            for seed in range(count)
        ]
    with blame("video", "max_kbps"):
        return [cap(encoding, video.max_kbps) for encoding in encodings] if video.max_kbps else encodings

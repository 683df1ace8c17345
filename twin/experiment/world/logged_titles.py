"""What each video of a `demand.log` plays: the file of its name, or a generated title of its length."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np

from simulator.arrays import Ints
from twin.experiment.scenario.schema import Video
from twin.experiment.world.catalogue import Catalogue
from twin.section import KeyedError

if TYPE_CHECKING:
    from twin.inputs.demand.view_log import ViewLog

FILES = "video.files"
LENGTH_TOLERANCE = 0.01  # or a segment, if that is more: a manifest may round its length up to one


def generated_lengths_s(video: Video, log: ViewLog | None) -> tuple[float, ...]:
    """The lengths that the log asks of generated titles, each once and rising. There may be none."""
    if video.files or video.titles or log is None or log.durations_s is None:
        return ()
    return tuple(np.unique(log.durations_s).tolist())


def logged_titles(video: Video, catalogue: Catalogue, log: ViewLog) -> Ints | None:
    """The catalogue's title for each of the log's videos. None if all are generated alike, so that any will do."""
    if video.titles:
        numbers = {name: index for index, name in enumerate(catalogue.videos)}
        for name in sorted(set(log.videos) - numbers.keys())[:1]:
            raise KeyedError(
                "video.titles", f"It lacks the log's video {name!r}. Give those of one fit, or remove this."
            )
        return np.array([numbers[name] for name in log.videos])
    if not video.files:
        return (
            None
            if log.durations_s is None
            else np.searchsorted(catalogue.titles["duration_s"][: catalogue.on_demand], log.durations_s)
        )
    titles = _by_name(video.files, log.videos.to_list()) if len(video.files) > 1 else np.zeros(len(log.videos), int)
    if log.durations_s is not None:
        played = catalogue.titles[titles]
        logged_s = np.minimum(log.durations_s, video.duration_s or np.inf)
        differs = abs(played["duration_s"] - logged_s) > np.maximum(played["segment_s"], LENGTH_TOLERANCE * logged_s)
        for index in np.flatnonzero(differs)[:1].tolist():
            raise KeyedError(
                FILES,
                f"The log's {log.videos[index]!r} lasts {log.durations_s[index]:g} s, but {video.files[titles[index]]} "
                f"plays {played['duration_s'][index]:g} s. Give each video its own file, correct or remove the log's "
                "lengths, or remove `files` to generate videos of those lengths.",
            )
    return titles


def _by_name(files: list[str], names: list[str]) -> Ints:
    answering: dict[str, list[int]] = {}
    for names_of in (_folder_names, _file_names):  # a file's own name wins
        found: dict[str, list[int]] = {}
        for index, file in enumerate(files):
            for name in set(names_of(PurePath(file))):
                found.setdefault(name, []).append(index)
        answering |= found
    if missing := [name for name in names if name not in answering]:
        raise KeyedError(
            FILES,
            f"No file is named after the log's video {missing[0]!r}"
            + (f", or after {len(missing) - 1:,} more" if len(missing) > 1 else "")
            + ". Name each file or its folder after its video, give one file for all, or remove `files`.",
        )
    for name in names:
        if len(answering[name]) > 1:
            first, second = (files[index] for index in answering[name][:2])
            raise KeyedError(FILES, f"Both {first} and {second} could be the log's {name!r}. Remove or rename one.")
    return np.array([answering[name][0] for name in names])


def _file_names(path: PurePath) -> Iterator[str]:
    """`films/up.mpd` answers to `up`, `up.mpd`, `films/up` and `films/up.mpd`."""
    for start in range(len(path.parts)):
        ending = PurePath(*path.parts[start:])
        yield from (ending.as_posix(), (ending.parent / ending.stem).as_posix())


def _folder_names(path: PurePath) -> Iterator[str]:
    """`films/up/manifest.mpd` answers to `up` and `films/up`."""
    return (PurePath(*path.parts[start:-1]).as_posix() for start in range(len(path.parts) - 1))

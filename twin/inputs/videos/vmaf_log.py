"""The logs of libvmaf, and of FFmpeg's `libvmaf` filter: JSON, XML or CSV, with a score for each frame."""

from pathlib import Path
from typing import Any

import numpy as np

from simulator.errors import TwinError
from twin.inputs.dialect import NO_OPTIONS
from twin.inputs.records import Records, nested, parse_json
from twin.inputs.text import read_text
from twin.inputs.videos.xml_tree import parse_xml

MAX_BYTES = 2**29  # two hours of frames, with all of libvmaf's features
SCORE = "vmaf"


def mean_vmaf(path: Path) -> float:
    """The mean score of a log's frames. It cannot be cut into segments: its `fps` is libvmaf's own speed."""
    text = read_text(path, MAX_BYTES)
    opening = text.lstrip()[:1]
    scores = _from_json(path, text) if opening == "{" else _from_xml(path, text) if opening == "<" else _from_csv(path)
    if not scores:
        raise TwinError(f"{path}: has no `{SCORE}` score for any frame. Name a log that libvmaf wrote with a model.")
    return float(np.mean([_checked(path, score) for score in scores]))


def _from_json(path: Path, text: str) -> list[Any]:
    scores = Records.of(path, nested(parse_json(path, text), ["frames"])).values(f"metrics.{SCORE}")
    return [score for score in scores if score is not None]  # libvmaf writes null where it has no score


def _from_xml(path: Path, text: str) -> list[Any]:
    frames = (frame for group in parse_xml(text, path).all("frames") for frame in group.all("frame"))
    return [score for frame in frames if (score := frame.get(SCORE)).lstrip("-") not in ("", "nan")]


def _from_csv(path: Path) -> list[Any]:
    from twin.inputs.sheets import open_sheet
    from twin.inputs.tables import read_table

    scores = read_table(open_sheet(path, NO_OPTIONS), {SCORE: SCORE}, [SCORE]).numbers(SCORE, missing_ok=True)
    return list(scores[~np.isnan(scores)])


def _checked(path: Path, score: Any) -> float:
    try:
        if 0 <= float(score) <= 100:
            return float(score)
    except (TypeError, ValueError, OverflowError):
        pass
    raise TwinError(f"{path}: {str(score)[:40]!r} is not a VMAF score from 0 to 100. Write the log again.")

"""Saved runs, put on the footing that one sweep over them all would have had.

QoE is scored again. What cannot be mended afterwards becomes an assumption, so that verdicts on it are `unknown`.
"""

import json
from dataclasses import replace
from typing import Any

from simulator.encoding import NOMINAL_SEGMENT_S
from simulator.picture import H264
from simulator.qoe import BASE_KBPS
from twin.experiment.judging.assumptions import extent_in_words, penalties_in_words
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.metrics import SUMS
from twin.experiment.judging.statistics import BATCH
from twin.experiment.judging.tally import CLUSTERINGS
from twin.experiment.results.result import Result

# The weights that results of format 1 have, unless their scenario gives others
EARLIER_QOE = {"stall_penalty": 4.3, "log_stall_penalty": 2.66, "switch_penalty": 1.0}
# A reward, one of its weights, and what that multiplies, in which unit
TERMS = (
    ("reward_lin", "stall_penalty", "stall_s", 1.0),
    ("reward_lin", "switch_penalty", "switch_picture_kbps", 1e-3),
    ("reward_log", "log_stall_penalty", "stall_s", 1.0),
    ("reward_log", "switch_penalty", "switch_log_picture", 1.0),
)
SIZING_KEYS = ("files", "ladder_kbps", "segment_s", "duration_s", "max_kbps", "rungs", "audio_kbps")


def on_common_ground(runs: list[Result]) -> tuple[list[list[VariantResult]], dict[str, float] | None]:
    """Each run's variants; and the QoE weights that they now share, if those differed."""
    weights = [_weights(run) for run in runs]
    qoe = {name: max(each[name] for each in weights) for name in EARLIER_QOE}
    metadata = [variant.metadata for run in runs for variant in run.variants]
    swept = {
        "planning": penalties_in_words(qoe),
        "viewers": "some" if any("viewer" in each.draws for each in metadata) else "none",
        "replications": "several" if any("origin_gb" in each.metrics for each in metadata) else "one",
        "switch_penalty": f"{qoe['switch_penalty']:g}",
        "log_base": f"{BASE_KBPS:g}",
    }
    grounded = []
    for run, own in zip(runs, weights, strict=True):
        assumed = swept | _own_defaults(run) | (_earlier_ways(run) if _is_earlier(run) else {})
        if any(map(_is_earlier, runs)):
            assumed |= _own_video(run)
        grounded.append([_rescored(each, own, qoe, assumed | {"extent": _extent(run, each)}) for each in run.variants])
    return grounded, qoe if any(own != qoe for own in weights) else None


def _rescored(
    variant: VariantResult, old: dict[str, float], new: dict[str, float], assumed: dict[str, str]
) -> VariantResult:
    tally = variant.tally | {kind: variant.tally[kind].copy() for kind in CLUSTERINGS}
    for kind in CLUSTERINGS:
        for reward, weight, amount, unit in TERMS:
            tally[kind][SUMS.index(reward)] -= (new[weight] - old[weight]) * unit * tally[kind][SUMS.index(amount)]
    metadata = replace(variant.metadata, qoe=new, assumptions=assumed | variant.metadata.assumptions)
    return replace(variant, metadata=metadata, tally=tally)


def _extent(run: Result, variant: VariantResult) -> str:
    """What its totals are over, for results that do not record it."""
    days, warmup_days = (
        variant.labels.get(f"demand.{key}", _block(run, "demand").get(key)) for key in ("days", "warmup_days")
    )
    sessions = round(variant.sessions / float(variant.tally[BATCH][SUMS.index("replications")].sum()))
    if isinstance(days, int | float) and isinstance(warmup_days, int | float):
        return extent_in_words(sessions, days - warmup_days)
    return extent_in_words(sessions, 0)


def _is_earlier(run: Result) -> bool:
    return not run.variants[0].metadata.qoe


def _block(run: Result, name: str) -> dict[str, Any]:
    block = run.scenario.get(name)
    return block if isinstance(block, dict) else {}  # people edit that file


def _weights(run: Result) -> dict[str, float]:
    written = {name: value for name, value in _block(run, "qoe").items() if isinstance(value, int | float)}
    return run.variants[0].metadata.qoe or {name: written.get(name, usual) for name, usual in EARLIER_QOE.items()}


def _own_defaults(run: Result) -> dict[str, str]:
    """The defaults that it took for want of a variant that asks for more."""
    derived = _block(run, "derived")
    took = {"viewers": "none"} if derived.get("viewers.model") == "none" else {}
    return took | ({"replications": "one"} if derived.get("replications") == 1 and _block(run, "demand") else {})


def _earlier_ways(run: Result) -> dict[str, str]:
    """Such a run judged pictures by their bitrate, and took its first variant's video as the reference."""
    video = _block(run, "video")
    lowest = video["ladder_kbps"][0] if video.get("ladder_kbps") else video.get("files")
    has_vmaf = any("vmaf" in variant.metadata.metrics for variant in run.variants)
    return {
        "picture": f"the bitrates of {video.get('files')} in an earlier version" if has_vmaf else H264,
        "switch_penalty": f"{_weights(run)['switch_penalty']:g}",
        "log_base": f"{lowest:g}" if isinstance(lowest, int | float) else json.dumps([lowest, _swept_video(run)]),
    }


def _own_video(run: Result) -> dict[str, str]:
    video, first = _block(run, "video"), run.variants[0].labels
    found = {}
    if not video.get("files"):
        nominal_s = first.get("video.segment_s", video.get("segment_s")) if _is_earlier(run) else NOMINAL_SEGMENT_S
        found["keyframes"] = str(float(nominal_s) if isinstance(nominal_s, int) else nominal_s)
    if "%" in str(_block(run, "cdn").get("capacity", "%")) and _block(run, "cdn"):
        found["own_catalogue"] = json.dumps([*map(video.get, SIZING_KEYS), _swept_video(run)])
    return found


def _swept_video(run: Result) -> list[Any]:
    return [label for key, label in run.variants[0].labels.items() if key.startswith("video")]

"""The profile and settings that best reproduce a log. Defaults stand unless a change is clearly better."""

import copy
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from simulator.abr import RULES
from simulator.errors import TwinError
from twin.experiment.scenario.profiles import PROFILES
from twin.experiment.scenario.sweep import assign

Keys: TypeAlias = dict[str, Any]  # a `player` block
Error: TypeAlias = Callable[[Keys], float]


class Candidate(NamedTuple):
    profile: str
    rule: str
    protocol: str | None = None  # the only one that it plays
    handicap: float = 1.0  # few services ship it, so it must fit this much better


CANDIDATES = (
    Candidate("hlsjs", "hlsjs", "hls"),
    Candidate("dashjs", "dashjs", "dash"),
    Candidate("shaka", "shaka"),
    Candidate("exoplayer", "exoplayer"),
    *(Candidate("dashjs", f"dashjs-{rule}", "dash", 1.1) for rule in ("throughput", "bola", "dynamic")),
    *(Candidate("sabre", rule, None, 1.1) for rule in ("throughput", "bola", "bba")),
)
PROFILE_NAMES = tuple(dict.fromkeys(each.profile for each in CANDIDATES))
UNNAMED = 1.3  # the handicap of all but the player that the user agent names
REFINED = 3  # candidates
GAIN, LEAST_GAIN = 0.05, 0.003  # of the error, that a changed setting must bring
LUCK = 0.5  # over the root of the number of views, the share of the error that a setting may gain by chance
PARAMETERS = {
    "safety": (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1.0),
    "up_safety": (0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
    "interval_s": (2, 4, 8, 16),
    "up_buffer_s": (0, 5, 10, 20),
    "fast_switching": (False,),
}
BUFFERS_S = (10, 20, 30, 60)  # to try, where the log does not show a full buffer


class Clues(NamedTuple):
    """What a log shows of its player directly."""

    first_kbps: float
    segment_s: float
    full_s: float | None = None  # the buffer at which it waits
    protocol: str | None = None
    named: str = ""  # by the user agent
    profile: str | None = None  # that the user says it is
    views: float = math.inf  # that are compared. The fewer, the likelier that a changed setting fits only by luck.


def fit_player(error: Error, clues: Clues) -> tuple[Keys, float]:
    """The best `player` block, and its error."""
    candidates = [
        each
        for each in CANDIDATES
        if (
            each.profile == clues.profile
            if clues.profile
            else not clues.protocol or each.protocol in (None, clues.protocol)
        )
    ]
    is_named = any(each.profile == clues.named for each in candidates)
    known: dict[str, float] = {}
    gain = max(GAIN, LUCK / math.sqrt(clues.views))
    improved = functools.partial(_improved, gain=gain)

    def tried(keys: Keys) -> float:
        if repr(keys) not in known:
            try:
                known[repr(keys)] = error(keys)
            except TwinError:  # such as a buffer shorter than a segment
                known[repr(keys)] = math.inf
        return known[repr(keys)]

    def rank(found: tuple[Candidate, Keys]) -> float:
        candidate, keys = found
        changes = len(_with_defaults_back(keys, candidate).get("abr", {}).keys() - {"name"}) + ("buffer_s" in keys)
        return (
            tried(keys)
            * (1 + gain) ** changes
            * candidate.handicap
            * (UNNAMED if is_named and candidate.profile != clues.named else 1)
        )

    found = [(each, improved(_plain(each), _choices(each, clues, is_rough=True), tried)) for each in candidates]
    refined = [
        (each, improved(improved(keys, _choices(each, clues), tried), _choices(each, clues), tried))
        for each, keys in sorted(found, key=rank)[:REFINED]
    ]
    candidate, keys = min(refined, key=rank)
    if math.isinf(tried(keys)):
        error(keys)  # for its message
    return _with_defaults_back(keys, candidate), tried(keys)


def _plain(candidate: Candidate) -> Keys:
    return {"profile": candidate.profile, "abr": {"name": candidate.rule}}


def _choices(candidate: Candidate, clues: Clues, *, is_rough: bool = False) -> Iterator[tuple[str, list[Any]]]:
    yield "first_kbps", [math.ceil(clues.first_kbps)]
    buffers_s = list(BUFFERS_S[::2] if is_rough else BUFFERS_S)
    if clues.full_s:
        steps = (0, 1) if is_rough else (-1, -0.5, 0, 0.5, 1, 1.5)
        buffers_s = [max(round(clues.full_s + step * clues.segment_s), 1) for step in steps]
    yield "buffer_s", [PROFILES[candidate.profile]["buffer_s"], *buffers_s]
    for name in (name for name in PARAMETERS if name in RULES[candidate.rule].parameters):
        if not is_rough or name.endswith("safety"):
            yield f"abr.{name}", list(PARAMETERS[name][1::3] if is_rough else PARAMETERS[name])


def _improved(keys: Keys, choices: Iterator[tuple[str, list[Any]]], error: Error, gain: float) -> Keys:
    """One setting after another takes its best value. The log shows the opening rung, so any gain will do there."""
    for key, values in choices:
        changes = [copy.deepcopy(keys) for _ in values]
        for changed, value in zip(changes, values, strict=True):
            assign(changed, key, value)
        best, before = min(changes, key=error), error(keys)
        if error(best) < (before if key == "first_kbps" else (1 - gain) * before - LEAST_GAIN):
            keys = best
    return keys


def _with_defaults_back(keys: Keys, candidate: Candidate) -> Keys:
    """Without the values that are the profile's own, so that what is left is what the service has changed."""
    profile, parameters = PROFILES[candidate.profile], RULES[candidate.rule].parameters
    usual = {"name": profile["abr"]} | {name: each.default for name, each in parameters.items()}
    rule = {name: value for name, value in keys["abr"].items() if value != usual[name]}
    return {key: value for key, value in (keys | {"abr": rule}).items() if value and value != profile.get(key)}


def in_words(keys: Keys) -> str:
    rule = dict(keys.get("abr", {}))
    name = rule.pop("name", "")
    changed = ", ".join(f"{key} {value}" for key, value in (keys | rule).items() if key not in ("profile", "abr"))
    title = f"a plain `{name or 'bola'}` player" if keys["profile"] == "sabre" else f"`{name or keys['profile']}`"
    return f"{title} with {changed or 'its defaults'}"

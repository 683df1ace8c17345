"""What is known of a real player: which of our keys it has settings for, and under which names."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from twin.experiment.scenario.profiles import PROFILES
from twin.experiment.scenario.sweep import assign
from twin.experiment.world.setup import Setup
from twin.section import KeyedError

Settings: TypeAlias = dict[str, Any]
Names: TypeAlias = Mapping[str, tuple[str, float]]  # our key: the player's, dotted, and the factor between their units
# These describe a player or its network, so they change the simulation alone.
DESCRIPTIVE = ("turnaround_s", "rtt_ms", "manifest_bytes", "init_bytes", "progress_s", "progress_bytes")
DESCRIPTIVE_OF_SAMPLES = ("header_bytes", "whole_kbps")
LEARNED = "learned"
ALWAYS_SET = ("profile", "abr", "first_rung", "first_kbps")
RETRY_KEYS = ("retries", "retry_delay_s", "first_byte_timeout_s", "timeout_s")
# Where a player has no setting of its own for the first key, that must follow the second.
FOLLOWERS = {"top_buffer_s": "buffer_s", "long_top_buffer_s": "buffer_s", "resume_buffer_s": "start_buffer_s"}


@dataclass(frozen=True)
class RealPlayer:
    title: str
    rules: Collection[str]
    keys: Names  # of `player`
    parameters: Names  # of its rules
    others: Callable[[Setup, list[float]], Settings]  # the settings that are no plain renaming, given the ladder
    in_others: Collection[str] = ()  # the keys and parameters that those stand for
    retry_keys: Names = field(default_factory=dict)  # of `player`; they are left out unless one has been changed
    usage: str = ""  # where the settings go
    script_usage: str = ""  # and where a trained rule goes, if it takes one
    as_code: Callable[[Settings], str] | None = None  # for a player that takes no JSON
    own_obstacle: Callable[[Setup], KeyedError | None] = lambda setup: None  # values that it does not take

    def settings(self, setup: Setup, ladder_kbps: list[float]) -> Settings:
        values = dict(setup.scenario.player), setup.rule.parameters
        keys = {**self.keys, **(self.retry_keys if changes_retries(setup) else {})}
        dotted = {
            theirs: float(f"{given[ours] * factor:.12g}")
            for names, given in zip((keys, self.parameters), values, strict=True)
            for ours, (theirs, factor) in names.items()
            if ours in given
        }
        nested: Settings = {}
        for key, value in (dotted | self.others(setup, ladder_kbps)).items():
            assign(nested, key, int(value) if isinstance(value, float) and value.is_integer() else value)
        return nested

    def obstacle(self, setup: Setup) -> KeyedError | None:
        """Why no settings of this player would do as the variant does, if none would."""
        player, rule = setup.scenario.player, setup.rule
        if rule.name == LEARNED and self.script_usage:
            if player.abandonment:
                return KeyedError("player.abandonment", "An exported rule abandons no download. Leave this out.")
            if setup.scenario.live and setup.scenario.live.chunk_s:
                return KeyedError("live.chunk_s", "An exported rule cannot time chunks. Set this to 0.")
        elif rule.name not in self.rules:
            own = f"{player.profile}-{rule.name}"
            fix = f"Its own version is `{own}`." if own in self.rules else f"Use one of: {', '.join(self.rules)}."
            return KeyedError("player.abr", f"{self.title} lacks the rule `{rule.name}`. {fix}")
        usual = PROFILES[player.profile] | {key: getattr(player, leader) for key, leader in FOLLOWERS.items()}
        usual["abandonment"] = rule.rule.abandons_by_default
        free = {*self.keys, *self.retry_keys, *self.in_others, *DESCRIPTIVE, *DESCRIPTIVE_OF_SAMPLES, *ALWAYS_SET}
        fixed = [key for key, value in player if key not in free and value != usual[key]]
        fixed += [
            f"abr.{name}"
            for name, value in rule.parameters.items()
            if name not in (*self.parameters, *self.in_others) and value != rule.rule.parameters[name].default
        ]
        if fixed:
            return KeyedError(f"player.{fixed[0]}", f"{self.title} has no setting for this. Leave it out.")
        if (live := setup.scenario.live) and "catch_up" not in self.in_others and live.catch_up != "none":
            return KeyedError("live.catch_up", f"{self.title} does not catch up as dash.js does. Leave it out.")
        return self.own_obstacle(setup)


def changes_retries(setup: Setup) -> bool:
    player = setup.scenario.player
    return any(getattr(player, key) != PROFILES[player.profile][key] for key in RETRY_KEYS)


def opening_kbps(setup: Setup, ladder_kbps: list[float]) -> float:
    """A bitrate within which the highest rung is the opening one."""
    player = setup.scenario.player
    return player.first_kbps or ladder_kbps[min(player.first_rung or 0, len(ladder_kbps) - 1)]


def opening_bps(setup: Setup, ladder_kbps: list[float], safety: float = 1.0) -> int:
    """The first estimate with which a player that uses this share of it opens on the opening rung, audio included."""
    return math.ceil(round(1000 * (opening_kbps(setup, ladder_kbps) + setup.catalogue.audio_kbps) / safety, 6))

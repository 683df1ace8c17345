"""Keys that do nothing beside certain others. They are refused, so that nobody believes that they took effect.

A saved scenario spells out every default, so only other values count. In a sweep, one variant that uses a value is
enough.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from twin.experiment.scenario.defaults import following_target_s
from twin.experiment.scenario.profiles import PROFILES
from twin.experiment.scenario.schema import Shaping
from twin.experiment.scenario.sweep import rivals
from twin.experiment.world.ignored_service import SERVICE_NEEDS
from twin.experiment.world.setup import Setup
from twin.section import KeyedError

LIMITS = ("video.max_kbps", "video.rungs", "network.min_kbps", "network.max_kbps", "network.end_s")


class Need(NamedTuple):
    keys: tuple[str, ...]
    is_met: Callable[[Setup], object]
    problem: str  # where it is not, with the fix


def _estimates(setup: Setup) -> bool:
    return "estimate" not in setup.rule.rule.ignores


def _smooths(setup: Setup) -> bool:
    """The estimate of the RTT has the same half-lives, under either estimator."""
    player = setup.scenario.player
    smooths_rtt = not player.sample_includes_rtt and (_estimates(setup) or _abandons(setup))
    return setup.rule.rule.reads_half_lives or smooths_rtt or (player.estimator == "ewma" and _estimates(setup))


def _abandons(setup: Setup) -> bool:
    player, live = setup.scenario.player, setup.scenario.live
    return bool(
        player.abandonment
        and setup.rule.rule.abandon
        and not (live and live.chunk_s and not setup.demand)
        and not player.plays_partial
    )


def _are_long(setup: Setup) -> set[bool]:
    from simulator.player import LONG_VIDEO_S  # here, since checking a scenario seldom needs the player

    return set((setup.catalogue.titles["duration_s"] >= LONG_VIDEO_S).tolist())


def _reaches_top_target(setup: Setup) -> bool:
    """A value that only follows another target, or that another follows, is not ignored either."""
    player = setup.scenario.player
    return player.top_buffer_s in (player.buffer_s, player.long_top_buffer_s) or False in _are_long(setup)


def _reaches_long_target(setup: Setup) -> bool:
    player = setup.scenario.player
    followed = following_target_s(player.profile, "top_buffer_s", player.top_buffer_s, "long_top_buffer_s")
    return player.long_top_buffer_s in (player.top_buffer_s, followed) or True in _are_long(setup)


def _left_to_network(name: str) -> Need:
    return Need(
        (f"network.{name}",),
        lambda setup: any(getattr(entry, name) is None for entry in setup.scenario.network.traces),
        "Every entry of `traces` has its own. Remove this, or theirs.",
    )


NEEDS = (
    Need(
        ("video.variation",),
        lambda setup: setup.catalogue.synthetic,
        "The files have true segment sizes, so none are generated. Remove this.",
    ),
    Need(
        ("video.keyframe_s",),
        lambda setup: setup.catalogue.recut or not setup.scenario.video.keyframe_s,
        "The video keeps its own segment length. Change `video.segment_s`, or remove this.",
    ),
    *map(_left_to_network, Shaping.model_fields),
    Need(
        ("network.format", "network.columns", "network.dialect", "network.split_by"),
        lambda setup: setup.networks.paths,
        "Only bundled traces are played. Name your files in `network.traces`, or remove this.",
    ),
    Need(
        ("network.stagger_s",),
        lambda setup: setup.scenario.network.players_per_link > 1,
        "Each player has a link of its own. Raise `network.players_per_link`, or remove this.",
    ),
    Need(
        ("player.rtt_ms",),
        lambda setup: setup.networks.lack_rtt,
        "Every trace has an RTT of its own. Remove this; `network.rtt_ms` replaces theirs.",
    ),
    Need(
        ("player.estimator", "player.window", "player.header_bytes", "player.whole_kbps"),
        _estimates,
        "This rule does not read the player's throughput estimate. Remove this; `twin list` has the rule's parameters.",
    ),
    Need(
        ("player.window",),
        lambda setup: setup.scenario.player.estimator == "harmonic",
        "Only the harmonic mean has a window. Set `player.estimator: harmonic`, or remove this.",
    ),
    Need(
        ("player.fast_half_life_s", "player.slow_half_life_s"),
        _smooths,
        "Only `player.estimator: ewma` has half-lives, under a rule that reads its estimate. Remove this.",
    ),
    Need(
        ("player.empty_s",),
        lambda setup: "empty" not in setup.rule.rule.ignores,
        "This rule does not ask whether the buffer is empty. Remove this.",
    ),
    Need(
        ("player.abandonment",),
        lambda setup: _abandons(setup) or not setup.scenario.player.abandonment,
        "No download is dropped in a stream of chunks, while it plays, or by a rule without an `abandon` hook. "
        "Remove this.",
    ),
    Need(
        ("player.progress_s", "player.progress_bytes"),
        _abandons,
        "Progress is reported only where a download may be dropped. See `player.abandonment`, or remove this.",
    ),
    Need(
        ("player.first_rung", "player.first_kbps"),
        lambda setup: "opening" not in setup.rule.rule.ignores,
        "This rule opens on a rung of its own. Remove this.",
    ),
    Need(
        ("player.first_rung",),
        lambda setup: (setup.scenario.player.first_rung or 0) < setup.catalogue.titles["rungs"].max(),
        "The ladder has no such rung. Give a lower one; they count from 0.",
    ),
    Need(
        ("player.top_buffer_s",),
        _reaches_top_target,
        "The video lasts 600 s or more. Set `player.long_top_buffer_s` instead.",
    ),
    Need(
        ("player.long_top_buffer_s",),
        _reaches_long_target,
        "The video lasts under 600 s. Set `player.top_buffer_s` instead.",
    ),
    Need(
        ("player.most_buffer_s",),
        lambda setup: (player := setup.scenario.player).buffer_bytes or player.most_buffer_s == player.buffer_s,
        "It limits only `player.buffer_bytes`. Set `player.buffer_s` instead.",
    ),
    Need(
        ("player.room_for_segment",),
        lambda setup: not setup.scenario.live or setup.demand,
        "A live player fetches chunks, and waits for no room for a segment. Remove this.",
    ),
    Need(
        ("live.max_rate_change",),
        lambda setup: setup.scenario.live and setup.scenario.live.catch_up != "none",
        "The playback rate never changes under `live.catch_up: none`. Choose another mode, or remove this.",
    ),
    Need(
        ("viewers.twins",),
        lambda setup: setup.viewer_model.fit,
        "This `viewers.model` reads no saved model. Set it to `twins`, or remove this.",
    ),
    Need(
        ("viewers.population", "viewers.count"),
        lambda setup: not (setup.scenario.viewers.twins and setup.viewer_model.fit),
        "Saved twins bring their own viewers. Remove this, or `viewers.twins`.",
    ),
    Need(
        ("viewers.population",),
        lambda setup: setup.viewer_model.measures_engagement,
        "Nobody quits under `viewers.model: none`. Set it to `population` or `twins`, or remove this.",
    ),
    Need(
        ("viewers.seek_s",),
        lambda setup: setup.scenario.viewers.seeks_per_minute,
        "Nobody seeks. Set `viewers.seeks_per_minute`, or remove this.",
    ),
    Need(("prices.edge_gb",), lambda setup: not setup.scenario.cdn, "A CDN has its own. Set `cdn.prices.edge_gb`."),
    *map(Need._make, SERVICE_NEEDS),
)


def refuse_ignored(setups: Sequence[Setup], *, in_any_mix: bool = False) -> None:
    """Refuse keys that would do nothing.

    With `in_any_mix`, as in a search, each value may yet meet the other keys of any of the setups.
    """
    setups = [player for setup in setups for player in setup.players]
    for need in NEEDS:
        for key in need.keys:
            if not (given := {repr(_value(setup, key)) for setup in setups if _is_given(setup, key)}):
                continue
            used = {
                repr(_value(setup, key)) for setup in setups if _value(setup, key) is not None and need.is_met(setup)
            }
            if given - used and not (in_any_mix and used):
                raise KeyedError(key, f"This would be ignored. {need.problem}")
    _refuse_weights(setups)


def _value(setup: Setup, key: str) -> Any:
    """None where a block on the way is absent."""
    value: Any = setup.scenario
    for name in key.split("."):
        value = getattr(value, name, None)
    return value


def _is_given(setup: Setup, key: str) -> bool:
    """Whether a key differs from its default."""
    (block, _, name), value = key.rpartition("."), _value(setup, key)
    if value is None or (name.startswith("first_") and not value):  # giving one opening key zeroes the other
        return False
    if name == "abandonment":
        default = setup.rule.rule.abandons_by_default
    elif block == "player":
        default = PROFILES[setup.scenario.player.profile][name]
    else:
        default = type(_value(setup, block)).model_fields[name].default
    return bool(value != default)


def _refuse_weights(setups: Sequence[Setup]) -> None:
    scenarios = [setup.scenario for setup in setups]
    is_weighted = any(len({entry.weight for entry in each.network.traces}) > 1 for each in scenarios)
    if is_weighted and all(each.sessions == "each-trace" for each in scenarios):
        raise KeyedError(
            "network.traces",
            "`weight` would be ignored. `each-trace` plays every trace once. Remove it, or give a number of sessions.",
        )


def refuse_idle_limits(setups: Sequence[Setup]) -> None:
    """A swept limit that never binds would make variants tie, as if the limit had been tried."""
    for key in filter(setups[0].variant.labels.__contains__, LIMITS):
        groups = rivals([setup.variant.labels for setup in setups], key)
        pairs = [(setups[first], setups[other]) for first, *others in groups for other in others]
        if pairs and all(_same_inputs(*pair) for pair in pairs):
            raise KeyedError(
                key, "Every one of its values plays the same video on the same traces. Sweep a tighter one."
            )


def _same_inputs(one: Setup, other: Setup) -> bool:
    return one.catalogue.ladders == other.catalogue.ladders and np.array_equal(one.networks.rows, other.networks.rows)

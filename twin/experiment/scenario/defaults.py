"""Fills in the defaults that depend on other keys, and refuses keys that contradict each other."""

from collections.abc import Collection
from typing import Any, TypeVar

from simulator.encoding import NOMINAL_SEGMENT_S
from twin.experiment.scenario.player_schema import Live, Player, RuleChoice
from twin.experiment.scenario.profiles import LIVE, PROFILES, VIEWER_MODELS
from twin.experiment.scenario.schema import Scenario
from twin.section import KeyedError, Section

Block = TypeVar("Block", bound=Section)

GENERATED_VIDEO = {
    "ladder_kbps": [300.0, 600.0, 1100.0, 1800.0, 3000.0, 4500.0],
    "segment_s": NOMINAL_SEGMENT_S,
    "duration_s": 300.0,
}
SESSIONS = 20_000
COUPLED_REPLICATIONS = 8


def settled(scenario: Scenario, *, any_cdn: bool, profiles: Collection[str]) -> Scenario:
    """The variants of a run need the same replications and viewers, so those defaults come from the whole run."""
    _refuse_contradictions(scenario)
    viewers, demand, video = scenario.viewers, scenario.demand, scenario.video
    live = scenario.live or (Live() if _has_streams(scenario) else None)
    model = "twins" if viewers.twins or any(VIEWER_MODELS[name] == "twins" for name in profiles) else "none"
    return with_defaults(
        scenario,
        sessions=None if demand else SESSIONS,
        replications=COUPLED_REPLICATIONS if any_cdn else 1,
    ).model_copy(
        update={
            "player": _settled_player(scenario.player),
            "live": live and with_defaults(live, **LIVE[scenario.player.profile]),
            "viewers": with_defaults(viewers, model=model),
            "video": video if video.files or video.titles else with_defaults(video, **GENERATED_VIDEO),
        }
    )


def _has_streams(scenario: Scenario) -> bool:
    return bool(scenario.demand and any(event.kind == "live" for event in scenario.demand.events))


def with_defaults(section: Block, **defaults: Any) -> Block:
    return section.model_copy(update={key: value for key, value in defaults.items() if getattr(section, key) is None})


def following_target_s(profile: str, leader: str, leader_s: float | None, follower: str) -> float:
    """Whoever lowers a buffer target means all of the buffer, and whoever raises one lowers no other."""
    usual: dict[str, float] = PROFILES[profile]
    leader_s = leader_s or usual[leader]
    return leader_s if leader_s < usual[leader] else max(leader_s, usual[follower])


def _settled_player(player: Player) -> Player:
    profile, rule = dict(PROFILES[player.profile]), player.abr or RuleChoice()
    player = player.model_copy(update={"abr": rule.model_copy(update={"name": rule.name or profile["abr"]})})
    if profile["resume_buffer_s"] is None:
        profile["resume_buffer_s"] = player.start_buffer_s or profile["start_buffer_s"]
    top_s = player.top_buffer_s or following_target_s(player.profile, "buffer_s", player.buffer_s, "top_buffer_s")
    long_s = following_target_s(player.profile, "top_buffer_s", top_s, "long_top_buffer_s")
    profile |= {"top_buffer_s": top_s, "long_top_buffer_s": long_s}
    if profile["buffer_bytes"] and player.buffer_s:
        is_lowered = player.buffer_s < profile["buffer_s"] and player.buffer_bytes in (None, profile["buffer_bytes"])
        profile["most_buffer_s"] = player.buffer_s if is_lowered else max(player.buffer_s, profile["most_buffer_s"])
    # Someone who names the first rung means that one.
    if player.first_rung is not None or player.first_kbps is not None:
        profile |= {"first_rung": 0, "first_kbps": 0.0}
    return with_defaults(player, **profile)


def _refuse_contradictions(scenario: Scenario) -> None:
    demand, live, viewers = scenario.demand, scenario.live, scenario.viewers
    shared = scenario.network.players_per_link > 1
    if scenario.cdn and not demand:
        raise KeyedError(
            "cdn",
            "A CDN needs views on a clock. Add a `demand:` block, in place of `sessions`. "
            "For `cost` alone, set `prices`.",
        )
    if scenario.video.files and scenario.video.titles:
        raise KeyedError("video.files", "`video.titles` gives the videos already. Set one of them to null.")
    if viewers.model == "logged" and not (demand and demand.log):
        raise KeyedError("viewers.model", "`logged` needs a `demand.log` with watch times. Choose another model.")
    if scenario.player.first_rung and scenario.player.first_kbps:
        raise KeyedError("player.first_rung", "`first_kbps` names the opening rung too. Keep one of them.")
    if live and viewers.seeks_per_minute and not demand:
        raise KeyedError("viewers.seeks_per_minute", "Live viewers do not seek. Remove it, or `live`.")
    if live and live.chunk_s and not LIVE[scenario.player.profile]["chunk_s"]:
        raise KeyedError(
            "live.chunk_s", f"Low latency is not modelled in `{scenario.player.profile}`. Remove this, or use `dashjs`."
        )
    if viewers.seeks_per_minute * viewers.seek_s <= -30:
        raise KeyedError(
            "viewers.seek_s",
            "Viewers would go back over half as fast as they play. Seek less far or less often.",
        )
    if demand is None:
        return
    if scenario.sessions is not None:
        raise KeyedError("sessions", "Give either `sessions` or `demand`, not both.")
    if live and not _has_streams(scenario):
        raise KeyedError("live", "`demand` has no live stream. Add an event of `kind: live`, or use `sessions`.")
    if live and live.join_s is not None:
        raise KeyedError("live.join_s", "Viewers join a live event where it has got to. Remove this.")
    if shared:
        raise KeyedError("network.players_per_link", "Views from `demand` each have their own link. Use `sessions`.")

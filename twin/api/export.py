"""`twin.export`: a variant as the settings of the real player."""

import json
import logging
from pathlib import Path
from typing import Any

from simulator.errors import TwinError
from twin.api.reopening import chosen_variant, reopen
from twin.experiment.running.study import ScenarioLike, Study, open_study
from twin.experiment.world.setup import Setup
from twin.experiment.world.weights import RULE_FILE
from twin.options import option
from twin.players import PLAYERS
from twin.players.player import LEARNED
from twin.players.script import script_of
from twin.saved.folders import new_file
from twin.saved.opening import opening
from twin.section import nearest
from twin.tuning.confirm import HOLDS, TRADE_OFF

log = logging.getLogger("twin")


def export(
    source: ScenarioLike,
    player: str | None = None,
    *,
    variant: str | None = None,
    device: str | None = None,
    out: str | Path | None = None,
) -> Any:
    """The settings with which a real player does as a variant does, as a dict; for a trained rule, its JavaScript.

    `source` is the folder of a run, a tuning or a rule, or a scenario.
    `player` and `device` choose within a fleet.
    `out` is a new file for them: JSON, or for ExoPlayer Kotlin unless its name ends in `.json`.
    """
    if player is not None and player not in PLAYERS:
        raise TwinError(f"{option('player', player)}: not known. {nearest(player, PLAYERS)}")
    study = _in_player(source, player)
    whole = chosen_variant(study, variant)
    found: dict[str, Any] = {}
    for name, setup in _playing(whole, player, device).items():
        real = PLAYERS[setup.scenario.player.profile]
        if obstacle := real.obstacle(setup):
            raise TwinError(f"{whole.variant.name} cannot be exported. {obstacle}")
        found[name] = real.settings(setup, _ladder_kbps(setup))
        if setup.rule.name == LEARNED:
            found[name] = script_of(real, setup, found[name])
    settings, *others = found.values()
    if any(other != settings for other in others):
        raise TwinError(f"The devices {', '.join(found)} differ in their settings. Choose one with {option('device')}.")
    devices = whole.scenario.viewers.devices
    for name in (name for name in devices if devices[name].max_kbps and (name in found or not whole.devices)):
        log.warning("The settings do not cap `%s` at %g kbit/s. Its manifest must.", name, devices[name].max_kbps)
    if len({repr(each.catalogue.ladders) for each in study.setups}) > 1 or whole.scenario.video.rungs:
        log.warning("The variant has a ladder of its own, which is the manifest's to set and not the player's.")
    if out is not None:
        if isinstance(text := settings, dict):
            as_code = real.as_code if Path(out).suffix != ".json" else None
            text = as_code(settings) if as_code else json.dumps(settings, indent=2) + "\n"
        with new_file(Path(out), f"Name another file with {option('out')}.") as scratch:
            scratch.write_text(text, "utf-8")
        what, usage = ("rule", real.script_usage) if text is settings else ("settings", real.usage)
        log.info("Wrote the %s of %s for %s to %s. %s", what, whole.variant.name, real.title, out, usage)
    return settings


def _in_player(source: ScenarioLike, player: str | None) -> Study:
    """A trained rule plays in any player that takes a script, though it was confirmed in its own."""
    study = reopen(source)
    if not (isinstance(source, str | Path) and (Path(source) / RULE_FILE).exists()):
        return study
    with opening(Path(source), "rule", "train") as files:
        if files[RULE_FILE]["outcome"] not in (HOLDS, TRADE_OFF):
            log.warning("Its training said: %s", files[RULE_FILE]["answer"][0])
    profiles = dict.fromkeys(each.scenario.player.profile for each in study.setups[0].players)
    if player and not PLAYERS[player].script_usage:
        raise TwinError(f"{PLAYERS[player].title} cannot take a trained rule, which is JavaScript.")
    if player is None or player in profiles:
        return study
    log.warning(
        "The rule was trained in %s. Train it with `player.profile: %s` for its best.", ", ".join(profiles), player
    )
    abr = {"name": LEARNED, "model": str(Path(source).absolute())}
    return open_study({"video": study.source.data["video"], "player": {"profile": player, "abr": abr}}, None)


def _playing(setup: Setup, player: str | None, device: str | None) -> dict[str, Setup]:
    """By device, the setups that were asked for. They all have one real player."""
    fleet = dict(zip(setup.variant.fleet, setup.devices, strict=True)) or {"": setup}
    if device is not None:
        if device not in (known := setup.scenario.viewers.devices):
            raise TwinError(f"{option('device', device)}: not known. {nearest(device, known)}")
        fleet = {device: fleet.get(device, setup)}
    profiles = list(dict.fromkeys(each.scenario.player.profile for each in fleet.values()))
    if player is None and len(profiles) > 1:
        raise TwinError(f"The fleet plays {', '.join(profiles)}. Choose one with {option('player')}.")
    if (player := player or profiles[0]) not in profiles or player not in PLAYERS:
        wanted = player if player in PLAYERS else f"one of {', '.join(PLAYERS)}"
        raise TwinError(
            f"{setup.variant.name} was played as {', '.join(profiles)}, and its results hold for no other player. "
            f"Run it with `player.profile` set to {wanted}."
        )
    return {name: each for name, each in fleet.items() if each.scenario.player.profile == player}


def _ladder_kbps(setup: Setup) -> list[float]:
    ladders = [[rung.bitrate_kbps for rung in ladder] for ladder in setup.catalogue.ladders]
    first_rung = setup.scenario.player.first_rung or 0
    if first_rung and len({ladder[min(first_rung, len(ladder) - 1)] for ladder in ladders}) > 1:
        raise TwinError(
            "`player.first_rung` is another bitrate in each video, and players open by bitrate. Use `first_kbps`."
        )
    return min(ladders)

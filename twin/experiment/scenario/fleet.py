"""A fleet: devices that each have their own player. A device's keys beat those under `player`, which reach all."""

import re
from typing import Any

from twin.experiment.scenario.player_schema import Player, PlayerKeys
from twin.experiment.scenario.schema import Scenario
from twin.section import KeyedError

DEVICE_PLAYER = re.compile(r"viewers\.devices\.([^.]+)\.(player(?:\..*)?)")
OPENING = ("first_rung", "first_kbps")


def device_and_key(key: str) -> tuple[str, str]:
    """The device whose player a dotted key sets, or none; and the key as it is written for all devices."""
    return (found[1], found[2]) if (found := DEVICE_PLAYER.fullmatch(key)) else ("", key)


def clear_in_devices(data: dict[str, Any], key: str) -> None:
    """Take a dotted key of `player` out of each device's own, in a scenario that has not been checked yet."""
    *parents, last = key.split(".")
    devices = _within(data, ["viewers", "devices"])
    for own in (_within(devices, [name, *parents]) for name in devices):
        for name in OPENING if last in OPENING else [last]:
            own.pop(name, None)


def _within(block: Any, names: list[str]) -> dict[str, Any]:
    for name in names:
        block = block.get(name) if isinstance(block, dict) else None
    return block if isinstance(block, dict) else {}


def device_scenarios(scenario: Scenario) -> dict[str, Scenario]:
    """The scenario as each device plays it, or none unless some device has a player of its own."""
    devices = scenario.viewers.devices
    if not any(device.player for device in devices.values()):
        return {}
    own = {name: _given(device.player or PlayerKeys()) for name, device in devices.items()}
    for name in (name for name, keys in own.items() if "rtt_ms" in keys):
        raise KeyedError(
            f"viewers.devices.{name}.player.rtt_ms", "All devices meet the same traces. Set `player.rtt_ms`."
        )
    players = {name: _merged(scenario.player, keys) for name, keys in own.items()}
    for key in _given(scenario.player):
        unset = scenario.player.model_copy(update={key: Player.model_fields[key].default})
        if unset != scenario.player and all(_merged(unset, own[name]) == players[name] for name in devices):
            raise KeyedError(
                f"player.{key}", "This would be ignored, as every device has its own. Remove one or other."
            )
    return {name: scenario.model_copy(update={"player": player}) for name, player in players.items()}


def _given(player: PlayerKeys) -> dict[str, object]:
    return {key: value for key, value in player if value is not None}


def _merged(shared: Player, own: dict[str, object]) -> Player:
    keys = (dict.fromkeys(OPENING) if own.keys() & OPENING else {}) | own
    player = shared.model_copy(update=keys)
    if shared.abr and player.abr and player.abr.name in ("", shared.abr.name):  # the same rule, so its parameters add
        return player.model_copy(update={"abr": shared.abr.model_copy(update=player.abr.parameters)})
    return player

"""Why a variant cannot be played for real, if it cannot."""

from twin.emulation.parts import PACKAGES
from twin.experiment.world.setup import Setup
from twin.players import PLAYERS
from twin.section import KeyedError


def obstacle(setup: Setup) -> KeyedError | None:
    """Of a variant with one player, or of one device of a fleet."""
    scenario = setup.scenario
    if setup.catalogue.audio_kbps:
        return KeyedError("video.audio_kbps", "The emulator plays video without audio. Set this to 0.")
    absent = {
        "cdn": (scenario.cdn, "a CDN"),
        "demand": (scenario.demand, "views on a clock"),
        "network.players_per_link": (scenario.network.players_per_link > 1, "a shared link"),
        "network.slow_start": (scenario.network.slow_start, "slow start"),
        "viewers.seeks_per_minute": (scenario.viewers.seeks_per_minute, "seeks"),
    }
    for key, (wanted, what) in absent.items():
        if wanted:
            return KeyedError(key, f"The emulator plays one video on a link of its own, without {what}. Remove this.")
    if (profile := scenario.player.profile) not in PACKAGES:
        return KeyedError(
            "player.profile", f"`{profile}` does not run in a browser. Use one of: {', '.join(PACKAGES)}."
        )
    return PLAYERS[profile].obstacle(setup)

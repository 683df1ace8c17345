"""A trained rule as one JavaScript file for a real player."""

import json
from pathlib import Path

from twin.experiment.world.setup import Setup
from twin.experiment.world.weights import as_lists
from twin.players.player import RealPlayer, Settings

SCRIPTS = Path(__file__).with_name("scripts")
FILE = """// An ABR rule for {title}, trained by StreamTwin. It needs no other code.
// {usage}
globalThis.StreamTwinRule = (() => {{
"use strict";
const WEIGHTS = {weights};
const SETTINGS = {settings};
{rule}
{adapter}}})();
if (typeof module !== "undefined") module.exports = globalThis.StreamTwinRule;
"""


def script_of(real: RealPlayer, setup: Setup, settings: Settings) -> str:
    """The rule, the player's settings, and the code that joins them to the player."""
    assert setup.rule.weights
    rule, adapter = (
        (SCRIPTS / f"{name}.js").read_text(encoding="utf-8") for name in ("learned", setup.scenario.player.profile)
    )
    weights = json.dumps(as_lists(setup.rule.weights.values), separators=(",", ":"))
    parts = {"weights": weights, "settings": json.dumps(settings), "rule": rule, "adapter": adapter}
    return FILE.format(title=real.title, usage=real.script_usage, **parts)

"""Everything that a scenario can name."""

from collections.abc import Mapping
from typing import Any

from simulator.abr import RULES
from simulator.cdn import POLICIES
from simulator.cdn.admission import ADMISSIONS
from twin.experiment.scenario.profiles import PROFILES, VIEWER_MODELS
from twin.experiment.scenario.source import bundled_scenarios
from twin.inputs.traces import BUNDLED, FORMATS


def available() -> list[dict[str, Any]]:
    """Rules, policies, profiles, trace formats, bundled traces and scenarios, with their parameters."""
    rows = [_plugin("rule", name, rule) for name, rule in RULES.items()]
    rows += [_plugin("policy", name, policy) for name, policy in POLICIES.items()]
    rows += [_row("admission", name, about) for name, about in ADMISSIONS.items()]
    for name, settings in PROFILES.items():
        rows.append(_row("profile", name, "Keys under `player`", settings | {"viewers.model": VIEWER_MODELS[name]}))
    rows += [_row("format", name, summary) for name, summary in FORMATS.items()]
    rows += [_row("trace", name, about) for name, about in BUNDLED.items()]
    for name, path in bundled_scenarios().items():
        rows.append(_row("scenario", name, path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")))
    return rows


def _plugin(kind: str, name: str, plugin: Any) -> dict[str, Any]:
    defaults = {key: None if each.follows_qoe else each.default for key, each in plugin.parameters.items()}
    row = _row(kind, name, plugin.about, defaults)
    return row | {"help": {key: each.about for key, each in plugin.parameters.items()}}


def _row(kind: str, name: str, about: str, parameters: Mapping[str, Any] | None = None) -> dict[str, Any]:
    return {"kind": kind, "name": name, "about": about, "parameters": dict(parameters or {}), "help": {}}

"""Defaults that follow other keys, such as a profile's buffers.

A saved scenario spells them out, and lists them again under `derived`. Read back, those that nobody has edited are
defaults once more. Otherwise they would override a new profile, buffer or rule without a word.
"""

import copy
from typing import Any

from pydantic.fields import FieldInfo

from twin.experiment.scenario.demand_schema import MODELLED
from twin.experiment.scenario.schema import Scenario
from twin.experiment.scenario.validation import section_in


def derived_values(whole: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
    """The values, by dotted key, that were not written and have no fixed default."""
    found: dict[str, Any] = {}
    for key, field in Scenario.model_fields.items():
        if not (section := section_in(field.annotation)):
            found |= _unwritten(key, field, whole, written)
        elif isinstance(whole.get(key), dict):
            for name, inner in section.model_fields.items():
                found |= _unwritten(f"{key}.{name}", inner, whole[key], written.get(key) or {})
    return found


def _unwritten(key: str, field: FieldInfo, whole: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
    name = key.rpartition(".")[2]
    is_modelled = name in MODELLED and any(whole.get(f"{kind}_model") for kind in ("uploads", "views", "releases"))
    is_derived = (field.default is None or is_modelled) and written.get(name) is None and whole.get(name) is not None
    return {key: copy.deepcopy(whole[name])} if is_derived else {}


def without_derived(data: dict[str, Any]) -> dict[str, Any]:
    if isinstance(data.get("derived"), dict):
        for key, value in data.pop("derived").items():
            block, _, name = str(key).rpartition(".")
            owner = data.get(block) if block else data
            if isinstance(owner, dict) and owner.get(name) == value:
                owner.pop(name, None)
    return data

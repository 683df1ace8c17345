"""The reference page for scenario keys, written from the schema."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from twin.experiment.scenario.listing import available
from twin.experiment.scenario.player_schema import PlayerKeys
from twin.experiment.scenario.profiles import LIVE, PROFILES
from twin.experiment.scenario.schema import Scenario
from twin.experiment.scenario.validation import section_in
from twin.section import Choice

INTRODUCTION = """# Scenario keys

`make docs` writes this page from the schema. [Scenarios](scenarios.md) explains how the keys work together.
A default of `null` is settled by the profile, the video file or another key."""


def reference() -> str:
    return "\n".join(
        [INTRODUCTION, *_section(Scenario, ""), *_plugins("rule", "Rules"), *_plugins("policy", "Policies")]
    )


def _section(section: type[BaseModel], key: str) -> Iterator[str]:
    profiles = {"player": PROFILES, "live": LIVE}.get(key, {})
    yield from _heading(f"`{key}`" if key else "Top level", ["Key", "Default", *profiles, "Meaning"])
    inner = {}
    for name, field in section.model_fields.items():
        block = section_in(field.annotation)
        if block and not issubclass(block, Choice) and block is not PlayerKeys:
            inner[f"{key}.{name}".lstrip(".")] = block
        by_profile = [_code(settings[name]) if name in settings else "" for settings in profiles.values()]
        yield _row([f"`{name}`", _default(field), *by_profile, f"{field.description}{_choices(field.annotation)}"])
    for inner_key, block in inner.items():
        yield from _section(block, inner_key)


def _plugins(kind: str, title: str) -> Iterator[str]:
    yield from _heading(title, ["Name", "What it does", "Parameters"])
    for row in available():
        if row["kind"] == kind:
            parameters = (
                f"`{name}` = {_code(value)}: {row['help'][name]}" for name, value in row["parameters"].items()
            )
            yield _row([f"`{row['name']}`", row["about"], "<br>".join(parameters)])


def _heading(title: str, columns: list[str]) -> list[str]:
    return [f"\n## {title}\n", _row(columns), _row(["---"] * len(columns))]


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if isinstance(field.default, BaseModel | dict) else _code(field.default)


def _code(value: Any) -> str:
    return f"`{json.dumps(round(value, 3) if isinstance(value, float) else value)}`".replace('"', "")


def _choices(annotation: Any) -> str:
    for kind in (annotation, *get_args(annotation)):
        if get_origin(kind) is Literal and len(get_args(kind)) > 1:
            return ": " + ", ".join(map(_code, get_args(kind)))
    return ""


if __name__ == "__main__":
    print(reference())

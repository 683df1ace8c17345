"""Turns pydantic's findings into one message with a fix."""

import typing
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, BeforeValidator, ValidationError

from twin.experiment.scenario.schema import Scenario
from twin.section import Key, KeyedError, Section, dotted, nearest

# Pydantic's words for these are Python's, and a scenario is YAML.
WANTED = {
    "dict_type": "Give a block of `name: value` lines",
    "list_type": "Give a list, in square brackets",
    "tuple_type": "Give a list, in square brackets",
}
ANY_NAME, ANY_ITEM = ".NAME", "[]"  # in a key's place, where the user's names or a list come between


def validated(data: dict[str, Any]) -> Scenario:
    try:
        return Scenario.model_validate(data)
    except ValidationError as failure:
        errors = [(_written_key(found["loc"]), found) for found in failure.errors()]
    # Each branch of a union fails, and the one that got furthest is the one that was meant.
    errors = [
        (key, found) for key, found in errors if not any(other[: len(key)] == key != other for other, _ in errors)
    ]
    key, error = min(errors, key=lambda each: each[1]["type"] != "extra_forbidden")
    given = error["input"]
    if error["type"] == "extra_forbidden":
        raise KeyedError((*key[:-1], *str(key[-1]).split(".")), f"Unknown key. {_suggestion(key)}")
    if error["type"] == "missing":
        raise KeyedError(key, "This key is required. Add it." if isinstance(key[-1], str) else "Add another value.")
    if key == ("sessions",):
        wanted = "Give a whole number from 1 to 1,000,000,000, or `each-trace`"
    elif error["type"] == "model_type":
        wanted = f"Give a block of `key: value` lines, with keys from: {', '.join(_section_at(key).model_fields)}"
    elif type(given) is int and (error["type"] == "string_type" or key == ("network", "traces")):
        wanted = 'Put a name of digits in quotes, as in "007"'
    else:
        wanted = WANTED.get(error["type"], error["msg"])
        wanted = wanted.removeprefix("Value error, ").replace("Input should be", "Make it")
        wanted = wanted.partition(", unable to parse")[0]
    shown = (
        f"A Python {type(given).__name__.removeprefix('User').lower()}"
        if hasattr(given, "__dict__")
        else repr(given)[:60]
    )
    raise KeyedError(key, f"{shown} is not allowed. {wanted}{'' if wanted.endswith('?') else '.'}")


def section_in(annotation: Any) -> type[BaseModel] | None:
    """The block that a field holds: itself, or in a list, a mapping or a union."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, typing.get_args(annotation))), None)


def all_keys() -> Iterator[str]:
    """The keys that a dotted key reaches as they stand."""
    return (place for place in _places(Scenario) if ANY_NAME not in place and ANY_ITEM not in place)


def _places(section: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name
        if inner := section_in(field.annotation):
            holders = {typing.get_origin(each) for each in (field.annotation, *typing.get_args(field.annotation))}
            takes_one_alone = any(isinstance(each, BeforeValidator) for each in field.metadata)
            between = ANY_NAME if dict in holders else ANY_ITEM if list in holders and not takes_one_alone else ""
            yield from _places(inner, f"{prefix}{name}{between}.")


def _written_key(location: Key) -> Key:
    """Less the names that pydantic gives the branches of a union, and the keys of a mapping."""
    location = tuple(part for part in location if part != "[key]")
    if location[:1] == ("sessions",):
        return location[:1]
    return location[:2] + location[3:] if location[:2] == ("demand", "genres") else location


def _section_at(key: Key) -> type[BaseModel]:
    section: type[BaseModel] = Scenario
    for part in key:
        if part in section.model_fields:
            section = section_in(section.model_fields[str(part)].annotation) or section
    return section


def _suggestion(key: Key) -> str:
    block, name, own = dotted(key[:-1]), str(key[-1]), _section_at(key[:-1]).model_fields
    elsewhere = [place for place in _places(Scenario) if f".{place}".endswith(f".{name}")]
    if name.partition(".")[0] in own:
        return "Write a dotted key as nested blocks."
    if not elsewhere:
        return nearest(name, own)
    # Where several blocks have such a key, prefer those within the one that was written, and then those beside it.
    for within in (block, block.partition(".")[0]):
        if near := [place for place in elsewhere if place.startswith(f"{within}.")]:
            elsewhere = near
            break
    if name in elsewhere and "." not in name:
        return f"`{block}` takes only: {', '.join(own)}. `{name}` belongs at the top of the scenario, for all of it."
    hint = f"Did you mean {' or '.join(f'`{place}`' for place in elsewhere)}?"
    if any(ANY_ITEM in place for place in elsewhere):
        hint += f" {ANY_ITEM} stands for an item of a list."
    return f"{hint} Write it as nested blocks{', from the top of the scenario' * bool(block)}."

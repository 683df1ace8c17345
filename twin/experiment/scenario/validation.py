"""Turns pydantic's findings into one message with a fix."""

import typing
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from twin.experiment.scenario.schema import Scenario
from twin.section import Key, KeyedError, Section, nearest


def validated(data: dict[str, Any]) -> Scenario:
    try:
        return Scenario.model_validate(data)
    except ValidationError as failure:
        error = min(failure.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key, given = tuple(error["loc"]), error["input"]
    if error["type"] == "extra_forbidden":
        raise KeyedError(key, f"Unknown key. {_suggestion(key)}")
    if error["type"] == "missing":
        raise KeyedError(key, "This key is required. Add it.")
    if key[:2] == ("demand", "genres"):  # less the name that pydantic gives a branch of the union
        key = key[:2] + key[3:]
    if key[0] == "sessions":
        key, wanted = key[:1], "Give a whole number from 1 to 1,000,000,000, or `each-trace`"
    elif error["type"] == "model_type":
        wanted = "Give a block of `key: value` lines"
    elif type(given) is int and (error["type"] == "string_type" or key == ("network", "traces")):
        wanted = 'Put a name of digits in quotes, as in "007"'
    else:
        wanted = error["msg"].removeprefix("Value error, ").replace("Input should be", "Make it")
        wanted = wanted.partition(", unable to parse")[0]
    raise KeyedError(key, f"{repr(given)[:60]} is not allowed. {wanted}" + "." * (not wanted.endswith("?")))


def section_in(annotation: Any) -> type[BaseModel] | None:
    """The block that a field holds: itself, or in a list, a mapping or a union."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, typing.get_args(annotation))), None)


def all_keys(section: type[BaseModel] = Scenario, prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name
        if inner := section_in(field.annotation):
            yield from all_keys(inner, f"{prefix}{name}.")


def _suggestion(key: Key) -> str:
    section: type[BaseModel] = Scenario
    for part in key[:-1]:
        if part in section.model_fields:
            section = section_in(section.model_fields[str(part)].annotation) or section
    name = str(key[-1])
    if elsewhere := [known for known in all_keys() if f".{known}".endswith(f".{name}")]:
        return f"Did you mean `{elsewhere[0]}`? Write it as nested blocks."
    return nearest(name, section.model_fields)

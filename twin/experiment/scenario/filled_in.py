"""A scenario written out in full, as a results folder keeps it."""

import json
from pathlib import Path
from typing import Any

from twin.experiment.scenario.derived import derived_values
from twin.experiment.scenario.fleet import device_and_key
from twin.experiment.scenario.schema import Scenario
from twin.experiment.scenario.source import Source
from twin.experiment.scenario.sweep import CHOICES, for_all_providers, labelled

CODE_KEYS = (*CHOICES, "cdn.steering")
PATH_KEYS = (
    "network.traces",
    "video.files",
    "video.titles",
    "video.vmaf",
    "viewers.twins",
    *CODE_KEYS,
    "player.abr.model",
    "player.abr.weights",
    "demand.log",
    "demand.uploads_model",
    "demand.views_model",
    "demand.releases_model",
    "demand.coming_titles",
)


def filled_in(source: Source, variants: list[Scenario]) -> dict[str, Any]:
    """The scenario with every default that all variants share. It runs from any folder."""
    dumps = [scenario.model_dump(mode="json") for scenario in variants]
    data = _in_common(dumps, source.data, "") | {"sweep": source.data.get("sweep") or {}}
    whole = dict(_anchored(json.loads(json.dumps(data, default=str)), "", source.folder))
    return whole | {"derived": derived_values(whole, source.data)}


def _in_common(values: list[Any], written: Any, key: str) -> Any:
    """Where the variants differ, what the user wrote stands."""
    if all(value == values[0] for value in values):
        return values[0]
    is_whole = key in (*CHOICES, "viewers.devices", "demand.genres", "cdn.sites", "cdn.providers") or key.endswith(
        (".columns", ".dialect")
    )
    if is_whole or not all(isinstance(value, dict) for value in values):
        return written
    inner = {
        name: _in_common([value[name] for value in values], (written or {}).get(name), f"{key}.{name}".lstrip("."))
        for name in values[0]
    }
    return {
        name: value for name, value in inner.items() if value is not None or all(each[name] is None for each in values)
    }


def _anchored(value: Any, key: str, folder: Path) -> Any:
    """A value with absolute paths. `key` leaves out `sweep` and its labels."""
    key = for_all_providers(device_and_key(key.removeprefix("tune.ranges."))[1])
    if isinstance(value, list):
        return [_anchored(item, key, folder) for item in value]
    if isinstance(value, dict) and key == "sweep":
        return {swept: _anchored_axis(values, swept, folder) for swept, values in value.items()}
    if isinstance(value, dict):
        return {name: _anchored(item, f"{key}.{name}".lstrip("."), folder) for name, item in value.items()}
    if isinstance(value, str) and key.removesuffix(".path").removesuffix(".name") in PATH_KEYS:
        path = folder / Path(value).expanduser()
        is_code = key.removesuffix(".name") in CODE_KEYS
        is_name = ".py" not in value if is_code else not (path.exists() or set(value) & set("*?["))
        if not is_name:
            return str(path.absolute())
    return value


def _anchored_axis(values: Any, key: str, folder: Path) -> Any:
    """A list of paths gets labels, so that its variants keep their names."""
    if isinstance(values, list) and _anchored(values, key, folder) == values:
        return values
    return {label: _anchored(item, key, folder) for label, item in labelled(key, values).items()}

"""A scenario, checked and ready to run."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twin.experiment.judging.metrics import METRICS
from twin.experiment.scenario.schema import Scenario
from twin.experiment.scenario.source import Source, open_source
from twin.experiment.scenario.sweep import CHOICES, expand, held_fixed, override
from twin.experiment.world.audience import Audience, load_audience
from twin.experiment.world.setup import Setup, prepare
from twin.section import KeyedError, nearest

if TYPE_CHECKING:
    from twin.experiment.running.identity import Identities

ScenarioLike = str | Path | Mapping[str, Any] | Scenario
MOST_FOR_ALL_PAIRS = 200
PATH_KEYS = (
    "network.traces",
    "video.files",
    "viewers.twins",
    *CHOICES,
    "demand.log",
    "demand.uploads_model",
    "demand.views_model",
)


@dataclass
class Study:
    source: Source
    setups: list[Setup]

    @property
    def shared(self) -> Scenario:
        """For the keys that cannot be swept."""
        return self.setups[0].scenario

    @property
    def has_comparisons(self) -> bool:
        along, labels = self.shared.compare.key, [setup.variant.labels for setup in self.setups]
        return len({held_fixed(each, along) for each in labels}) < len(labels)

    @property
    def notes(self) -> list[str]:
        """What was assumed or changed in reading the inputs."""
        return list(dict.fromkeys(note for setup in self.setups for part in setup.inputs for note in part.notes))

    @cached_property
    def filled_in(self) -> dict[str, Any]:
        """The scenario with every default that all variants share. It runs from any folder."""
        variants = [setup.scenario.model_dump(mode="json") for setup in self.setups]
        data = _in_common(variants, self.source.data, "") | {"sweep": self.source.data.get("sweep") or {}}
        if {"player", "player.profile"} & set(data["sweep"]):  # a key that is filled in would override a profile
            data["player"] = self.source.data.get("player") or {}
        return dict(_anchored(json.loads(json.dumps(data, default=str)), "", self.source.folder))

    @cached_property
    def audiences(self) -> list[Audience]:
        """One for each variant. This fits twins, if that is still to do."""
        loaded: dict[str, Audience] = {}
        keys = [
            setup.scenario.viewers.model_dump_json(include={"model", "twins", "count", "population"})
            for setup in self.setups
        ]
        with self.source.locating():
            for key, setup in zip(keys, self.setups, strict=True):
                loaded[key] = loaded.get(key) or load_audience(setup.scenario.viewers, self.source.folder)
        return [loaded[key] for key in keys]

    def try_users_parts(self) -> None:
        """Compile their rules and open their models, as a run would."""
        with self.source.locating():
            for setup in self.setups:
                for plugin in setup.users_plugins:
                    plugin.link()
            for viewers in {setup.scenario.viewers.twins: setup.scenario.viewers for setup in self.setups}.values():
                if viewers.twins:
                    load_audience(viewers, self.source.folder)

    @cached_property
    def input_hashes(self) -> dict[str, str]:
        paths = {path for setup in self.setups for part in setup.inputs for path in part.paths}
        paths |= {
            Path(path) for setup in self.setups for each in setup.users_plugins if each.code for path in each.code.paths
        }
        paths |= {path for audience in self.audiences for path in audience.paths}
        return {str(path.resolve()): hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(paths)}

    @cached_property
    def identities(self) -> "Identities":
        from twin.experiment.running.identity import Identities

        return Identities()

    @cached_property
    def keys(self) -> list[str]:
        """One for each variant: equal only for those that must give the same results."""
        return list(map(self.identities.key, self.setups, self.audiences))


def open_study(scenario: ScenarioLike, overrides: Mapping[str, Any] | None) -> Study:
    source = open_source(scenario)
    with source.locating():
        override(source, overrides or {})
        study = Study(source, prepare(expand(source.data), source.folder))
        measured = [name for name, metric in METRICS.items() if any(map(metric.applies, study.setups))]
        for name, gate in study.shared.expect.items():
            if name not in measured:
                raise KeyedError(("expect", name), f"This run has no such metric. {nearest(name, measured)}")
            given = gate.model_dump(exclude_none=True)
            if not given:
                raise KeyedError(("expect", name), "It checks nothing. Give `min` or `max`.")
            if given.keys() - {"min", "max"} and not study.has_comparisons:
                raise KeyedError(("expect", name), "No variant has a baseline to differ from. Sweep a choice.")
        if study.shared.compare.pairs == "all" and len(study.setups) > MOST_FOR_ALL_PAIRS:
            raise KeyedError("compare.pairs", f"`all` takes at most {MOST_FOR_ALL_PAIRS} variants. Sweep fewer.")
    return study


def _in_common(values: list[Any], written: Any, key: str) -> Any:
    """Where the variants differ, what the user wrote stands."""
    if all(value == values[0] for value in values):
        return values[0]
    if key in (*CHOICES, "viewers.devices", "demand.genres", "demand.columns", "network.columns") or not all(
        isinstance(value, dict) for value in values
    ):
        return written
    inner = {
        name: _in_common([value[name] for value in values], (written or {}).get(name), f"{key}.{name}".lstrip("."))
        for name in values[0]
    }
    return {
        name: value for name, value in inner.items() if value is not None or all(each[name] is None for each in values)
    }


def _anchored(value: Any, key: str, folder: Path) -> Any:
    """With absolute paths. `key` leaves out `sweep` and its labels."""
    if isinstance(value, list):
        return [_anchored(item, key, folder) for item in value]
    if isinstance(value, dict) and key == "sweep":
        return {
            swept: {label: _anchored(item, swept, folder) for label, item in values.items()}
            if isinstance(values, dict)
            else _anchored(values, swept, folder)
            for swept, values in value.items()
        }
    if isinstance(value, dict):
        return {name: _anchored(item, f"{key}.{name}".lstrip("."), folder) for name, item in value.items()}
    if isinstance(value, str) and key.removesuffix(".path").removesuffix(".name") in PATH_KEYS:
        path = folder / Path(value).expanduser()
        is_name = ".py" not in value if key.startswith(CHOICES) else not (path.exists() or set(value) & set("*?["))
        if not is_name:
            return str(path.absolute())
    return value

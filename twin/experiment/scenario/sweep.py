"""Overrides and sweeps: one scenario becomes its variants."""

import copy
import functools
import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from twin.experiment.scenario.defaults import settled
from twin.experiment.scenario.fleet import clear_in_devices, device_and_key, device_scenarios
from twin.experiment.scenario.schema import Scenario
from twin.experiment.scenario.source import Source, plain
from twin.experiment.scenario.validation import all_keys, validated
from twin.section import KeyedError, nearest

MAX_VARIANTS = 10_000
CHOICES = ("player.abr", "cdn.policy")
RUN_WIDE = ("qoe", "record", "sweep", "compare", "expect", "tune", "fidelity", "derived", "currency")
# Sweeping these changes the world, not a choice within it.
CONDITIONS = (
    "network",
    "viewers",
    "demand",
    "seed",
    "sessions",
    "replications",
    "video.files",
    "video.titles",
    "video.duration_s",
)
WHAT_IFS = ("network", "demand")
BLOCKS = ("video", "network", "player", "viewers", "qoe", "sweep", "compare", "expect")


@dataclass(frozen=True)
class Variant:
    name: str
    labels: dict[str, Any]  # by swept key
    scenario: Scenario  # with its defaults settled
    fleet: dict[str, Scenario] = field(default_factory=dict)  # likewise for each device, if any has its own player


def variant_of(
    name: str, labels: dict[str, Any], scenario: Scenario, any_cdn: bool, profiles: Collection[str]
) -> Variant:
    """A variant of a run that has a CDN in `any_cdn` variant, and these player profiles. Unnamed, it has its rule's."""
    settle = functools.partial(settled, any_cdn=any_cdn, profiles=profiles)
    whole, fleet = settle(scenario), {device: settle(own) for device, own in device_scenarios(scenario).items()}
    assert whole.player.abr
    return Variant(name or ("fleet" if fleet else whole.player.abr.name), labels, whole, fleet)


def profiles_in(scenario: Scenario) -> set[str]:
    return {each.player.profile for each in device_scenarios(scenario).values() or [scenario]}


def is_choice(key: str) -> bool:
    """Whether the key names a rule or a policy."""
    return for_all_providers(device_and_key(key)[1]) in CHOICES


def for_all_providers(key: str) -> str:
    """A provider's dotted key, as it is written under `cdn`."""
    return re.sub(r"^cdn\.providers\.[^.]+\.", "cdn.", key)


def is_condition(key: str) -> bool:
    key = device_and_key(key)[1]
    return any(key == name or key.startswith(f"{name}.") for name in CONDITIONS)


def rivals(labels: Sequence[dict[str, Any]], along: str | None) -> list[list[int]]:
    """The variants with these labels, by number, in the groups within which they are compared.

    Choices are compared under each condition. Where there is no choice, networks and demand are compared instead.
    """
    held = [key for key in labels[0] if (key != along if along else is_condition(key))]
    if not along and len({tuple(each[key] for key in held) for each in labels}) == len(labels):
        held = [key for key in held if key.partition(".")[0] not in WHAT_IFS]
    groups: dict[tuple[Any, ...], list[int]] = {}
    for index, each in enumerate(labels):
        groups.setdefault(tuple(each[key] for key in held), []).append(index)
    return list(groups.values())


def conditions_of(labels: dict[str, Any]) -> dict[str, Any]:
    return {key: label for key, label in labels.items() if is_condition(key)}


def assign(data: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key. A block is merged into the one that is there; a rule or policy replaces it.

    A key of `player` reaches every device, in place of the device's own.
    """
    for leaf in _leaves(key, value) if key.partition(".")[0] == "player" else ():
        clear_in_devices(data, leaf)
    *parents, last = key.split(".", 1) if key.startswith("sweep.") else key.split(".")
    for depth, parent in enumerate(parents, 1):
        inner = data.get(parent)
        if depth == 3 and device_and_key(key)[0] and data and parent not in data:
            raise KeyedError(
                key, f"There is no such device. {nearest(parent, map(str, data))} A new one needs a `share`."
            )
        if isinstance(inner, str) and is_choice(".".join(parents[:depth])):
            inner = {"name": inner}
        if isinstance(inner, str) and for_all_providers(".".join(parents[:depth])) == "cdn.placement":
            inner = {"policy": inner}
        if not isinstance(inner, dict | None):
            raise KeyedError(key, f"`{parent}` is not a block of keys. Set it whole.")
        data[parent] = data = inner or {}
    data[last] = merged(data.get(last), value, key)


def merged(old: Any, new: Any, key: str) -> Any:
    """The value of a key once `new` is written over `old`."""
    key = for_all_providers(key)
    if key == "cdn.placement":
        old, new = ({"policy": side} if isinstance(side, str) else side for side in (old, new))
    if isinstance(old, dict) and isinstance(new, dict) and not is_choice(key) and key.split(".")[0] != "sweep":
        return old | {name: merged(old.get(name), value, f"{key}.{name}") for name, value in new.items()}
    return copy.deepcopy(new)


def override(source: Source, overrides: Mapping[str, Any]) -> None:
    """An override of a swept key takes it out of the sweep."""
    for key, value in sorted(overrides.items(), key=lambda item: item[0].startswith("viewers")):  # devices come last
        source.overridden.append(key)
        assign(source.data, key, plain(value))
        if isinstance(sweep := source.data.get("sweep"), dict) and key in sweep:
            del sweep[key]
            if isinstance(compare := source.data.get("compare"), dict) and compare.get("key") == key:
                del compare["key"]
    if isinstance(sweep := source.data.get("sweep"), dict):
        for key, value in overrides.items():
            _refuse_overwritten(key, [plain(value)], sweep)


def _refuse_overwritten(key: str, values: Iterable[Any], sweep: Mapping[str, Any]) -> None:
    """Refuses these values of a key if a part of them would not reach any variant, as `sweep` sets it afterwards."""
    given = [leaf for value in values for leaf in _leaves(key, value)]
    for swept, axis in sweep.items():
        choices = [list(_leaves(swept, value)) for value in labelled(str(swept), axis).values()]
        for leaf in given:
            names = f"{leaf}.", f"{device_and_key(leaf)[1]}."
            if all(any(name.startswith(f"{each}.") for each in choice for name in names) for choice in choices):
                raise KeyedError(
                    leaf,
                    f"This would be ignored, as every value of the swept `{swept}` replaces it. "
                    f"Set it in those values, or sweep `{leaf}` alone.",
                )


def _leaves(key: str, value: Any) -> Iterator[str]:
    """The dotted keys that `assign` replaces."""
    if isinstance(value, dict) and not is_choice(key):
        for name, inner in value.items():
            yield from _leaves(f"{key}.{name}", inner)
    else:
        yield f"{key}.policy" if key == "cdn.placement" else key


def expand(data: dict[str, Any]) -> list[Variant]:
    # A block with nothing under it takes its defaults.
    data = {key: {} if value is None and key in BLOCKS else value for key, value in data.items()}
    sweep = data.pop("sweep", {})
    if not isinstance(sweep, dict):
        raise KeyedError("sweep", "Give dotted keys with lists of values, such as `player.abr: [bola, l2a]`.")
    axes = {key: labelled(str(key), values) for key, values in sweep.items()}
    if (count := math.prod(map(len, axes.values()))) > MAX_VARIANTS:
        raise KeyedError("sweep", f"{count:,} variants are over the limit of {MAX_VARIANTS:,}. Sweep fewer values.")
    order = sorted(axes, key=lambda key: key.count("."))  # blocks first, then keys within them
    for index, key in enumerate(order, 1):
        _refuse_overwritten(key, axes[key].values(), {later: sweep[later] for later in order[index:]})

    drafts = []
    for combination in itertools.product(*(axis.items() for axis in axes.values())):
        chosen, draft = dict(zip(axes, combination, strict=True)), copy.deepcopy(data)
        for key in order:
            assign(draft, key, chosen[key][1])
        drafts.append(({key: label for key, (label, _) in chosen.items()}, validated(draft)))
    any_cdn = any(scenario.cdn for _, scenario in drafts)
    profiles = {profile for _, scenario in drafts for profile in profiles_in(scenario)}
    variants = [variant_of(name_of(labels), labels, scenario, any_cdn, profiles) for labels, scenario in drafts]
    if len({variant.name for variant in variants}) < len(variants):
        raise KeyedError("sweep", "Two variants would have one name. Take the `/` out of their labels.")
    if (along := variants[0].scenario.compare.key) and along not in axes:
        raise KeyedError("compare.key", f"`{along}` is not swept. {nearest(along, axes) if axes else 'Add a `sweep`.'}")
    return variants


def labelled(key: str, values: Any) -> dict[Any, Any]:
    where = ("sweep", *key.split("."))
    if key.split(".")[0] in RUN_WIDE:
        raise KeyedError(where, "This is the same for every variant of a run. Set it outside `sweep`.")
    if not key.startswith((*CHOICES, "viewers.devices.", "cdn.providers.", "cdn.sites.")) and key not in all_keys():
        raise KeyedError(where, f"Unknown key. {nearest(key, all_keys(), offer=False)}")
    if not isinstance(values, list | dict) or not values:
        raise KeyedError(where, "Give a list of values, or a label for each block.")
    if isinstance(values, dict):
        for name, inner in values.items():
            if isinstance(inner, list) and f"{key}.{name}" in all_keys():
                raise KeyedError(where, f"A sweep's keys are dotted. Write `{key}.{name}: [...]`.")
        return {str(label): value for label, value in values.items()}
    by_label = {_label(value): value for value in values}
    if len(by_label) < len(values):
        raise KeyedError(where, "A value is listed twice. Remove one.")
    numeric = all(isinstance(label, int | float) for label in by_label)
    return by_label if numeric else {str(label): value for label, value in by_label.items()}


def _label(value: Any) -> Any:
    if isinstance(value, dict):
        settings = " ".join(f"{key}={_label(inner)}" for key, inner in value.items() if key != "name")
        return f"{value.get('name', '')}({settings})" if settings else str(value.get("name", "default"))
    if isinstance(value, list):
        return "+".join(str(_label(item)) for item in value)
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, int | float) else str(value)


def name_of(labels: dict[str, Any]) -> str:
    """Names speak for themselves; numbers and switches need their key."""

    def part(key: str, label: Any) -> str:
        text, (device, key) = str(label), device_and_key(key)
        if device:
            return f"{device}.{key.rsplit('.')[-1]}={text}"
        if owned := re.fullmatch(r"cdn\.(?:providers|sites)\.([^.]+)\.(?:.*\.)?(.+)", key):
            return f"{owned[1]}.{owned[2]}={text}"
        speaks = key in CHOICES or (any(map(str.isalpha, text[:2])) and text not in ("true", "false", "none"))
        return text if speaks else f"{key.rsplit('.')[-1]}={text}"

    return "/".join(part(key, label) for key, label in labels.items())

"""What the variants of a run measure against. It comes from all their videos, so their order does not matter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from simulator.arrays import Floats
from simulator.qoe import stall_penalties
from twin.experiment.scenario.cdn_schema import capacity_bytes
from twin.experiment.scenario.defaults import with_defaults
from twin.experiment.scenario.schema import Qoe
from twin.experiment.scenario.sweep import Variant
from twin.experiment.world.catalogue import Catalogue
from twin.experiment.world.demand import LoadedDemand
from twin.experiment.world.providers import Provider
from twin.section import KeyedError

DURATION = "video.duration_s"
Service: TypeAlias = tuple[LoadedDemand | None, tuple[Provider, ...]]


@dataclass(frozen=True)
class Reference:
    top_picture_kbps: float  # the default stall penalties follow it
    title_bytes: Floats  # for each of the variant's titles, what a capacity in percent is a share of
    # So that they are sampled alike: their longest mean video, and the titles that their smallest cache holds
    duration_s: float
    cached_titles: float

    def settled(self, qoe: Qoe) -> Qoe:
        linear, logarithmic = stall_penalties(self.top_picture_kbps)
        return with_defaults(qoe, stall_penalty=linear, log_stall_penalty=logarithmic)


def references(
    variants: Sequence[Variant], catalogues: Sequence[Catalogue], services: Sequence[Service]
) -> list[Reference]:
    """One for each variant: the run's best picture, and its largest catalogue."""
    _refuse_unknown_lengths(variants, catalogues)
    top_kbps = max(catalogue.top_picture_kbps for catalogue in catalogues)
    lengths = list(map(_service, variants))
    rivals: dict[object, dict[int, Floats]] = {}
    for length, catalogue in zip(lengths, catalogues, strict=True):
        rivals.setdefault(length, {})[id(catalogue)] = catalogue.whole_bytes
    largest = {length: _largest(list(sizes.values())) for length, sizes in rivals.items()}
    duration_s = max(float(catalogue.titles["duration_s"].mean()) for catalogue in catalogues)
    cached_titles = min(
        _cached_titles(each, largest[length].mean()) for each, length in zip(services, lengths, strict=True)
    )
    return [
        Reference(top_kbps, np.broadcast_to(largest[length], len(catalogue.titles)), duration_s, cached_titles)
        for length, catalogue in zip(lengths, catalogues, strict=True)
    ]


def _cached_titles(service: Service, title_bytes: float) -> float:
    demand, providers = service
    capacities = {capacity for provider in providers for capacity in provider.capacities}
    whole_bytes = title_bytes * (demand.videos if demand else 0)
    return min((capacity_bytes(each, whole_bytes) / title_bytes for each in capacities), default=math.inf)


def _service(variant: Variant) -> tuple[object, ...]:
    """Logs, and lengths that are swept as a condition, are different services, each with caches of its own size."""
    scenario = variant.scenario
    length = None if scenario.compare.key == DURATION else variant.labels.get(DURATION)
    return length, scenario.demand.log if scenario.demand else None


def _largest(catalogues: list[Floats]) -> Floats:
    """Title by title; or as one mean, where the catalogues have different numbers of titles."""
    largest = max(catalogues, key=lambda sizes: (sizes.mean(), sizes.tolist()))
    return largest if len(set(map(len, catalogues))) == 1 else np.array([largest.mean()])


def _refuse_unknown_lengths(variants: Sequence[Variant], catalogues: Sequence[Catalogue]) -> None:
    """Bare sizes that are read at two segment lengths would be two videos, not one that is re-cut."""
    lengths_s: dict[tuple[str, ...], tuple[float, ...]] = {}
    for variant, catalogue in zip(variants, catalogues, strict=True):
        if lengths_s.setdefault(tuple(variant.scenario.video.files), own_s := catalogue.own_segment_s) != own_s:
            raise KeyedError(
                "video.segment_s",
                "These files do not tell their segment length, and each value would be taken for it. "
                "Give `ladder_kbps` too, or state the length in a Sabre file.",
            )

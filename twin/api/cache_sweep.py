"""Policies, placements and capacities turned into runs of one log, and their tallies into rows."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from simulator.arrays import Floats, Records
from simulator.cdn.replay import TALLY, Sites
from simulator.errors import TwinError
from twin.caching import settings
from twin.caching.bounds import least_miss_bytes
from twin.caching.capacity_search import smallest_capacities
from twin.caching.forecast import Forecast, Guard
from twin.caching.placement import Placement
from twin.caching.replay import Run, replay
from twin.experiment.world.plugins import ChosenPolicy, choose_policy, explaining
from twin.inputs.requests import RequestLog
from twin.options import option
from twin.section import Choice

ROOMY = 16  # times the distinct bytes; even S3-FIFO, which refuses objects over a tenth of it, then keeps everything
TARGET_TOLERANCE = 0.001  # of a capacity in bytes, where sizes vary


class Variant(NamedTuple):
    policy: str
    placement: str


class Trial(NamedTuple):
    variant: Variant
    each_cache: str
    capacities_bytes: Floats  # by site
    target_hit: float | None = None


@dataclass(frozen=True)
class Sweep:
    log: RequestLog
    policies: dict[str, ChosenPolicy]
    admission: str
    forecaster: str
    scored_from: int
    jobs: int
    progress: Callable[[int, int], None] | None
    ttl_s: float | None = None
    purges_s: Sequence[float] = ()

    def tallies(self, trials: Sequence[Trial]) -> list[Records]:
        chosen = [self.policies[trial.variant.policy] for trial in trials]
        names = {trial.variant.placement for trial in trials} - {"none"}
        forecasts = "predicted" in names or any(each.policy.foresight == "forecast" for each in chosen)
        forecast = Forecast(self.log, settings.Forecast(model=self.forecaster)) if forecasts else None
        placements = {name: Placement(self.log, settings.Placement.model_validate(name), forecast) for name in names}
        runs = []
        for trial, policy in zip(trials, chosen, strict=True):
            stores, foresight = (
                policy.new_stores(self.admission, [*trial.capacities_bytes], self.ttl_s),
                policy.policy.foresight,
            )
            guard = Guard(stores, forecast) if forecast and foresight == "forecast" else None
            runs.append(Run(Sites(stores), foresight, placements.get(trial.variant.placement), guard))
        with explaining(*self.policies.values()):
            replay(self.log, runs, self.scored_from, forecast, self.jobs, self.progress, self.purges_s)
        tallies = [run.sites.tallies for run in runs]
        for each in tallies if "sent" in self.log.columns else ():
            each["bytes"] = self.served["bytes"]  # a miss fetches the whole object, however little of it was sent
        return tallies

    @cached_property
    def served(self) -> pl.DataFrame:
        return self.log.served(self.scored_from)

    @cached_property
    def _expired_bytes(self) -> Floats:
        """What each site would miss with room for everything."""
        stores = choose_policy(Choice(name="lru")).new_stores(
            "all", [*ROOMY * self.log.distinct_bytes.clip(1)], self.ttl_s
        )
        replay(self.log, [run := Run(Sites(stores))], self.scored_from, purges_s=self.purges_s)
        return run.sites.tallies["miss_bytes"]

    def rows(self, trials: Sequence[Trial]) -> pl.DataFrame:
        """One for each trial and site."""
        sizes = {trial.each_cache: trial.capacities_bytes for trial in trials}
        least = dict(zip(sizes, least_miss_bytes(self.log, np.array([*sizes.values()]), self.scored_from), strict=True))
        if self.ttl_s or self.purges_s:
            least = {name: np.maximum(sizes, self._expired_bytes) for name, sizes in least.items()}
        logged = self.served.drop("bytes") if "hit" in self.log.columns else ()
        frames = [
            pl.DataFrame(
                {
                    "policy": policy,
                    "placement": placement,
                    "site": self.log.sites,
                    "each_cache": each_cache,
                    "capacity": capacities_bytes,
                    **{name: tallies[name] for name in TALLY.names or ()},
                    "least_miss_bytes": least[each_cache],
                    "sees_future": self.policies[policy].policy.foresight == "future" or placement == "foresight",
                }
            ).with_columns(*logged, target_hit=pl.lit(target_hit, pl.Float64))
            for ((policy, placement), each_cache, capacities_bytes, target_hit), tallies in zip(
                trials, self.tallies(trials), strict=True
            )
        ]
        return pl.concat(frames)

    def reaching(self, variants: Sequence[Variant], target_hit: float, unit_bytes: float) -> list[Trial]:
        """Each variant at its smallest capacity, the same at every site. Pushed bytes count as missed.

        `unit_bytes` is what a bare number counts.
        """
        step = self.log.object_bytes if self.log.equal_sizes else 1.0

        def trial(variant: Variant, steps: int) -> Trial:
            sizes = np.full(len(self.log.sites), steps * step)
            return Trial(variant, f"{sizes[0] / unit_bytes:.15g}", sizes, target_hit)

        def hit_ratios(probes: list[tuple[Variant, int]]) -> list[float]:
            return [
                (each["bytes"].sum() - each["miss_bytes"].sum() - each["pushed_bytes"].sum()) / each["bytes"].sum()
                for each in self.tallies([trial(*probe) for probe in probes])
            ]

        enough = int(ROOMY * max(self.log.distinct_bytes.max(), self.log.object_bytes) / step)
        most = dict(zip(variants, hit_ratios([(variant, enough) for variant in variants]), strict=True))
        if max(most.values()) < target_hit:
            raise TwinError(
                f"{self.log.path}: no capacity reaches {option('target_hit', target_hit)}, since first "
                f"{'and expired ' * bool(self.ttl_s)}requests miss. "
                f"Give at most {np.floor(max(*most.values(), 0) * 1e4) / 1e4:g}."
            )
        for variant in variants:
            if most[variant] < target_hit:
                logging.getLogger("twin").warning(
                    f"{variant.policy} with placement {variant.placement} hits at most {most[variant]:.2%}: left out."
                )
        found = smallest_capacities(
            [variant for variant in variants if most[variant] >= target_hit],
            lambda probes: [ratio >= target_hit for ratio in hit_ratios(probes)],
            enough,
            0.0 if self.log.equal_sizes else TARGET_TOLERANCE,
        )
        return [trial(variant, found[variant]) for variant in sorted(found, key=found.__getitem__)]
